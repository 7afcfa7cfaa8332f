/* Puts each concept's scores on the working scale, and measures the statistics that weigh its
 * features. docs/method.md defines them. */
#include "adapt.h"

#define BACKGROUND (-8.0) /* the working logit of a concept's lower quartile */
#define SPAN 10.0         /* and how far above that a typical concept's peak is put */
#define FAINT 0.1         /* an autocorrelation below which scores hardly last */
#define LEAST_SPAN 1e-12
#define PRIOR_PAIRS 20 /* of steps that show no autocorrelation, for tables too small to tell */

enum { QUARTILE_STEPS = 1024, SPLIT_BINS = 64, DIP_BINS = 32, SIDE = 4, FARTHEST = 2 };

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
    for (int64_t k = 0; k < kept; k++)
        spare[k] = spare[k * count / kept];
    own->lowest = lowest;
    own->highest = highest;
    own->background = cdmcf_select(spare, kept, kept / 4);
}

/* One slope for all, so that a concept which never occurs stays low. */
static void set_scale(const cdmcf_sample *sample, cdmcf_profile *profiles, double *spans) {
    int64_t count = 0;
    for (int64_t c = 0; c < sample->n_concepts; c++) {
        const cdmcf_profile *own = &profiles[c];
        const double above = sample->highest[c] - own->background;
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

/* Sums run side by side, here and below, so that the loops vectorise. */
static moments moments_of(const double *x, int64_t n_steps, int64_t n_observed) {
    double sums[SIDE] = {0}, squares[SIDE] = {0}, sum = 0, square = 0;
    for (int64_t t = 0; t < n_steps; t += SIDE)
        for (int k = 0; k < SIDE; k++) {
            const double value = x[t + k] == x[t + k] ? x[t + k] : 0;
            sums[k] += value;
            squares[k] += value * value;
        }
    for (int k = 0; k < SIDE; k++) {
        sum += sums[k] / (double)n_observed;
        square += squares[k] / (double)n_observed;
    }
    return (moments){sum, CDMCF_MAX(square - sum * sum, 0) + 1e-15};
}

/* Where few steps are `lag` apart, it is drawn toward `prior`. */
static double autocorrelation(const double *x, const columns *at, int64_t n_steps, moments m,
                              int64_t lag, double prior) {
    double pairs[SIDE] = {0}, squares[SIDE] = {0}, count = PRIOR_PAIRS;
    const double reach = (double)lag;
    for (int64_t t = 0; t < n_steps; t += SIDE)
        for (int k = 0; k < SIDE; k++) {
            const double change = x[t + k + lag] - x[t + k], square = change * change;
            const bool counts = (at->later[t + k] >= reach) & (square == square);
            pairs[k] += counts ? 1.0 : 0.0;
            squares[k] += counts ? square : 0.0;
        }
    double lost = PRIOR_PAIRS * (1 - prior);
    for (int k = 0; k < SIDE; k++) {
        count += pairs[k];
        lost += squares[k] / (2 * m.variance);
    }
    return CDMCF_MAX(1 - lost / count, 0);
}

static inline int64_t bin_of(double value, double lowest, double gain, int64_t n_bins) {
    const double place = CDMCF_MAX((value - lowest) * gain, 0);
    return (int64_t)CDMCF_MIN(place, (double)(n_bins - 1));
}

/* Splits probabilities in two by Otsu's rule, and measures how cleanly they fall apart. */
static void measure_split(const double *p, int64_t n_steps, cdmcf_profile *own) {
    double lowest = 1, highest = 0, counts[SPLIT_BINS] = {0};
    for (int64_t t = 0; t < n_steps; t++) {
        lowest = CDMCF_MIN(p[t], lowest);
        highest = CDMCF_MAX(p[t], highest);
    }
    const double gain = SPLIT_BINS / (highest - lowest + 1e-300);
    for (int64_t t = 0; t < n_steps; t++)
        counts[bin_of(p[t], lowest, gain, SPLIT_BINS)] += !isnan(p[t]);
    own->share = moments_of(p, n_steps, own->n_observed).mean;
    const double count = (double)own->n_observed;
    double sum = 0, squares = 0;
    for (int k = 0; k < SPLIT_BINS; k++) {
        sum += k * counts[k];
        squares += k * k * counts[k];
    }
    double between = 0, low = 0, high = 0, smaller = 0, below = 0, below_sum = 0;
    for (int k = 0; k < SPLIT_BINS; k++) {
        below += counts[k];
        below_sum += k * counts[k];
        if (below == 0 || below == count)
            continue;
        const double a = below_sum / below, b = (sum - below_sum) / (count - below);
        if (below * (count - below) * (b - a) * (b - a) > between) {
            between = below * (count - below) * (b - a) * (b - a);
            low = a;
            high = b;
            smaller = CDMCF_MIN(below, count - below);
        }
    }
    double middle = 0;
    for (int k = 0; k < SPLIT_BINS; k++)
        middle += fabs(k - (low + high) / 2) < (high - low) / 6 ? counts[k] : 0;
    own->statistics[CDMCF_S_MIDDLE] = log(CDMCF_MIN((middle + 0.5) / (smaller + 1), 2) + 0.01);
    own->statistics[CDMCF_S_OVERLAP] =
        log(1.01 - CDMCF_MIN(between / (count * squares - sum * sum + 1e-9), 1));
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
    own->statistics[CDMCF_S_NOISE] = log(1.01 - next);
    own->statistics[CDMCF_S_LASTING] = log(near * near / (near * near + FAINT * FAINT) + 0.01);

    own->statistics[CDMCF_S_BRIEF_PEAKS] =
        autocorrelation(at->logits, at, n_steps, of_logits, 2, 0) -
        autocorrelation(at->p, at, n_steps, of_p, 2, 0);
    own->statistics[CDMCF_S_LOWEST] = (double)n_lowest / (double)own->n_observed;

    cdmcf_pairs_take(pairs, sample, c, at->p, at->values, own);

    memcpy(at->logits, logits, (size_t)n_steps * sizeof *logits);
    sample->kernels->to_probabilities(at->logits, n_steps, at->p);
    measure_split(at->p, n_steps, own);
}

/* The height of the deepest dip in the histogram of all working logits, over that of the lower of
 * the modes on its two sides. A concept's extremes are left out, as detectors cut and round their
 * scores. */
static double deepest_dip(const cdmcf_sample *sample, const cdmcf_profile *profiles) {
    double lowest = HUGE_VAL, highest = -HUGE_VAL, counts[DIP_BINS] = {0};
    for (int64_t c = 0; c < sample->n_concepts; c++)
        if (profiles[c].spread > 0) {
            const double centre = profiles[c].background;
            lowest = CDMCF_MIN(profiles[c].lowest - centre, lowest);
            highest = CDMCF_MAX(profiles[c].highest - centre, highest);
        }
    for (int64_t c = 0; c < sample->n_concepts; c++) {
        const cdmcf_profile *own = &profiles[c];
        const double *logits = sample->logits + c * sample->n_steps;
        const double from = lowest + own->background;
        const double gain = DIP_BINS / (highest - lowest + 1e-300);
        for (int64_t t = 0; own->spread > 0 && t < sample->n_steps; t++)
            if (logits[t] > own->lowest && logits[t] < own->highest)
                counts[bin_of(logits[t], from, gain, DIP_BINS)]++;
    }
    double dip = 1, left = 0;
    for (int k = 1; k < DIP_BINS; k++) {
        const double here = counts[k - 1] + counts[k];
        double right = 0;
        for (int later = k; later < DIP_BINS; later++)
            right = CDMCF_MAX(counts[later - 1] + counts[later], right);
        left = CDMCF_MAX(here, left);
        /* Two standard errors are added, so that chance makes no dip. */
        dip = CDMCF_MIN((here + 2 * sqrt(here) + 4) / (CDMCF_MIN(left, right) + 1), dip);
    }
    return dip;
}

/* One concept's statistics are noisy, so each is averaged with the table's. */
static void share_statistics(const cdmcf_sample *sample, cdmcf_profile *profiles) {
    const double dip = deepest_dip(sample, profiles);
    for (int32_t k = 0; k < CDMCF_STATISTICS; k++) {
        double sum = 0, total = 1e-300;
        for (int64_t c = 0; c < sample->n_concepts; c++) {
            sum += profiles[c].spread * profiles[c].statistics[k];
            total += profiles[c].spread;
        }
        const double table = k == CDMCF_S_DIP ? log(dip + 0.02) : sum / total;
        const bool is_shared = k == CDMCF_S_DIP || k == CDMCF_S_BRIEF_PEAKS;
        for (int64_t c = 0; c < sample->n_concepts; c++)
            profiles[c].statistics[k] = is_shared ? table : (profiles[c].statistics[k] + table) / 2;
    }
}

cdmcf_status cdmcf_profiles_measure(const cdmcf_sample *sample, cdmcf_profile *profiles,
                                    const cdmcf_pairs *pairs) {
    const int64_t n = sample->n_concepts, n_steps = sample->n_steps;
    const int64_t room = n_steps + SIDE + FARTHEST;
    const columns at = {cdmcf_allocate(room, sizeof(double)), cdmcf_allocate(room, sizeof(double)),
                        cdmcf_allocate(room, sizeof(double)), cdmcf_allocate(room, sizeof(double))};
    double *spans = cdmcf_allocate(n, sizeof *spans);
    const bool complete = at.logits && at.p && at.values && at.later && spans;
    if (complete) {
        for (int64_t v = 0; v < sample->n_videos; v++)
            for (int64_t t = sample->starts[v]; t < sample->starts[v + 1]; t++)
                at.later[t] = (double)(sample->starts[v + 1] - 1 - t);
        for (int64_t c = 0; c < n; c++)
            find_range(sample, c, at.values, &profiles[c]);
        set_scale(sample, profiles, spans);
        for (int64_t c = 0; c < n; c++)
            if (profiles[c].highest > profiles[c].lowest)
                measure(sample, c, &at, &profiles[c], pairs);
        share_statistics(sample, profiles);
    }
    cdmcf_release(at.logits);
    cdmcf_release(at.p);
    cdmcf_release(at.values);
    cdmcf_release(at.later);
    cdmcf_release(spans);
    return complete ? CDMCF_OK : CDMCF_ERROR_MEMORY;
}
