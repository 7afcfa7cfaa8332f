/* The stages that set a Refiner's model from scores without labels (docs/method.md). */
#ifndef CDMCF_REFINER_ADAPT_H
#define CDMCF_REFINER_ADAPT_H

#include "../kernels.h"
#include "interface.h"

/* Blocks of a table's steps, each a video of its own. */
typedef struct {
    const cdmcf_kernels *kernels;
    int32_t scale;
    int64_t n_steps, n_concepts;
    double zero_offset, one_offset; /* what turns a probability of 0 or 1 into a finite logit */
    double *scores;                 /* steps x concepts */
    double *logits;                 /* concepts x steps; NaN where a score is missing */
    int64_t *starts, n_videos;
    double *highest; /* each concept's logit, in the whole table */
} cdmcf_sample;

/* Fills a zeroed sample, which the caller frees whatever this returns. */
cdmcf_status cdmcf_sample_take(cdmcf_sample *sample, const cdmcf_table *scores,
                               const cdmcf_videos *videos, int32_t scale, const cdmcf_run *run);
void cdmcf_sample_free(cdmcf_sample *sample);

/* Reorders `values` so that the one at `rank` has no larger one before it and no smaller after. */
double cdmcf_select(double *values, int64_t count, int64_t rank);

/* What the sample shows of one concept. */
typedef struct {
    int64_t n_observed;
    double lowest, background, highest; /* logits; the background is the lower quartile */
    double slope, bias;                 /* from a logit to a working logit */
    double mean, spread;                /* of sqrt_p; the spread is 0 if no score differs */
    double statistics[CDMCF_STATISTICS];
} cdmcf_profile;

/* Fills a profile for each concept, but for the statistics that scores cannot give. `pooled` is
 * concepts x (steps / 2): the standardised sqrt_p of pairs of steps. */
cdmcf_status cdmcf_profiles_measure(const cdmcf_sample *sample, cdmcf_profile *profiles,
                                    float *pooled);

/* The sections of the links. */
typedef struct {
    int32_t *sources;
    int64_t n_sources, n_views;
    float *numbers; /* the centres, then (views x sources) x concepts */
} cdmcf_links;

/* `weights` is CDMCF_LINK_TERMS x concepts. Fills zeroed links; release their two arrays whatever
 * this returns. */
cdmcf_status cdmcf_links_learn(cdmcf_links *links, const cdmcf_sample *sample,
                               const cdmcf_profile *profiles, const float *pooled,
                               const cdmcf_label_summary *labels, const double *weights);

/* Sets the knots in `rows`, so that the results for the sample's `sums` are spread as its scores
 * are. */
cdmcf_status cdmcf_knots_place(double *rows, const cdmcf_sample *sample,
                               const cdmcf_profile *profiles, const double *sums);

#endif
