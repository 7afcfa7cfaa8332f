/* Written by benchmarks/fit_coefficients.py, and defined in docs/method.md. The columns
 * are one, noise, lasting, brief_peaks, middle, overlap, lowest, spread, dip, correlation, drift,
 * run, haste. */

static const cdmcf_coefficients FITTED_WITHOUT_LABELS = {
    .factors[2] = 1.689,   /* logit over 1 step */
    .factors[6] = -0.697,  /* logit over the video */
    .factors[7] = 1.421,   /* probability over 1 step */
    .factors[8] = 1.301,   /* probability over 4 steps */
    .factors[9] = 0.385,   /* probability over 16 steps */
    .factors[11] = 1.142,  /* probability over the video */
    .factors[22] = 0.532,  /* share of the peak */
    .factors[25] = -0.959, /* crowding */
    .factors[27] = 0.94,   /* score links */
    .factors[28] = 0.185,  /* score slow links */
    .factors[29] = 3.655,  /* score trend links */
    .factors[30] = 5.017,  /* score course */
    .reaches[2] = -1,      /* logit over 1 step */
    .reaches[7] = -1,      /* probability over 1 step */
    .reaches[9] = 1,       /* probability over 16 steps */
    .reaches[11] = 1.3,    /* probability over the video */
    .strength = {2.281, -0.735, 1.156, 0, 0.761, 0.944, -2.179, 0, 0, 0, 0, 0, -0.288},
    .tilt = {-2.647, 0, 0, 0, 0, 0, 0, -1.309, 0, 0, 0, 0, 0},
    .vetoes = {{-2.195, 0, 0, 0, 0, 0, 0, 0, -2.214, -1.281, 0, 0, 0},
               {-17.516, 0, 0, 52.506, 0, -1.835, 8.399, 0, 0, -5.587, 2.65, 0, 0},
               {-13.568, -5.537, 0, 0, 0, 0, -7.46, 0, 0, 0, 0, 0, 0}},
};

static const cdmcf_coefficients FITTED_WITH_LABELS = {
    .factors[2] = 1.128,   /* logit over 1 step */
    .factors[5] = 2.579,   /* logit over a run */
    .factors[6] = -1.285,  /* logit over the video */
    .factors[7] = 0.068,   /* probability over 1 step */
    .factors[8] = 0.561,   /* probability over 4 steps */
    .factors[9] = 0.238,   /* probability over 16 steps */
    .factors[10] = 2.943,  /* probability over a run */
    .factors[11] = 1.801,  /* probability over the video */
    .factors[22] = 0.979,  /* share of the peak */
    .factors[25] = -2.205, /* crowding */
    .factors[26] = 0.515,  /* markov */
    .factors[27] = 1.643,  /* score links */
    .factors[28] = 0.51,   /* score slow links */
    .factors[29] = 0.951,  /* score trend links */
    .factors[30] = 0.073,  /* score course */
    .factors[32] = 5.044,  /* label slow links */
    .factors[33] = 19.214, /* label trend links */
    .factors[34] = 8.005,  /* label course */
    .reaches[2] = -1,      /* logit over 1 step */
    .reaches[7] = -1,      /* probability over 1 step */
    .reaches[9] = 1,       /* probability over 16 steps */
    .reaches[11] = 1.3,    /* probability over the video */
    .strength = {1.974, -0.117, 1.095, 0, 0.857, 0.74, -1.351, 0, 0, 0, 0, 0.865, -1.484},
    .tilt = {-2.952, 0, 0, 0, 0, 0, 0, -1.46, 0, 0, 0, 0, 0},
    .vetoes = {{-0.913, 0, 0, 0, 0, 0, 0, 0, -2.409, -0.614, 0, 0, 0},
               {-7.821, 0, 0, 23.437, 0, -0.544, 1.888, 0, 0, -4.749, 1.141, 0, 0},
               {-7.069, -2.871, 0, 0, 0, 0, -1.302, 0, 0, 0, 0, 0, 0}},
};
