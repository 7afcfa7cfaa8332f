/* The model that was set without labelled scores. It works on the roots of probabilities. */
#include "page.h"

enum { CUE_ALONE = 1, CUE_ROOT, CUE_NEIGHBOURS, CUE_CROWDING };
enum { NEIGHBOURS = 24 }; /* on each side */

#define NEIGHBOUR_DECAY 12.0f /* steps over which a neighbour's weight falls by e */
#define SOFTNESS 0.02

/* Rows run along time, so that the loops vectorise however few the concepts are. */
typedef struct {
    const cdmcf_page *page;
    const cdmcf_smoother *smoother;
    int64_t n_steps, n;
    double *exact;  /* a row a concept: probabilities, then blended roots */
    float *roots;   /* the same: roots, then blended ones less their usual value */
    float *weights; /* row k is between each step and the one k + 1 later */
    float *mass, *crowd, *squares, *sums; /* single rows */
    double *row;
} workspace;

static void take_probabilities(const workspace *w, int64_t c) {
    double *p = w->exact + c * w->n_steps;
    for (int64_t t = 0; t < w->n_steps; t++)
        p[t] = expit_double(w->page->cells[t * w->n + c]);
    for (int64_t t = 0; t < w->n_steps; t++) {
        w->crowd[t] += (float)p[t];
        w->roots[c * w->n_steps + t] = sqrtf((float)p[t]);
    }
}

/* A neighbour counts for more the nearer it is, and the more all its scores resemble the step's. */
static void weigh_neighbours(const workspace *w, int32_t lag) {
    const int64_t count = w->n_steps - lag;
    const float gain = (float)(1 / w->smoother->bandwidth);
    float *restrict weights = w->weights + (lag - 1) * w->n_steps;
    for (int64_t c = 0; c < w->n; c++) {
        const float *roots = w->roots + c * w->n_steps;
        for (int64_t t = 0; t < count; t++)
            weights[t] += (roots[t] - roots[t + lag]) * (roots[t] - roots[t + lag]);
    }
    for (int64_t t = 0; t < count; t++)
        weights[t] = exp_float(-weights[t] * gain - (float)lag / NEIGHBOUR_DECAY);
    for (int64_t t = 0; t < count; t++) {
        weights[t] = w->page->after[t] >= lag ? weights[t] : 0;
        w->mass[t] += weights[t];
        w->mass[t + lag] += weights[t];
    }
}

/* The weight of the other concepts. For a score that is missing, they are all there is. */
static double pull_of_links(const workspace *w, int64_t t, int64_t c) {
    const double context = w->smoother->context;
    return w->page->missing[t * w->n + c] ? CDMCF_MAX(context, 1) : context;
}

/* A smooth, rising max(x, 0), as a fraction that does not cancel. */
static inline double soft_positive(double x, double softness, double *divisor) {
    const double larger = (fabs(x) + sqrt(x * x + softness * softness)) / 2;
    *divisor = x > 0 ? 1 : 4 * larger;
    return x > 0 ? larger : softness * softness;
}

/* Bends roots into (0, 1), and fills `row` with their squares as logits on the input's scale. */
static void to_input_scale(const workspace *w, int64_t c, const double *restrict roots) {
    const double bias = w->page->model->bias[c], gain = 1 / w->page->model->slope[c];
    double *restrict row = w->row;
    for (int64_t t = 0; t < w->n_steps; t++)
        row[t] = SOFTNESS * (pull_of_links(w, t, c) + w->smoother->crowding) + 1e-30;
    for (int64_t t = 0; t < w->n_steps; t++) {
        double under_low, under_high; /* only the ratio of the two counts */
        const double softness = row[t], over_low = soft_positive(roots[t], softness, &under_low);
        const double high = soft_positive(1 - roots[t], softness, &under_high) * under_low;
        const double low = over_low * under_high;
        row[t] = (log_ratio(low * low, high * (2 * low + high)) - bias) * gain;
    }
}

static void give_cue(const workspace *w, int64_t c, int32_t cue, const double *values) {
    const cdmcf_page *page = w->page;
    for (int64_t t = 0; cue < page->n_cues && t < w->n_steps; t++)
        page->cues[(t * page->n_cues + cue) * w->n + c] = (float)values[t];
}

/* Fills `sums` with the neighbours' weighted squares of `p`. */
static void sum_neighbours(const workspace *w, const double *p) {
    float *restrict squares = w->squares, *restrict sums = w->sums;
    for (int64_t t = 0; t < w->n_steps; t++) {
        squares[t] = (float)p[t] * (float)p[t];
        sums[t] = 0;
    }
    for (int64_t lag = 1; w->smoother->smoothing > 0 && lag <= NEIGHBOURS; lag++) {
        const float *weights = w->weights + (lag - 1) * w->n_steps;
        for (int64_t t = lag; t < w->n_steps; t++)
            sums[t - lag] += weights[t - lag] * squares[t];
        for (int64_t t = lag; t < w->n_steps; t++)
            sums[t] += weights[t - lag] * squares[t - lag];
    }
}

/* The root mean square with similar steps, discounted where many other concepts score high. */
static void blend(const workspace *w, int64_t c, double usual_crowd) {
    const cdmcf_smoother *m = w->smoother;
    const double part = m->smoothing / (1 + m->smoothing), crowding = m->crowding;
    const double usual = usual_crowd - m->mean[c], centre = m->centre[c];
    double *own = w->exact + c * w->n_steps, *blended = w->row;
    sum_neighbours(w, own);
    for (int64_t t = 0; t < w->n_steps; t++) {
        const double square = own[t] * own[t], around = (square + w->sums[t]) / (1 + w->mass[t]);
        blended[t] = sqrt(sqrt(square + part * (around - square)));
    }
    give_cue(w, c, CUE_NEIGHBOURS, blended);
    for (int64_t t = 0; t < w->n_steps; t++) {
        own[t] = blended[t] * (1 + usual + crowding * usual) /
                 (1 + usual + crowding * (w->crowd[t] - own[t]));
        w->roots[c * w->n_steps + t] = (float)(own[t] - centre);
    }
    give_cue(w, c, CUE_CROWDING, own);
}

static void add_links(const workspace *w, int64_t c) {
    const cdmcf_smoother *m = w->smoother;
    float *restrict sums = memset(w->sums, 0, (size_t)w->n_steps * sizeof *sums);
    for (int64_t k = c * m->n_links; k < (c + 1) * m->n_links; k++)
        for (int64_t t = 0; t < w->n_steps; t++)
            sums[t] += (float)m->weights[k] * w->roots[m->sources[k] * w->n_steps + t];
    double *roots = w->exact + c * w->n_steps;
    for (int64_t t = 0; t < w->n_steps; t++)
        roots[t] += pull_of_links(w, t, c) * sums[t];
    to_input_scale(w, c, roots);
    for (int64_t t = 0; t < w->n_steps; t++)
        w->page->cells[t * w->n + c] = w->row[t];
}

/* It leaves roots in the concept's row of `exact`. */
static void give_own_cues(const workspace *w, int64_t c) {
    double *roots = w->exact + c * w->n_steps;
    for (int64_t t = 0; t < w->n_steps; t++)
        roots[t] = sqrt(expit_double(w->page->cells[t * w->n + c]));
    give_cue(w, c, CUE_ROOT, roots);
    to_input_scale(w, c, roots);
    give_cue(w, c, CUE_ALONE, w->row);
}

static void smooth(const workspace *w) {
    double usual_crowd = 0;
    for (int64_t c = 0; c < w->n; c++) {
        usual_crowd += w->smoother->mean[c];
        if (w->page->cues)
            give_own_cues(w, c);
        take_probabilities(w, c);
    }
    for (int32_t lag = 1; w->smoother->smoothing > 0 && lag <= NEIGHBOURS; lag++)
        weigh_neighbours(w, lag);
    for (int64_t c = 0; c < w->n; c++)
        blend(w, c, usual_crowd);
    for (int64_t c = 0; c < w->n; c++)
        add_links(w, c);
}

cdmcf_status cdmcf_smoother_apply(const cdmcf_page *page) {
    const int64_t n_steps = page->n_steps, n = page->model->n_concepts;
    workspace w = {page, &page->model->smoother, .n_steps = n_steps, .n = n};
    cdmcf_scratch scratch = {0};
    w.exact = cdmcf_scratch_add(&scratch, n * n_steps, sizeof(double));
    w.roots = cdmcf_scratch_add(&scratch, n * n_steps, sizeof(float));
    w.weights = cdmcf_scratch_add(&scratch, NEIGHBOURS * n_steps, sizeof(float));
    w.mass = cdmcf_scratch_add(&scratch, n_steps, sizeof(float));
    w.crowd = cdmcf_scratch_add(&scratch, n_steps, sizeof(float));
    w.squares = cdmcf_scratch_add(&scratch, n_steps, sizeof(float));
    w.sums = cdmcf_scratch_add(&scratch, n_steps, sizeof(float));
    w.row = cdmcf_scratch_add(&scratch, n_steps, sizeof(double));
    if (!scratch.failed)
        smooth(&w);
    cdmcf_scratch_release(&scratch);
    return scratch.failed ? CDMCF_ERROR_MEMORY : CDMCF_OK;
}
