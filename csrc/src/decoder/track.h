/* One concept's scores over a stretch of one video, and the candidate events in them. */
#ifndef CDMCF_DECODER_TRACK_H
#define CDMCF_DECODER_TRACK_H

#include "section.h"

/* Some rows of one video. */
typedef struct {
    const cdmcf_table *scores;
    const double *refined; /* from the first of the rows; NULL if the decoder reads none */
    cdmcf_span rows;
} cdmcf_window;

/* The sums of the steps before some step. */
typedef struct {
    double logit, probability, raw_logit, raw_probability, square, variation;
} cdmcf_track_sums;

typedef struct {
    int32_t length;
    float *probabilities, *logits, *raw_probabilities, *raw_logits;
    cdmcf_track_sums *sums;
    int32_t *peaks;             /* how many steps before each reach the least peak */
    int32_t *by_end;            /* for each step, an index among the candidates that end there */
    cdmcf_candidate *proposals; /* as they were found, with lists by end through `previous` */
    int64_t n_proposals, proposals_room;
    cdmcf_candidate *candidates; /* in the order of their ends, counted from the window's start */
    int64_t n_candidates, candidates_room;
} cdmcf_track;

/* Makes room for `steps` in a zeroed track. Free it whatever this returns. */
cdmcf_status cdmcf_track_init(cdmcf_track *track, int64_t steps);
void cdmcf_track_free(cdmcf_track *track);

/* Reads a concept of the window, and finds its candidates. */
cdmcf_status cdmcf_track_propose(cdmcf_track *track, const cdmcf_decoder *decoder,
                                 const cdmcf_window *window, int32_t concept_index);

/* Writes CDMCF_EVENT_FEATURES numbers. */
void cdmcf_track_describe(const cdmcf_track *track, const cdmcf_decoder_rule *rule,
                          const cdmcf_candidate *candidate, float *features);

/* Gives each candidate its confidence, and chooses among them. */
void cdmcf_track_choose(cdmcf_track *track, const cdmcf_decoder *decoder, int32_t concept_index);

#endif
