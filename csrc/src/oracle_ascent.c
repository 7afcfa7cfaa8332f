/* The gradient of a smoothed AP, which leads to good starts for the exact search. */
#include "oracle.h"

enum {
    MOST_BINS = 1 << 13,
    PADDING_BINS = 16 /* beyond these, the kernel is spent */
};
#define NEGLIGIBLE 1e-20 /* keeps denormals, which are slow, out of the caller's products */

static inline void deposit(tally *bins, float position, double hits, double retrieved) {
    tally *bin = bins + (int32_t)position;
    const double share = position - (float)(int32_t)position;
    bin[0].hits += hits - hits * share;
    bin[0].retrieved += retrieved - retrieved * share;
    bin[1].hits += hits * share;
    bin[1].retrieved += retrieved * share;
}

/* How much lies above each bin, when a two-sided exponential that halves at each bin blurs it. */
static void blur_above(const tally *bins, int32_t count, tally *above) {
    tally near = {0, 0}, all = {0, 0};
    for (int32_t b = 0; b < count; b++) {
        near = (tally){near.hits / 2 + bins[b].hits, near.retrieved / 2 + bins[b].retrieved};
        above[b] = (tally){near.hits / 2, near.retrieved / 2};
    }
    near = all;
    for (int32_t b = count - 1; b >= 0; b--) {
        above[b].hits += all.hits - near.hits / 2;
        above[b].retrieved += all.retrieved - near.retrieved / 2;
        all = (tally){all.hits + bins[b].hits, all.retrieved + bins[b].retrieved};
        near = (tally){(near.hits + bins[b].hits) / 2, (near.retrieved + bins[b].retrieved) / 2};
    }
}

static inline double slope(const tally *bin, double hits, double retrieved) {
    return hits * (bin[1].hits - bin[0].hits) + retrieved * (bin[1].retrieved - bin[0].retrieved);
}

/* The derivatives of a relevant row's summed precision by the hits and the rows above it. The blur
 * counts half of the row itself, and a threshold counts all of it. */
static inline tally stake_of(const tally *above, float position, double relevant, double judged) {
    const tally *bin = above + (int32_t)position;
    const double share = position - (float)(int32_t)position;
    const double hits = bin->hits + slope(bin, share, 0) + relevant / 2;
    const double inverse = 1 / (bin->retrieved + slope(bin, 0, share) + judged / 2);
    return (tally){relevant * inverse, -relevant * inverse * hits * inverse};
}

cdmcf_status cdmcf_precision_ascent(const cdmcf_judgements *query, const float *scores, float blur,
                                    const cdmcf_run *run, float *ascent) {
    const int64_t n_relevant = count_relevant(query);
    if (n_relevant == 0 || !scores || !ascent || !(blur > 0))
        return CDMCF_ERROR_ARGUMENT;
    if (cdmcf_cancelled(run, 0))
        return CDMCF_ERROR_CANCELLED;
    const int64_t n = query->count;
    const double *relevant = query->relevant, *judged = query->judged;
    float lowest = INFINITY, highest = -INFINITY;
    for (int64_t i = 0; i < n_relevant; i++) {
        lowest = CDMCF_MIN(lowest, scores[i]);
        highest = CDMCF_MAX(highest, scores[i]);
    }
    const float density = 1 / CDMCF_MAX(blur, (highest - lowest) / MOST_BINS);
    const float last = (highest - lowest) * density + 2 * PADDING_BINS;
    if (!isfinite(last))
        return CDMCF_ERROR_SCORE;
    const int32_t n_bins = (int32_t)last + 2;
    tally *counts = cdmcf_allocate(4 * n_bins, sizeof *counts);
    if (!counts)
        return CDMCF_ERROR_MEMORY;
    tally *above = counts + n_bins, *stakes = above + n_bins, *passed = stakes + n_bins;

    float *positions = ascent;
    for (int64_t i = 0; i < n; i++) {
        const float position = CDMCF_MAX((scores[i] - lowest) * density + PADDING_BINS, 0);
        positions[i] = CDMCF_MIN(position, last);
    }
    for (int64_t i = 0; i < n; i++)
        deposit(counts, positions[i], relevant[i], judged[i]);
    blur_above(counts, n_bins, above);
    for (int64_t i = 0; i < n_relevant; i++) {
        const tally stake = stake_of(above, positions[i], relevant[i], judged[i]);
        deposit(stakes, positions[i], stake.hits, stake.retrieved);
    }
    blur_above(stakes, n_bins, passed);

    /* A row that rises changes the precision of the relevant rows that it passes, and its own. */
    for (int64_t i = 0; i < n; i++) {
        const int32_t bin = (int32_t)positions[i];
        double rise = -slope(passed + bin, relevant[i], judged[i]);
        if (i < n_relevant) {
            const tally stake = stake_of(above, positions[i], relevant[i], judged[i]);
            rise += slope(above + bin, stake.hits, stake.retrieved);
        }
        ascent[i] = fabs(rise) > NEGLIGIBLE ? (float)rise : 0;
    }
    cdmcf_release(counts);
    return CDMCF_OK;
}
