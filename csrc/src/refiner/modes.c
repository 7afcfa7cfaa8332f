/* How cleanly scores fall into a background and peaks. docs/method.md defines the statistics. */
#include "adapt.h"

#define STRAY_SHARE 5e-4 /* of the steps at each end of a histogram, and STRAY_STEPS more */
#define STRAY_STEPS 2

enum { SPLIT_BINS = 64, FINE_BINS = 256, DIP_BINS = 32 };

static inline int64_t bin_of(double value, double lowest, double gain, int64_t n_bins) {
    const double place = CDMCF_MAX((value - lowest) * gain, 0);
    return (int64_t)CDMCF_MIN(place, (double)(n_bins - 1));
}

void cdmcf_split_measure(const double *p, int64_t n_steps, cdmcf_profile *own) {
    double lowest = 1, highest = 0, counts[SPLIT_BINS] = {0};
    for (int64_t t = 0; t < n_steps; t++) {
        lowest = CDMCF_MIN(p[t], lowest);
        highest = CDMCF_MAX(p[t], highest);
    }
    const double gain = SPLIT_BINS / (highest - lowest + 1e-300);
    for (int64_t t = 0; t < n_steps; t++)
        counts[bin_of(p[t], lowest, gain, SPLIT_BINS)] += !isnan(p[t]);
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

/* How many logits lie below each edge of FINE_BINS equal bins. */
typedef struct {
    double from, width, below[FINE_BINS + 1];
} distribution;

/* At any `place`, which is counted in bins. */
static double count_below(const distribution *d, double place) {
    place = CDMCF_MIN(CDMCF_MAX(place, 0), FINE_BINS);
    const int k = CDMCF_MIN((int)place, FINE_BINS - 1);
    return d->below[k] + (place - k) * (d->below[k + 1] - d->below[k]);
}

/* Detectors cut and round their scores. So a concept's extremes are left out, and each count is
 * spread into a gap as far as the gap on its other side is wide: a heap's edge has none there. */
static void distribute(const double *logits, int64_t n_steps, const cdmcf_profile *own,
                       distribution *d) {
    const double lowest = own->lowest, highest = own->highest;
    const double gain = FINE_BINS / (highest - lowest + 1e-300);
    int32_t counts[FINE_BINS] = {0};
    for (int64_t t = 0; t < n_steps; t++)
        if (logits[t] > lowest && logits[t] < highest)
            counts[bin_of(logits[t], lowest, gain, FINE_BINS)]++;
    *d = (distribution){.from = lowest - own->background, .width = highest - lowest};
    int taken[FINE_BINS], n_taken = 0;
    for (int k = 0; k < FINE_BINS; k++)
        if (counts[k])
            taken[n_taken++] = k;
    for (int i = 0; i < n_taken; i++) {
        const int k = taken[i], before = k - (i ? taken[i - 1] : 0);
        const int after = (i + 1 < n_taken ? taken[i + 1] : FINE_BINS) - k;
        const int first = k - CDMCF_MIN(before / 2, after);
        const int end = k + 1 + CDMCF_MIN((after - 1) / 2, before);
        for (int bin = first; bin < end; bin++)
            d->below[bin + 1] = (double)counts[k] / (end - first);
    }
    for (int k = 0; k < FINE_BINS; k++)
        d->below[k + 1] += d->below[k];
}

/* The height of a histogram's deepest dip over that of the lower mode beside it, as a log. Its
 * bins cover a range that no stray score widens, and are taken two at a time. */
static double deepest_dip(const distribution *d) {
    const double total = d->below[FINE_BINS], strays = STRAY_STEPS + STRAY_SHARE * total;
    int first = 0, last = FINE_BINS;
    while (first + 1 < last && d->below[first + 1] <= strays)
        first++;
    while (first + 1 < last && total - d->below[last - 1] <= strays)
        last--;
    const double bin = (double)(last - first) / DIP_BINS;
    double heights[DIP_BINS], right[DIP_BINS] = {0}, dip = 1, left = 0;
    for (int k = DIP_BINS - 2; k >= 0; k--) {
        heights[k] = count_below(d, first + (k + 2) * bin) - count_below(d, first + k * bin);
        heights[k] = CDMCF_MAX(heights[k], 0);
        right[k] = CDMCF_MAX(heights[k], right[k + 1]);
    }
    for (int k = 0; k < DIP_BINS - 1; k++) {
        left = CDMCF_MAX(heights[k], left);
        /* Two standard errors are added, so that chance makes no dip. */
        const double height = heights[k] + 2 * sqrt(heights[k]) + 4;
        dip = CDMCF_MIN(height / (CDMCF_MIN(left, right[k]) + 1), dip);
    }
    return log(dip + 0.02);
}

double cdmcf_dip_measure(const cdmcf_sample *sample, const cdmcf_profile *profiles) {
    double lowest = 0, highest = 0; /* from the background */
    for (int64_t c = 0; c < sample->n_concepts; c++) {
        lowest = CDMCF_MIN(profiles[c].lowest - profiles[c].background, lowest);
        highest = CDMCF_MAX(profiles[c].highest - profiles[c].background, highest);
    }
    distribution all = {.from = lowest, .width = highest - lowest}, one;
    for (int64_t c = 0; c < sample->n_concepts; c++) {
        if (!(profiles[c].spread > 0))
            continue;
        distribute(sample->logits + c * sample->n_steps, sample->n_steps, &profiles[c], &one);
        const double start = FINE_BINS * (all.from - one.from) / one.width;
        for (int k = 0; k <= FINE_BINS; k++)
            all.below[k] += count_below(&one, start + k * all.width / one.width);
    }
    return deepest_dip(&all);
}
