/* A classifier's logits mean something only beside the others of their step. */
#include "model.h"

void cdmcf_log_odds_of_softmax(double *cells, int64_t n_steps, int64_t n_concepts) {
    for (double *row = cells; row < cells + n_steps * n_concepts; row += n_concepts) {
        /* The best class is left out of the sum, so that its own odds need no subtraction. */
        int64_t best = 0;
        double highest = -HUGE_VAL, second = -HUGE_VAL, others = 0;
        for (int64_t c = 0; c < n_concepts; c++) {
            if (row[c] > highest) {
                second = highest;
                highest = row[best = c];
            } else if (row[c] > second) {
                second = row[c];
            }
        }
        if (!isfinite(second) || !isfinite(highest - second))
            continue;
        for (int64_t c = 0; c < n_concepts; c++)
            others += c == best || isnan(row[c]) ? 0 : exp(row[c] - second);
        const double lead = exp(second - highest);
        for (int64_t c = 0; c < n_concepts; c++)
            row[c] = c == best ? highest - second - log(others)
                               : row[c] - highest - log1p(lead * (others - exp(row[c] - second)));
    }
}
