/* Tells from scores alone whether each step has one class, and how to read their logits. */
#include <float.h>

#include "binding.h"
#include "table.h"

#define TOLERANCE 0.03 /* scores are often saved with two decimals */
#define LEAST_SHARE 0.98
#define SURE_SHARE 0.8
#define SHARPER 1.25
#define SHARPEST 8.0

enum { SAMPLED_ROWS = 512 };

int32_t cdmcf_rows_sum_to_one(const cdmcf_table *scores, int32_t scale) {
    const int64_t width = scores->n_concepts, n_rows = CDMCF_MIN(scores->n_steps, SAMPLED_ROWS);
    int64_t observed = 0, whole = 0;
    for (int64_t k = 0; k < n_rows; k++) {
        const int64_t first = k * scores->n_steps / n_rows * width;
        double sum = 0;
        bool is_observed = false;
        for (int64_t c = 0; c < width && sum < 2; c++) {
            double probability;
            cdmcf_table_read_probabilities(scores, scale, first + c, 1, &probability);
            is_observed |= !isnan(probability);
            sum += isnan(probability) ? 0 : probability;
        }
        observed += is_observed;
        whole += fabs(sum - 1) <= TOLERANCE;
    }
    return width > 1 && (double)whole > LEAST_SHARE * (double)observed;
}

/* The row's 1 if its softmax has a class at 0.5, less SURE_SHARE if one class alone is above 0. */
static double surplus(const cdmcf_table *logits, int64_t row, double sharpness) {
    double highest = -DBL_MAX, total = 0, logit;
    int64_t n_positive = 0;
    for (int64_t c = 0; c < logits->n_concepts; c++) {
        cdmcf_table_read(logits, row * logits->n_concepts + c, 1, &logit);
        n_positive += logit > 0;
        if (!isfinite(logit))
            continue;
        const double odds = exp(-sharpness * fabs(logit - highest));
        total = logit > highest ? total * odds + 1 : total + odds;
        highest = CDMCF_MAX(logit, highest);
    }
    return (total > 0 && total <= 2) - SURE_SHARE * (n_positive == 1);
}

double cdmcf_softmax_sharpness(const cdmcf_table *logits) {
    const int64_t n_rows = CDMCF_MIN(logits->n_steps, SAMPLED_ROWS);
    for (double sharpness = 1;; sharpness *= SHARPER) {
        double sum = 0;
        for (int64_t k = 0; k < n_rows; k++)
            sum += surplus(logits, k * logits->n_steps / n_rows, sharpness);
        if (sum >= 0 || sharpness >= SHARPEST)
            return sharpness;
    }
}
