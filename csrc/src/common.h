/* Small helpers that every stage uses. */
#ifndef CDMCF_COMMON_H
#define CDMCF_COMMON_H

#include <math.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>

#include "binding.h"

#define CDMCF_MIN(a, b) ((a) < (b) ? (a) : (b))
#define CDMCF_MAX(a, b) ((a) > (b) ? (a) : (b))

enum { CDMCF_LINE = 64, CDMCF_LINE_FLOATS = 16 };

static inline int64_t cdmcf_round_up(int64_t value, int64_t unit) {
    return (value + unit - 1) / unit * unit;
}

/* Zeroed and aligned to a cache line; NULL if `count` items cannot be had. */
void *cdmcf_allocate(int64_t count, size_t size);
void cdmcf_release(void *memory);

/* Room for `needed` items that keeps the old ones. On NULL, `memory` is still the caller's. */
void *cdmcf_reserve(void *memory, int64_t *capacity, int64_t needed, size_t size);

static inline int32_t cdmcf_isa_of(const cdmcf_run *run) { return run ? run->isa : CDMCF_ISA_BEST; }

static inline bool cdmcf_cancelled(const cdmcf_run *run, double done) {
    return run && run->progress && run->progress(run->user, done);
}

#endif
