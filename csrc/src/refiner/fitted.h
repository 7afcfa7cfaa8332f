/* Written by benchmarks/fit_coefficients.py, and defined in docs/method.md. The columns
 * are one, noise, lasting, brief_peaks, middle, overlap, lowest, dip, run, haste. */

static const cdmcf_coefficients FITTED_WITHOUT_LABELS = {
    /* logit over 1 step */
    .factors[2] = 1,
    .slopes[2] = {1.272, 0.03, 1.009, 0, 0.264, 0.402, -0.456, 0, 0, -0.362},
    /* logit over the video */
    .factors[6] = -0.5,
    .slopes[6] = {0.41, 0.076, 0.969, 0, 0.313, 0.459, -0.509, 0, 0, -0.383},
    /* probability over 1 step */
    .factors[7] = 1,
    .slopes[7] = {1.425, 0.038, 0.993, 0, 0.285, 0.437, -0.354, 0, 0, -0.361},
    /* probability over 4 steps */
    .factors[8] = 1,
    .slopes[8] = {2.15, 0.071, 1.02, 0, 0.363, 0.522, -0.642, 0, 0, -0.414},
    /* probability over 16 steps */
    .factors[9] = 1,
    .slopes[9] = {-0.104, 0.082, 0.983, 0, 0.3, 0.451, -0.507, 0, 0, -0.408},
    /* probability over the video */
    .factors[11] = 1,
    .slopes[11] = {0.808, 0.036, 0.991, 0, 0.31, 0.454, -0.421, 0, 0, -0.431},
    /* share of the peak */
    .factors[22] = 3,
    .slopes[22] = {-1.907, 0.071, 0.972, 0, 0.287, 0.438, -0.495, 0, 0, -0.395},
    /* crowding */
    .factors[25] = -1,
    .slopes[25] = {1.892, 0.102, 0.977, 0, 0.319, 0.465, -0.565, 0, 0, -0.417},
    /* score links */
    .factors[27] = 1,
    .slopes[27] = {-0.886, 0.056, 0.978, 0, 0.284, 0.426, -0.426, 0, 0, -0.401},
    /* score slow links */
    .factors[28] = 1,
    .slopes[28] = {-0.479, 0.076, 0.976, 0, 0.3, 0.449, -0.483, 0, 0, -0.374},
    /* score trend links */
    .factors[29] = 1,
    .slopes[29] = {2.347, 0.056, 0.98, 0, 0.277, 0.422, -0.584, 0, 0, -0.382},
    /* score course */
    .factors[30] = 1,
    .slopes[30] = {2.948, 0.067, 0.972, 0, 0.262, 0.429, -0.392, 0, 0, -0.461},
    .vetoes = {{-6.724, 0, 0, 0, 0, 0, 0, -8.096, 0, 0},
               {-12.996, 1.812, 0, 37.777, 0, -4.496, 0, 0, 0, 0}},
};

static const cdmcf_coefficients FITTED_WITH_LABELS = {
    /* logit over 1 step */
    .factors[2] = 1,
    .slopes[2] = {-2.128, 0.563, 0.38, 0, 0.368, 0.496, -1.655, 0, 0.648, -1.831},
    /* logit over a run */
    .factors[5] = 1,
    .slopes[5] = {1.965, 0.554, 0.366, 0, 0.33, 0.458, -1.727, 0, 0.657, -1.963},
    /* logit over the video */
    .factors[6] = -0.5,
    .slopes[6] = {-1.163, 0.555, 0.371, 0, 0.364, 0.507, -1.671, 0, 0.647, -1.864},
    /* probability over 1 step */
    .factors[7] = 1,
    .slopes[7] = {-2.117, 0.556, 0.374, 0, 0.361, 0.497, -1.683, 0, 0.652, -1.915},
    /* probability over 4 steps */
    .factors[8] = 1,
    .slopes[8] = {0.349, 0.558, 0.393, 0, 0.385, 0.519, -1.662, 0, 0.655, -1.847},
    /* probability over 16 steps */
    .factors[9] = 1,
    .slopes[9] = {-0.625, 0.561, 0.372, 0, 0.363, 0.496, -1.65, 0, 0.641, -1.886},
    /* probability over a run */
    .factors[10] = 1,
    .slopes[10] = {2.584, 0.553, 0.35, 0, 0.38, 0.499, -1.624, 0, 0.633, -1.785},
    /* probability over the video */
    .factors[11] = 1,
    .slopes[11] = {1.169, 0.578, 0.386, 0, 0.392, 0.519, -1.578, 0, 0.633, -1.938},
    /* share of the peak */
    .factors[22] = 3,
    .slopes[22] = {-3.156, 0.572, 0.368, 0, 0.389, 0.526, -1.701, 0, 0.625, -1.987},
    /* crowding */
    .factors[25] = -1,
    .slopes[25] = {1.906, 0.563, 0.397, 0, 0.384, 0.513, -1.742, 0, 0.643, -1.986},
    /* markov */
    .factors[26] = 0.5,
    .slopes[26] = {1.577, 0.599, 0.361, 0, 0.339, 0.479, -1.656, 0, 0.606, -1.954},
    /* score links */
    .factors[27] = 1,
    .slopes[27] = {-3.523, 0.559, 0.37, 0, 0.371, 0.498, -1.712, 0, 0.643, -1.893},
    /* score slow links */
    .factors[28] = 1,
    .slopes[28] = {-1.261, 0.562, 0.372, 0, 0.363, 0.498, -1.615, 0, 0.636, -1.931},
    /* score trend links */
    .factors[29] = 1,
    .slopes[29] = {-0.571, 0.561, 0.375, 0, 0.368, 0.501, -1.625, 0, 0.635, -1.845},
    /* score course */
    .factors[30] = 1,
    .slopes[30] = {2.184, 0.569, 0.371, 0, 0.37, 0.503, -1.682, 0, 0.638, -1.928},
    /* label slow links */
    .factors[32] = 1,
    .slopes[32] = {-2.941, 0.573, 0.358, 0, 0.377, 0.509, -1.641, 0, 0.629, -1.976},
    /* label trend links */
    .factors[33] = 1,
    .slopes[33] = {4.44, 0.572, 0.36, 0, 0.38, 0.511, -1.848, 0, 0.621, -1.983},
    /* label course */
    .factors[34] = 1,
    .slopes[34] = {3.238, 0.59, 0.357, 0, 0.365, 0.529, -1.635, 0, 0.644, -1.969},
    .vetoes = {{-6.074, 0, 0, 0, 0, 0, 0, -10.536, 0, 0},
               {-8.187, -0.216, 0, 34.571, 0, -1.038, 0, 0, -1.322, 0}},
};
