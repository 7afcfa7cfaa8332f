/* Puts each concept's scores on the working scale, and measures the statistics that weigh its
 * features. docs/method.md defines them. */
#include "adapt.h"

#define BACKGROUND (-8.0) /* the working logit of a concept's lower quartile */
#define SPAN 10.0         /* and how far above that a typical concept's peak is put */
#define FAINT 0.1         /* an autocorrelation below which scores hardly last */
#define FAINT_DRIFT 0.07
#define LEAST_VARIANCE 1e-6
#define LEAST_SPAN 1e-12
/* A peak counts up to OUTLYING times as high as the quantile, so that a stray score cannot flatten
 * the rest. Yet peaks may be rarer than that, so it is never lowered more than MOST_CUT times. */
#define HIGH_QUANTILE 0.999
#define OUTLYING 1.6
#define MOST_CUT 3.0
#define PRIOR_PAIRS 20 /* of steps that show no autocorrelation, for tables too small to tell */

enum { QUARTILE_STEPS = 1024, SIDE = 4, FARTHEST = 2 };

typedef struct {
    double *logits, *p, *values; /* one concept's steps, then SIDE + FARTHEST zeros */
    double *later;               /* how many steps of its video follow each */
} columns;

static void find_range(const cdmcf_sample *sample, int64_t c, double *spare, cdmcf_profile *own) {
    const double *logits = sample->logits + c * sample->n_steps;
    int64_t count = 0;
    double lowest = HUGE_VAL, highest = -HUGE_VAL;
    for (int64_t t = 0; t < sample->n_steps; t++) {
        spare[count] = logits[t];
        count += !isnan(logits[t]);
        lowest = CDMCF_MIN(logits[t], lowest);
        highest = CDMCF_MAX(logits[t], highest);
    }
    *own = (cdmcf_profile){.n_observed = count, .slope = 1};
    if (!count)
        return;
    const int64_t kept = CDMCF_MIN(count, QUARTILE_STEPS);
    double some[QUARTILE_STEPS];
    for (int64_t k = 0; k < kept; k++)
        some[k] = spare[k * count / kept];
    own->lowest = lowest;
    own->highest = highest;
    own->background = cdmcf_select(some, kept, kept / 4);
    own->median = cdmcf_select(some, kept, kept / 2);
    own->high = cdmcf_select(spare, count, (int64_t)(HIGH_QUANTILE * (double)(count - 1)));
}

/* One slope for all, so that a concept which never occurs stays low. */
static void set_scale(const cdmcf_sample *sample, cdmcf_profile *profiles, double *spans) {
    int64_t count = 0;
    for (int64_t c = 0; c < sample->n_concepts; c++) {
        const cdmcf_profile *own = &profiles[c];
        const double whole = sample->highest[c] - own->background;
        const double usual = CDMCF_MAX(OUTLYING * (own->high - own->background), whole / MOST_CUT);
        const double above = CDMCF_MIN(usual, whole);
        spans[count] = above > LEAST_SPAN ? above : own->highest - own->lowest;
        count += own->n_observed && spans[count] > LEAST_SPAN;
    }
    const double slope = count ? SPAN / cdmcf_select(spans, count, 3 * count / 4) : 1;
    for (int64_t c = 0; c < sample->n_concepts; c++)
        if (profiles[c].n_observed) {
            profiles[c].slope = slope;
            profiles[c].bias = BACKGROUND - slope * profiles[c].background;
        }
}

typedef struct {
    double mean, variance;
} moments;

/* Sums run side by side, so that the loops vectorise. */
static double total_of(const double *sums) {
    double total = 0;
    for (int k = 0; k < SIDE; k++)
        total += sums[k];
    return total;
}

static moments moments_of(const double *x, int64_t n_steps, int64_t n_observed) {
    double sums[SIDE] = {0}, squares[SIDE] = {0};
    for (int64_t t = 0; t < n_steps; t += SIDE)
        for (int k = 0; k < SIDE; k++) {
            const double value = x[t + k] == x[t + k] ? x[t + k] : 0;
            sums[k] += value;
            squares[k] += value * value;
        }
    const double mean = total_of(sums) / (double)n_observed;
    return (moments){mean,
                     CDMCF_MAX(total_of(squares) / (double)n_observed - mean * mean, 0) + 1e-15};
}

/* Where few steps are `lag` apart, it is drawn toward `prior`. */
static double autocorrelation(const double *x, const columns *at, int64_t n_steps, moments m,
                              int64_t lag, double prior) {
    double pairs[SIDE] = {0}, squares[SIDE] = {0};
    const double reach = (double)lag;
    for (int64_t t = 0; t < n_steps; t += SIDE)
        for (int k = 0; k < SIDE; k++) {
            const double change = x[t + k + lag] - x[t + k], square = change * change;
            const bool counts = (at->later[t + k] >= reach) & (square == square);
            pairs[k] += counts ? 1.0 : 0.0;
            squares[k] += counts ? square : 0.0;
        }
    const double lost = PRIOR_PAIRS * (1 - prior) + total_of(squares) / (2 * m.variance);
    return CDMCF_MAX(1 - lost / (PRIOR_PAIRS + total_of(pairs)), 0);
}

/* The correlation of neighbouring logits that both lie below the median, which events hardly reach.
 */
static double background_drift(const columns *at, int64_t n_steps, double median) {
    double pairs[SIDE] = {0}, sums[SIDE] = {0}, squares[SIDE] = {0}, products[SIDE] = {0};
    for (int64_t t = 0; t < n_steps; t += SIDE)
        for (int k = 0; k < SIDE; k++) {
            const double a = at->logits[t + k] - median, b = at->logits[t + k + 1] - median;
            const bool counts = (at->later[t + k] >= 1) & (a < 0) & (b < 0);
            pairs[k] += counts ? 1.0 : 0.0;
            sums[k] += counts ? (a + b) / 2 : 0.0;
            squares[k] += counts ? (a * a + b * b) / 2 : 0.0;
            products[k] += counts ? a * b : 0.0;
        }
    /* It is drawn toward 0 where pairs are few, and where their logits tie. */
    const double count = total_of(pairs), sum = total_of(sums);
    const double level = sum * sum / CDMCF_MAX(count, 1), prior = LEAST_VARIANCE * (count + 1);
    const double correlation = (total_of(products) - level) / (total_of(squares) - level + prior);
    return correlation * count / (count + PRIOR_PAIRS);
}

/* From log(0.01) for an autocorrelation well below `faint`, to 0 for one well above. */
static double is_beyond(double autocorrelation, double faint) {
    const double square = autocorrelation > 0 ? autocorrelation * autocorrelation : 0;
    return log(square / (square + faint * faint) + 0.01);
}

static void measure(const cdmcf_sample *sample, int64_t c, const columns *at, cdmcf_profile *own,
                    const cdmcf_pairs *pairs) {
    const int64_t n_steps = sample->n_steps;
    const double *logits = sample->logits + c * n_steps;
    int64_t n_lowest = 0;
    for (int64_t t = 0; t < n_steps; t++) {
        at->logits[t] = own->slope * logits[t] + own->bias;
        n_lowest += logits[t] == own->lowest;
    }
    sample->kernels->to_probabilities(at->logits, n_steps, at->p);
    for (int64_t t = 0; t < n_steps; t++)
        at->values[t] = sqrt(at->p[t]);
    const moments of_logits = moments_of(at->logits, n_steps, own->n_observed);
    const moments of_p = moments_of(at->p, n_steps, own->n_observed);
    const moments of_roots = moments_of(at->values, n_steps, own->n_observed);
    const double next = autocorrelation(at->values, at, n_steps, of_roots, 1, 0);
    const double near = autocorrelation(at->values, at, n_steps, of_roots, 2, next / 2);

    own->mean = of_roots.mean;
    own->spread = sqrt(of_roots.variance);
    own->logit_mean = of_logits.mean;
    own->logit_spread = sqrt(of_logits.variance);
    own->statistics[CDMCF_S_SPREAD] = log(own->spread + 0.02);
    own->statistics[CDMCF_S_NOISE] = log(1.01 - next);
    own->statistics[CDMCF_S_LASTING] = is_beyond(near, FAINT);
    own->statistics[CDMCF_S_DRIFT] =
        background_drift(at, n_steps, own->slope * own->median + own->bias);

    own->statistics[CDMCF_S_BRIEF_PEAKS] =
        autocorrelation(at->logits, at, n_steps, of_logits, 2, 0) -
        autocorrelation(at->p, at, n_steps, of_p, 2, 0);
    own->statistics[CDMCF_S_LOWEST] = pow((double)n_lowest / (double)own->n_observed, 2);

    cdmcf_pairs_take(pairs, sample, c, at->p, at->values, own);

    memcpy(at->logits, logits, (size_t)n_steps * sizeof *logits);
    sample->kernels->to_probabilities(at->logits, n_steps, at->p);
    own->share = moments_of(at->p, n_steps, own->n_observed).mean;
    cdmcf_split_measure(at->p, n_steps, own);
}

int64_t cdmcf_most_varied(const cdmcf_profile *profiles, int64_t n, int64_t most, int32_t *chosen) {
    double *spreads = cdmcf_allocate(n, sizeof *spreads);
    if (!spreads)
        return -1;
    for (int64_t c = 0; c < n; c++)
        spreads[c] = profiles[c].spread;
    const double cut = n > most ? cdmcf_select(spreads, n, n - most - 1) : 0;
    int64_t count = 0;
    for (int32_t c = 0; c < n; c++)
        if (profiles[c].spread > cut)
            chosen[count++] = c;
    cdmcf_release(spreads);
    return count;
}

/* One concept's statistics are noisy, so each is averaged with the table's, or gives way to it. */
static cdmcf_status share_statistics(const cdmcf_sample *sample, cdmcf_profile *profiles) {
    for (int32_t k = 0; k < CDMCF_STATISTICS; k++) {
        double sum = 0, total = 1e-300;
        for (int64_t c = 0; c < sample->n_concepts; c++) {
            sum += profiles[c].spread * profiles[c].statistics[k];
            total += profiles[c].spread;
        }
        const double own = k == CDMCF_S_BRIEF_PEAKS || k == CDMCF_S_DRIFT ? 0 : 0.5;
        for (int64_t c = 0; c < sample->n_concepts; c++)
            profiles[c].statistics[k] = own * profiles[c].statistics[k] + (1 - own) * sum / total;
    }
    const double dip = cdmcf_dip_measure(sample, profiles);
    double correlation = 0;
    const cdmcf_status status = cdmcf_correlation_measure(sample, profiles, &correlation);
    for (int64_t c = 0; c < sample->n_concepts; c++) {
        profiles[c].statistics[CDMCF_S_DRIFT] =
            is_beyond(profiles[c].statistics[CDMCF_S_DRIFT], FAINT_DRIFT);
        profiles[c].statistics[CDMCF_S_DIP] = dip;
        profiles[c].statistics[CDMCF_S_CORRELATION] = correlation;
    }
    return status;
}

cdmcf_status cdmcf_profiles_measure(const cdmcf_sample *sample, cdmcf_profile *profiles,
                                    const cdmcf_pairs *pairs) {
    const int64_t n = sample->n_concepts, n_steps = sample->n_steps;
    const int64_t room = n_steps + SIDE + FARTHEST;
    const columns at = {cdmcf_allocate(room, sizeof(double)), cdmcf_allocate(room, sizeof(double)),
                        cdmcf_allocate(room, sizeof(double)), cdmcf_allocate(room, sizeof(double))};
    double *spans = cdmcf_allocate(n, sizeof *spans);
    cdmcf_status status = CDMCF_ERROR_MEMORY;
    if (at.logits && at.p && at.values && at.later && spans) {
        for (int64_t v = 0; v < sample->n_videos; v++)
            for (int64_t t = sample->starts[v]; t < sample->starts[v + 1]; t++)
                at.later[t] = (double)(sample->starts[v + 1] - 1 - t);
        for (int64_t c = 0; c < n; c++)
            find_range(sample, c, at.values, &profiles[c]);
        set_scale(sample, profiles, spans);
        for (int64_t c = 0; c < n; c++)
            if (profiles[c].highest > profiles[c].lowest)
                measure(sample, c, &at, &profiles[c], pairs);
        status = share_statistics(sample, profiles);
    }
    cdmcf_release(at.logits);
    cdmcf_release(at.p);
    cdmcf_release(at.values);
    cdmcf_release(at.later);
    cdmcf_release(spans);
    return status;
}
