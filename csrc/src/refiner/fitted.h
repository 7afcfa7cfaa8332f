/* Written by benchmarks/fit_coefficients.py, and defined in docs/method.md. The columns
 * are one, noise, lasting, brief_peaks, middle, overlap, lowest, spread, dip, correlation, drift,
 * run, haste. */

static const cdmcf_coefficients FITTED_WITHOUT_LABELS = {
    .factors[2] = 1.873,   /* logit over 1 step */
    .factors[6] = -0.822,  /* logit over the video */
    .factors[7] = 1.966,   /* probability over 1 step */
    .factors[8] = 1.181,   /* probability over 4 steps */
    .factors[9] = 0.412,   /* probability over 16 steps */
    .factors[11] = 1.297,  /* probability over the video */
    .factors[22] = 0.428,  /* share of the peak */
    .factors[25] = -0.968, /* crowding */
    .factors[27] = 1.059,  /* score links */
    .factors[28] = 0.203,  /* score slow links */
    .factors[29] = 3.959,  /* score trend links */
    .factors[30] = 5.245,  /* score course */
    .reaches[2] = -1,      /* logit over 1 step */
    .reaches[7] = -1,      /* probability over 1 step */
    .reaches[9] = 1,       /* probability over 16 steps */
    .reaches[11] = 1.3,    /* probability over the video */
    .strength = {2.311, -1.059, 1.196, 0, 0.769, 1.043, -1.693, 0, 0, 0, 0, 0, 0.263},
    .tilt = {-2.436, 0, 0, 0, 0, 0, 0, -1.205, 0, 0, 0, 0, 0},
    .vetoes = {{-2.869, 0, 0, 0, 0, 0, 0, 0, -3.323, -1.574, 0, 0, 0},
               {-11.116, 0, 0, 33.838, 0, -1.348, 3.255, 0, 0, -3.961, 1.41, 0, 0},
               {-13.579, -5.385, 0, 0, 0, 0, -2.436, 0, 0, 0, 0, 0, 0}},
};

static const cdmcf_coefficients FITTED_WITH_LABELS = {
    .factors[2] = 1.34,    /* logit over 1 step */
    .factors[5] = 3.225,   /* logit over a run */
    .factors[6] = -1.475,  /* logit over the video */
    .factors[7] = 0.074,   /* probability over 1 step */
    .factors[8] = 0.61,    /* probability over 4 steps */
    .factors[9] = 0.2,     /* probability over 16 steps */
    .factors[10] = 3.282,  /* probability over a run */
    .factors[11] = 2.016,  /* probability over the video */
    .factors[22] = 0.836,  /* share of the peak */
    .factors[25] = -2.232, /* crowding */
    .factors[26] = 0.527,  /* markov */
    .factors[27] = 1.051,  /* score links */
    .factors[28] = 0.72,   /* score slow links */
    .factors[29] = 0.946,  /* score trend links */
    .factors[30] = 0.09,   /* score course */
    .factors[32] = 4.727,  /* label slow links */
    .factors[33] = 20.737, /* label trend links */
    .factors[34] = 8.7,    /* label course */
    .reaches[2] = -1,      /* logit over 1 step */
    .reaches[7] = -1,      /* probability over 1 step */
    .reaches[9] = 1,       /* probability over 16 steps */
    .reaches[11] = 1.3,    /* probability over the video */
    .strength = {2.602, -0.403, 1.03, 0, 1.109, 1.017, -1.493, 0, 0, 0, 0, 0.871, -0.22},
    .tilt = {-2.845, 0, 0, 0, 0, 0, 0, -1.408, 0, 0, 0, 0, 0},
    .vetoes = {{-1.577, 0, 0, 0, 0, 0, 0, 0, -3.53, -0.799, 0, 0, 0},
               {-7.417, 0, 0, 23.57, 0, -0.479, 1.488, 0, 0, -4.75, 1.056, 0, 0},
               {-9.287, -3.622, 0, 0, 0, 0, 0.713, 0, 0, 0, 0, 0, 0}},
};
