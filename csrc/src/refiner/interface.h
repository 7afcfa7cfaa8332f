/* What the binding may ask of the Refiner, on the terms of binding.h. */
#ifndef CDMCF_REFINER_INTERFACE_H
#define CDMCF_REFINER_INTERFACE_H

#include "model.h"

/* The logits that the model makes of a table of scores, before its slopes, as concepts x steps. A
 * NaN stays one. */
cdmcf_status cdmcf_model_logits(const cdmcf_model *model, const cdmcf_table *scores,
                                const cdmcf_run *run, float *logits);

/* Writes the features of some cells of `videos`, each taken whole. `slots` has a number for each
 * cell of their rows: its row of `features` (slots x CDMCF_FEATURES), or -1. `link_inputs` is NULL,
 * or receives what the links multiply, as rows x views x sources. */
cdmcf_status cdmcf_model_features(const cdmcf_model *model, const cdmcf_table *scores,
                                  const cdmcf_videos *videos, const int32_t *slots,
                                  const cdmcf_run *run, float *features, float *link_inputs);

/* What adapting goes by; docs/method.md defines them. */
enum {
    CDMCF_S_ONE,
    CDMCF_S_NOISE,
    CDMCF_S_LASTING,
    CDMCF_S_BRIEF_PEAKS,
    CDMCF_S_MIDDLE,
    CDMCF_S_OVERLAP,
    CDMCF_S_LOWEST,
    CDMCF_S_SPREAD,
    CDMCF_S_DIP,
    CDMCF_S_CORRELATION,
    CDMCF_S_DRIFT,
    CDMCF_S_RUN,
    CDMCF_S_HASTE,
    CDMCF_STATISTICS
};

/* A term is a feature, or else what the scores or the labels show: links in each of the first three
 * views, and the course of a concept through a video. */
enum {
    CDMCF_ADAPTED_VIEWS = 3,
    CDMCF_T_SCORE_LINKS = CDMCF_FEATURES,
    CDMCF_T_SCORE_COURSE = CDMCF_T_SCORE_LINKS + CDMCF_ADAPTED_VIEWS,
    CDMCF_T_LABEL_LINKS,
    CDMCF_T_LABEL_COURSE = CDMCF_T_LABEL_LINKS + CDMCF_ADAPTED_VIEWS,
    CDMCF_TERMS
};

enum { CDMCF_VETOES = 3 };

/* A term weighs factor * exp(strength . statistics + reach * tilt . statistics), over
 * 1 + exp(veto . statistics) for each veto. Its reach says how far off the steps are that it reads.
 */
typedef struct {
    double factors[CDMCF_TERMS], reaches[CDMCF_TERMS];
    double strength[CDMCF_STATISTICS], tilt[CDMCF_STATISTICS];
    double vetoes[CDMCF_VETOES][CDMCF_STATISTICS];
} cdmcf_coefficients;

/* What labels tell without their scores. */
typedef struct {
    const double *rates, *ends; /* each concept's share of steps, and chance to end at a step */
    /* Every `end` is negative if the labels have no time axis. */
    const int32_t *sources; /* in rising order */
    int64_t n_sources;
    const float *links;    /* from their labels and from their trends: 2 x sources x concepts */
    const double *courses; /* 2 x concepts */
    const float *chain;    /* NULL, or the bytes of CDMCF_SECTION_CHAIN */
} cdmcf_label_summary;

typedef struct {
    int32_t scale;
    int32_t exclusive;                      /* negative to tell from the scores */
    int32_t delay;                          /* -1 for none */
    int32_t weights_only;                   /* leaves out the knots and the decoder */
    const cdmcf_label_summary *labels;      /* or NULL; with them, the caller adds the decoder */
    const cdmcf_coefficients *coefficients; /* NULL for those in refiner/fitted.h */
    double *statistics;                     /* NULL, or receives concepts x CDMCF_STATISTICS */
} cdmcf_adapt_options;

cdmcf_status cdmcf_model_adapt_with(const cdmcf_table *scores, const cdmcf_videos *videos,
                                    const cdmcf_adapt_options *options, const cdmcf_run *run,
                                    cdmcf_model **model);

#endif
