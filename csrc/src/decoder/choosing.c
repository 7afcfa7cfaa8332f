/* The chance that a candidate matches a true event, and the best set of candidates. */
#include "track.h"

#define EDGE_CONTRAST 2 /* in logits, where the video ends and there is nothing to compare with */

/* An event this far above both its sides, and no shorter than is typical, is plain to see. It is
 * reported however odd its length, unless others take its place. */
#define PLAIN_CONTRAST 0.5
#define PLAIN_GAIN 1e-6

enum { FIRM = 2 }; /* the rank of a penalty that noise seldom passes */
enum {
    LENGTH_SCORE = 2,
    MEAN_PROBABILITY = 6,
    NEAR_CONTRAST = 14,
    WIDE_CONTRAST = 18,
    OUTER_END = 25,
    INNER_END = 26
}; /* places among the features */

static inline cdmcf_track_sums means(const cdmcf_track *track, int32_t first, int32_t last) {
    const cdmcf_track_sums *a = &track->sums[first], *b = &track->sums[last];
    const double share = 1.0 / (last - first);
    return (cdmcf_track_sums){
        (b->logit - a->logit) * share,         (b->probability - a->probability) * share,
        (b->raw_logit - a->raw_logit) * share, (b->raw_probability - a->raw_probability) * share,
        (b->square - a->square) * share,       (b->variation - a[1].variation) * share,
    };
}

typedef struct {
    cdmcf_track_sums before, after;
} flanks;

/* The means of up to `reach` steps on either side. */
static inline flanks look_around(const cdmcf_track *track, const cdmcf_candidate *c, int64_t reach,
                                 cdmcf_track_sums beyond) {
    const int32_t first = (int32_t)CDMCF_MAX(0, c->first - reach);
    const int32_t last = (int32_t)CDMCF_MIN(track->length, c->last + reach);
    return (flanks){first < c->first ? means(track, first, c->first) : beyond,
                    last > c->last ? means(track, c->last, last) : beyond};
}

/* Time runs either way alike, so a pair of contrasts is given as the lower, then the higher. */
static float *write_pair(float *features, double one, double other) {
    features[0] = (float)CDMCF_MIN(one, other);
    features[1] = (float)CDMCF_MAX(one, other);
    return features + 2;
}

/* Long candidates are read in lanes side by side, so that the loop vectorises. */
static void find_range(const float *values, int32_t count, float *lowest, float *highest) {
    enum { LANES = 8 };
    float low[LANES], high[LANES];
    for (int k = 0; k < LANES; k++)
        low[k] = high[k] = values[CDMCF_MAX(0, count - LANES + k)];
    for (int32_t t = 0; t + LANES < count; t += LANES)
        for (int k = 0; k < LANES; k++) {
            low[k] = CDMCF_MIN(low[k], values[t + k]);
            high[k] = CDMCF_MAX(high[k], values[t + k]);
        }
    for (int k = 1; k < LANES; k++) {
        low[0] = CDMCF_MIN(low[0], low[k]);
        high[0] = CDMCF_MAX(high[0], high[k]);
    }
    *lowest = low[0];
    *highest = high[0];
}

void cdmcf_track_describe(const cdmcf_track *track, const cdmcf_decoder_rule *rule,
                          const cdmcf_candidate *c, float *features) {
    float *f = features;
    const int32_t length = c->last - c->first, quarter = (length + 3) / 4;
    float lowest, highest;
    find_range(track->logits + c->first, length, &lowest, &highest);
    const cdmcf_track_sums in = means(track, c->first, c->last);
    const float log_length = log_ratio_float((float)length, 1);
    const float z = (float)((log_length - rule->log_length) / rule->spread);
    *f++ = log_length;
    *f++ = 1.0f / (float)length;
    *f++ = z;
    *f++ = log_ratio_float(4 + z * z, 4);
    *f++ = (float)((c->first == 0) + (c->last == track->length));
    *f++ = log_ratio_float((float)c->votes, 1);
    *f++ = (float)in.probability;
    *f++ = (float)in.raw_probability;
    *f++ = (float)in.logit;
    *f++ = (float)in.raw_logit;
    *f++ = (float)sqrt(CDMCF_MAX(0, in.square - in.logit * in.logit));
    *f++ = (float)in.variation;
    *f++ = lowest - (float)in.logit;
    *f++ = highest - (float)in.logit;

    const cdmcf_track_sums beyond = {.logit = in.logit - EDGE_CONTRAST,
                                     .raw_logit = in.raw_logit - EDGE_CONTRAST};
    flanks out = look_around(track, c, (length + 1) / 2, beyond);
    f = write_pair(f, in.probability - out.before.probability,
                   in.probability - out.after.probability);
    f = write_pair(f, in.raw_probability - out.before.raw_probability,
                   in.raw_probability - out.after.raw_probability);
    out = look_around(track, c, 2 * (int64_t)length, beyond);
    f = write_pair(f, in.logit - out.before.logit, in.logit - out.after.logit);
    out = look_around(track, c, quarter, beyond);
    f = write_pair(f, means(track, c->first, c->first + quarter).raw_logit - out.before.raw_logit,
                   means(track, c->last - quarter, c->last).raw_logit - out.after.raw_logit);
    const float share = CDMCF_MAX(0, features[NEAR_CONTRAST]) / ((float)in.probability + 0.01f);
    *f++ = log_ratio_float(share + 0.03f, 1);
    *f++ = log_ratio_float(CDMCF_MAX(0, features[WIDE_CONTRAST]) + 0.3f, 1);
    *f++ = c->firmness;

    out = look_around(track, c, 1, beyond);
    const float *p = track->probabilities, *raw = track->raw_probabilities;
    *f++ = (float)(CDMCF_MAX(out.before.probability, out.after.probability) - in.probability);
    *f++ = (float)(CDMCF_MIN(p[c->first], p[c->last - 1]) - in.probability);
    *f = (float)(raw[c->first] - out.before.raw_probability + raw[c->last - 1] -
                 out.after.raw_probability);
}

void cdmcf_candidates_choose(cdmcf_candidate *candidates, int64_t count) {
    double best = 0;
    for (int64_t k = 0; k < count; k++) {
        cdmcf_candidate *c = &candidates[k];
        const double with = c->gain + (c->previous > 0 ? candidates[c->previous - 1].gain : 0);
        c->chosen = c->gain > 0 && with > best;
        c->gain = best = c->chosen ? with : best;
    }
    for (int64_t k = count, allowed = count; k-- > 0;) {
        candidates[k].chosen &= k < allowed;
        if (candidates[k].chosen)
            allowed = candidates[k].previous;
    }
}

static double confidence_of(const cdmcf_decoder_rule *rule, const float *features) {
    double logit = rule->bias;
    for (int j = 0; j < CDMCF_EVENT_FEATURES; j++)
        logit += rule->weights[j] * features[j];
    return expit_double(CDMCF_MAX(-30, CDMCF_MIN(logit, 30)));
}

static double gain_of(const cdmcf_decoder_settings *settings, const cdmcf_decoder_rule *rule,
                      const cdmcf_candidate *c, const float *features) {
    /* What hardly differs from one side is part of a longer event, unless a deep gap parts them. */
    const double needed = settings->least_contrast * features[MEAN_PROBABILITY];
    if (needed > 0 && rule->penalty > 0 && features[NEAR_CONTRAST] < needed && c->firmness < FIRM)
        return 0;
    double gain = c->confidence - rule->least_confidence;
    for (int power = 1; power < settings->greed; power++)
        gain *= c->confidence;
    /* Of candidates that are about as likely, take the one whose ends are where scores jump. */
    gain *= 1 + settings->crispness * (features[INNER_END] - features[OUTER_END]);
    const bool is_plain = features[NEAR_CONTRAST] >= PLAIN_CONTRAST && features[LENGTH_SCORE] >= 0;
    return is_plain ? CDMCF_MAX(gain, PLAIN_GAIN * features[NEAR_CONTRAST]) : gain;
}

/* The surer the events are, the higher the F1 to expect, and so the bar that a short one must pass.
 */
static void drop_outshone(cdmcf_track *track, const cdmcf_decoder_rule *rule, double share) {
    const double usual_length = exp_float((float)CDMCF_MIN(rule->log_length, 30));
    double sum = 1, squares = 0;
    for (int64_t k = 0; k < track->n_candidates; k++) {
        const double confidence = track->candidates[k].chosen * track->candidates[k].confidence;
        sum += confidence;
        squares += confidence * confidence;
    }
    for (int64_t k = 0; k < track->n_candidates; k++) {
        cdmcf_candidate *c = &track->candidates[k];
        if (c->last - c->first < usual_length && c->confidence < share * squares / sum)
            c->chosen = 0;
    }
}

void cdmcf_track_choose(cdmcf_track *track, const cdmcf_decoder *decoder, int32_t concept_index) {
    const cdmcf_decoder_rule *rule = &decoder->rules[concept_index];
    for (int64_t k = 0; k < track->n_candidates; k++) {
        cdmcf_candidate *c = &track->candidates[k];
        float features[CDMCF_EVENT_FEATURES];
        cdmcf_track_describe(track, rule, c, features);
        c->confidence = confidence_of(rule, features);
        c->gain = gain_of(decoder->settings, rule, c, features);
    }
    cdmcf_candidates_choose(track->candidates, track->n_candidates);
    drop_outshone(track, rule, decoder->settings->relative_bar);
}
