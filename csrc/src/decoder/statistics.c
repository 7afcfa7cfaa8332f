/* What a table of scores shows of each concept's events, from a sample of its rows. */
#include "../table.h"
#include "section.h"

enum { BLOCK = 128, LAGS = 5, LEAST_ROWS = 1024, LEAST_CELLS = 1 << 16, SAMPLED_SHARE = 8 };

#define PRIOR_PAIRS 5 /* that show no autocorrelation, for videos too short to tell */
#define TINY 1e-6

/* Roots of probabilities are used, as they weigh faint events more. */
typedef struct {
    double count, root, probability, square;
    double pairs[LAGS], change[LAGS]; /* between steps 1, 2, 4, 8 and 16 apart */
} moments;

static void add_column(moments *m, const double *block, int64_t width, int64_t length) {
    enum { LANES = 8 }; /* sums side by side, so that the loop vectorises */
    float p[BLOCK + LANES], roots[BLOCK + LANES] = {0}, known[BLOCK + LANES] = {0};
    float sums[4][LANES] = {{0}};
    for (int64_t t = 0; t < length + LANES; t++)
        p[t] = t < length ? (float)block[t * width] : NAN;
    for (int64_t t = 0; t < length; t += LANES)
        for (int64_t u = 0; u < LANES; u++) {
            const float value = p[t + u], observed = CDMCF_MAX(value, 0.0f);
            sums[0][u] += known[t + u] = value == value ? 1.0f : 0.0f;
            sums[1][u] += roots[t + u] = sqrtf(observed);
            sums[2][u] += observed;
            sums[3][u] += observed * observed;
        }
    for (int u = 0; u < LANES; u++) {
        m->count += sums[0][u];
        m->root += sums[1][u];
        m->probability += sums[2][u];
        m->square += sums[3][u];
    }
    for (int k = 0; k < LAGS; k++) {
        float pairs[LANES] = {0}, change[LANES] = {0};
        const int64_t lag = INT64_C(1) << k, n_pairs = length - lag;
        for (int64_t t = 0; t < n_pairs; t += LANES)
            for (int64_t u = 0; u < LANES; u++) {
                const float both = known[t + u] * known[t + u + lag];
                const float step = roots[t + u] - roots[t + u + lag];
                pairs[u] += both;
                change[u] += both * step * step;
            }
        for (int u = 0; u < LANES; u++) {
            m->pairs[k] += pairs[u];
            m->change[k] += change[u];
        }
    }
}

/* Reads evenly spaced blocks, each cut where a video ends. */
static cdmcf_status add_sample(moments *all, double *block, const cdmcf_table *scores,
                               const cdmcf_videos *videos, int32_t scale, const cdmcf_run *run) {
    const int64_t width = scores->n_concepts, *starts = videos->starts;
    const int64_t n_steps = starts[videos->count] - starts[0];
    const int64_t least = CDMCF_MAX(LEAST_ROWS, LEAST_CELLS / width);
    const int64_t wanted = CDMCF_MIN(n_steps, CDMCF_MAX(least, n_steps / SAMPLED_SHARE));
    const int64_t n_blocks = (wanted + BLOCK - 1) / BLOCK;
    for (int64_t k = 0, v = 0; k < n_blocks; k++) {
        if (cdmcf_cancelled(run, (double)k / (double)n_blocks))
            return CDMCF_ERROR_CANCELLED;
        int64_t first = starts[0] + n_steps * k / n_blocks;
        const int64_t end = CDMCF_MIN(first + BLOCK, starts[0] + n_steps * (k + 1) / n_blocks);
        for (int64_t length; first < end; first += length) {
            while (starts[v + 1] <= first)
                v++;
            length = CDMCF_MIN(end, starts[v + 1]) - first;
            if (!cdmcf_table_read_probabilities(scores, scale, first * width, length * width,
                                                block))
                return CDMCF_ERROR_SCORE;
            for (int64_t c = 0; c < width; c++)
                add_column(&all[c], block + c, width, length);
        }
    }
    return CDMCF_OK;
}

/* Returns the variance of the roots. */
static double summarise(const moments *m, double *statistics) {
    const double count = CDMCF_MAX(m->count, 1), mean = m->probability / count;
    const double variance = CDMCF_MAX(0, mean - m->root / count * m->root / count) + TINY;
    double variogram[LAGS];
    for (int k = 0; k < LAGS; k++)
        variogram[k] =
            (m->change[k] / 2 + PRIOR_PAIRS * variance) / (m->pairs[k] + PRIOR_PAIRS) + TINY;
    statistics[0] = log_ratio(variogram[0], variance);
    statistics[1] = log_ratio(variogram[1], variogram[0]);
    statistics[2] = log_ratio(variogram[2], variogram[1]);
    statistics[3] = log_ratio(variogram[4], variogram[2]);
    statistics[4] = cdmcf_soft_logit(cdmcf_clamp_probability(mean));
    statistics[5] = (m->square / count - mean * mean) / (mean * (1 - mean) + 1e-4);
    /* Near 1 only for white noise on top of long events. */
    statistics[6] =
        CDMCF_MAX(0, 1 - variogram[4] / variance) * CDMCF_MIN(1, variogram[0] / variogram[4]);
    statistics[CDMCF_SCORE_STATISTICS] = 1 - variogram[1] / variance;
    return variance;
}

/* Each concept's statistics are averaged with the table's, the more so the less its scores vary. */
static void summarise_all(const moments *all, int64_t width, double *statistics) {
    enum { ROW = CDMCF_SCORE_STATISTICS + 1 };
    double table[ROW] = {0}, total = 0;
    for (int64_t c = 0; c < width; c++) {
        const double weight = sqrt(summarise(&all[c], statistics + c * ROW));
        total += weight;
        for (int k = 0; k < ROW; k++)
            table[k] += weight * statistics[c * ROW + k];
    }
    for (int64_t c = 0; c < width; c++) {
        double *row = statistics + c * ROW;
        const double variance = summarise(&all[c], row), trust = variance / (variance + 1e-4);
        for (int k = 0; k < ROW; k++) {
            const double own = k < CDMCF_SCORE_STATISTICS ? 0.7 * trust : trust;
            row[k] = own * row[k] + (1 - own) * table[k] / total;
        }
    }
}

cdmcf_status cdmcf_score_statistics(const cdmcf_table *scores, const cdmcf_videos *videos,
                                    int32_t scale, const cdmcf_run *run, double *statistics) {
    if (!cdmcf_videos_are_valid(videos, scores) || !statistics)
        return CDMCF_ERROR_ARGUMENT;
    const int64_t width = scores->n_concepts;
    moments *all = cdmcf_allocate(width, sizeof *all);
    double *block = cdmcf_allocate(CDMCF_MIN(BLOCK, scores->n_steps) * width, sizeof *block);
    const cdmcf_status status =
        all && block ? add_sample(all, block, scores, videos, scale, run) : CDMCF_ERROR_MEMORY;
    if (status == CDMCF_OK)
        summarise_all(all, width, statistics);
    cdmcf_release(block);
    cdmcf_release(all);
    return status;
}
