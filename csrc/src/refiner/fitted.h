/* Written by benchmarks/fit_coefficients.py, and defined in docs/method.md. The columns
 * are one, noise, lasting, brief_peaks, middle, overlap, lowest, dip, run, haste. */

static const cdmcf_coefficients FITTED_WITHOUT_LABELS = {
    /* logit over 1 step */
    .factors[2] = 1,
    .slopes[2] = {0.596, -0.15, 0.934, 0, 0.644, 0.394, -1.37, 0, 0, 1.508},
    /* logit over the video */
    .factors[6] = -0.5,
    .slopes[6] = {0.203, -0.116, 0.878, 0, 0.697, 0.428, -1.389, 0, 0, 1.346},
    /* probability over 1 step */
    .factors[7] = 1,
    .slopes[7] = {1.748, -0.204, 0.96, 0, 0.672, 0.401, -1.337, 0, 0, 1.467},
    /* probability over 4 steps */
    .factors[8] = 1,
    .slopes[8] = {0.971, -0.143, 0.935, 0, 0.697, 0.42, -1.427, 0, 0, 1.331},
    /* probability over 16 steps */
    .factors[9] = 1,
    .slopes[9] = {-2.791, -0.129, 0.895, 0, 0.685, 0.424, -1.424, 0, 0, 1.395},
    /* probability over the video */
    .factors[11] = 1,
    .slopes[11] = {0.566, -0.195, 0.908, 0, 0.683, 0.409, -1.253, 0, 0, 1.379},
    /* share of the peak */
    .factors[22] = 3,
    .slopes[22] = {-1.215, -0.137, 0.886, 0, 0.661, 0.397, -1.396, 0, 0, 1.39},
    /* crowding */
    .factors[25] = -1,
    .slopes[25] = {-0.607, -0.152, 0.909, 0, 0.685, 0.424, -1.434, 0, 0, 1.414},
    /* score links */
    .factors[27] = 1,
    .slopes[27] = {-1.446, -0.136, 0.9, 0, 0.686, 0.422, -1.359, 0, 0, 1.364},
    /* score slow links */
    .factors[28] = 1,
    .slopes[28] = {-0.287, -0.15, 0.896, 0, 0.668, 0.417, -1.334, 0, 0, 1.406},
    /* score trend links */
    .factors[29] = 1,
    .slopes[29] = {-0.047, -0.175, 0.916, 0, 0.671, 0.413, -1.383, 0, 0, 1.467},
    /* score course */
    .factors[30] = 1,
    .slopes[30] = {2.823, -0.1, 0.866, 0, 0.673, 0.417, -1.39, 0, 0, 1.345},
    .veto = {-5.013, 0, 0, 11.501, 0, 0, 0, 0.184, 0, 0},
};

static const cdmcf_coefficients FITTED_WITH_LABELS = {
    /* logit over 1 step */
    .factors[2] = 1,
    .slopes[2] = {0.212, 0.13, 0.537, 0, 0.57, 0.637, -3.152, 0, 0.438, 0.52},
    /* logit over a run */
    .factors[5] = 1,
    .slopes[5] = {1.552, 0.139, 0.484, 0, 0.527, 0.572, -3.078, 0, 0.434, 0.587},
    /* logit over the video */
    .factors[6] = -0.5,
    .slopes[6] = {1.129, 0.132, 0.496, 0, 0.585, 0.649, -3.257, 0, 0.407, 0.581},
    /* probability over 1 step */
    .factors[7] = 1,
    .slopes[7] = {-0.11, 0.157, 0.519, 0, 0.59, 0.646, -3.19, 0, 0.437, 0.556},
    /* probability over 4 steps */
    .factors[8] = 1,
    .slopes[8] = {-0.79, 0.141, 0.521, 0, 0.573, 0.652, -3.14, 0, 0.414, 0.692},
    /* probability over 16 steps */
    .factors[9] = 1,
    .slopes[9] = {-3.265, 0.158, 0.512, 0, 0.578, 0.655, -3.156, 0, 0.414, 0.603},
    /* probability over a run */
    .factors[10] = 1,
    .slopes[10] = {2.147, 0.121, 0.534, 0, 0.563, 0.636, -3.108, 0, 0.449, 0.693},
    /* probability over the video */
    .factors[11] = 1,
    .slopes[11] = {1.302, 0.12, 0.556, 0, 0.585, 0.642, -3.035, 0, 0.445, 0.571},
    /* share of the peak */
    .factors[22] = 3,
    .slopes[22] = {-0.736, 0.153, 0.504, 0, 0.569, 0.635, -3.197, 0, 0.414, 0.593},
    /* crowding */
    .factors[25] = -1,
    .slopes[25] = {0.883, 0.11, 0.527, 0, 0.559, 0.604, -3.226, 0, 0.43, 0.668},
    /* markov */
    .factors[26] = 0.5,
    .slopes[26] = {1.323, 0.193, 0.503, 0, 0.524, 0.593, -3.12, 0, 0.39, 0.54},
    /* score links */
    .factors[27] = 1,
    .slopes[27] = {0.141, 0.159, 0.51, 0, 0.591, 0.66, -3.21, 0, 0.416, 0.577},
    /* score slow links */
    .factors[28] = 1,
    .slopes[28] = {-0.559, 0.167, 0.513, 0, 0.577, 0.647, -3.132, 0, 0.423, 0.587},
    /* score trend links */
    .factors[29] = 1,
    .slopes[29] = {-3.508, 0.138, 0.524, 0, 0.581, 0.646, -3.197, 0, 0.412, 0.588},
    /* score course */
    .factors[30] = 1,
    .slopes[30] = {0.625, 0.159, 0.498, 0, 0.572, 0.641, -3.182, 0, 0.416, 0.511},
    /* label slow links */
    .factors[32] = 1,
    .slopes[32] = {2.628, 0.16, 0.532, 0, 0.572, 0.624, -3.109, 0, 0.437, 0.581},
    /* label trend links */
    .factors[33] = 1,
    .slopes[33] = {4.144, 0.157, 0.497, 0, 0.583, 0.639, -3.357, 0, 0.37, 0.55},
    /* label course */
    .factors[34] = 1,
    .slopes[34] = {2.723, 0.125, 0.503, 0, 0.574, 0.636, -3.128, 0, 0.442, 0.612},
    .veto = {-4.253, 0, 0, 0, 0, 0, 0, -1.919, 0, 0},
};
