/* Whether concepts move together. A change of scene shows in several of them, so a drift that no
 * other concept shares is more likely the detector's own error. */
#include "../packing.h"
#include "adapt.h"

#define UNKNOWN 0.5 /* is added over the number of concepts, since few of them can show little */
#define CHANCE 0.05

enum { MOST_COMPARED = 32 };

/* Centres a concept's logits and gives them a length of 1; a missing one becomes 0. */
static void unit_logits(const double *logits, int64_t n_steps, const cdmcf_profile *own,
                        float *row) {
    const double gain = own->slope / (own->logit_spread * sqrt((double)own->n_observed));
    const double mean = (own->logit_mean - own->bias) / own->slope;
    for (int64_t t = 0; t < n_steps; t++)
        row[t] = logits[t] == logits[t] ? (float)(gain * (logits[t] - mean)) : 0;
}

static double mean_highest(const float *products, int64_t stride, const int32_t *chosen, int64_t m,
                           const cdmcf_profile *profiles) {
    double sum = 0, total = 1e-300;
    for (int64_t i = 0; i < m; i++) {
        double highest = 0;
        for (int64_t j = 0; j < m; j++)
            highest = CDMCF_MAX(i == j ? 0 : fabs((double)products[i * stride + j]), highest);
        sum += profiles[chosen[i]].spread * highest;
        total += profiles[chosen[i]].spread;
    }
    return sum / total;
}

cdmcf_status cdmcf_correlation_measure(const cdmcf_sample *sample, const cdmcf_profile *profiles,
                                       double *statistic) {
    int32_t chosen[MOST_COMPARED];
    const int64_t m = cdmcf_most_varied(profiles, sample->n_concepts, MOST_COMPARED, chosen);
    if (m < 0)
        return CDMCF_ERROR_MEMORY;
    *statistic = log(CHANCE + UNKNOWN);
    if (m < 2)
        return CDMCF_OK;
    const int64_t n_steps = sample->n_steps, stride = cdmcf_round_up(m, CDMCF_LINE_FLOATS);
    float *rows = cdmcf_allocate(m * n_steps, sizeof *rows);
    float *products = cdmcf_allocate(m * stride, sizeof *products);
    for (int64_t i = 0; rows && i < m; i++)
        unit_logits(sample->logits + chosen[i] * n_steps, n_steps, &profiles[chosen[i]],
                    rows + i * n_steps);
    float *packed = rows && products ? cdmcf_pack(rows, n_steps, m, 1, n_steps) : NULL;
    const bool complete = packed != NULL;
    if (complete) {
        sample->kernels->add_product(rows, m, n_steps, packed, stride, products);
        *statistic =
            log(CHANCE + UNKNOWN / (double)m + mean_highest(products, stride, chosen, m, profiles));
    }
    cdmcf_release(rows);
    cdmcf_release(products);
    cdmcf_release(packed);
    return complete ? CDMCF_OK : CDMCF_ERROR_MEMORY;
}
