/* Links between concepts: ridge regressions of each one's scores on the others' scores and trends.
 * Labels give the same regressions, which count as far as the scores bear them out. */
#include "../packing.h"
#include "adapt.h"

#define STEP_RIDGE 1.0
#define TREND_RIDGE 0.5
/* Of the mean spread, so that a concept that hardly varies stays faint. */
#define SPREAD_FLOOR 0.3

enum { LEVELS, TRENDS, KINDS };
enum { MOST_SOURCES = CDMCF_MAX_LINK_INPUTS / 2, TREND_VIEW = 2, LEAST_PAIRS = 32 };

typedef struct {
    const cdmcf_sample *sample;
    const cdmcf_profile *profiles;
    const int32_t *sources;
    int64_t n, m, stride;
    float *inputs;                              /* sources x pairs of steps */
    float *products;                            /* sources x stride */
    double *inverse;                            /* sources x sources */
    float *of_scores[KINDS], *of_labels[KINDS]; /* sources x stride */
} linking;

/* Fills `products` with the correlations of the inputs with each concept's row of `targets`. */
static bool correlate(const linking *at, const float *targets) {
    const int64_t depth = at->sample->n_pairs;
    float *packed = cdmcf_pack(targets, depth, at->n, 1, depth);
    if (!packed)
        return false;
    memset(at->products, 0, (size_t)(at->m * at->stride) * sizeof *at->products);
    at->sample->kernels->add_product(at->inputs, at->m, depth, packed, at->stride, at->products);
    cdmcf_release(packed);
    return true;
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

/* Regresses each concept's row of `targets` on the other sources' rows of `given`. */
static bool regress(const linking *at, const float *given, const float *targets, double ridge,
                    float *weights) {
    const int64_t m = at->m, stride = at->stride, depth = at->sample->n_pairs;
    for (int64_t i = 0; i < m; i++)
        memcpy(at->inputs + i * depth, given + at->sources[i] * depth, (size_t)depth * 4);
    if (!correlate(at, given))
        return false;
    for (int64_t i = 0; i < m; i++)
        for (int64_t j = 0; j < m; j++)
            at->inverse[i * m + j] = at->products[i * stride + at->sources[j]] + (i == j) * ridge;
    invert(at->inverse, m);
    if (targets != given && !correlate(at, targets))
        return false;
    float *factors = cdmcf_allocate(m * m, sizeof *factors);
    float *packed = cdmcf_pack(at->products, m, at->n, stride, 1);
    const bool complete = factors && packed;
    for (int64_t k = 0; complete && k < m * m; k++)
        factors[k] = (float)at->inverse[k];
    if (complete)
        at->sample->kernels->add_product(factors, m, m, packed, stride, weights);
    cdmcf_release(factors);
    cdmcf_release(packed);
    if (!complete)
        return false;
    /* Taking a source out of its own regression moves the other weights along the inverse. */
    for (int64_t j = 0; j < m; j++) {
        float *column = weights + at->sources[j];
        const double own = column[j * stride] / at->inverse[j * m + j];
        for (int64_t i = 0; i < m; i++)
            column[i * stride] =
                i == j ? 0 : (float)(column[i * stride] - own * at->inverse[i * m + j]);
    }
    return true;
}

/* Fills `of_labels`, and says how far the scores bear them out. */
static double take_labels(const linking *at, const cdmcf_label_summary *labels, int32_t kind) {
    cdmcf_agreement agreement = {0};
    for (int64_t i = 0, k = 0; i < at->m; i++) {
        while (k < labels->n_sources && labels->sources[k] < at->sources[i])
            k++;
        if (k == labels->n_sources || labels->sources[k] != at->sources[i])
            continue;
        const float *row = labels->links + (kind * labels->n_sources + k) * at->n;
        for (int64_t c = 0; c < at->n; c++) {
            at->of_labels[kind][i * at->stride + c] = row[c];
            if (at->profiles[c].spread > 0)
                cdmcf_agreement_add(&agreement, row[c], at->of_scores[kind][i * at->stride + c]);
        }
    }
    return cdmcf_agreement_trust(agreement);
}

static void fill_view(const cdmcf_links *links, const linking *at, int64_t view, double trust) {
    const int32_t kind = view == TREND_VIEW ? TRENDS : LEVELS;
    const int64_t n = at->n, m = at->m, held = CDMCF_MIN(view, links->n_views - 1);
    double usual = 0;
    for (int64_t c = 0; c < n; c++)
        usual += kind == TRENDS ? at->profiles[c].trend_spread : at->profiles[c].spread;
    for (int64_t i = 0; i < m; i++) {
        const cdmcf_profile *source = &at->profiles[at->sources[i]];
        const double spread = kind == TRENDS ? source->trend_spread : source->spread;
        const double gain = 1 / (spread + SPREAD_FLOOR * usual / (double)n + 1e-9);
        float *row = links->numbers + links->n_views * m + (held * m + i) * n;
        links->numbers[held * m + i] = kind == TRENDS ? 0 : (float)source->mean;
        for (int64_t c = 0; c < n; c++) {
            const cdmcf_profile *own = &at->profiles[c];
            /* For a concept with no scores, the labels' links are all there is. */
            const double labelled =
                own->weights[CDMCF_T_LABEL_LINKS + view] * (own->n_observed ? trust : 1);
            row[c] += (float)(gain * (own->weights[CDMCF_T_SCORE_LINKS + view] *
                                          at->of_scores[kind][i * at->stride + c] +
                                      labelled * at->of_labels[kind][i * at->stride + c]));
        }
    }
}

static bool learn(const cdmcf_links *links, const linking *at, const cdmcf_pairs *pairs,
                  const cdmcf_label_summary *labels) {
    const bool enough = at->sample->n_pairs >= LEAST_PAIRS;
    if (enough && !regress(at, pairs->levels, pairs->levels, STEP_RIDGE, at->of_scores[LEVELS]))
        return false;
    if (enough && links->n_views > TREND_VIEW &&
        !regress(at, pairs->trends, pairs->levels, TREND_RIDGE, at->of_scores[TRENDS]))
        return false;
    double trust[KINDS] = {0};
    for (int32_t kind = 0; labels && kind < KINDS; kind++)
        trust[kind] = take_labels(at, labels, kind);
    for (int64_t view = 0; view < CDMCF_MAX(links->n_views, TREND_VIEW); view++)
        fill_view(links, at, view, trust[view == TREND_VIEW ? TRENDS : LEVELS]);
    return true;
}

cdmcf_status cdmcf_links_learn(cdmcf_links *links, const cdmcf_sample *sample,
                               const cdmcf_profile *profiles, const cdmcf_pairs *pairs,
                               const cdmcf_label_summary *labels) {
    const int64_t n = sample->n_concepts, stride = cdmcf_round_up(n, CDMCF_LINE_FLOATS);
    if (n == 1 || (sample->n_pairs < LEAST_PAIRS && !labels))
        return CDMCF_OK;
    links->sources = cdmcf_allocate(MOST_SOURCES, sizeof *links->sources);
    const int64_t m =
        links->sources ? cdmcf_most_varied(profiles, n, MOST_SOURCES, links->sources) : -1;
    if (m < 0)
        return CDMCF_ERROR_MEMORY;
    links->n_sources = m;
    /* In a wide table the links are most of the work, so the first view stands in for all. */
    links->n_views = m * CDMCF_ADAPTED_VIEWS <= CDMCF_MAX_LINK_INPUTS ? CDMCF_ADAPTED_VIEWS : 1;
    links->numbers = cdmcf_allocate(links->n_views * m * (1 + n), sizeof(float));
    linking at = {.sample = sample,
                  .profiles = profiles,
                  .sources = links->sources,
                  .n = n,
                  .m = m,
                  .stride = stride};
    at.inputs = cdmcf_allocate(m * sample->n_pairs, sizeof(float));
    at.products = cdmcf_allocate(m * stride, sizeof(float));
    at.inverse = cdmcf_allocate(m * m, sizeof(double));
    bool complete = links->numbers && at.inputs && at.products && at.inverse;
    for (int32_t kind = 0; kind < KINDS; kind++) {
        at.of_scores[kind] = cdmcf_allocate(m * stride, sizeof(float));
        at.of_labels[kind] = cdmcf_allocate(m * stride, sizeof(float));
        complete = complete && at.of_scores[kind] && at.of_labels[kind];
    }
    complete = complete && learn(links, &at, pairs, labels);
    for (int32_t kind = 0; kind < KINDS; kind++) {
        cdmcf_release(at.of_scores[kind]);
        cdmcf_release(at.of_labels[kind]);
    }
    cdmcf_release(at.inputs);
    cdmcf_release(at.products);
    cdmcf_release(at.inverse);
    return complete ? CDMCF_OK : CDMCF_ERROR_MEMORY;
}
