/* The Refiner's model (docs/method.md): a weighted sum of features, then a rising map. */
#ifndef CDMCF_REFINER_MODEL_H
#define CDMCF_REFINER_MODEL_H

#include "../model_file.h"

enum { CDMCF_OVER_1, CDMCF_OVER_4, CDMCF_OVER_16, CDMCF_OVER_RUN, CDMCF_OVER_VIDEO, CDMCF_SPANS };

/* docs/model-file.md defines each. Those with room after them come once for each span. */
enum {
    CDMCF_F_LOGIT,
    CDMCF_F_SQRT_P,
    CDMCF_F_MEAN_LOGIT,
    CDMCF_F_LOGIT_OF_MEAN = CDMCF_F_MEAN_LOGIT + CDMCF_SPANS,
    CDMCF_F_SQRT_OF_MEAN = CDMCF_F_LOGIT_OF_MEAN + CDMCF_SPANS,
    CDMCF_F_TREND_1 = CDMCF_F_SQRT_OF_MEAN + CDMCF_SPANS,
    CDMCF_F_TREND_4,
    CDMCF_F_ROUGHNESS,
    CDMCF_F_HIGHER_PEAK,
    CDMCF_F_LOWER_PEAK,
    CDMCF_F_SHARE_OF_PEAK,
    CDMCF_F_POSITION,
    CDMCF_F_DISTANCE_FROM_MIDDLE,
    CDMCF_F_CROWDING, /* this one and the next need all of a step's concepts */
    CDMCF_F_MARKOV,
    CDMCF_FEATURES
};

enum { CDMCF_VIEWS = 4, CDMCF_KNOTS = 5, CDMCF_MAX_LINK_INPUTS = 512, CDMCF_MAX_CHAIN = 256 };

/* The feature of other concepts that each view of the links takes. */
static inline int32_t cdmcf_view_feature(int64_t view) {
    const int32_t features[CDMCF_VIEWS] = {CDMCF_F_SQRT_P, CDMCF_F_SQRT_OF_MEAN + CDMCF_OVER_16,
                                           CDMCF_F_TREND_4, CDMCF_F_MEAN_LOGIT + CDMCF_OVER_4};
    return features[view];
}

/* The bytes of CDMCF_SECTION_SETTINGS. */
typedef struct {
    double delay; /* negative if a step may depend on its whole video */
    double zero_offset, one_offset;
    double fill_decay, fill_prior;
    double peak_decay, crowding_floor, position_steps, markov_power;
    double n_views;
    double softmax; /* 0, or what multiplies a classifier's logits before their softmax */
} cdmcf_settings;

/* The rows of CDMCF_SECTION_CONCEPTS, each with a number for every concept. */
enum {
    CDMCF_ROW_SLOPE,
    CDMCF_ROW_BIAS,
    CDMCF_ROW_FILL,
    CDMCF_ROW_NEUTRAL,
    CDMCF_ROW_ONSET,
    CDMCF_ROW_OFFSET,
    CDMCF_ROW_CROWDS,
    CDMCF_ROW_SHARE,
    CDMCF_ROW_INTERCEPT,
    CDMCF_ROW_DECAYS,
    CDMCF_ROW_WEIGHTS = CDMCF_ROW_DECAYS + CDMCF_SPANS,
    CDMCF_ROW_CEILING = CDMCF_ROW_WEIGHTS + CDMCF_FEATURES, /* a logit's excess passes through */
    CDMCF_ROW_KNOTS,
    CDMCF_ROW_LEVEL = CDMCF_ROW_KNOTS + CDMCF_KNOTS, /* the result at the first knot */
    CDMCF_ROW_GRADIENTS,                             /* below each knot, and above the last */
    CDMCF_ROWS = CDMCF_ROW_GRADIENTS + CDMCF_KNOTS + 1
};

/* The kernels take concepts in groups that fill a vector. */
enum { CDMCF_GROUP = 8 };

typedef struct {
    float decays[CDMCF_SPANS][CDMCF_GROUP];
    float weights[CDMCF_FEATURES][CDMCF_GROUP];
    float neutral[CDMCF_GROUP], crowds[CDMCF_GROUP];
    uint32_t weighed;                  /* a bit for each feature with any weight */
    uint32_t padding[CDMCF_GROUP - 1]; /* keeps the next group aligned */
} cdmcf_group;

/* A packed matrix is panels of a cache line's columns. */
typedef struct {
    int64_t n_concepts, n_groups;
    int64_t stride; /* n_concepts in whole cache lines of floats */
    int32_t scale;
    bool exclusive;
    cdmcf_settings settings;
    int64_t delay;
    const double *rows; /* in the file */
    cdmcf_group *groups;
    bool uses_markov;
    float *onset, *offset;                               /* `stride` each */
    float *chain_start, *chain_forward, *chain_backward; /* packed; NULL without a chain */
    int64_t n_views, n_sources;
    const int32_t *sources;
    const float *link_centres;
    float *links; /* packed (views x sources) x concepts */
} cdmcf_refiner;

static inline const double *cdmcf_refiner_row(const cdmcf_refiner *model, int32_t row) {
    return model->rows + row * model->n_concepts;
}

/* Makes a step's probabilities sum to 1. `shares` are the classes' usual ones. */
void cdmcf_sum_to_one(double *p, const double *shares, int64_t n_concepts);

/* The caller has set n_concepts, scale and exclusive in a zeroed model, and frees it whatever this
 * returns. The file must outlive it. */
cdmcf_status cdmcf_refiner_read(cdmcf_refiner *model, const cdmcf_model_file *file);
void cdmcf_refiner_free(cdmcf_refiner *model);

#endif
