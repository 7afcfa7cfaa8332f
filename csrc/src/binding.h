/* Calls for the Python binding and the library itself. They follow the rules at the top of cdmcf.h,
 * but are neither installed nor exported from the shared library, and may change in any release. */
#ifndef CDMCF_BINDING_H
#define CDMCF_BINDING_H

#include "cdmcf.h"

/* ---- Models ---- */

/* The sections live as long as the model. */
const cdmcf_section *cdmcf_model_sections(const cdmcf_model *model, int32_t *count);

/* cdmcf_model_apply for just the rows of `span`, which lie within `videos`; `refined` holds only
 * those rows. Threads can share one long video this way. A chunk that two spans touch is worked
 * out twice. */
cdmcf_status cdmcf_model_apply_span(const cdmcf_model *model, const cdmcf_table *scores,
                                    const cdmcf_videos *videos, cdmcf_span span,
                                    const cdmcf_run *run, double *refined, cdmcf_outcome *outcomes);

/* Eq. 12 at `point`, summed over `videos`, and its gradient. `point` and `gradient` have the shape
 * of `scores`. The model's method must be CDMCF_METHOD_ENERGY. */
cdmcf_status cdmcf_model_energy(const cdmcf_model *model, const cdmcf_table *scores,
                                const cdmcf_videos *videos, const double *point,
                                const cdmcf_run *run, double *energy, double *gradient);

/* ---- The decoder ---- */

enum { CDMCF_EVENT_FEATURES = 28, CDMCF_FEATURE_LOGIT = 8, CDMCF_SCORE_STATISTICS = 7 };

/* How far back a live decoder may date a change, in steps. */
enum { CDMCF_LIVE_LAG = 64 };

/* The bytes of CDMCF_SECTION_DECODER, which the next two write to aligned memory. For them, a
 * negative `lag` lets the decoder see whole videos; any other makes one that can run live. */
int64_t cdmcf_decoder_size(int32_t n_concepts);

/* Sets the section from a valid table of scores that have no labels. */
cdmcf_status cdmcf_decoder_adapt(const cdmcf_table *scores, const cdmcf_videos *videos,
                                 int32_t scale, int32_t exclusive, int64_t lag,
                                 const cdmcf_run *run, void *section);

/* Sets it from the mean and standard deviation of the log of each concept's event lengths. */
void cdmcf_decoder_from_lengths(const double *log_lengths, const double *spreads,
                                int32_t n_concepts, int32_t exclusive, int64_t lag, void *section);

/* What cdmcf_decoder_adapt goes by. For each concept, CDMCF_SCORE_STATISTICS numbers and then the
 * autocorrelation two steps apart. */
cdmcf_status cdmcf_score_statistics(const cdmcf_table *scores, const cdmcf_videos *videos,
                                    int32_t scale, const cdmcf_run *run, double *statistics);

/* cdmcf_model_decode, which takes the whole table's refined scores if they are not NULL. */
cdmcf_status cdmcf_model_decode_refined(const cdmcf_model *model, const cdmcf_table *scores,
                                        const double *refined, const cdmcf_videos *videos,
                                        const cdmcf_run *run, cdmcf_events **events);

/* A run of steps that may be an event. */
typedef struct {
    int64_t previous; /* how many of the candidates before it can all be chosen along with it */
    double confidence, gain;
    int32_t first, last, concept_index;
    int16_t votes;   /* how many paths proposed it */
    int8_t firmness; /* the rank of the highest penalty among them */
    int8_t chosen;
} cdmcf_candidate;

/* Sets `chosen` for the candidates that do not clash and have the most gain. Spoils `gain`. */
void cdmcf_candidates_choose(cdmcf_candidate *candidates, int64_t count);

typedef struct {
    cdmcf_candidate *items;
    float *features; /* CDMCF_EVENT_FEATURES for each */
    int64_t count, room, features_room;
} cdmcf_candidate_list;

/* Fills a zeroed list with every candidate, from scores that are known to be allowed and videos of
 * a window's length at most. `refined` may be NULL. Free the list whatever this returns. */
cdmcf_status cdmcf_model_candidates(const cdmcf_model *model, const cdmcf_table *scores,
                                    const double *refined, const cdmcf_videos *videos,
                                    const cdmcf_run *run, cdmcf_candidate_list *list);
void cdmcf_candidate_list_free(cdmcf_candidate_list *list);

/* ---- Statistics of a table ---- */

/* 1 if the observed rows of a valid table of scores sum to 1, as a softmax's do, else 0. It reads
 * a sample of the rows, and allocates nothing. */
int32_t cdmcf_rows_sum_to_one(const cdmcf_table *scores, int32_t scale);

/* What to multiply logits by before a softmax; 1 for a classifier's own. Margins of each class
 * against the rest are far flatter, and would lose their detections. On the same terms. */
double cdmcf_softmax_sharpness(const cdmcf_table *logits);

/* Eq. 2 to 8: a step is a pseudo-positive if its probability exceeds its concept's threshold,
 * which is infinite where no step is. */
cdmcf_status cdmcf_pseudo_thresholds(const cdmcf_table *scores, const cdmcf_run *run,
                                     double *thresholds);

/* Writes precisions[first] to precisions[last - 1]; NaN without positives. Equal scores form one
 * threshold, a NaN score ranks last, and a step with an unknown label is left out. */
cdmcf_status cdmcf_average_precision(const cdmcf_table *labels, const cdmcf_table *scores,
                                     int32_t first, int32_t last, const cdmcf_run *run,
                                     double *precisions);

/* ---- The weighted sum of concepts with the highest AP ---- */

/* Row rows[i] of a table stands for judged[i] steps, of which relevant[i] answer a query. The rows
 * with a relevant step come first, and there is at least one. */
typedef struct {
    const int64_t *rows;
    const double *relevant, *judged;
    int64_t count;
} cdmcf_judgements;

/* The direction in which the query's `count` scores raise a smoothed AP fastest. A row that scores
 * `blur` lower than another counts as a quarter of a row above it. */
cdmcf_status cdmcf_precision_ascent(const cdmcf_judgements *query, const float *scores, float blur,
                                    const cdmcf_run *run, float *ascent);

/* Moves one of `weights` after another to its best value from `lowest` to `highest`, until none
 * moves or after `most_searches`, and gives the AP. Where a weight's range holds more changes of AP
 * than there are rows, and than 4,096, only the nearer ones are searched. No score may be NaN. */
cdmcf_status cdmcf_coordinate_search(const cdmcf_judgements *query, const cdmcf_table *scores,
                                     double lowest, double highest, int32_t most_searches,
                                     const cdmcf_run *run, double *weights, double *precision);

#endif
