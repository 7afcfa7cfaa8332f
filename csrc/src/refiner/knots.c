/* Quantile mapping: a concept's results keep the range of its scores, and as many of them reach
 * each of three levels. So refining moves detections, but neither erases nor invents them. */
#include "adapt.h"

#define SURE_LOGIT 9.0 /* stands for a probability of exactly 0 or 1 */

/* Above the sample's range the sums say little, and the score's own excess is added instead. */
#define OUTER_SHARE 0.2

static const double LEVELS[CDMCF_KNOTS - 2] = {0.1, 0.5, 0.9};

typedef struct {
    double sums[CDMCF_KNOTS], logits[CDMCF_KNOTS];
    int32_t count;
} line;

/* Both coordinates must rise, so that no two sums give a tie. */
static void add_knot(line *l, double sum, double logit) {
    const int32_t last = l->count - 1;
    if (l->count && !(sum > l->sums[last] + 1e-12 && logit > l->logits[last]))
        return;
    l->sums[l->count] = sum;
    l->logits[l->count++] = logit;
}

static double as_logit(const cdmcf_sample *sample, double probability) {
    if (sample->scale == CDMCF_SCALE_LOGIT)
        return log(probability / (1 - probability));
    bool missing = false;
    sample->kernels->to_logits(sample->scale, sample->zero_offset, sample->one_offset, &probability,
                               1, &missing);
    return probability;
}

/* The logit of the score itself, without the offsets. */
static double true_logit(const cdmcf_sample *sample, double logit) {
    if (sample->scale == CDMCF_SCALE_LOGIT || fabs(logit) > SURE_LOGIT)
        return logit;
    const double odds = exp(logit), low = sample->zero_offset, high = sample->one_offset;
    const double p = (odds * (1 + high) - low) / (1 + odds), least = exp(-SURE_LOGIT);
    return log(CDMCF_MAX(p, least) / CDMCF_MAX(1 - p, least));
}

static double highest_of(const double *values, int64_t count, double sign) {
    double highest = -HUGE_VAL;
    for (int64_t i = 0; i < count; i++)
        highest = CDMCF_MAX(sign * values[i], highest);
    return sign * highest;
}

/* `sums` are those of the observed steps, in any order. */
static line match(const cdmcf_sample *sample, const double *logits, const cdmcf_profile *own,
                  double *sums) {
    const int64_t count = own->n_observed;
    line l = {0};
    add_knot(&l, highest_of(sums, count, -1), true_logit(sample, own->lowest));
    for (int64_t k = 0, sorted = 0; k < CDMCF_KNOTS - 2; k++) {
        const double level = as_logit(sample, LEVELS[k]);
        if (level <= own->lowest || level > own->highest)
            continue;
        int64_t rank = 0;
        for (int64_t t = 0; t < sample->n_steps; t++)
            rank += logits[t] < level;
        const double above = cdmcf_select(sums + sorted, count - sorted, rank - sorted);
        /* Levels that no score lies between share one gap, in their order. */
        const double below = highest_of(sums, rank, 1);
        add_knot(&l, below + LEVELS[k] * (above - below), log(LEVELS[k] / (1 - LEVELS[k])));
        sorted = rank;
    }
    add_knot(&l, highest_of(sums, count, 1), true_logit(sample, own->highest));
    return l;
}

static void write_line(double *column, int64_t n, const line *l, double below, double above) {
    column[CDMCF_ROW_LEVEL * n] = l->logits[0];
    column[CDMCF_ROW_GRADIENTS * n] = below;
    for (int32_t k = 0; k < CDMCF_KNOTS; k++) {
        column[(CDMCF_ROW_KNOTS + k) * n] = l->sums[CDMCF_MIN(k, l->count - 1)];
        column[(CDMCF_ROW_GRADIENTS + k + 1) * n] =
            k + 1 < CDMCF_MIN(l->count, CDMCF_KNOTS)
                ? (l->logits[k + 1] - l->logits[k]) / (l->sums[k + 1] - l->sums[k])
                : above;
    }
}

cdmcf_status cdmcf_knots_place(double *rows, const cdmcf_sample *sample,
                               const cdmcf_profile *profiles, const double *sums) {
    const int64_t n = sample->n_concepts, n_steps = sample->n_steps;
    double *observed = cdmcf_allocate(n_steps + 1, sizeof *observed);
    if (!observed)
        return CDMCF_ERROR_MEMORY;
    for (int64_t c = 0; c < n; c++) {
        const cdmcf_profile *own = &profiles[c];
        const double *logits = sample->logits + c * n_steps;
        line l = {0};
        double gradient = 1 / own->slope;
        if (own->spread > 0) {
            for (int64_t t = 0, count = 0; t < n_steps; t++) {
                observed[count] = sums[t * n + c];
                count += !isnan(logits[t]);
            }
            l = match(sample, logits, own, observed);
            rows[CDMCF_ROW_CEILING * n + c] = own->highest;
            if (l.count > 1)
                gradient = (own->highest - own->lowest) / (l.sums[l.count - 1] - l.sums[0]);
        } else {
            /* With nothing to go by, the concept's scores pass through. */
            const double sum = own->slope * own->lowest + own->bias;
            add_knot(&l, sum, own->n_observed ? true_logit(sample, own->lowest) : 0);
            add_knot(&l, sum + own->slope, own->lowest + 1);
        }
        write_line(rows + c, n, &l, gradient, own->spread > 0 ? OUTER_SHARE * gradient : gradient);
    }
    cdmcf_release(observed);
    return CDMCF_OK;
}
