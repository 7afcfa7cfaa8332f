/* The decoder for scores that have no labels. */
#include "fitted.h"
#include "section.h"

#define LOWEST_CUT 0.017 /* sixteen cuts from here span the logits from -4 to 2.5 */
#define CUT_STEP 0.433
#define PENALTY 2
#define LEAST_CONFIDENCE 0.09
#define LEAST_CONTRAST 0.25
#define LEAST_PEAK 0.5 /* nothing is reported that a plain cut would not have touched */
#define LEAST_AUTOCORRELATION                                                                      \
    0.1              /* two steps apart; below it, events are taken to last one step               \
                      */
#define FARTHEST 2.5 /* in standard deviations of the statistics that were fitted to */
#define RELATIVE_BAR 0.45
#define CRISPNESS 0.6
#define TILING_POWER 1.6 /* over the root of the typical length, as errors last too */
#define TILING_BONUS 40
#define LIVE_POWER 1
#define LIVE_PENALTY 0.5 /* times the root of the typical length less one */

static cdmcf_decoder_rule *rules_of(void *section) {
    return (void *)((cdmcf_decoder_settings *)section + 1);
}

/* The rules have been written. */
static void write_settings(void *section, int32_t n_concepts, int32_t exclusive, int64_t lag) {
    double log_length = 0;
    for (int32_t c = 0; c < n_concepts; c++)
        log_length += rules_of(section)[c].log_length / n_concepts;
    *(cdmcf_decoder_settings *)section = (cdmcf_decoder_settings){
        .lag = (double)lag,
        .tiles = exclusive != 0,
        .least_peak = exclusive ? 0 : LEAST_PEAK,
        .least_contrast = LEAST_CONTRAST,
        .greed = 1,
        .crispness = CRISPNESS,
        .relative_bar = RELATIVE_BAR,
        .power = (lag < 0 ? TILING_POWER : LIVE_POWER) * exp_float((float)-log_length / 2),
        .bonus = TILING_BONUS,
    };
}

static cdmcf_decoder_rule rule_for(double log_length, double spread, int64_t lag) {
    const double live_penalty = LIVE_PENALTY * sqrt(CDMCF_MAX(0, exp_float((float)log_length) - 1));
    return (cdmcf_decoder_rule){
        .cut = lag < 0 ? LOWEST_CUT : 0.5,
        .cut_step = CUT_STEP,
        .penalty = lag < 0 ? PENALTY : live_penalty,
        .leaving = log_length,
        .least_score = -1e300,
        .least_confidence = LEAST_CONFIDENCE,
        .log_length = log_length,
        .spread = spread,
    };
}

void cdmcf_decoder_from_lengths(const double *log_lengths, const double *spreads,
                                int32_t n_concepts, int32_t exclusive, int64_t lag, void *section) {
    cdmcf_decoder_rule *rules = rules_of(section);
    for (int32_t c = 0; c < n_concepts; c++) {
        rules[c] = rule_for(log_lengths[c], spreads[c], lag);
        memcpy(rules[c].weights, WEIGHTS_GIVEN_LENGTHS + 1, sizeof rules[c].weights);
        rules[c].bias = WEIGHTS_GIVEN_LENGTHS[0];
    }
    write_settings(section, n_concepts, exclusive, lag);
}

/* An intercept, then a slope for each standardised statistic. */
static double evaluate(const double *line, const double *statistics) {
    double sum = line[0];
    for (int k = 0; k < CDMCF_SCORE_STATISTICS; k++) {
        const double z = (statistics[k] - STATISTIC_MEANS[k]) / STATISTIC_SPREADS[k];
        sum += line[1 + k] * CDMCF_MAX(-FARTHEST, CDMCF_MIN(z, FARTHEST));
    }
    return sum;
}

static cdmcf_decoder_rule adapted_rule(const double *statistics, int64_t lag) {
    if (statistics[CDMCF_SCORE_STATISTICS] < LEAST_AUTOCORRELATION) {
        cdmcf_decoder_rule plain = rule_for(0, 1, 0);
        plain.cut_step = plain.least_confidence = 0;
        plain.weights[CDMCF_FEATURE_LOGIT] = 1;
        return plain;
    }
    cdmcf_decoder_rule rule = rule_for(CDMCF_MAX(0, evaluate(LOG_LENGTH, statistics)), 1, lag);
    for (int k = 0; k < CDMCF_EVENT_FEATURES; k++)
        rule.weights[k] = evaluate(WEIGHTS_GIVEN_SCORES[1 + k], statistics);
    rule.bias = evaluate(WEIGHTS_GIVEN_SCORES[0], statistics);
    return rule;
}

cdmcf_status cdmcf_decoder_adapt(const cdmcf_table *scores, const cdmcf_videos *videos,
                                 int32_t scale, int32_t exclusive, int64_t lag,
                                 const cdmcf_run *run, void *section) {
    enum { ROW = CDMCF_SCORE_STATISTICS + 1 };
    double *statistics = cdmcf_allocate(scores->n_concepts, ROW * sizeof *statistics);
    const cdmcf_status status = statistics
                                    ? cdmcf_score_statistics(scores, videos, scale, run, statistics)
                                    : CDMCF_ERROR_MEMORY;
    cdmcf_decoder_rule *rules = rules_of(section);
    for (int64_t c = 0; c < scores->n_concepts && status == CDMCF_OK; c++)
        rules[c] = adapted_rule(statistics + c * ROW, lag);
    if (status == CDMCF_OK)
        write_settings(section, scores->n_concepts, exclusive, lag);
    cdmcf_release(statistics);
    return status;
}
