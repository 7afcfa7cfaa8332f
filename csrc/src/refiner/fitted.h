/* Written by benchmarks/fit_coefficients.py; docs/method.md says what they mean. The columns
 * are one, noise, lag_2, lag_16, brief_peaks, middle, overlap, lowest, dip, run, haste. */

static const cdmcf_coefficients FITTED_WITHOUT_LABELS = {
    /* logit over 1 step */
    .factors[2] = 1,
    .slopes[2] = {2.393, 0, 1.264, 0, -2.359, 0.382, 0.364, -1.94, 0, 0, 1.372},
    /* logit over the video */
    .factors[6] = -0.5,
    .slopes[6] = {1.721, 0, 1.232, 0, -1.702, 0.409, 0.374, -1.97, 0, 0, 1.293},
    /* probability over 1 step */
    .factors[7] = 1,
    .slopes[7] = {2.841, 0, 1.273, 0, -1.821, 0.409, 0.382, -1.917, 0, 0, 1.381},
    /* probability over 4 steps */
    .factors[8] = 1,
    .slopes[8] = {1.727, 0, 1.242, 0, -1.88, 0.415, 0.388, -1.993, 0, 0, 1.337},
    /* probability over 16 steps */
    .factors[9] = 1,
    .slopes[9] = {1.446, 0, 1.223, 0, -1.994, 0.403, 0.377, -1.937, 0, 0, 1.293},
    /* probability over the video */
    .factors[11] = 1,
    .slopes[11] = {1.221, 0, 1.26, 0, -2, 0.394, 0.365, -1.914, 0, 0, 1.365},
    /* share of the peak */
    .factors[22] = 3,
    .slopes[22] = {-0.005, 0, 1.24, 0, -1.993, 0.401, 0.378, -1.946, 0, 0, 1.305},
    /* crowding */
    .factors[25] = -1,
    .slopes[25] = {-1.726, 0, 1.242, 0, -2.021, 0.397, 0.371, -1.94, 0, 0, 1.37},
    /* score links */


    /* slow score links */


    .veto = {-4.32, 0, 0, 0, 0, 0, 0, 0, -1.86, 0, 0},
};

static const cdmcf_coefficients FITTED_WITH_LABELS = {
    /* logit over 1 step */
    .factors[2] = 1,
    .slopes[2] = {-0.271, 0, 0.271, 0, 3.931, -0.192, 0.285, 2.388, 0, 0.017, 0.138},
    /* logit over a run */
    .factors[5] = 1,
    .slopes[5] = {2.253, 0, 0.205, 0, 4.023, -0.227, 0.26, 2.382, 0, -0.017, 0.099},
    /* logit over the video */
    .factors[6] = -0.5,
    .slopes[6] = {1.259, 0, 0.273, 0, 4.372, -0.19, 0.299, 2.363, 0, 0.005, 0.118},
    /* probability over 1 step */
    .factors[7] = 1,
    .slopes[7] = {-1.926, 0, 0.237, 0, 4.057, -0.182, 0.294, 2.363, 0, -0.009, 0.148},
    /* probability over 4 steps */
    .factors[8] = 1,
    .slopes[8] = {-0.855, 0, 0.251, 0, 4.092, -0.189, 0.292, 2.398, 0, -0.005, 0.149},
    /* probability over 16 steps */
    .factors[9] = 1,
    .slopes[9] = {-4.355, 0, 0.252, 0, 4.126, -0.188, 0.284, 2.373, 0, -0.009, 0.124},
    /* probability over a run */
    .factors[10] = 1,
    .slopes[10] = {2.355, 0, 0.248, 0, 4.342, -0.152, 0.315, 2.337, 0, -0.002, 0.152},
    /* probability over the video */
    .factors[11] = 1,
    .slopes[11] = {0.468, 0, 0.256, 0, 3.977, -0.165, 0.305, 2.439, 0, -0.003, 0.087},
    /* share of the peak */
    .factors[22] = 3,
    .slopes[22] = {-2.831, 0, 0.245, 0, 4.097, -0.193, 0.285, 2.373, 0, 0.001, 0.139},
    /* crowding */
    .factors[25] = -1,
    .slopes[25] = {-0.412, 0, 0.232, 0, 4.173, -0.184, 0.295, 2.347, 0, -0.014, 0.088},
    /* markov */
    .factors[26] = 0.5,
    .slopes[26] = {1.198, 0, 0.232, 0, 4.058, -0.201, 0.285, 2.321, 0, -0.021, 0.091},
    /* score links */


    /* slow score links */


    /* slow label links */
    .factors[30] = 1,
    .slopes[30] = {1.375, 0, 0.264, 0, 4.252, -0.183, 0.295, 2.362, 0, -0.009, 0.126},
    .veto = {-5.306, 0, 0, 0, 0, 0, 0, 0, -4.244, 0, 0},
};
