/* The two models of Python's Refiner (docs/method.md), laid out for the kernels. */
#ifndef CDMCF_REFINER_H
#define CDMCF_REFINER_H

#include "model_file.h"

enum {
    CDMCF_STACK_CUES = 16, /* that have a weight each: the concept's own, then the examples' */
    CDMCF_LINK_SCALES = 2, /* the step itself, and the mean over 16 steps */
    CDMCF_SMOOTHER_CUES = 4,
    CDMCF_NEIGHBOURS = 24,  /* that the smoother looks at, on each side */
    CDMCF_PRODUCT_ROWS = 8, /* a matrix product takes rows in multiples of this */
    CDMCF_PAGE_STEPS = 128  /* short videos share a page until it has this many */
};

/* Arrays by concept have `stride` entries. A packed matrix is panels of one cache line's columns.
 */
typedef struct {
    double *score_weight, *intercept;
    float *weights; /* a row for each cue */
    int64_t n_sources, n_examples;
    const int32_t *sources;
    float *root_mean, *root_gain, *key_mean, *key_gain; /* by source */
    float *links[CDMCF_LINK_SCALES];                    /* packed sources x concepts */
    float *keys;                                        /* packed sources x examples */
    float *values;                                      /* packed examples x concepts */
    float sharpness, example_prior, example_floor;
} cdmcf_stack;

typedef struct {
    double bandwidth, smoothing, crowding, context;
    const double *mean, *centre;
    int64_t n_links; /* of each concept */
    const int32_t *sources;
    const double *weights;
} cdmcf_smoother;

typedef struct {
    int32_t method, scale;
    int64_t n_concepts, stride;
    double offset;
    double *slope, *bias, *fill; /* one allocation */
    cdmcf_stack stack;
    cdmcf_smoother smoother;
} cdmcf_refiner;

/* Some whole videos. Planes have a row of `stride` cells for each step. */
typedef struct {
    const int64_t *starts; /* row 0 of the page is starts[0] */
    int64_t n_videos, n_steps;
    double *logits;   /* the scores, then calibrated, then the result */
    uint8_t *missing; /* NULL if every score was observed */
    float *scratch;
    float *cues; /* NULL, or receives steps x n_cues x concepts in place of a result */
    int64_t n_cues;
} cdmcf_page;

/* Where the planes of a page lie in its scratch, in floats. The last is the size of it all. */
typedef struct {
    int64_t own, near, sum, inputs, likeness, by_step, size;
} cdmcf_stack_layout;

typedef struct {
    int64_t length; /* of a concept's row, with its margins */
    int64_t roots, squares, weights, by_step, size;
} cdmcf_smoother_layout;

static inline cdmcf_stack_layout cdmcf_stack_lay_out(const cdmcf_refiner *model, int64_t n_steps) {
    const int64_t rows = cdmcf_round_up(n_steps, CDMCF_PRODUCT_ROWS), plane = rows * model->stride;
    cdmcf_stack_layout at = {.own = 0, .near = 3 * plane, .sum = 6 * plane, .inputs = 7 * plane};
    at.likeness = at.inputs + CDMCF_PAGE_STEPS * model->stride;
    at.by_step =
        at.likeness + CDMCF_PAGE_STEPS * cdmcf_round_up(model->stack.n_examples, CDMCF_LINE_FLOATS);
    at.size = at.by_step + 3 * model->stride + rows;
    return at;
}

enum { CDMCF_SMOOTHER_MARGIN = 32 };

static inline cdmcf_smoother_layout cdmcf_smoother_lay_out(const cdmcf_refiner *model,
                                                           int64_t n_steps) {
    /* Whole blocks of any kernel, and an odd number of cache lines so that rows share no set. */
    const int64_t length =
        cdmcf_round_up(n_steps, CDMCF_PAGE_STEPS) + 2 * CDMCF_SMOOTHER_MARGIN + CDMCF_LINE_FLOATS;
    cdmcf_smoother_layout at = {.length = length, .roots = CDMCF_SMOOTHER_MARGIN};
    at.squares = at.roots + model->n_concepts * length;
    at.weights = at.squares + model->n_concepts * length;
    at.by_step = at.weights + CDMCF_NEIGHBOURS * length;
    at.size = at.by_step + 3 * length;
    return at;
}

/* The caller has set the first three fields, and frees the refiner whatever this returns. */
cdmcf_status cdmcf_refiner_read(cdmcf_refiner *model, const cdmcf_model_file *file);
void cdmcf_refiner_free(cdmcf_refiner *model);

typedef struct {
    const cdmcf_refiner *model;
    int32_t n_cues; /* 0 for refined scores */
} cdmcf_refiner_job;

/* A cdmcf_worker for such a job. */
cdmcf_status cdmcf_refiner_work(const void *job, const cdmcf_table *scores,
                                const cdmcf_videos *videos, const cdmcf_run *run, void *output,
                                cdmcf_outcome *outcomes);

#endif
