/* Links between concepts: the ridge regression of each one's scores on the others', and the
 * correlations of any labels, as far as the scores bear them out. */
#include "../packing.h"
#include "adapt.h"

#define RIDGE 1.0
#define SPREAD_FLOOR                                                                               \
    0.3                 /* of the mean spread, so that a concept that hardly varies stays faint    \
                         */
#define LABEL_FLOOR 0.3 /* added to the sum of a concept's correlations before they are shared */
#define FULL_AGREEMENT 0.2

enum { VIEWS = 2, MOST_SOURCES = CDMCF_MAX_LINK_INPUTS / VIEWS, LEAST_PAIRS = 32 };

/* Sources x stride, but for the inverse, which is sources x sources. */
typedef struct {
    int64_t n, m, stride;
    float *correlation, *of_scores, *of_labels;
    double *inverse;
} matrices;

static cdmcf_status choose_sources(cdmcf_links *links, const cdmcf_profile *profiles, int64_t n) {
    double *spreads = cdmcf_allocate(n, sizeof *spreads);
    links->sources = cdmcf_allocate(MOST_SOURCES, sizeof *links->sources);
    if (spreads && links->sources) {
        for (int64_t c = 0; c < n; c++)
            spreads[c] = profiles[c].spread;
        const double cut = n > MOST_SOURCES ? cdmcf_select(spreads, n, n - MOST_SOURCES - 1) : 0;
        for (int32_t c = 0; c < n; c++)
            if (profiles[c].spread > cut)
                links->sources[links->n_sources++] = c;
    }
    const bool complete = spreads && links->sources;
    cdmcf_release(spreads);
    return complete ? CDMCF_OK : CDMCF_ERROR_MEMORY;
}

static bool correlate(const matrices *at, const cdmcf_sample *sample, const int32_t *sources,
                      const float *pooled) {
    const int64_t depth = sample->n_steps / 2;
    float *packed = cdmcf_pack(pooled, depth, at->n, 1, depth);
    float *inputs = cdmcf_allocate(at->m * depth, sizeof *inputs);
    const bool complete = packed && inputs;
    for (int64_t k = 0; complete && k < at->m; k++)
        memcpy(inputs + k * depth, pooled + sources[k] * depth, (size_t)depth * sizeof *inputs);
    if (complete)
        sample->kernels->add_product(inputs, at->m, depth, packed, at->stride, at->correlation);
    cdmcf_release(packed);
    cdmcf_release(inputs);
    return complete;
}

/* In place, by elimination. The ridge keeps every pivot well above zero. */
static void invert(double *matrix, int64_t m) {
    for (int64_t k = 0; k < m; k++) {
        double *restrict pivot = matrix + k * m;
        const double share = 1 / pivot[k];
        pivot[k] = 1;
        for (int64_t j = 0; j < m; j++)
            pivot[j] *= share;
        for (int64_t i = 0; i < m; i++) {
            if (i == k)
                continue;
            double *restrict row = matrix + i * m;
            const double factor = row[k];
            row[k] = 0;
            for (int64_t j = 0; j < m; j++)
                row[j] -= factor * pivot[j];
        }
    }
}

static void regress(const matrices *at, const int32_t *sources) {
    const int64_t m = at->m, stride = at->stride;
    for (int64_t i = 0; i < m; i++)
        for (int64_t j = 0; j < m; j++)
            at->inverse[i * m + j] = at->correlation[i * stride + sources[j]] + (i == j) * RIDGE;
    invert(at->inverse, m);
    for (int64_t i = 0; i < m; i++) {
        float *restrict row = at->of_scores + i * stride;
        for (int64_t j = 0; m < at->n && j < m; j++) {
            const float factor = (float)at->inverse[i * m + j];
            for (int64_t c = 0; c < at->n; c++)
                row[c] += factor * at->correlation[j * stride + c];
        }
        /* A source's regression on the other sources is a column of the inverse. */
        for (int64_t j = 0; j < m; j++)
            row[sources[j]] =
                i == j ? 0 : (float)(-at->inverse[i * m + j] / at->inverse[j * m + j]);
    }
}

/* Fills `of_labels`, and says from 0 to 1 how surely the scores go together as the labels do. */
static double take_labels(const matrices *at, const int32_t *sources, const cdmcf_profile *profiles,
                          const cdmcf_label_summary *labels) {
    double count = 0, x = 0, y = 0, xx = 0, xy = 0, yy = 0;
    for (int64_t i = 0, k = 0; i < at->m; i++) {
        while (k < labels->n_sources && labels->sources[k] < sources[i])
            k++;
        if (k == labels->n_sources || labels->sources[k] != sources[i])
            continue;
        for (int64_t c = 0; c < at->n; c++) {
            const double a = labels->correlation[k * at->n + c];
            const double b = at->correlation[i * at->stride + c];
            at->of_labels[i * at->stride + c] = c != sources[i] && a > 0 ? (float)a : 0;
            if (c != sources[i] && profiles[c].spread > 0) {
                count++;
                x += a, y += b;
                xx += a * a, xy += a * b, yy += b * b;
            }
        }
    }
    for (int64_t c = 0; c < at->n; c++) {
        float sum = (float)LABEL_FLOOR;
        for (int64_t i = 0; i < at->m; i++)
            sum += at->of_labels[i * at->stride + c];
        for (int64_t i = 0; i < at->m; i++)
            at->of_labels[i * at->stride + c] /= sum;
    }
    const double spreads = (count * xx - x * x) * (count * yy - y * y);
    if (!(spreads > 1e-12))
        return 0;
    /* Each pair was counted twice; two standard errors are taken off. */
    const double agreement = (count * xy - x * y) / sqrt(spreads) - 2 / sqrt(count / 2);
    return CDMCF_MAX(CDMCF_MIN(agreement / FULL_AGREEMENT, 1), 0);
}

static void combine(const cdmcf_links *links, const matrices *at, const cdmcf_profile *profiles,
                    const double *weights, double agreement) {
    const int64_t n = at->n, m = at->m;
    double usual = 0;
    for (int64_t c = 0; c < n; c++)
        usual += profiles[c].spread / (double)n;
    for (int64_t v = 0; v < VIEWS; v++)
        for (int64_t i = 0; i < m; i++) {
            const cdmcf_profile *source = &profiles[links->sources[i]];
            const double gain = 1 / (source->spread + SPREAD_FLOOR * usual);
            float *row = links->numbers + VIEWS * m + (v * m + i) * n;
            links->numbers[v * m + i] = (float)source->mean;
            for (int64_t c = 0; c < n; c++) {
                /* For a concept with no scores, the labels' links are all there is. */
                const double trust = profiles[c].n_observed ? agreement : 1;
                row[c] = (float)(gain * (weights[v * n + c] * at->of_scores[i * at->stride + c] +
                                         weights[(VIEWS + v) * n + c] * trust *
                                             at->of_labels[i * at->stride + c]));
            }
        }
}

cdmcf_status cdmcf_links_learn(cdmcf_links *links, const cdmcf_sample *sample,
                               const cdmcf_profile *profiles, const float *pooled,
                               const cdmcf_label_summary *labels, const double *weights) {
    _Static_assert(CDMCF_LINK_TERMS == 2 * VIEWS, "each kind of link has a weight in each view");
    const int64_t n = sample->n_concepts, stride = cdmcf_round_up(n, CDMCF_LINE_FLOATS);
    const bool enough = sample->n_steps / 2 >= LEAST_PAIRS;
    if (n == 1 || (!enough && !labels))
        return CDMCF_OK;
    if (choose_sources(links, profiles, n) != CDMCF_OK)
        return CDMCF_ERROR_MEMORY;
    const int64_t m = links->n_sources;
    links->n_views = VIEWS;
    links->numbers = cdmcf_allocate(VIEWS * m * (1 + n), sizeof(float));
    const matrices at = {n,
                         m,
                         stride,
                         cdmcf_allocate(m * stride, sizeof(float)),
                         cdmcf_allocate(m * stride, sizeof(float)),
                         cdmcf_allocate(m * stride, sizeof(float)),
                         cdmcf_allocate(m * m, sizeof(double))};
    const bool complete = links->numbers && at.correlation && at.of_scores && at.of_labels &&
                          at.inverse && correlate(&at, sample, links->sources, pooled);
    if (complete && enough)
        regress(&at, links->sources);
    if (complete)
        combine(links, &at, profiles, weights,
                labels ? take_labels(&at, links->sources, profiles, labels) : 0);
    cdmcf_release(at.correlation);
    cdmcf_release(at.of_scores);
    cdmcf_release(at.of_labels);
    cdmcf_release(at.inverse);
    return complete ? CDMCF_OK : CDMCF_ERROR_MEMORY;
}
