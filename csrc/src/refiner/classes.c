/* Steps that have one class each, whose scores mean something only beside each other. */
#include "model.h"

#define LARGEST_SHIFT 0.9 /* keeps a probability within 0 and 1 */

enum { ROUNDS = 2 };

/* Common classes take most of the correction, as a shift of their logits. Dividing all by the sum
 * would lift a rare class wherever no class is sure, and spoil its ranking. */
void cdmcf_sum_to_one(double *p, const double *shares, int64_t n_concepts) {
    for (int round = 0; round <= ROUNDS; round++) {
        double sum = 0, give = 1e-300;
        for (int64_t c = 0; c < n_concepts; c++) {
            sum += p[c];
            give += shares[c] * p[c] * (1 - p[c]);
        }
        const double shift = (1 - sum) / give, gain = 1 / sum;
        for (int64_t c = 0; round < ROUNDS && c < n_concepts; c++) {
            const double own = CDMCF_MIN(shift * shares[c], LARGEST_SHIFT);
            p[c] += CDMCF_MAX(own, -LARGEST_SHIFT) * p[c] * (1 - p[c]);
        }
        for (int64_t c = 0; round == ROUNDS && c < n_concepts; c++)
            p[c] *= gain;
    }
}
