/* Written by benchmarks/fit_coefficients.py, and defined in docs/method.md. The columns
 * are one, noise, lasting, brief_peaks, middle, overlap, lowest, spread, dip, own_dip, correlation,
 * run, haste. */

static const cdmcf_coefficients FITTED_WITHOUT_LABELS = {
    .factors[2] = 2.297,   /* logit over 1 step */
    .factors[6] = -0.821,  /* logit over the video */
    .factors[7] = 1.22,    /* probability over 1 step */
    .factors[8] = 1.897,   /* probability over 4 steps */
    .factors[9] = 0.236,   /* probability over 16 steps */
    .factors[11] = 1.238,  /* probability over the video */
    .factors[22] = 0.736,  /* share of the peak */
    .factors[25] = -1.394, /* crowding */
    .factors[27] = 0.531,  /* score links */
    .factors[28] = 0.101,  /* score slow links */
    .factors[29] = 4.628,  /* score trend links */
    .factors[30] = 5.16,   /* score course */
    .reaches[2] = -1,      /* logit over 1 step */
    .reaches[7] = -1,      /* probability over 1 step */
    .reaches[9] = 1,       /* probability over 16 steps */
    .reaches[11] = 1.3,    /* probability over the video */
    .strength = {1.747, -0.584, 1.229, 0, 0.548, 0.887, -1.032, 0, 0, 0, 0, 0, -0.502},
    .tilt = {-2.89, 0, 0, 0, 0, 0, 0, -1.425, 0, 0, 0, 0, 0},
    .vetoes = {{-2.764, 0, 0, 0, 0, 0, 0, 0, -0.84, -1.983, -1.893, 0, 0},
               {-18.265, 0, 0, 52.439, 0, -1.634, 0, -0.619, 0, 0, -4.401, 0, 0},
               {-12.237, -4.896, 0, 0, 0, 0, -5.717, 0, 0, 0, 0, 0, 0}},
};

static const cdmcf_coefficients FITTED_WITH_LABELS = {
    .factors[2] = 1.148,   /* logit over 1 step */
    .factors[5] = 4.091,   /* logit over a run */
    .factors[6] = -1.172,  /* logit over the video */
    .factors[7] = 0.216,   /* probability over 1 step */
    .factors[8] = 0.333,   /* probability over 4 steps */
    .factors[9] = 0.24,    /* probability over 16 steps */
    .factors[10] = 3.525,  /* probability over a run */
    .factors[11] = 1.811,  /* probability over the video */
    .factors[22] = 0.836,  /* share of the peak */
    .factors[25] = -1.161, /* crowding */
    .factors[26] = 0.542,  /* markov */
    .factors[27] = 1.236,  /* score links */
    .factors[28] = 0.986,  /* score slow links */
    .factors[29] = 1.089,  /* score trend links */
    .factors[30] = 2.277,  /* score course */
    .factors[32] = 1.949,  /* label slow links */
    .factors[33] = 21.467, /* label trend links */
    .factors[34] = 9.114,  /* label course */
    .reaches[2] = -1,      /* logit over 1 step */
    .reaches[7] = -1,      /* probability over 1 step */
    .reaches[9] = 1,       /* probability over 16 steps */
    .reaches[11] = 1.3,    /* probability over the video */
    .strength = {1.042, -0.271, 1.304, 0, 0.138, 0.24, 1.427, 0, 0, 0, 0, 0.912, -2.171},
    .tilt = {-2.695, 0, 0, 0, 0, 0, 0, -1.329, 0, 0, 0, 0, 0},
    .vetoes = {{-10.245, 0, 0, 0, 0, 0, 0, 0, -5.334, -9.464, -4.264, 0, 0},
               {-19.459, 0, 0, 37.046, 0, -3.586, 0, -0.964, 0, 0, -7.071, 0, 0},
               {-10.408, -4.2, 0, 0, 0, 0, 0.26, 0, 0, 0, 0, 0, 0}},
};
