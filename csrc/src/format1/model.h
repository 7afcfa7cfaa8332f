/* The two kinds of Refiner that format 1 holds (docs/model-file.md). Their results never change. */
#ifndef CDMCF_FORMAT1_MODEL_H
#define CDMCF_FORMAT1_MODEL_H

#include "../model_file.h"

enum {
    CDMCF_STACK_CUES = 16, /* that have a weight each: the concept's own, then the examples' */
    CDMCF_LINK_SCALES = 2, /* the step itself, and the mean over 16 steps */
    CDMCF_SMOOTHER_CUES = 4
};

/* The constant arrays lie in the file. The matrices are packed for `add_product`. */
typedef struct {
    float sharpness, example_prior, example_floor;
    int64_t n_sources, n_examples;
    const int32_t *sources;
    const double *intercept;
    const double *weights;                  /* a row for each cue from 1 on */
    const double *root_scales, *key_scales; /* by source: a row of means, then one of gains */
    float *links[CDMCF_LINK_SCALES];        /* sources x concepts */
    float *keys;                            /* sources x examples */
    float *values;                          /* examples x concepts */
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
    int64_t n_concepts;
    double offset;
    const double *slope, *bias, *fill;
    cdmcf_stack stack;
    cdmcf_smoother smoother;
} cdmcf_format1;

/* The caller has set the first three fields, and frees the refiner whatever this returns. */
cdmcf_status cdmcf_format1_read(cdmcf_format1 *model, const cdmcf_model_file *file);
void cdmcf_format1_free(cdmcf_format1 *model);

typedef struct {
    const cdmcf_format1 *model;
    int32_t n_cues; /* 0 for refined scores */
} cdmcf_format1_job;

/* A cdmcf_worker for such a job. */
cdmcf_status cdmcf_format1_work(const void *job, const cdmcf_table *scores,
                                const cdmcf_videos *videos, const cdmcf_run *run, void *output,
                                cdmcf_outcome *outcomes);

#endif
