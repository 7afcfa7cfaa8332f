/* The model that is learned from scores with labels: a weighted sum of cues, in logits. It works on
 * strips of one cache line's concepts, a tile of steps at a time, so that a pass stays in cache. */

enum { LINE = CDMCF_LINE_FLOATS, TILE = CDMCF_PAGE_STEPS, N_SPANS = CDMCF_STACK_SPANS };
enum { LOGIT, ROOT, PROBABILITY, N_FORMS };
enum { OVER_1, OVER_4, OVER_16 }; /* the last span is the whole video */
enum { CUE_LOGIT = 1, CUE_ROOT, CUE_MEANS, CUE_SHARE_OF_PEAK = 15, CUE_EXAMPLES };
enum { PRODUCT_ROWS = LINE_VECTORS == 1 ? CDMCF_PRODUCT_ROWS : CDMCF_PRODUCT_ROWS / 2 };

typedef struct {
    const cdmcf_format1 *model;
    const cdmcf_page *page;
    cdmcf_stack_layout at;
    int64_t column;       /* the strip's first concept */
    int64_t first, count; /* the tile's steps */
} tile;

static inline float *scratch_at(const tile *s, int64_t offset) { return s->page->scratch + offset; }

/* The tile's lines in a plane of the strip at hand, and in one of all strips. */
static inline float *in_strip(const tile *s, int64_t plane) {
    return scratch_at(s, plane + s->first * LINE);
}

static inline float *in_table(const tile *s, int64_t plane) {
    return in_strip(s, plane + s->column / LINE * s->at.strip);
}

static inline float *own(const tile *s, int32_t form) {
    return in_strip(s, s->at.own + form * s->at.strip);
}

/* False past the end of the page. */
static inline bool go_to(tile *s, int64_t first) {
    s->first = first;
    s->count = CDMCF_MIN(TILE, s->page->n_steps - first);
    return s->count > 0;
}

/* Adds inputs x panel to the tile's `sums`. The inputs are strips that lie `apart`, of which it
 * takes `columns`, or else the first `depth`. A row's sum has the same order wherever it lies. */
static void multiply(const tile *s, const float *inputs, int64_t apart, const int32_t *columns,
                     int64_t depth, const float *panel, float *sums) {
    for (int64_t row = 0; row < s->count; row += PRODUCT_ROWS) {
        float *to = sums + row * LINE;
        vec total[PRODUCT_ROWS][LINE_VECTORS];
        for (int r = 0; r < PRODUCT_ROWS; r++)
            for (int u = 0; u < LINE_VECTORS; u++)
                total[r][u] = v_load(to + r * LINE + u * LANES);
        for (int64_t k = 0; k < depth; k++) {
            const uint32_t column = (uint32_t)(columns ? columns[k] : k);
            const float *from = inputs + column / LINE * apart + row * LINE + column % LINE;
            for (int r = 0; r < PRODUCT_ROWS; r++)
                EACH_OF_LINE (u)
                    total[r][u] = v_fma(v_set(from[r * LINE]), v_load(panel + k * LINE + u * LANES),
                                        total[r][u]);
        }
        for (int r = 0; r < PRODUCT_ROWS; r++)
            for (int u = 0; u < LINE_VECTORS; u++)
                v_store(to + r * LINE + u * LANES, total[r][u]);
    }
}

/* Copies the strip's concepts from each line of the tile into the rows of a table. */
static inline void copy_out(const tile *s, const void *lines, size_t size, void *to,
                            int64_t apart) {
    const size_t width = (size_t)(s->model->n_concepts - s->column);
    for (size_t t = 0; t < (size_t)s->count; t++) {
        char *row = (char *)to + t * (size_t)apart * size;
        const char *line = (const char *)lines + t * LINE * size;
        if (width >= LINE) /* a constant size needs no call */
            memcpy(row, line, LINE * size);
        else
            memcpy(row, line, width * size);
    }
}

static void take_cue(const tile *s, int32_t cue, const float *values) {
    float *wanted = cue_row(s->model, s->page, s->first, cue), *sum = in_table(s, s->at.sum);
    if (wanted)
        copy_out(s, values, sizeof *values, wanted + s->column,
                 s->page->n_cues * s->model->n_concepts);
    if (s->page->cues || cue == CUE_LOGIT) /* which is added later, as a double */
        return;
    const float *weights = s->model->stack.weights + (cue - 1) * s->model->stride + s->column;
    vec weight[LINE_VECTORS];
    EACH_OF_LINE (u)
        weight[u] = v_load(weights + u * LANES);
    for (const float *end = sum + s->count * LINE; sum < end; sum += LINE, values += LINE)
        EACH_OF_LINE (u)
            v_store(sum + u * LANES,
                    v_fma(weight[u], v_load(values + u * LANES), v_load(sum + u * LANES)));
}

/* Keeps a cue's standard scores for other concepts to draw on. `scales` is means, then gains. */
static void offer(const tile *s, const float *restrict values, const float *scales, int64_t plane) {
    const float *restrict mean = scales + s->column, *restrict gain = mean + s->model->stride;
    float *restrict standard = in_table(s, plane);
    for (int64_t at = 0, end = s->count * LINE; s->model->stack.n_sources && at < end; at += LINE)
        EACH_OF_LINE (u)
            v_store(standard + at + u * LANES,
                    v_mul(v_sub(v_load(values + at + u * LANES), v_load(mean + u * LANES)),
                          v_load(gain + u * LANES)));
}

/* A last strip reads into the next row, and gives what it finds there a slope of zero. */
static void calibrate(const tile *s, double *restrict logits) {
    const int64_t width = s->model->n_concepts;
    const double *restrict slope = s->model->slope + s->column;
    const double *restrict bias = s->model->bias + s->column;
    const double *restrict margins = s->page->cells + s->first * width + s->column;
    for (int64_t t = 0, count = s->count; t < count; t++)
        for (int k = 0; k < LINE; k++)
            logits[t * LINE + k] = slope[k] * margins[t * width + k] + bias[k];
    squash(logits, s->count * LINE);
}

static void take_own_cues(const tile *s) {
    double logits[TILE * LINE];
    calibrate(s, logits);
    float *restrict z = own(s, LOGIT), *restrict root = own(s, ROOT);
    float *restrict p = own(s, PROBABILITY);
    const int64_t size = s->count * LINE;
    for (int64_t i = 0; i < size; i++)
        z[i] = (float)logits[i];
    for (int64_t i = 0; i < size; i++)
        root[i] = sqrtf(p[i] = expit_float(CDMCF_MAX(z[i], -80.0f)));
    memset(in_table(s, s->at.sum), 0, (size_t)size * sizeof(float));
    take_cue(s, CUE_LOGIT, z);
    take_cue(s, CUE_ROOT, root);
    offer(s, root, s->model->stack.root_scales, s->at.roots);
}

/* For each step and span: how much of the step before it is kept, which is none at the start of a
 * video, and one over the sum of all the weights around it. */
static void weigh_steps(const tile *s) {
    const float decay[N_SPANS] = {exp_float(-1), exp_float(-1.0f / 4), exp_float(-1.0f / 16), 1};
    float *restrict keep = scratch_at(s, s->at.keep), *restrict mass = scratch_at(s, s->at.near);
    float *restrict share = scratch_at(s, s->at.share), running[N_SPANS] = {0};
    const int64_t *starts = s->page->starts;
    for (int64_t v = 0, known = 0; v < s->page->n_videos; v++) {
        const int64_t length = starts[v + 1] - starts[v];
        for (; known < length; known++)
            for (int k = 0; k < N_SPANS; k++)
                mass[known * N_SPANS + k] = running[k] = decay[k] * running[k] + 1;
        for (int64_t t = 0; t < length; t++, keep += N_SPANS, share += N_SPANS)
            for (int k = 0; k < N_SPANS; k++) {
                keep[k] = t ? decay[k] : 0;
                share[k] = 1 / (mass[t * N_SPANS + k] + mass[(length - 1 - t) * N_SPANS + k] - 1);
            }
    }
    memset(keep, 0, N_SPANS * sizeof *keep);
}

typedef struct {
    vec sum[N_SPANS][LINE_VECTORS];
} decayed;

static inline float *near(const tile *s, int32_t span) {
    return scratch_at(s, s->at.near + span * CDMCF_TILE_FLOATS);
}

/* The sums from a tile's first step on, which the tile before it starts from. */
static inline float *sums_ahead(const tile *s, int32_t form, int64_t first) {
    return scratch_at(s,
                      s->at.ahead + ((first + TILE - 1) / TILE * N_FORMS + form) * N_SPANS * LINE);
}

/* Fills `near` with the weighted sums of each step and the later ones. */
static void sum_ahead(const tile *s, int32_t form) {
    const float *values = own(s, form), *keep = scratch_at(s, s->at.keep + s->first * N_SPANS);
    float *sums = near(s, 0);
    decayed ahead = {0};
    if (s->first + s->count < s->page->n_steps)
        memcpy(&ahead, sums_ahead(s, form, s->first + s->count), sizeof ahead);
    for (int64_t t = s->count - 1; t >= 0; t--)
        for (int k = 0; k < N_SPANS; k++)
            EACH_OF_LINE (u) {
                const int64_t at = t * LINE + u * LANES;
                ahead.sum[k][u] =
                    v_fma(v_set(keep[(t + 1) * N_SPANS + k]), ahead.sum[k][u], v_load(values + at));
                v_store(sums + k * CDMCF_TILE_FLOATS + at, ahead.sum[k][u]);
            }
    for (int k = 0; k < N_SPANS; k++)
        memcpy(sums_ahead(s, form, s->first) + k * LINE, near(s, k), LINE * sizeof(float));
}

/* Fills `near` with the means around each step. `before` carries on from tile to tile. */
static void average_around(const tile *s, int32_t form, decayed *before) {
    sum_ahead(s, form);
    const float *values = own(s, form), *keep = scratch_at(s, s->at.keep + s->first * N_SPANS);
    const float *share = scratch_at(s, s->at.share + s->first * N_SPANS);
    float *means = near(s, 0);
    decayed behind = *before;
    for (int64_t t = 0, count = s->count; t < count; t++)
        for (int k = 0; k < N_SPANS; k++)
            EACH_OF_LINE (u) {
                const vec kept = v_set(keep[t * N_SPANS + k]);
                float *mean = means + k * CDMCF_TILE_FLOATS + t * LINE + u * LANES;
                v_store(mean, v_mul(v_fma(kept, behind.sum[k][u], v_load(mean)),
                                    v_set(share[t * N_SPANS + k])));
                behind.sum[k][u] =
                    v_fma(kept, behind.sum[k][u], v_load(values + t * LINE + u * LANES));
            }
    *before = behind;
}

/* Gives every step the highest probability in its video. */
static void find_peaks(const tile *s) {
    const float *p = scratch_at(s, s->at.own + PROBABILITY * s->at.strip);
    float *peaks = scratch_at(s, s->at.peaks);
    const int64_t *starts = s->page->starts;
    for (int64_t v = 0; v < s->page->n_videos; v++) {
        const int64_t first = (starts[v] - starts[0]) * LINE;
        const int64_t last = (starts[v + 1] - starts[0]) * LINE;
        vec highest[LINE_VECTORS];
        EACH_OF_LINE (u)
            highest[u] = v_set(FLT_MIN);
        for (int64_t at = first; at < last; at += LINE)
            EACH_OF_LINE (u)
                highest[u] = v_max(highest[u], v_load(p + at + u * LANES));
        for (int64_t at = first; at < last; at += LINE)
            EACH_OF_LINE (u)
                v_store(peaks + at + u * LANES, highest[u]);
    }
}

static void take_means(const tile *s, int32_t form, decayed *before) {
    average_around(s, form, before);
    const int64_t size = s->count * LINE;
    if (form == ROOT)
        offer(s, near(s, OVER_16), s->model->stack.root_scales, s->at.slow_roots);
    if (form == PROBABILITY) {
        float *restrict peaks = in_strip(s, s->at.peaks), *restrict mean = near(s, OVER_1);
        for (int64_t i = 0; i < size; i++)
            peaks[i] = sqrtf(mean[i] / peaks[i]);
        take_cue(s, CUE_SHARE_OF_PEAK, peaks);
    }
    for (int32_t span = 0; span < N_SPANS; span++) {
        float *mean = near(s, span);
        for (int64_t i = 0; form == PROBABILITY && i < size; i++)
            mean[i] = logit_float(mean[i]);
        take_cue(s, CUE_MEANS + span * N_FORMS + form, mean);
    }
    if (form == PROBABILITY)
        offer(s, near(s, OVER_4), s->model->stack.key_scales, s->at.keys);
}

/* All that a strip's concepts say of themselves. */
static void take_strip(tile *s) {
    for (int64_t first = 0; go_to(s, first); first += TILE)
        take_own_cues(s);
    find_peaks(s);
    for (int32_t form = 0; form < N_FORMS; form++) {
        for (int64_t first = (s->page->n_steps - 1) / TILE * TILE; first > 0; first -= TILE) {
            go_to(s, first);
            sum_ahead(s, form);
        }
        decayed before = {0};
        for (int64_t first = 0; go_to(s, first); first += TILE)
            take_means(s, form, &before);
    }
}

/* For each step of the tile, the sum of `n_lines` strips that lie `apart`, or of their squares. */
static inline void sum_lines(const tile *s, const float *strips, int64_t apart, int64_t n_lines,
                             bool squared, float *sums) {
    for (int64_t t = 0; t < s->count; t++) {
        line_sum sum = empty_sum();
        for (int64_t line = 0; line < n_lines; line++)
            EACH_OF_LINE (u) {
                const vec x = v_load(strips + line * apart + t * LINE + u * LANES);
                sum.part[u] = squared ? v_fma(x, x, sum.part[u]) : v_add(x, sum.part[u]);
            }
        sums[t] = (float)total(sum);
    }
}

static inline void scale_lines(const tile *s, const float *factors, float *lines) {
    for (int64_t t = 0, count = s->count; t < count; t++)
        EACH_OF_LINE (u) {
            float *at = lines + t * LINE + u * LANES;
            v_store(at, v_mul(v_load(at), v_set(factors[t])));
        }
}

/* Weighs the examples by their likeness to each step. Times `share`, those sum to less than 1. */
static void weigh_examples(const tile *s, float *restrict share) {
    const cdmcf_stack *stack = &s->model->stack;
    const int64_t n_lines = (stack->n_examples + LINE - 1) / LINE, count = s->count;
    const float *keys = in_strip(s, s->at.keys), sharpness = stack->sharpness;
    float gain[TILE];
    sum_lines(s, keys, s->at.strip, n_lines ? s->model->stride / LINE : 0, true, gain);
    for (int64_t t = 0; t < count; t++)
        gain[t] = sharpness / (sqrtf(gain[t]) + 1e-6f);
    for (int64_t line = 0; line < n_lines; line++) {
        float *likeness = scratch_at(s, s->at.likeness + line * CDMCF_TILE_FLOATS);
        memset(likeness, 0, (size_t)(count * LINE) * sizeof *likeness);
        multiply(s, keys, s->at.strip, stack->sources, stack->n_sources,
                 stack->keys + line * LINE * stack->n_sources, likeness);
        scale_lines(s, gain, likeness);
        for (int64_t i = 0; i < count * LINE; i++)
            likeness[i] = exp_float(likeness[i] - sharpness);
        for (int64_t e = stack->n_examples - line * LINE; e < LINE; e++)
            for (int64_t t = 0; t < count; t++)
                likeness[t * LINE + e] = 0;
    }
    sum_lines(s, scratch_at(s, s->at.likeness), CDMCF_TILE_FLOATS, n_lines, false, share);
    for (int64_t t = 0; t < count; t++)
        share[t] = 1 / (share[t] + stack->example_prior);
}

/* How much more often than usual each concept was labelled near the examples that a step is like.
 */
static void take_examples(const tile *s, const float *share) {
    const cdmcf_stack *stack = &s->model->stack;
    const int64_t size = s->count * LINE;
    float *excess = memset(near(s, 0), 0, (size_t)size * sizeof(float));
    multiply(s, scratch_at(s, s->at.likeness), CDMCF_TILE_FLOATS, NULL, stack->n_examples,
             stack->values + s->column * stack->n_examples, excess);
    scale_lines(s, share, excess);
    const float floor = stack->example_floor;
    for (int64_t i = 0; i < size; i++)
        excess[i] = log_ratio_float(CDMCF_MAX(1 + excess[i], 0.0f) + floor, 1);
    take_cue(s, CUE_EXAMPLES, excess);
}

/* Adds the links and the score's own logit, and leaves the result in the place of the margins. */
static void finish(const tile *s) {
    const cdmcf_stack *stack = &s->model->stack;
    const int64_t planes[CDMCF_LINK_SCALES] = {s->at.roots, s->at.slow_roots};
    float *sum = in_table(s, s->at.sum);
    for (int k = 0; k < CDMCF_LINK_SCALES; k++)
        multiply(s, in_strip(s, planes[k]), s->at.strip, stack->sources, stack->n_sources,
                 stack->links[k] + s->column * stack->n_sources, sum);
    const double *weight = stack->score_weight + s->column;
    const double *intercept = stack->intercept + s->column;
    double logits[TILE * LINE];
    calibrate(s, logits);
    for (int64_t at = 0; at < s->count * LINE; at += LINE)
        for (int k = 0; k < LINE; k++)
            logits[at + k] = weight[k] * logits[at + k] + (sum[at + k] + intercept[k]);
    const int64_t width = s->model->n_concepts;
    copy_out(s, logits, sizeof *logits, s->page->cells + s->first * width + s->column, width);
}

static void stack_page(const cdmcf_format1 *model, const cdmcf_page *page) {
    tile s = {.model = model, .page = page, .at = cdmcf_stack_lay_out(model, page->n_steps)};
    weigh_steps(&s);
    for (s.column = 0; s.column < model->stride; s.column += LINE)
        take_strip(&s);
    if (page->cues && page->n_cues <= CUE_EXAMPLES)
        return;
    for (int64_t first = 0; go_to(&s, first); first += TILE) {
        float share[TILE];
        weigh_examples(&s, share);
        for (s.column = 0; s.column < model->stride; s.column += LINE) {
            take_examples(&s, share);
            if (!page->cues)
                finish(&s);
        }
    }
}
