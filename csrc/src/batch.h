/* A few consecutive videos, turned from the caller's rows into floats stored concept by concept. */
#ifndef CDMCF_BATCH_H
#define CDMCF_BATCH_H

#include "table.h"

enum { CDMCF_BATCH_STEPS = 512 };

typedef struct {
    int64_t first_row, n_steps;
    int64_t size; /* of each vector: the video's cells, padded to whole cache lines */
    float *edges; /* two a concept: the observed score nearest each end, or else the prior */
    float *vectors;
} cdmcf_batch_member;

typedef struct {
    const cdmcf_table *table;
    const cdmcf_videos *videos;
    int32_t scale;
    const float *priors;
    int32_t n_vectors; /* to give each video: its probabilities, then zeroed ones */

    int64_t first, count;        /* of the videos that the batch holds now */
    cdmcf_batch_member *members; /* at most CDMCF_BATCH_STEPS */
    float *floats;
    int64_t capacity;
    double *rows;
} cdmcf_batch;

static inline float *cdmcf_batch_vector(const cdmcf_batch_member *video, int32_t index) {
    return video->vectors + index * video->size;
}

/* Reads the next videos. False after the last, or if `status` is or becomes an error. */
bool cdmcf_batch_next(cdmcf_batch *batch, cdmcf_status *status);
void cdmcf_batch_free(cdmcf_batch *batch);

/* The share of all steps that came before this batch. */
double cdmcf_batch_done(const cdmcf_batch *batch);

/* Writes each concept's share of `values`, or with no `shares` all of them, to the video's rows of
 * `table`, or with `add` adds it to them. The table begins at the first of all the videos. */
void cdmcf_batch_write(const cdmcf_batch *batch, const cdmcf_batch_member *video,
                       const float *values, const float *shares, bool add, double *table);

#endif
