/* The model that needs no labelled scores. It works on the roots of probabilities, and its planes
 * hold a row for each concept, so that vectors run along time. */

enum { CUE_ALONE = 1, CUE_OWN_ROOT, CUE_NEIGHBOURS, CUE_CROWDING };

_Static_assert(CDMCF_PAGE_STEPS % BLOCK == 0, "a row must hold whole blocks");

#define NEIGHBOUR_DECAY 12.0f /* steps over which a neighbour's weight falls by e */
#define SOFTNESS 0.02

typedef struct {
    const cdmcf_format1 *model;
    const cdmcf_page *page;
    int64_t length;
    float *roots, *squares;
    float *weights; /* row k is between each step and the one k + 1 later */
    float *remain, *crowd, *share;
} smoothing;

static void lay_out_steps(const smoothing *s) {
    const cdmcf_page *page = s->page;
    for (int64_t v = 0, t = 0; v < page->n_videos; v++)
        for (int64_t left = page->starts[v + 1] - page->starts[v]; left > 0; left--)
            s->remain[t++] = (float)(left - 1);
}

/* Turns a concept's margins in a block into probabilities, in its rows. */
static void take_probabilities(const smoothing *s, int64_t first, int64_t c) {
    const int64_t count = CDMCF_MIN(BLOCK, s->page->n_steps - first), width = s->model->n_concepts;
    const double *restrict margins = s->page->cells + first * width + c;
    const double slope = s->model->slope[c], bias = s->model->bias[c];
    double *restrict p = s->page->exact + c * s->length + first;
    float *restrict roots = s->roots + c * s->length + first;
    float *restrict squares = s->squares + c * s->length + first;
    float *restrict crowd = s->crowd + first;
    for (int64_t t = 0; t < count; t++)
        p[t] = slope * margins[t * width] + bias;
    squash(p, count);
    for (int64_t t = 0; t < count; t++)
        p[t] = expit_double(p[t]);
    for (int64_t t = 0; t < count; t++) {
        const float rounded = (float)p[t];
        crowd[t] += rounded;
        squares[t] = rounded * rounded;
        roots[t] = sqrtf(rounded);
    }
}

/* A neighbour counts for more the nearer it is, and the more all its scores resemble the step's. */
static void weigh_neighbours(const smoothing *s, int64_t first) {
    const float gain = (float)(1 / s->model->smoother.bandwidth);
    float *restrict mass = s->share + first;
    for (int lag = 1; lag <= CDMCF_NEIGHBOURS; lag++) {
        vec distance[UNROLL];
        EACH_VECTOR (u, at)
            distance[u] = v_set(0.0f);
        for (int64_t c = 0; c < s->model->n_concepts; c++) {
            const float *roots = s->roots + c * s->length + first;
            EACH_VECTOR (u, at) {
                const vec difference = v_sub(v_load(roots + at), v_load(roots + at + lag));
                distance[u] = v_fma(difference, difference, distance[u]);
            }
        }
        float *weights = s->weights + (lag - 1) * s->length + first;
        EACH_VECTOR (u, at)
            v_store(weights + at, distance[u]);
        const float *restrict remain = s->remain + first, steps = (float)lag;
        for (int t = 0; t < BLOCK; t++) {
            const float weight = exp_float(-weights[t] * gain - steps / NEIGHBOUR_DECAY);
            weights[t] = remain[t] >= steps ? weight : 0;
        }
        for (int t = 0; t < BLOCK; t++)
            mass[t] += weights[t] + weights[t - lag];
    }
    for (int t = 0; t < BLOCK; t++)
        mass[t] = 1 / (1 + mass[t]);
}

static void sum_neighbours(const smoothing *s, int64_t first, int64_t c, float *sums) {
    const float *squares = s->squares + c * s->length + first;
    vec sum[UNROLL];
    EACH_VECTOR (u, at)
        sum[u] = v_set(0.0f);
    for (int lag = 1; s->model->smoother.smoothing > 0 && lag <= CDMCF_NEIGHBOURS; lag++) {
        const float *weights = s->weights + (lag - 1) * s->length + first;
        EACH_VECTOR (u, at) {
            sum[u] = v_fma(v_load(weights + at), v_load(squares + at + lag), sum[u]);
            sum[u] = v_fma(v_load(weights + at - lag), v_load(squares + at - lag), sum[u]);
        }
    }
    EACH_VECTOR (u, at)
        v_store(sums + at, sum[u]);
}

static void give_cue(const smoothing *s, int64_t first, int64_t c, int32_t cue,
                     const double *values) {
    const int64_t count = CDMCF_MIN(BLOCK, s->page->n_steps - first);
    for (int64_t t = 0; cue < s->page->n_cues && t < count; t++)
        cue_row(s->model, s->page, first + t, cue)[c] = (float)values[t];
}

/* A smooth, rising max(x, 0), as a fraction that does not cancel. */
static inline double soft_positive(double x, double softness, double *divisor) {
    const double larger = (fabs(x) + sqrt(x * x + softness * softness)) / 2;
    *divisor = x > 0 ? 1 : 4 * larger;
    return x > 0 ? larger : softness * softness;
}

/* Bends roots into (0, 1), and turns their squares into logits on the scale of the input. */
static void to_input_scale(const smoothing *s, int64_t c, const double *pull, int64_t count,
                           double *roots) {
    const double crowding = s->model->smoother.crowding, bias = s->model->bias[c],
                 gain = 1 / s->model->slope[c];
    for (int64_t t = 0; t < count; t++) {
        const double softness = SOFTNESS * (pull[t] + crowding) + 1e-30;
        double under_low, under_high; /* only the ratio of the two counts */
        const double over_low = soft_positive(roots[t], softness, &under_low);
        const double high = soft_positive(1 - roots[t], softness, &under_high) * under_low;
        const double low = over_low * under_high;
        roots[t] = (log_ratio(low * low, high * (2 * low + high)) - bias) * gain;
    }
}

/* The weight of the other concepts. For a score that is missing, they are all there is. */
static void pull_of_links(const smoothing *s, int64_t first, int64_t c, int64_t count,
                          double *pull) {
    const double context = s->model->smoother.context;
    for (int64_t t = 0; t < count; t++)
        pull[t] = context;
    for (int64_t t = 0; s->page->missing && t < count; t++)
        if (s->page->missing[(first + t) * s->model->n_concepts + c])
            pull[t] = CDMCF_MAX(context, 1);
}

/* The root mean square with similar steps, discounted where many other concepts score high. */
static void blend(const smoothing *s, int64_t first, int64_t c, double usual_crowd) {
    const cdmcf_smoother *m = &s->model->smoother;
    const int64_t count = CDMCF_MIN(BLOCK, s->page->n_steps - first);
    double *own = s->page->exact + c * s->length + first, root[BLOCK];
    float sums[BLOCK];
    sum_neighbours(s, first, c, sums);
    if (s->page->cues) {
        double pull[BLOCK] = {0};
        for (int64_t t = 0; t < count; t++)
            root[t] = sqrt(own[t]);
        give_cue(s, first, c, CUE_OWN_ROOT, root);
        pull_of_links(s, first, c, count, pull);
        to_input_scale(s, c, pull, count, root);
        give_cue(s, first, c, CUE_ALONE, root);
    }
    const double part = m->smoothing / (1 + m->smoothing), crowding = m->crowding;
    const float *share = s->share + first, *crowd = s->crowd + first;
    for (int64_t t = 0; t < count; t++) {
        const double square = own[t] * own[t], around = (square + sums[t]) * share[t];
        root[t] = sqrt(sqrt(square + part * (around - square)));
    }
    give_cue(s, first, c, CUE_NEIGHBOURS, root);
    const double usual = usual_crowd - m->mean[c], centre = m->centre[c];
    float *centred = s->roots + c * s->length + first;
    for (int64_t t = 0; t < count; t++) {
        root[t] *= (1 + usual + crowding * usual) / (1 + usual + crowding * (crowd[t] - own[t]));
        centred[t] = (float)(root[t] - centre);
    }
    give_cue(s, first, c, CUE_CROWDING, root);
    memcpy(own, root, (size_t)count * sizeof *root);
}

static void add_links(const smoothing *s, int64_t first, int64_t c) {
    const cdmcf_smoother *m = &s->model->smoother;
    const int64_t count = CDMCF_MIN(BLOCK, s->page->n_steps - first), width = s->model->n_concepts;
    vec sum[UNROLL];
    EACH_VECTOR (u, at)
        sum[u] = v_set(0.0f);
    for (int64_t k = c * m->n_links; k < (c + 1) * m->n_links; k++) {
        const float *source = s->roots + m->sources[k] * s->length + first;
        const vec weight = v_set((float)m->weights[k]);
        EACH_VECTOR (u, at)
            sum[u] = v_fma(weight, v_load(source + at), sum[u]);
    }
    float sums[BLOCK];
    EACH_VECTOR (u, at)
        v_store(sums + at, sum[u]);
    double *root = s->page->exact + c * s->length + first, pull[BLOCK] = {0};
    pull_of_links(s, first, c, count, pull);
    for (int64_t t = 0; t < count; t++)
        root[t] += pull[t] * sums[t];
    to_input_scale(s, c, pull, count, root);
    double *column = s->page->cells + first * width + c;
    for (int64_t t = 0; t < count; t++)
        column[t * width] = root[t];
}

static void smooth_page(const cdmcf_format1 *model, const cdmcf_page *page) {
    const cdmcf_smoother_layout at = cdmcf_smoother_lay_out(model, page->n_steps);
    float *base = memset(page->scratch, 0, (size_t)at.size * sizeof(float)),
          *by_step = base + at.by_step;
    const smoothing s = {model,
                         page,
                         at.length,
                         base + at.roots,
                         base + at.squares,
                         base + at.weights,
                         by_step,
                         by_step + at.length,
                         by_step + 2 * at.length};
    double usual_crowd = 0;
    for (int64_t c = 0; c < model->n_concepts; c++)
        usual_crowd += model->smoother.mean[c];
    lay_out_steps(&s);
    for (int64_t first = 0; first < page->n_steps; first += BLOCK)
        for (int64_t c = 0; c < model->n_concepts; c++)
            take_probabilities(&s, first, c);
    /* Blending replaces the roots of a block, which no later block looks back at. */
    for (int64_t first = 0; first < page->n_steps; first += BLOCK) {
        if (model->smoother.smoothing > 0)
            weigh_neighbours(&s, first);
        for (int64_t c = 0; c < model->n_concepts; c++)
            blend(&s, first, c, usual_crowd);
        for (int64_t c = 0; !page->cues && c < model->n_concepts; c++)
            add_links(&s, first, c);
    }
}
