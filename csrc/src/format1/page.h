/* Some whole videos on their way through a stack or a smoother. */
#ifndef CDMCF_FORMAT1_PAGE_H
#define CDMCF_FORMAT1_PAGE_H

#include "../kernels.h"
#include "../kernels/maths.h"
#include "model.h"

typedef struct {
    const cdmcf_format1 *model;
    const cdmcf_kernels *kernels;
    int64_t n_steps;
    int64_t *before, *after; /* by step: how many of its video's steps lie on that side */
    double *cells;           /* steps x concepts: scores, margins, working logits, refined logits */
    bool *missing;           /* steps x concepts */
    float *cues;             /* NULL, or receives steps x n_cues x concepts */
    int64_t n_cues;
} cdmcf_page;

/* Separate allocations that are checked and released together. */
typedef struct {
    void *each[16];
    int32_t count;
    bool failed;
} cdmcf_scratch;

static inline void *cdmcf_scratch_add(cdmcf_scratch *scratch, int64_t count, size_t size) {
    void *memory = scratch->each[scratch->count++] = cdmcf_allocate(count, size);
    scratch->failed |= !memory;
    return memory;
}

static inline void cdmcf_scratch_release(const cdmcf_scratch *scratch) {
    for (int32_t k = 0; k < scratch->count; k++)
        cdmcf_release(scratch->each[k]);
}

/* These turn working logits into refined ones, and give the cues from 1 on. */
cdmcf_status cdmcf_stack_apply(const cdmcf_page *page);
cdmcf_status cdmcf_smoother_apply(const cdmcf_page *page);

#endif
