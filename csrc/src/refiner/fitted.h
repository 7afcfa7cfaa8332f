/* Written by benchmarks/fit_coefficients.py, and defined in docs/method.md. The columns
 * are one, noise, lasting, brief_peaks, middle, overlap, lowest, spread, dip, correlation, run,
 * haste. */

static const cdmcf_coefficients FITTED_WITHOUT_LABELS = {
    .factors[2] = 1.494,   /* logit over 1 step */
    .factors[6] = -0.673,  /* logit over the video */
    .factors[7] = 1.426,   /* probability over 1 step */
    .factors[8] = 1.398,   /* probability over 4 steps */
    .factors[9] = 0.434,   /* probability over 16 steps */
    .factors[11] = 0.985,  /* probability over the video */
    .factors[22] = 0.606,  /* share of the peak */
    .factors[25] = -0.824, /* crowding */
    .factors[27] = 1.09,   /* score links */
    .factors[28] = 0.143,  /* score slow links */
    .factors[29] = 3.923,  /* score trend links */
    .factors[30] = 3.835,  /* score course */
    .reaches[2] = -1,      /* logit over 1 step */
    .reaches[7] = -1,      /* probability over 1 step */
    .reaches[9] = 1,       /* probability over 16 steps */
    .reaches[11] = 1.3,    /* probability over the video */
    .strength = {1.714, -0.375, 1.122, 0, 0.559, 0.806, -1.344, 0, 0, 0, 0, -0.783},
    .tilt = {-2.872, 0, 0, 0, 0, 0, 0, -1.42, 0, 0, 0, 0},
    .vetoes = {{-3.968, 0, 0, 0, 0, 0, 0, 0, -0.888, -2.267, 0, 0},
               {-19.48, 0, 0, 55.599, 0, -1.924, 0, -0.905, 0, -4.731, 0, 0},
               {-16.87, -6.517, 0, 0, 0, 0, -7.519, 0, 0, 0, 0, 0}},
};

static const cdmcf_coefficients FITTED_WITH_LABELS = {
    .factors[2] = 0.967,   /* logit over 1 step */
    .factors[5] = 3.082,   /* logit over a run */
    .factors[6] = -0.969,  /* logit over the video */
    .factors[7] = 0.17,    /* probability over 1 step */
    .factors[8] = 0.46,    /* probability over 4 steps */
    .factors[9] = 0.302,   /* probability over 16 steps */
    .factors[10] = 3.047,  /* probability over a run */
    .factors[11] = 1.365,  /* probability over the video */
    .factors[22] = 0.47,   /* share of the peak */
    .factors[25] = -1.45,  /* crowding */
    .factors[26] = 0.446,  /* markov */
    .factors[27] = 0.899,  /* score links */
    .factors[28] = 0.298,  /* score slow links */
    .factors[29] = 1.338,  /* score trend links */
    .factors[30] = 0.126,  /* score course */
    .factors[32] = 2.275,  /* label slow links */
    .factors[33] = 18.886, /* label trend links */
    .factors[34] = 8.322,  /* label course */
    .reaches[2] = -1,      /* logit over 1 step */
    .reaches[7] = -1,      /* probability over 1 step */
    .reaches[9] = 1,       /* probability over 16 steps */
    .reaches[11] = 1.3,    /* probability over the video */
    .strength = {1.856, 0.345, 0.934, 0, 0.846, 0.524, -1.366, 0, 0, 0, 0.656, -0.688},
    .tilt = {-3.061, 0, 0, 0, 0, 0, 0, -1.513, 0, 0, 0, 0},
    .vetoes = {{-2.144, 0, 0, 0, 0, 0, 0, 0, -1.212, -1.688, 0, 0},
               {-10.759, 0, 0, 36.116, 0, -1.03, 0, 0.079, 0, -3.807, 0, 0},
               {-7.715, -2.555, 0, 0, 0, 0, -0.39, 0, 0, 0, 0, 0}},
};
