/* The one body of the kernels. The file that includes it defines KERNELS, LANES, UNROLL, and the
 * operations on vectors of floats (v_) and of bytes (b_). */
enum { BLOCK = LANES * UNROLL };

/* Each part uses those above it. */
#include "maths.h"

#include "counts.h"
#include "scores.h"
#include "trees.h"
#include "vectors.h"

#include "features.h"
#include "product.h"

#include "markov.h"

#include "refiner.h"

const cdmcf_kernels KERNELS = {
    .block = BLOCK,
    .count_flags = count_flags,
    .count_overlap = count_overlap,
    .best_cue = best_cue,
    .find_buckets = find_buckets,
    .infer = infer,
    .add_term = add_term,
    .spread_neighbours = spread_neighbours,
    .fold_neighbours = fold_neighbours,
    .sparse_product = sparse_product,
    .times_root = times_root,
    .squared_error = squared_error,
    .dot = dot,
    .move = move,
    .measure = measure,
    .turn = turn,
    .log_odds_of_softmax = log_odds_of_softmax,
    .to_logits = to_logits,
    .add_product = add_product,
    .take_block = take_block,
    .look_ahead = look_ahead,
    .refine_block = refine_block,
    .to_probabilities = to_probabilities,
};
