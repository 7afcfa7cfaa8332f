/* Written by benchmarks/fit_coefficients.py, and defined in docs/method.md. The columns
 * are one, noise, lasting, brief_peaks, middle, overlap, lowest, spread, dip, correlation, drift,
 * run, haste. */

static const cdmcf_coefficients FITTED_WITHOUT_LABELS = {
    .factors[2] = 1.75,    /* logit over 1 step */
    .factors[6] = -0.736,  /* logit over the video */
    .factors[7] = 1.743,   /* probability over 1 step */
    .factors[8] = 1.155,   /* probability over 4 steps */
    .factors[9] = 0.437,   /* probability over 16 steps */
    .factors[11] = 1.189,  /* probability over the video */
    .factors[22] = 0.46,   /* share of the peak */
    .factors[25] = -1.056, /* crowding */
    .factors[27] = 0.994,  /* score links */
    .factors[28] = 0.156,  /* score slow links */
    .factors[29] = 3.76,   /* score trend links */
    .factors[30] = 5.143,  /* score course */
    .reaches[2] = -1,      /* logit over 1 step */
    .reaches[7] = -1,      /* probability over 1 step */
    .reaches[9] = 1,       /* probability over 16 steps */
    .reaches[11] = 1.3,    /* probability over the video */
    .strength = {2.273, -0.855, 1.168, 0, 0.706, 1.013, -2.139, 0, 0, 0, 0, 0, -0.641},
    .tilt = {-2.558, 0, 0, 0, 0, 0, 0, -1.265, 0, 0, 0, 0, 0},
    .vetoes = {{-3.911, 0, 0, 0, 0, 0, 0, 0, -3.859, -1.91, 0, 0, 0},
               {-9.767, 0, 0, 29.484, 0, -1.121, 1.39, 0, 0, -3.916, 1.185, 0, 0},
               {-12.767, -5.118, 0, 0, 0, 0, -4.674, 0, 0, 0, 0, 0, 0}},
};

static const cdmcf_coefficients FITTED_WITH_LABELS = {
    .factors[2] = 1.102,   /* logit over 1 step */
    .factors[5] = 3.026,   /* logit over a run */
    .factors[6] = -1.332,  /* logit over the video */
    .factors[7] = 0.089,   /* probability over 1 step */
    .factors[8] = 0.705,   /* probability over 4 steps */
    .factors[9] = 0.213,   /* probability over 16 steps */
    .factors[10] = 3.157,  /* probability over a run */
    .factors[11] = 1.766,  /* probability over the video */
    .factors[22] = 0.72,   /* share of the peak */
    .factors[25] = -2.3,   /* crowding */
    .factors[26] = 0.522,  /* markov */
    .factors[27] = 1.985,  /* score links */
    .factors[28] = 0.473,  /* score slow links */
    .factors[29] = 0.805,  /* score trend links */
    .factors[30] = 0.083,  /* score course */
    .factors[32] = 5.483,  /* label slow links */
    .factors[33] = 20.184, /* label trend links */
    .factors[34] = 8.328,  /* label course */
    .reaches[2] = -1,      /* logit over 1 step */
    .reaches[7] = -1,      /* probability over 1 step */
    .reaches[9] = 1,       /* probability over 16 steps */
    .reaches[11] = 1.3,    /* probability over the video */
    .strength = {2.904, -0.035, 1.116, 0, 1.002, 1.002, -1.477, 0, 0, 0, 0, 0.872, -1.184},
    .tilt = {-2.955, 0, 0, 0, 0, 0, 0, -1.461, 0, 0, 0, 0, 0},
    .vetoes = {{-1.772, 0, 0, 0, 0, 0, 0, 0, -3.526, -1.09, 0, 0, 0},
               {-6.396, 0, 0, 22.543, 0, -0.25, 0.48, 0, 0, -4.452, 0.992, 0, 0},
               {-8.713, -3.321, 0, 0, 0, 0, 1.308, 0, 0, 0, 0, 0, 0}},
};
