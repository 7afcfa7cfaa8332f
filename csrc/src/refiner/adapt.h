/* The stages that set a Refiner's model from scores without labels (docs/method.md). */
#ifndef CDMCF_REFINER_ADAPT_H
#define CDMCF_REFINER_ADAPT_H

#include "../kernels.h"
#include "interface.h"

/* Blocks of a table's steps, each a video of its own. */
typedef struct {
    const cdmcf_kernels *kernels;
    int32_t scale;
    double softmax; /* as in the settings; the caller sets it */
    int64_t n_steps, n_concepts;
    double zero_offset, one_offset; /* what turns a probability of 0 or 1 into a finite logit */
    double *scores;                 /* steps x concepts */
    double *logits;                 /* concepts x steps; NaN where a score is missing */
    int64_t *starts, n_videos;
    int64_t n_pairs;         /* of steps within a video; an odd last step pairs with itself */
    double *positions;       /* each step's, in its whole video; NaN if that is cut into chunks */
    int64_t n_placed_videos; /* that have positions */
    double *highest;         /* each concept's logit, in the whole table */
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
    double lowest, highest;          /* logits */
    double background, median, high; /* their lower quartile, and two more quantiles */
    double slope, bias;              /* from a logit to a working logit */
    double mean, spread;             /* of sqrt_p; the spread is 0 if no score differs */
    double logit_mean, logit_spread; /* of the working logits */
    double share;                    /* the mean of its scores as probabilities */
    double trend_spread;
    double course[2]; /* weights of the two features of the place in the video */
    double statistics[CDMCF_STATISTICS], weights[CDMCF_TERMS];
} cdmcf_profile;

/* Each is concepts x pairs. A row has a mean of 0 and a length of 1, or is all 0. */
typedef struct {
    float *levels; /* sqrt_p, over each pair of steps */
    float *trends;
} cdmcf_pairs;

/* Fills a concept's rows, its course and its trend's spread, from its sampled steps. */
void cdmcf_pairs_take(const cdmcf_pairs *pairs, const cdmcf_sample *sample, int64_t c,
                      const double *p, const double *sqrt_p, cdmcf_profile *own);

/* Splits a concept's probabilities in two by Otsu's rule, and measures how cleanly they part. */
void cdmcf_split_measure(const double *p, int64_t n_steps, cdmcf_profile *own);

/* These two are statistics of the whole table, for which the profiles need their spreads. */
double cdmcf_dip_measure(const cdmcf_sample *sample, const cdmcf_profile *profiles);

cdmcf_status cdmcf_correlation_measure(const cdmcf_sample *sample, const cdmcf_profile *profiles,
                                       double *statistic);

/* Lists in rising order up to `most` concepts with the largest spreads. Returns how many, or -1 if
 * there is no memory. */
int64_t cdmcf_most_varied(const cdmcf_profile *profiles, int64_t n, int64_t most, int32_t *chosen);

/* Fills the pairs, and each concept's profile but for its weights and what labels tell. */
cdmcf_status cdmcf_profiles_measure(const cdmcf_sample *sample, cdmcf_profile *profiles,
                                    const cdmcf_pairs *pairs);

/* Compares weights that labels give with those that scores give. */
typedef struct {
    double product, labelled, scored;
} cdmcf_agreement;

static inline void cdmcf_agreement_add(cdmcf_agreement *sums, double labelled, double scored) {
    sums->product += labelled * scored;
    sums->labelled += labelled * labelled;
    sums->scored += scored * scored;
}

/* From 0 for labels that have nothing to do with the scores, to 1 at a cosine of 0.3. */
static inline double cdmcf_agreement_trust(cdmcf_agreement sums) {
    const double cosine = sums.product / (sqrt(sums.labelled * sums.scored) + 1e-30);
    return CDMCF_MAX(CDMCF_MIN(cosine / 0.3, 1), 0);
}

/* The sections of the links. */
typedef struct {
    int32_t *sources;
    int64_t n_sources, n_views;
    float *numbers; /* the centres, then (views x sources) x concepts */
} cdmcf_links;

/* Fills zeroed links; release their two arrays whatever this returns. */
cdmcf_status cdmcf_links_learn(cdmcf_links *links, const cdmcf_sample *sample,
                               const cdmcf_profile *profiles, const cdmcf_pairs *pairs,
                               const cdmcf_label_summary *labels);

/* Sets the knots in `rows`, so that the results for the sample's `sums` are spread as its scores
 * are. */
cdmcf_status cdmcf_knots_place(double *rows, const cdmcf_sample *sample,
                               const cdmcf_profile *profiles, const double *sums);

#endif
