/* Labels packed for mining. */
#ifndef CDMCF_MINER_H
#define CDMCF_MINER_H

#include "common.h"

#ifdef _MSC_VER
#include <intrin.h>
#endif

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
     * present flags, then as many planes of unknown flags if there are any. */
    uint8_t *flags;
    int32_t n_planes;
    int32_t *totals; /* of each flag over the used steps */
};

static inline int cdmcf_lowest_bit(uint64_t word) {
#ifdef _MSC_VER
    unsigned long index;
    _BitScanForward64(&index, word);
    return (int)index;
#else
    return __builtin_ctzll(word);
#endif
}

static inline int32_t cdmcf_count_bits(uint64_t word) {
    const uint64_t each_byte = UINT64_C(0x0101010101010101);
    word -= word >> 1 & 0x55 * each_byte;
    word = (word & 0x33 * each_byte) + (word >> 2 & 0x33 * each_byte);
    return (int32_t)(((word + (word >> 4)) & 0x0f * each_byte) * each_byte >> 56);
}

#endif
