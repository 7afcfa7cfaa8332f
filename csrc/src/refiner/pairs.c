/* What a concept's scores offer to the regressions: their level, their trend and their course. */
#include "adapt.h"

#define TREND_DECAY 0.7788007830714049 /* over 4 steps, as in CDMCF_F_TREND_4 */
#define PRIOR_VIDEOS 5.0               /* that show no course */

/* Centres the values and gives them a length of 1; returns their standard deviation. */
static double standardise(float *values, int64_t count) {
    double sum = 0, squares = 0;
    for (int64_t k = 0; k < count; k++) {
        sum += values[k];
        squares += (double)values[k] * values[k];
    }
    const double mean = sum / (double)CDMCF_MAX(count, 1),
                 length = sqrt(CDMCF_MAX(squares - sum * mean, 0));
    const float gain = length > 1e-9 ? (float)(1 / length) : 0;
    for (int64_t k = 0; k < count; k++)
        values[k] = (values[k] - (float)mean) * gain;
    return length / sqrt((double)CDMCF_MAX(count, 1));
}

static void take_trends(const cdmcf_sample *sample, const double *p, double usual, float *trends) {
    const float decay = (float)TREND_DECAY;
    for (int64_t v = 0; v < sample->n_videos; v++) {
        const int64_t first = sample->starts[v], last = sample->starts[v + 1] - 1;
        float before = 0, after = 0, mass = 0;
        for (int64_t t = first, u = last; t <= last; t++, u--) {
            before = decay * before + (float)(isnan(p[t]) ? usual : p[t]);
            after = decay * after + (float)(isnan(p[u]) ? usual : p[u]);
            mass = decay * mass + 1;
            if ((t - first) % 2 == 0)
                trends[(t - first) / 2] -= sqrtf(before / mass);
            if ((u - first) % 2 == 0)
                trends[(u - first) / 2] += sqrtf(after / mass);
        }
        trends += (last - first) / 2 + 1;
    }
}

/* The regression of the standardised level on the two features of the place in the video. Over
 * whole videos those are uncorrelated, with variances of 1/12 and 4/45. */
static void take_course(const cdmcf_sample *sample, const float *levels, cdmcf_profile *own) {
    const int64_t n_pairs = sample->n_pairs;
    const double n_videos = (double)sample->n_placed_videos;
    const double gain = n_videos / (n_videos + PRIOR_VIDEOS) / sqrt((double)CDMCF_MAX(n_pairs, 1));
    for (int64_t v = 0, k = 0; v < sample->n_videos; v++)
        for (int64_t t = sample->starts[v]; t < sample->starts[v + 1]; t += 2, k++) {
            const double position = sample->positions[t];
            if (isnan(position))
                continue;
            own->course[0] += gain * 12 * levels[k] * position;
            own->course[1] += gain * 45 / 4 * levels[k] * (4 * position * position - 1.0 / 3);
        }
}

void cdmcf_pairs_take(const cdmcf_pairs *pairs, const cdmcf_sample *sample, int64_t c,
                      const double *p, const double *sqrt_p, cdmcf_profile *own) {
    const int64_t n_pairs = sample->n_pairs;
    float *levels = pairs->levels + c * n_pairs, *trends = pairs->trends + c * n_pairs;
    /* No pair spans two videos, so their order does not matter. */
    for (int64_t v = 0, k = 0; v < sample->n_videos; v++)
        for (int64_t t = sample->starts[v], end = sample->starts[v + 1]; t < end; t += 2, k++) {
            const double a = sqrt_p[t] - own->mean,
                         b = sqrt_p[CDMCF_MIN(t + 1, end - 1)] - own->mean;
            levels[k] = (float)((isnan(a) ? 0 : a) + (isnan(b) ? 0 : b));
        }
    standardise(levels, n_pairs);
    take_course(sample, levels, own);
    take_trends(sample, p, own->mean * own->mean, trends);
    own->trend_spread = standardise(trends, n_pairs);
}
