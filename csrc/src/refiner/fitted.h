/* Written by benchmarks/fit_coefficients.py, and defined in docs/method.md. The columns
 * are one, noise, lasting, brief_peaks, middle, overlap, lowest, dip, run, haste. */

static const cdmcf_coefficients FITTED_WITHOUT_LABELS = {
    /* logit over 1 step */
    .factors[2] = 1,
    .slopes[2] = {1.2, 0.005, 0.951, 0, 0.323, 0.442, -0.665, 0, 0, -0.298},
    /* logit over the video */
    .factors[6] = -0.5,
    .slopes[6] = {0.823, 0.049, 0.913, 0, 0.361, 0.49, -0.696, 0, 0, -0.331},
    /* probability over 1 step */
    .factors[7] = 1,
    .slopes[7] = {1.443, 0.007, 0.939, 0, 0.341, 0.471, -0.56, 0, 0, -0.295},
    /* probability over 4 steps */
    .factors[8] = 1,
    .slopes[8] = {1.923, 0.041, 0.962, 0, 0.397, 0.536, -0.805, 0, 0, -0.37},
    /* probability over 16 steps */
    .factors[9] = 1,
    .slopes[9] = {0.976, 0.043, 0.934, 0, 0.372, 0.507, -0.741, 0, 0, -0.397},
    /* probability over the video */
    .factors[11] = 1,
    .slopes[11] = {0.883, 0.01, 0.934, 0, 0.375, 0.499, -0.641, 0, 0, -0.39},
    /* share of the peak */
    .factors[22] = 3,
    .slopes[22] = {-0.485, 0.046, 0.913, 0, 0.345, 0.475, -0.719, 0, 0, -0.361},
    /* crowding */
    .factors[25] = -1,
    .slopes[25] = {1.901, 0.073, 0.924, 0, 0.379, 0.504, -0.788, 0, 0, -0.427},
    /* score links */
    .factors[27] = 1,
    .slopes[27] = {0.562, 0.025, 0.918, 0, 0.339, 0.464, -0.62, 0, 0, -0.343},
    /* score slow links */
    .factors[28] = 1,
    .slopes[28] = {0.486, 0.048, 0.92, 0, 0.363, 0.493, -0.68, 0, 0, -0.381},
    /* score trend links */
    .factors[29] = 1,
    .slopes[29] = {2.411, 0.027, 0.925, 0, 0.339, 0.463, -0.802, 0, 0, -0.351},
    /* score course */
    .factors[30] = 1,
    .slopes[30] = {2.912, 0.036, 0.921, 0, 0.33, 0.476, -0.611, 0, 0, -0.464},
    .vetoes = {{-4.935, 0, 0, 0, 0, 0, 0, -11.483, 0, 0},
               {-12.821, 1.592, 0, 38.894, 0, -3.966, 0, 0, 0, 0}},
};

static const cdmcf_coefficients FITTED_WITH_LABELS = {
    /* logit over 1 step */
    .factors[2] = 1,
    .slopes[2] = {0.071, 0.537, 0.533, 0, 0.37, 0.558, -2.298, 0, 0.766, -2.871},
    /* logit over a run */
    .factors[5] = 1,
    .slopes[5] = {1.227, 0.552, 0.515, 0, 0.346, 0.538, -2.322, 0, 0.761, -2.962},
    /* logit over the video */
    .factors[6] = -0.5,
    .slopes[6] = {0.129, 0.548, 0.509, 0, 0.369, 0.569, -2.322, 0, 0.745, -2.945},
    /* probability over 1 step */
    .factors[7] = 1,
    .slopes[7] = {-0.294, 0.543, 0.519, 0, 0.371, 0.565, -2.347, 0, 0.754, -2.921},
    /* probability over 4 steps */
    .factors[8] = 1,
    .slopes[8] = {0.708, 0.554, 0.537, 0, 0.392, 0.583, -2.315, 0, 0.761, -2.944},
    /* probability over 16 steps */
    .factors[9] = 1,
    .slopes[9] = {-0.455, 0.549, 0.515, 0, 0.371, 0.562, -2.297, 0, 0.747, -2.901},
    /* probability over a run */
    .factors[10] = 1,
    .slopes[10] = {2.009, 0.538, 0.501, 0, 0.383, 0.56, -2.245, 0, 0.752, -2.814},
    /* probability over the video */
    .factors[11] = 1,
    .slopes[11] = {1.096, 0.56, 0.53, 0, 0.397, 0.582, -2.204, 0, 0.747, -3.008},
    /* share of the peak */
    .factors[22] = 3,
    .slopes[22] = {-0.579, 0.562, 0.51, 0, 0.392, 0.579, -2.327, 0, 0.724, -3.017},
    /* crowding */
    .factors[25] = -1,
    .slopes[25] = {1.65, 0.56, 0.526, 0, 0.397, 0.578, -2.407, 0, 0.741, -2.978},
    /* markov */
    .factors[26] = 0.5,
    .slopes[26] = {1.169, 0.589, 0.499, 0, 0.337, 0.54, -2.264, 0, 0.711, -2.906},
    /* score links */
    .factors[27] = 1,
    .slopes[27] = {-0.967, 0.552, 0.512, 0, 0.374, 0.565, -2.357, 0, 0.743, -2.953},
    /* score slow links */
    .factors[28] = 1,
    .slopes[28] = {0.338, 0.557, 0.515, 0, 0.379, 0.577, -2.296, 0, 0.744, -2.998},
    /* score trend links */
    .factors[29] = 1,
    .slopes[29] = {1.187, 0.553, 0.514, 0, 0.378, 0.573, -2.286, 0, 0.737, -2.896},
    /* score course */
    .factors[30] = 1,
    .slopes[30] = {1.687, 0.561, 0.515, 0, 0.385, 0.573, -2.324, 0, 0.742, -3.018},
    /* label slow links */
    .factors[32] = 1,
    .slopes[32] = {0.569, 0.567, 0.5, 0, 0.39, 0.586, -2.312, 0, 0.735, -3.016},
    /* label trend links */
    .factors[33] = 1,
    .slopes[33] = {4.081, 0.555, 0.508, 0, 0.388, 0.58, -2.479, 0, 0.72, -3.031},
    /* label course */
    .factors[34] = 1,
    .slopes[34] = {2.91, 0.576, 0.499, 0, 0.372, 0.589, -2.266, 0, 0.748, -3.047},
    .vetoes = {{-6.898, 0, 0, 0, 0, 0, 0, -12.344, 0, 0},
               {-6.633, 0.213, 0, 27.853, 0, -0.958, 0, 0, -1.526, 0}},
};
