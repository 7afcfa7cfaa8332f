/* Runs trees over several videos at once. Their steps lie end to end in the vectors' lanes, so
 * short videos waste none. */
#ifndef CDMCF_SWEEP_H
#define CDMCF_SWEEP_H

#include "relations.h"

/* One video, stored concept by concept. */
typedef struct {
    int64_t n_steps;
    const float *values;
    const float *edges; /* for each concept, what the steps before and after the video hold */
    float *result;      /* the same shape as `values` */
    double energy;
} cdmcf_sweep_item;

typedef struct {
    const cdmcf_relations *relations;
    const float *weights; /* one a concept; a tree of weight zero is skipped */
} cdmcf_term;

typedef struct {
    const cdmcf_kernels *kernels;
    const cdmcf_run *run;
    double done; /* what to tell the progress callback */
    const cdmcf_term *terms;
    int32_t n_terms, n_concepts, reach;
    float *tile, *gradient_tile, *scratch;
    int64_t n_tiles, tile_size;
    float *lanes; /* rows as long as all the items together */
    int64_t lanes_capacity;
} cdmcf_sweep;

/* Free the sweep whatever this returns. `terms` must outlive it. */
cdmcf_status cdmcf_sweep_init(cdmcf_sweep *sweep, const cdmcf_term *terms, int32_t n_terms,
                              int32_t n_concepts, const cdmcf_run *run);
void cdmcf_sweep_free(cdmcf_sweep *sweep);

/* Adds Eq. 9 of every term to each item's result. */
cdmcf_status cdmcf_sweep_infer(cdmcf_sweep *sweep, cdmcf_sweep_item *items, int64_t count);

/* Adds the terms of Eq. 11 to each item's energy, and their gradient to its result. */
cdmcf_status cdmcf_sweep_energy(cdmcf_sweep *sweep, cdmcf_sweep_item *items, int64_t count);

#endif
