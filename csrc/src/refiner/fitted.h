/* Written by benchmarks/fit_coefficients.py, and defined in docs/method.md. The columns
 * are one, noise, lasting, brief_peaks, middle, overlap, lowest, spread, dip, own_dip, correlation,
 * run, haste. */

static const cdmcf_coefficients FITTED_WITHOUT_LABELS = {
    .factors[2] = 1.57,    /* logit over 1 step */
    .factors[6] = -0.683,  /* logit over the video */
    .factors[7] = 1.091,   /* probability over 1 step */
    .factors[8] = 1.859,   /* probability over 4 steps */
    .factors[9] = 0.313,   /* probability over 16 steps */
    .factors[11] = 0.959,  /* probability over the video */
    .factors[22] = 0.484,  /* share of the peak */
    .factors[25] = -0.881, /* crowding */
    .factors[27] = 1.049,  /* score links */
    .factors[28] = 0.153,  /* score slow links */
    .factors[29] = 4.069,  /* score trend links */
    .factors[30] = 4.38,   /* score course */
    .reaches[2] = -1,      /* logit over 1 step */
    .reaches[7] = -1,      /* probability over 1 step */
    .reaches[9] = 1,       /* probability over 16 steps */
    .reaches[11] = 1.3,    /* probability over the video */
    .strength = {1.656, -0.321, 1.112, 0, 0.548, 0.814, -1.313, 0, 0, 0, 0, 0, -0.719},
    .tilt = {-3.259, 0, 0, 0, 0, 0, 0, -1.609, 0, 0, 0, 0, 0},
    .vetoes = {{-3.399, 0, 0, 0, 0, 0, 0, 0, -1.644, 0.884, -1.882, 0, 0},
               {-19.684, 0, 0, 48.55, 0, -2.099, 0, -1.805, 0, 0, -3.577, 0, 0},
               {-16.865, -6.492, 0, 0, 0, 0, -7.678, 0, 0, 0, 0, 0, 0}},
};

static const cdmcf_coefficients FITTED_WITH_LABELS = {
    .factors[2] = 0.862,   /* logit over 1 step */
    .factors[5] = 2.957,   /* logit over a run */
    .factors[6] = -0.839,  /* logit over the video */
    .factors[7] = 0.15,    /* probability over 1 step */
    .factors[8] = 0.488,   /* probability over 4 steps */
    .factors[9] = 0.255,   /* probability over 16 steps */
    .factors[10] = 2.994,  /* probability over a run */
    .factors[11] = 1.258,  /* probability over the video */
    .factors[22] = 0.541,  /* share of the peak */
    .factors[25] = -1.857, /* crowding */
    .factors[26] = 0.44,   /* markov */
    .factors[27] = 1.247,  /* score links */
    .factors[28] = 0.314,  /* score slow links */
    .factors[29] = 0.87,   /* score trend links */
    .factors[30] = 0.128,  /* score course */
    .factors[32] = 2.815,  /* label slow links */
    .factors[33] = 18.971, /* label trend links */
    .factors[34] = 8.213,  /* label course */
    .reaches[2] = -1,      /* logit over 1 step */
    .reaches[7] = -1,      /* probability over 1 step */
    .reaches[9] = 1,       /* probability over 16 steps */
    .reaches[11] = 1.3,    /* probability over the video */
    .strength = {1.638, 0.402, 0.901, 0, 0.741, 0.489, -1.583, 0, 0, 0, 0, 0.663, -0.122},
    .tilt = {-3.191, 0, 0, 0, 0, 0, 0, -1.575, 0, 0, 0, 0, 0},
    .vetoes = {{-2.038, 0, 0, 0, 0, 0, 0, 0, -1.302, 0.156, -1.575, 0, 0},
               {-11.164, 0, 0, 35.934, 0, -1.147, 0, -0.02, 0, 0, -3.83, 0, 0},
               {-7.964, -2.489, 0, 0, 0, 0, -0.492, 0, 0, 0, 0, 0, 0}},
};
