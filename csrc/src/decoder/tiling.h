/* One class a step: the Viterbi path through a window, drawn towards each class's chosen events. */
#ifndef CDMCF_DECODER_TILING_H
#define CDMCF_DECODER_TILING_H

#include "track.h"

typedef struct {
    float *evidence, *probabilities; /* steps x classes */
    int32_t *came_from;              /* steps x classes */
    double *totals, *next_totals;    /* of the best path to each class */
    int32_t *path;
} cdmcf_tiling;

/* Makes room for `steps` in a zeroed tiling. Free it whatever this returns. */
cdmcf_status cdmcf_tiling_init(cdmcf_tiling *tiling, int64_t steps, int64_t n_classes);
void cdmcf_tiling_free(cdmcf_tiling *tiling);

/* Takes one class's track, whose candidates have been chosen. */
void cdmcf_tiling_add(cdmcf_tiling *tiling, const cdmcf_decoder *decoder, const cdmcf_track *track,
                      int32_t class_index);

/* Fills `path`, once every class has been added. */
void cdmcf_tiling_solve(cdmcf_tiling *tiling, const cdmcf_decoder *decoder, int64_t length);

#endif
