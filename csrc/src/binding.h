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

/* ---- Statistics of a table ---- */

/* 1 if the observed rows of a valid table of scores sum to 1, as a softmax's do, else 0. It reads
 * a sample of the rows, and allocates nothing. */
int32_t cdmcf_rows_sum_to_one(const cdmcf_table *scores, int32_t scale);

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
