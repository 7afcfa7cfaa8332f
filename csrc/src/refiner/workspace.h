/* One video on its way through a Refiner's model. Steps are taken in, and later refined a block at
 * a time. A model with a delay keeps only a ring of recent steps; any other, the whole video. */
#ifndef CDMCF_REFINER_WORKSPACE_H
#define CDMCF_REFINER_WORKSPACE_H

#include "model.h"

enum { CDMCF_BLOCK_STEPS = 32 };

/* A group of concepts at one step. `jump` is the change in sqrt_p from the step before. */
typedef struct {
    float logit[CDMCF_GROUP], p[CDMCF_GROUP], sqrt_p[CDMCF_GROUP], jump[CDMCF_GROUP];
} cdmcf_inputs;

/* Decayed sums and peaks of a group's steps on one side of a step. */
typedef struct {
    float logit[CDMCF_SPANS][CDMCF_GROUP], p[CDMCF_SPANS][CDMCF_GROUP];
    float mass[CDMCF_SPANS][CDMCF_GROUP];
    float jump[CDMCF_GROUP], near_peak[CDMCF_GROUP], video_peak[CDMCF_GROUP];
} cdmcf_side;

/* One feature of a group, for a block of steps. */
typedef float cdmcf_feature[CDMCF_BLOCK_STEPS * CDMCF_GROUP];

/* Where refined steps go. Each pointer is at the row of the next such step, or NULL. */
typedef struct {
    double *probabilities;
    double *sums;         /* the weighted sums, before the map */
    const int32_t *slots; /* for each cell, its row in `features`, or -1 */
    float *features;      /* slots x CDMCF_FEATURES; this one does not move */
    float *link_inputs;   /* steps x views x sources */
} cdmcf_outputs;

typedef struct {
    const cdmcf_refiner *model;
    const struct cdmcf_kernels *kernels;
    bool uses_markov;
    int64_t capacity;       /* step t is held in row t % capacity */
    int64_t taken, refined; /* steps of this video */

    /* For each row that is held. */
    double *logits;       /* rows x concepts */
    cdmcf_inputs *inputs; /* groups x rows */
    float *likelihoods;   /* rows x stride */
    float *messages;      /* rows x stride: what later steps say of the Markov state */
    double *fill_ahead;   /* rows x 2, for one concept */
    cdmcf_side *beyond;   /* groups x blocks: the steps after each block, without a delay */

    /* Carried from step to step. */
    double *fill_sums, *fill_masses; /* concepts */
    float *last_sqrt_p, *belief;     /* stride */
    cdmcf_side *behind;              /* groups */

    /* For the block at hand. */
    cdmcf_side *ahead;       /* steps, for one group */
    cdmcf_feature *features; /* those before CDMCF_F_CROWDING, for one group */
    float *joint;            /* steps x stride: one of the others */
    float *sums;             /* steps x stride */
    float *views;            /* views x steps x stride */
    float *link_inputs;      /* steps x views x sources */
    float *posterior;        /* stride */
    double *results;         /* steps x concepts */
} cdmcf_workspace;

/* `longest` is the most steps in a video, which does not matter to a model with a delay. Free the
 * workspace whatever this returns. */
cdmcf_status cdmcf_workspace_init(cdmcf_workspace *w, const cdmcf_refiner *model, int64_t longest,
                                  bool wants_features, const cdmcf_run *run);
void cdmcf_workspace_free(cdmcf_workspace *w);

/* Takes in rows of the current video and writes those that become ready, moving `outputs` on. With
 * `ends`, all are ready and the next call starts a new video. A model with no delay must be given
 * each video in one call. Allocates nothing. */
cdmcf_status cdmcf_workspace_push(cdmcf_workspace *w, const cdmcf_table *scores, cdmcf_span rows,
                                  bool ends, cdmcf_outputs *outputs);

/* The logits of `count` rows from `first` on. False if a score is not allowed. */
bool cdmcf_refiner_read_logits(const cdmcf_refiner *model, const struct cdmcf_kernels *kernels,
                               const cdmcf_table *scores, int64_t first, int64_t count,
                               double *logits, bool *any_missing);

/* Refines whole videos into consecutive rows of `outputs`. */
cdmcf_status cdmcf_workspace_run(cdmcf_workspace *w, const cdmcf_table *scores,
                                 const cdmcf_videos *videos, const cdmcf_run *run,
                                 cdmcf_outputs outputs);

/* The same in a workspace of its own. */
cdmcf_status cdmcf_refiner_run(const cdmcf_refiner *model, const cdmcf_table *scores,
                               const cdmcf_videos *videos, const cdmcf_run *run,
                               cdmcf_outputs outputs);

#endif
