/* Tells from scores alone whether each step has one class. */
#include "binding.h"
#include "table.h"

#define TOLERANCE 0.03 /* scores are often saved with two decimals */
#define LEAST_SHARE 0.98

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
