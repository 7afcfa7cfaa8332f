/* The decoder's part of a model file. docs/model-file.md says what each number means. */
#ifndef CDMCF_DECODER_SECTION_H
#define CDMCF_DECODER_SECTION_H

#include "../binding.h"
#include "../model_file.h"

#include "../kernels/maths.h"

/* Scores this near 0 or 1 are told apart no further. */
#define CDMCF_DECODER_FLOOR 1e-3f

typedef struct {
    double lag;           /* negative if the decoder sees whole videos */
    double tiles;         /* 1 if each step gets exactly one class */
    double reads_refined; /* 0 if the raw scores stand in for the refined ones */
    double least_peak, least_contrast;
    double greed, crispness, relative_bar;
    double power, bonus; /* of tiling */
} cdmcf_decoder_settings;

/* How one concept is decoded. */
typedef struct {
    double cut, cut_step, penalty;
    double leaving;
    double least_score, least_confidence;
    double log_length, spread;
    double bias, weights[CDMCF_EVENT_FEATURES];
} cdmcf_decoder_rule;

typedef struct {
    const cdmcf_decoder_settings *settings; /* NULL if the model has no decoder */
    const cdmcf_decoder_rule *rules;
    const double *transitions; /* NULL, or from x to */
    int32_t n_concepts, scale;
} cdmcf_decoder;

/* The caller has set the last two fields. The decoder points into the file. */
cdmcf_status cdmcf_decoder_read(cdmcf_decoder *decoder, const cdmcf_model_file *file);

/* What it costs to change from one class to another. */
static inline double cdmcf_switch_cost(const cdmcf_decoder *decoder, int64_t from, int64_t to) {
    const double *costs = decoder->transitions;
    return decoder->rules[from].leaving + (costs ? costs[from * decoder->n_concepts + to] : 0);
}

static inline float cdmcf_clamp_probability(double value) {
    return value > 0 ? (float)CDMCF_MIN(value, 1) : 0;
}

static inline float cdmcf_soft_logit(float p) {
    return log_ratio_float(p + CDMCF_DECODER_FLOOR, 1 - p + CDMCF_DECODER_FLOOR);
}

static inline float cdmcf_soft_log(float p) { return log_ratio_float(p + CDMCF_DECODER_FLOOR, 1); }

#endif
