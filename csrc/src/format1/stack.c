/* The model that was fitted to scores with labels: a weighted sum of cues, in logits. */
#include "page.h"

enum { LOGIT, ROOT, PROBABILITY, N_FORMS };
enum { OVER_1, OVER_4, OVER_16, OVER_VIDEO, N_SPANS };
enum { CUE_LOGIT = 1, CUE_ROOT, CUE_MEANS, CUE_SHARE_OF_PEAK = 15, CUE_EXAMPLES };

/* Each buffer has a row for each step. Those that products add to are padded to whole lines. */
typedef struct {
    const cdmcf_page *page;
    const cdmcf_stack *stack;
    int64_t n_steps, n, stride, example_stride;
    float *own[N_FORMS], *cue, *peaks; /* of concepts */
    float *sums, *excess;              /* of concepts, padded */
    float *standard;                   /* of sources */
    float *products;                   /* of examples, padded */
    float *likeness;                   /* of examples */
    float *mass;                       /* one number: the weight of a step and those before it */
    float *running, *weights;          /* a single row of concepts */
} workspace;

/* Adds a cue to the sums, and gives it to a caller who asked for it. */
static void take_cue(const workspace *w, int32_t cue, const float *values) {
    const cdmcf_page *page = w->page;
    const int64_t n = w->n;
    for (int64_t t = 0; cue < page->n_cues && t < w->n_steps; t++)
        memcpy(page->cues + (t * page->n_cues + cue) * n, values + t * n,
               (size_t)n * sizeof(float));
    if (cue == CUE_LOGIT) /* which is added last, as a double */
        return;
    for (int64_t c = 0; c < n; c++)
        w->weights[c] = (float)w->stack->weights[(cue - 1) * n + c];
    for (int64_t t = 0; t < w->n_steps; t++)
        for (int64_t c = 0; c < n; c++)
            w->sums[t * w->stride + c] += w->weights[c] * values[t * n + c];
}

/* Adds the sources' standard scores times a matrix to `sums`. `scales` is means, then gains. */
static void project(const workspace *w, const float *values, const double *scales,
                    const float *matrix, int64_t stride, float *sums) {
    const int64_t m = w->stack->n_sources;
    const int32_t *sources = w->stack->sources;
    for (int64_t t = 0; t < w->n_steps; t++)
        for (int64_t k = 0; k < m; k++)
            w->standard[t * m + k] =
                (values[t * w->n + sources[k]] - (float)scales[k]) * (float)scales[m + k];
    w->page->kernels->add_product(w->standard, w->n_steps, m, matrix, stride, sums);
}

/* Fills `cue` with means around each step, under weights that fall by `decay` a step. */
static void average(const workspace *w, const float *restrict values, float decay) {
    const int64_t *before = w->page->before, *after = w->page->after, n = w->n;
    float *restrict running = w->running, *restrict means = w->cue;
    for (int64_t t = w->n_steps - 1; t >= 0; t--) {
        const float kept = after[t] ? decay : 0;
        for (int64_t c = 0; c < n; c++)
            means[t * n + c] = running[c] = kept * running[c] + values[t * n + c];
    }
    for (int64_t t = 0; t < w->n_steps; t++) {
        const float kept = before[t] ? decay : 0;
        const float share = 1 / (w->mass[before[t]] + w->mass[after[t]] - 1);
        for (int64_t c = 0; c < n; c++) {
            const float behind = kept * running[c];
            means[t * n + c] = (behind + means[t * n + c]) * share;
            running[c] = behind + values[t * n + c];
        }
    }
}

/* The root of `cue` over the highest probability in the video. */
static void take_share_of_peak(const workspace *w) {
    const int64_t n = w->n;
    const float *p = w->own[PROBABILITY];
    for (int64_t first = 0, end; first < w->n_steps; first = end) {
        end = first + w->page->after[first] + 1;
        for (int64_t c = 0; c < n; c++)
            w->running[c] = FLT_MIN;
        for (int64_t t = first; t < end; t++)
            for (int64_t c = 0; c < n; c++)
                w->running[c] = CDMCF_MAX(w->running[c], p[t * n + c]);
        for (int64_t t = first; t < end; t++)
            for (int64_t c = 0; c < n; c++)
                w->peaks[t * n + c] = sqrtf(w->cue[t * n + c] / w->running[c]);
    }
    take_cue(w, CUE_SHARE_OF_PEAK, w->peaks);
}

/* How much more often than usual each concept was labelled near the examples that a step is like.
 * The keys come from `cue`, which this overwrites. */
static void take_examples(const workspace *w) {
    const cdmcf_stack *stack = w->stack;
    const int64_t n = w->n, m = stack->n_sources, e = stack->n_examples;
    const float sharpness = stack->sharpness, floor = stack->example_floor;
    project(w, w->cue, stack->key_scales, stack->keys, w->example_stride, w->products);
    for (int64_t t = 0; t < w->n_steps; t++) {
        float *likeness = w->likeness + t * e, squares = 0, total = stack->example_prior;
        for (int64_t k = t * m; k < (t + 1) * m; k++)
            squares += w->standard[k] * w->standard[k];
        const float gain = sharpness / (sqrtf(squares) + 1e-6f);
        for (int64_t k = 0; k < e; k++)
            likeness[k] = exp_float(w->products[t * w->example_stride + k] * gain - sharpness);
        for (int64_t k = 0; k < e; k++)
            total += likeness[k];
        for (int64_t k = 0; k < e; k++)
            likeness[k] /= total;
    }
    w->page->kernels->add_product(w->likeness, w->n_steps, e, stack->values, w->stride, w->excess);
    for (int64_t t = 0; t < w->n_steps; t++)
        for (int64_t c = 0; c < n; c++)
            w->cue[t * n + c] =
                log_ratio_float(CDMCF_MAX(1 + w->excess[t * w->stride + c], 0.0f) + floor, 1);
    take_cue(w, CUE_EXAMPLES, w->cue);
}

static void take_means(const workspace *w, int32_t span, float decay) {
    const cdmcf_stack *stack = w->stack;
    for (int64_t t = 0; t < w->n_steps; t++)
        w->mass[t] = t ? decay * w->mass[t - 1] + 1 : 1;
    for (int32_t form = 0; form < N_FORMS; form++) {
        average(w, w->own[form], decay);
        if (form == ROOT && span == OVER_16)
            project(w, w->cue, stack->root_scales, stack->links[1], w->stride, w->sums);
        if (form == PROBABILITY && span == OVER_1)
            take_share_of_peak(w);
        for (int64_t i = 0; form == PROBABILITY && i < w->n_steps * w->n; i++)
            w->cue[i] = logit_float(w->cue[i]);
        take_cue(w, CUE_MEANS + span * N_FORMS + form, w->cue);
        if (form == PROBABILITY && span == OVER_4)
            take_examples(w);
    }
}

static void add_up(const workspace *w) {
    const cdmcf_stack *stack = w->stack;
    const int64_t n = w->n;
    double *logits = w->page->cells;
    float *z = w->own[LOGIT], *root = w->own[ROOT], *p = w->own[PROBABILITY];
    for (int64_t i = 0; i < w->n_steps * n; i++) {
        z[i] = (float)logits[i];
        root[i] = sqrtf(p[i] = expit_float(CDMCF_MAX(z[i], -80.0f)));
    }
    take_cue(w, CUE_LOGIT, z);
    take_cue(w, CUE_ROOT, root);
    project(w, root, stack->root_scales, stack->links[0], w->stride, w->sums);
    const float decays[N_SPANS] = {exp_float(-1), exp_float(-1.0f / 4), exp_float(-1.0f / 16), 1};
    for (int32_t span = 0; span < N_SPANS; span++)
        take_means(w, span, decays[span]);
    for (int64_t t = 0; t < w->n_steps; t++)
        for (int64_t c = 0; c < n; c++)
            logits[t * n + c] = stack->weights[c] * logits[t * n + c] +
                                (w->sums[t * w->stride + c] + stack->intercept[c]);
}

cdmcf_status cdmcf_stack_apply(const cdmcf_page *page) {
    const cdmcf_stack *stack = &page->model->stack;
    const int64_t n_steps = page->n_steps, n = page->model->n_concepts;
    workspace w = {page,
                   stack,
                   n_steps,
                   n,
                   .stride = cdmcf_round_up(n, CDMCF_LINE_FLOATS),
                   .example_stride = cdmcf_round_up(stack->n_examples, CDMCF_LINE_FLOATS)};
    cdmcf_scratch scratch = {0};
    w.own[LOGIT] = cdmcf_scratch_add(&scratch, n_steps * n, sizeof(float));
    w.own[ROOT] = cdmcf_scratch_add(&scratch, n_steps * n, sizeof(float));
    w.own[PROBABILITY] = cdmcf_scratch_add(&scratch, n_steps * n, sizeof(float));
    w.cue = cdmcf_scratch_add(&scratch, n_steps * n, sizeof(float));
    w.peaks = cdmcf_scratch_add(&scratch, n_steps * n, sizeof(float));
    w.sums = cdmcf_scratch_add(&scratch, n_steps * w.stride, sizeof(float));
    w.excess = cdmcf_scratch_add(&scratch, n_steps * w.stride, sizeof(float));
    w.standard = cdmcf_scratch_add(&scratch, n_steps * stack->n_sources, sizeof(float));
    w.products = cdmcf_scratch_add(&scratch, n_steps * w.example_stride, sizeof(float));
    w.likeness = cdmcf_scratch_add(&scratch, n_steps * stack->n_examples, sizeof(float));
    w.mass = cdmcf_scratch_add(&scratch, n_steps, sizeof(float));
    w.running = cdmcf_scratch_add(&scratch, n, sizeof(float));
    w.weights = cdmcf_scratch_add(&scratch, n, sizeof(float));
    if (!scratch.failed)
        add_up(&w);
    cdmcf_scratch_release(&scratch);
    return scratch.failed ? CDMCF_ERROR_MEMORY : CDMCF_OK;
}
