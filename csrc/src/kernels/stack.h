/* The model that is learned from scores with labels: a weighted sum of cues, in logits. */

enum { LOGIT, ROOT, PROBABILITY, N_FORMS };
enum { CUE_LOGIT = 1, CUE_ROOT, CUE_MEANS, CUE_RELATIVE = 15, CUE_EXAMPLES };
enum { PRODUCT_ROWS = LINE_VECTORS == 1 ? CDMCF_PRODUCT_ROWS : CDMCF_PRODUCT_ROWS / 2 };

typedef struct {
    const cdmcf_refiner *model;
    const cdmcf_page *page;
    int64_t stride;
    float *own, *near; /* each step has a row in each form: its own, and a mean around it */
    float *sum, *inputs, *likeness, *carry, *mass;
} stacking;

/* Adds inputs x packed to `sums`. Each row's sum has the same order wherever the row lies. */
static void multiply(const float *inputs, int64_t input_stride, int64_t n_rows, int64_t depth,
                     const float *packed, int64_t width, float *sums) {
    for (int64_t column = 0; column < width; column += CDMCF_LINE_FLOATS) {
        const float *panel = packed + column * depth;
        for (int64_t row = 0; row < n_rows; row += PRODUCT_ROWS) {
            const float *from = inputs + row * input_stride;
            float *to = sums + row * width + column;
            vec total[PRODUCT_ROWS][LINE_VECTORS];
            for (int r = 0; r < PRODUCT_ROWS; r++)
                for (int u = 0; u < LINE_VECTORS; u++)
                    total[r][u] = v_load(to + r * width + u * LANES);
            for (int64_t k = 0; k < depth; k++)
                for (int r = 0; r < PRODUCT_ROWS; r++)
#if defined(__GNUC__) && !defined(__clang__)
/* Left alone, GCC unrolls the portable kernel's 16 lanes, and then fails to vectorise them. */
#pragma GCC unroll 4
#endif
                    for (int u = 0; u < LINE_VECTORS; u++)
                        total[r][u] =
                            v_fma(v_set(from[r * input_stride + k]),
                                  v_load(panel + k * CDMCF_LINE_FLOATS + u * LANES), total[r][u]);
            for (int r = 0; r < PRODUCT_ROWS; r++)
                for (int u = 0; u < LINE_VECTORS; u++)
                    v_store(to + r * width + u * LANES, total[r][u]);
        }
    }
}

static inline void take_cue(const stacking *s, int64_t step, int32_t cue, const float *values) {
    float *wanted = cue_row(s->model, s->page, step, cue), *sum = s->sum + step * s->stride;
    if (wanted)
        memcpy(wanted, values, (size_t)s->model->n_concepts * sizeof *values);
    /* The score's own logit is added later, as a double. */
    const float *weights = s->model->stack.weights + (cue - 1) * s->stride;
    for (int64_t at = 0; cue != CUE_LOGIT && at < s->stride; at += LANES)
        v_store(sum + at, v_fma(v_load(weights + at), v_load(values + at), v_load(sum + at)));
}

static void take_own_cues(const stacking *s) {
    const int64_t stride = s->stride;
    for (int64_t t = 0; t < s->page->n_steps; t++) {
        const double *logits = s->page->logits + t * stride;
        float *own = s->own + t * N_FORMS * stride;
        for (int64_t line = 0; line < stride; line += CDMCF_LINE_FLOATS) {
            float z[CDMCF_LINE_FLOATS], p[CDMCF_LINE_FLOATS], root[CDMCF_LINE_FLOATS];
            for (int k = 0; k < CDMCF_LINE_FLOATS; k++)
                z[k] = (float)logits[line + k];
            for (int k = 0; k < CDMCF_LINE_FLOATS; k++)
                root[k] = sqrtf(p[k] = expit_float(CDMCF_MAX(z[k], -80.0f)));
            memcpy(own + LOGIT * stride + line, z, sizeof z);
            memcpy(own + ROOT * stride + line, root, sizeof root);
            memcpy(own + PROBABILITY * stride + line, p, sizeof p);
        }
        take_cue(s, t, CUE_LOGIT, own + LOGIT * stride);
        take_cue(s, t, CUE_ROOT, own + ROOT * stride);
    }
}

/* Fills `near` with each video's means under weights that fall by `decay` with each step. */
static void average_around(const stacking *s, float decay) {
    const int64_t width = N_FORMS * s->stride, *starts = s->page->starts;
    const vec keep = v_set(decay);
    float *carry = s->carry;
    for (int64_t v = 0; v < s->page->n_videos; v++) {
        const int64_t first = starts[v] - starts[0], last = starts[v + 1] - starts[0];
        memcpy(s->near + first * width, s->own + first * width, (size_t)width * sizeof(float));
        s->mass[first] = 1;
        for (int64_t t = first + 1; t < last; t++)
            s->mass[t] = decay * s->mass[t - 1] + 1;
        for (int64_t at = (first + 1) * width; at < last * width; at += LANES)
            v_store(s->near + at, v_fma(keep, v_load(s->near + at - width), v_load(s->own + at)));
        memset(carry, 0, (size_t)width * sizeof *carry);
        for (int64_t t = last - 1; t >= first; t--) {
            const vec share = v_set(1 / (s->mass[t] + s->mass[first + last - 1 - t] - 1));
            float *near = s->near + t * width;
            const float *own = s->own + t * width;
            for (int64_t at = 0; at < width; at += LANES) {
                const vec later = v_load(carry + at);
                v_store(near + at, v_mul(v_add(v_load(near + at), later), share));
                v_store(carry + at, v_mul(v_add(later, v_load(own + at)), keep));
            }
        }
    }
}

/* How near the step and its closest neighbours come to the video's highest probability. */
static void take_relative(const stacking *s) {
    const int64_t stride = s->stride, *starts = s->page->starts;
    float *restrict peak = s->carry, *restrict relative = peak + stride;
    for (int64_t v = 0; v < s->page->n_videos; v++) {
        const int64_t first = starts[v] - starts[0], last = starts[v + 1] - starts[0];
        for (int64_t at = 0; at < stride; at += LANES) {
            vec highest = v_set(FLT_MIN);
            for (int64_t t = first; t < last; t++)
                highest =
                    v_max(highest, v_load(s->own + (t * N_FORMS + PROBABILITY) * stride + at));
            v_store(peak + at, highest);
        }
        for (int64_t t = first; t < last; t++) {
            const float *mean = s->near + (t * N_FORMS + PROBABILITY) * stride;
            for (int64_t c = 0; c < stride; c++)
                relative[c] = sqrtf(mean[c] / peak[c]);
            take_cue(s, t, CUE_RELATIVE, relative);
        }
    }
}

/* Leaves the mean probabilities as logits. */
static void take_means(const stacking *s, int32_t first_cue) {
    const int64_t stride = s->stride;
    for (int64_t t = 0; t < s->page->n_steps; t++) {
        float *near = s->near + t * N_FORMS * stride, *mean = near + PROBABILITY * stride;
        for (int64_t c = 0; c < stride; c++)
            mean[c] = logit_float(mean[c]);
        for (int32_t form = 0; form < N_FORMS; form++)
            take_cue(s, t, first_cue + form, near + form * stride);
    }
}

/* Fills `inputs` with the sources' standard scores from step `first` on; returns how many steps. */
static int64_t standardise(const stacking *s, const float *forms, int32_t form, int64_t first,
                           const float *mean, const float *gain) {
    const int64_t n_rows = CDMCF_MIN(CDMCF_PAGE_STEPS, s->page->n_steps - first);
    const int64_t n_sources = s->model->stack.n_sources;
    const int32_t *sources = s->model->stack.sources;
    for (int64_t t = 0; t < n_rows; t++) {
        const float *row = forms + ((first + t) * N_FORMS + form) * s->stride;
        float *restrict inputs = s->inputs + t * s->stride;
        for (int64_t k = 0; k < n_sources; k++)
            inputs[k] = row[sources[k]];
        for (int64_t k = 0; k < n_sources; k++)
            inputs[k] = (inputs[k] - mean[k]) * gain[k];
    }
    return n_rows;
}

static void add_links(const stacking *s, const float *forms, int32_t scale) {
    const cdmcf_stack *stack = &s->model->stack;
    for (int64_t first = 0; !s->page->cues && first < s->page->n_steps; first += CDMCF_PAGE_STEPS) {
        const int64_t n_rows =
            standardise(s, forms, ROOT, first, stack->root_mean, stack->root_gain);
        multiply(s->inputs, s->stride, n_rows, stack->n_sources, stack->links[scale], s->stride,
                 s->sum + first * s->stride);
    }
}

/* Turns a step's products with the examples' keys into weights that sum to less than 1. */
static void weigh_examples(const cdmcf_stack *stack, const float *key, int64_t width,
                           float *likeness) {
    float length = 0;
    for (int64_t k = 0; k < stack->n_sources; k++)
        length += key[k] * key[k];
    const float sharpness = stack->sharpness, gain = sharpness / (sqrtf(length) + 1e-6f);
    for (int64_t e = 0; e < width; e++)
        likeness[e] = exp_float(likeness[e] * gain - sharpness);
    memset(likeness + stack->n_examples, 0, (size_t)(width - stack->n_examples) * sizeof *likeness);
    line_sum sum = empty_sum();
    EACH_PART (u, at, 0, width)
        sum.part[u] = v_add(sum.part[u], v_load(likeness + at));
    const float share = 1 / ((float)total(sum) + stack->example_prior);
    for (int64_t e = 0; e < width; e++)
        likeness[e] *= share;
}

/* How much more often than usual each concept was labelled near the examples that a step resembles.
 */
static void take_examples(const stacking *s) {
    const cdmcf_stack *stack = &s->model->stack;
    const int64_t stride = s->stride, width = cdmcf_round_up(stack->n_examples, CDMCF_LINE_FLOATS);
    const float floor = stack->example_floor;
    for (int64_t first = 0; first < s->page->n_steps; first += CDMCF_PAGE_STEPS) {
        const int64_t n_rows =
            standardise(s, s->near, PROBABILITY, first, stack->key_mean, stack->key_gain);
        memset(s->likeness, 0, (size_t)(n_rows * width) * sizeof(float));
        multiply(s->inputs, stride, n_rows, stack->n_sources, stack->keys, width, s->likeness);
        for (int64_t t = 0; t < n_rows; t++)
            weigh_examples(stack, s->inputs + t * stride, width, s->likeness + t * width);
        float *excess = memset(s->inputs, 0, (size_t)(n_rows * stride) * sizeof(float));
        multiply(s->likeness, width, n_rows, stack->n_examples, stack->values, stride, excess);
        for (int64_t i = 0; i < n_rows * stride; i++)
            excess[i] = log_float(CDMCF_MAX(1 + excess[i], 0.0f) + floor);
        for (int64_t t = 0; t < n_rows; t++)
            take_cue(s, first + t, CUE_EXAMPLES, excess + t * stride);
    }
}

static void stack_page(const cdmcf_refiner *model, const cdmcf_page *page) {
    const cdmcf_stack_layout at = cdmcf_stack_lay_out(model, page->n_steps);
    const int64_t stride = model->stride;
    float *base = page->scratch;
    const stacking s = {model,
                        page,
                        stride,
                        base + at.own,
                        base + at.near,
                        base + at.sum,
                        base + at.inputs,
                        base + at.likeness,
                        base + at.by_step,
                        base + at.by_step + N_FORMS * stride};
    memset(s.sum, 0, (size_t)(at.inputs - at.sum) * sizeof(float));
    calibrate(model, page);
    take_own_cues(&s);
    add_links(&s, s.own, 0);

    average_around(&s, exp_float(-1.0f));
    take_relative(&s);
    take_means(&s, CUE_MEANS);
    average_around(&s, exp_float(-1.0f / 4));
    take_means(&s, CUE_MEANS + N_FORMS);
    if (!page->cues || page->n_cues > CUE_EXAMPLES)
        take_examples(&s);
    average_around(&s, exp_float(-1.0f / 16));
    take_means(&s, CUE_MEANS + 2 * N_FORMS);
    add_links(&s, s.near, 1);
    average_around(&s, 1);
    take_means(&s, CUE_MEANS + 3 * N_FORMS);
    if (page->cues)
        return;

    const double *weight = model->stack.score_weight, *intercept = model->stack.intercept;
    for (int64_t t = 0; t < page->n_steps; t++) {
        double *restrict row = page->logits + t * stride;
        const float *sum = s.sum + t * stride;
        for (int64_t c = 0; c < stride; c++)
            row[c] = weight[c] * row[c] + (sum[c] + intercept[c]);
        squash(row, stride);
        to_probabilities(row, stride);
    }
}
