/* Written by benchmarks/fit_coefficients.py, and defined in docs/method.md. The columns
 * are one, noise, lasting, brief_peaks, middle, overlap, lowest, dip, run, haste. */

static const cdmcf_coefficients FITTED_WITHOUT_LABELS = {
    /* logit over 1 step */
    .factors[2] = 1,
    .slopes[2] = {1.055, -0.247, 0.955, 0, 0.368, 0.572, -0.864, 0, 0, -0.32},
    /* logit over the video */
    .factors[6] = -0.5,
    .slopes[6] = {0.259, -0.215, 0.932, 0, 0.408, 0.625, -0.892, 0, 0, -0.377},
    /* probability over 1 step */
    .factors[7] = 1,
    .slopes[7] = {2.132, -0.248, 0.958, 0, 0.412, 0.626, -0.78, 0, 0, -0.228},
    /* probability over 4 steps */
    .factors[8] = 1,
    .slopes[8] = {2.006, -0.21, 0.968, 0, 0.433, 0.653, -1.028, 0, 0, -0.364},
    /* probability over 16 steps */
    .factors[9] = 1,
    .slopes[9] = {-0.001, -0.208, 0.941, 0, 0.387, 0.601, -0.884, 0, 0, -0.344},
    /* probability over the video */
    .factors[11] = 1,
    .slopes[11] = {0.97, -0.252, 0.951, 0, 0.406, 0.616, -0.852, 0, 0, -0.368},
    /* share of the peak */
    .factors[22] = 3,
    .slopes[22] = {-1.078, -0.216, 0.933, 0, 0.397, 0.614, -0.933, 0, 0, -0.363},
    /* crowding */
    .factors[25] = -1,
    .slopes[25] = {1.767, -0.174, 0.932, 0, 0.426, 0.64, -1.006, 0, 0, -0.391},
    /* score links */
    .factors[27] = 1,
    .slopes[27] = {1.555, -0.25, 0.929, 0, 0.391, 0.602, -0.849, 0, 0, -0.3},
    /* score slow links */
    .factors[28] = 1,
    .slopes[28] = {-0.592, -0.209, 0.931, 0, 0.396, 0.618, -0.868, 0, 0, -0.364},
    /* score trend links */
    .factors[29] = 1,
    .slopes[29] = {2.425, -0.221, 0.937, 0, 0.364, 0.574, -0.949, 0, 0, -0.339},
    /* score course */
    .factors[30] = 1,
    .slopes[30] = {3.156, -0.21, 0.928, 0, 0.37, 0.606, -0.816, 0, 0, -0.392},
    .vetoes = {{-6.184, 0, 0, 0, 0, 0, 0, -12.178, 0, 0}, {-9.265, 0, 0, 40.769, 0, 0, 0, 0, 0, 0}},
};

static const cdmcf_coefficients FITTED_WITH_LABELS = {
    /* logit over 1 step */
    .factors[2] = 1,
    .slopes[2] = {-1.982, 0.263, 0.207, 0, 0.43, 0.441, -3.734, 0, 0.851, -0.439},
    /* logit over a run */
    .factors[5] = 1,
    .slopes[5] = {0.869, 0.263, 0.198, 0, 0.381, 0.393, -3.746, 0, 0.858, -0.552},
    /* logit over the video */
    .factors[6] = -0.5,
    .slopes[6] = {-0.272, 0.265, 0.199, 0, 0.439, 0.452, -3.739, 0, 0.842, -0.398},
    /* probability over 1 step */
    .factors[7] = 1,
    .slopes[7] = {-2.251, 0.268, 0.201, 0, 0.431, 0.445, -3.756, 0, 0.852, -0.519},
    /* probability over 4 steps */
    .factors[8] = 1,
    .slopes[8] = {-0.689, 0.266, 0.221, 0, 0.438, 0.451, -3.739, 0, 0.853, -0.434},
    /* probability over 16 steps */
    .factors[9] = 1,
    .slopes[9] = {-2.314, 0.271, 0.192, 0, 0.426, 0.447, -3.725, 0, 0.836, -0.503},
    /* probability over a run */
    .factors[10] = 1,
    .slopes[10] = {1.378, 0.261, 0.191, 0, 0.446, 0.439, -3.702, 0, 0.831, -0.417},
    /* probability over the video */
    .factors[11] = 1,
    .slopes[11] = {0.399, 0.271, 0.224, 0, 0.453, 0.457, -3.68, 0, 0.828, -0.604},
    /* share of the peak */
    .factors[22] = 3,
    .slopes[22] = {-3.773, 0.275, 0.208, 0, 0.441, 0.453, -3.745, 0, 0.825, -0.527},
    /* crowding */
    .factors[25] = -1,
    .slopes[25] = {0.088, 0.265, 0.208, 0, 0.432, 0.442, -3.793, 0, 0.844, -0.505},
    /* markov */
    .factors[26] = 0.5,
    .slopes[26] = {0.403, 0.304, 0.19, 0, 0.388, 0.4, -3.729, 0, 0.805, -0.514},
    /* score links */
    .factors[27] = 1,
    .slopes[27] = {-1.589, 0.287, 0.204, 0, 0.441, 0.458, -3.816, 0, 0.836, -0.452},
    /* score slow links */
    .factors[28] = 1,
    .slopes[28] = {-3.099, 0.27, 0.198, 0, 0.431, 0.449, -3.745, 0, 0.836, -0.51},
    /* score trend links */
    .factors[29] = 1,
    .slopes[29] = {0.07, 0.275, 0.199, 0, 0.443, 0.455, -3.72, 0, 0.824, -0.443},
    /* score course */
    .factors[30] = 1,
    .slopes[30] = {1.721, 0.288, 0.197, 0, 0.434, 0.446, -3.717, 0, 0.83, -0.515},
    /* label slow links */
    .factors[32] = 1,
    .slopes[32] = {1.499, 0.291, 0.2, 0, 0.447, 0.464, -3.725, 0, 0.835, -0.573},
    /* label trend links */
    .factors[33] = 1,
    .slopes[33] = {3.524, 0.289, 0.184, 0, 0.45, 0.467, -3.942, 0, 0.817, -0.641},
    /* label course */
    .factors[34] = 1,
    .slopes[34] = {2.226, 0.281, 0.199, 0, 0.458, 0.499, -3.679, 0, 0.848, -0.516},
    .vetoes = {{-6.982, 0, 0, 0, 0, 0, 0, -8.443, 0, 0},
               {-7.462, 0, 0, 30.986, 0, 0, 0, 0, -0.837, 0}},
};
