/* Labels packed for mining. */
#ifndef CDMCF_MINER_H
#define CDMCF_MINER_H

#include "intrinsics.h"

enum { CDMCF_FEW_CONCEPTS = 12 };

struct cdmcf_miner {
    int32_t kind, weak_splits, reach;
    double tau;
    int32_t n_concepts, n_steps;
    int32_t n_words;   /* of a bitset over steps */
    uint64_t *present; /* a bitset for each concept */
    uint64_t *unknown; /* the same; NULL if every label is known */
    uint64_t *used;    /* steps that belong to a video */
    uint64_t *has_next, *has_previous;

    /* For contextual trees, the labels step by step in the layout of count_flags: planes of 64
     * present flags, then as many planes of unknown flags if there are any. NULL for a table of at
     * most CDMCF_FEW_CONCEPTS, whose bitsets are quicker to count. */
    uint8_t *flags;
    int32_t n_planes;
    int32_t *totals; /* of each of those flags over the used steps */
};

#endif
