/* How cleanly scores fall into a background and peaks. docs/method.md defines the statistics. */
#include "adapt.h"

#define STRAY_SHARE 5e-4 /* of the steps at each end of a histogram, and STRAY_STEPS more */
#define STRAY_STEPS 2

enum { SPLIT_BINS = 64, FINE_BINS = 256, DIP_BINS = 32, OWN_DIP_BINS = 16 };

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

/* Merges FINE_BINS into `n_bins`, over a range that no stray score widens. */
static void merge_bins(const double *fine, int n_bins, double *counts) {
    double below[FINE_BINS + 1] = {0};
    for (int k = 0; k < FINE_BINS; k++)
        below[k + 1] = below[k] + fine[k];
    const double total = below[FINE_BINS], strays = STRAY_STEPS + STRAY_SHARE * total;
    int first = 0, last = FINE_BINS;
    while (first + 1 < last && below[first + 1] <= strays)
        first++;
    while (first + 1 < last && total - below[last - 1] <= strays)
        last--;
    double passed = below[first];
    for (int k = 0; k < n_bins; k++) {
        const double edge = first + (double)((last - first) * (k + 1)) / n_bins;
        const int at = CDMCF_MIN((int)edge, FINE_BINS - 1);
        counts[k] = CDMCF_MAX(below[at] + (edge - at) * fine[at] - passed, 0);
        passed += counts[k];
    }
}

/* The height of a histogram's deepest dip over that of the lower mode beside it, as a log. */
static double deepest_dip(const double *fine, int n_bins) {
    double counts[DIP_BINS], dip = 1, left = 0;
    merge_bins(fine, n_bins, counts);
    for (int k = 1; k < n_bins; k++) {
        const double here = counts[k - 1] + counts[k];
        double right = 0;
        for (int later = k; later < n_bins; later++)
            right = CDMCF_MAX(counts[later - 1] + counts[later], right);
        left = CDMCF_MAX(here, left);
        /* Two standard errors are added, so that chance makes no dip. */
        dip = CDMCF_MIN((here + 2 * sqrt(here) + 4) / (CDMCF_MIN(left, right) + 1), dip);
    }
    return log(dip + 0.02);
}

/* A concept's extremes are left out, as detectors cut and round their scores. */
static void count_logits(const double *logits, int64_t n_steps, const cdmcf_profile *own,
                         double from, double width, double *fine) {
    const double gain = FINE_BINS / (width + 1e-300), lowest = own->lowest, highest = own->highest;
    for (int64_t t = 0; t < n_steps; t++)
        if (logits[t] > lowest && logits[t] < highest)
            fine[bin_of(logits[t], from, gain, FINE_BINS)]++;
}

/* One histogram of all concepts finds a dip in few steps, but also between unlike concepts. */
void cdmcf_dips_measure(const cdmcf_sample *sample, cdmcf_profile *profiles) {
    double lowest = HUGE_VAL, highest = -HUGE_VAL, all[FINE_BINS] = {0};
    for (int64_t c = 0; c < sample->n_concepts; c++)
        if (profiles[c].spread > 0) {
            const double centre = profiles[c].background;
            lowest = CDMCF_MIN(profiles[c].lowest - centre, lowest);
            highest = CDMCF_MAX(profiles[c].highest - centre, highest);
        }
    for (int64_t c = 0; c < sample->n_concepts; c++) {
        cdmcf_profile *own = &profiles[c];
        const double *logits = sample->logits + c * sample->n_steps;
        if (!(own->spread > 0))
            continue;
        count_logits(logits, sample->n_steps, own, lowest + own->background, highest - lowest, all);
        double fine[FINE_BINS] = {0};
        count_logits(logits, sample->n_steps, own, own->lowest, own->highest - own->lowest, fine);
        own->statistics[CDMCF_S_OWN_DIP] = deepest_dip(fine, OWN_DIP_BINS);
    }
    const double dip = deepest_dip(all, DIP_BINS);
    for (int64_t c = 0; c < sample->n_concepts; c++)
        profiles[c].statistics[CDMCF_S_DIP] = dip;
}
