/* Forward and backward steps of hidden Markov models: one chain over all classes if the model has
 * one, and otherwise two states for each concept, held as odds. */

static inline float sum_of(const float *values, int64_t stride) {
    line_sum sum = empty_sum();
    for (int64_t at = 0; at < stride; at += CDMCF_LINE_FLOATS)
        EACH_OF_LINE (u)
            sum.part[u] = v_add(sum.part[u], v_load(values + at + u * LANES));
    return (float)total(sum);
}

static inline void normalise(float *values, int64_t stride) {
    const float share = 1 / (sum_of(values, stride) + FLT_MIN);
    for (int64_t c = 0; c < stride; c++)
        values[c] *= share;
}

/* Weighs `from` by a step's likelihoods, and carries it to the next step or the one before. */
static inline void markov_step(const cdmcf_workspace *w, const float *from, int64_t row,
                               bool forward, float *to) {
    const cdmcf_refiner *model = w->model;
    const int64_t stride = model->stride;
    const float *restrict likelihoods = w->likelihoods + row * stride;
    float *restrict weighed = w->posterior;
    if (model->chain_start) {
        for (int64_t c = 0; c < stride; c++)
            weighed[c] = from[c] * likelihoods[c];
        normalise(weighed, stride);
        memset(to, 0, (size_t)stride * sizeof *to);
        add_product(weighed, 1, model->n_concepts,
                    forward ? model->chain_forward : model->chain_backward, stride, to);
        return;
    }
    const float *restrict onset = model->onset, *restrict offset = model->offset;
    const float *restrict rise = forward ? onset : offset, *restrict fall =
                                                               forward ? offset : onset;
    for (int64_t c = 0; c < stride; c += LANES) {
        const vec odds = v_mul(v_load(from + c), v_load(likelihoods + c)), one = v_set(1.0f);
        const vec present = v_fma(v_sub(one, v_load(offset + c)), odds, v_load(rise + c));
        const vec absent = v_fma(v_load(fall + c), odds, v_sub(one, v_load(onset + c)));
        v_store(to + c, v_div(present, absent));
    }
}

static inline float *no_message(const cdmcf_workspace *w, int64_t row) {
    float *message = w->messages + row * w->model->stride;
    for (int64_t c = 0; c < w->model->stride; c++)
        message[c] = 1;
    return message;
}

/* One less a sure class's share keeps few digits, so the other classes are added up instead. */
static inline void take_class_logits(float *values, int64_t stride) {
    normalise(values, stride);
    int64_t sure = 0;
    while (sure < stride - 1 && values[sure] <= 0.5f)
        sure++;
    const float own = values[sure];
    values[sure] = 0;
    const float logit = log_ratio_float(own + 1e-7f, sum_of(values, stride) + 1e-7f);
    take_logits(values, stride, values);
    values[sure] = logit;
}

/* Writes the posterior log odds of the next `count` steps, and moves the belief past them. */
static void markov_feature(const cdmcf_workspace *w, int64_t count, float *restrict cells) {
    const cdmcf_refiner *model = w->model;
    const int64_t stride = model->stride, first_row = w->refined % w->capacity;
    for (int64_t t = 0; t < count; t++) {
        const int64_t step = w->refined + t, row = first_row + t;
        float *message = w->messages + row * stride, *posterior = cells + t * stride;
        if (model->delay >= 0) {
            no_message(w, row);
            for (int64_t u = CDMCF_MIN(step + model->delay, w->taken - 1); u > step; u--)
                markov_step(w, message, u % w->capacity, false, message);
        }
        const float *likelihoods = w->likelihoods + row * stride, *belief = w->belief;
        for (int64_t c = 0; c < stride; c += LANES)
            v_store(posterior + c,
                    v_mul(v_mul(v_load(belief + c), v_load(likelihoods + c)), v_load(message + c)));
        if (model->chain_start)
            take_class_logits(posterior, stride);
        markov_step(w, w->belief, row, true, w->belief);
    }
    if (!model->chain_start)
        for (int64_t i = 0; i < count * stride; i++)
            cells[i] = log_ratio_float(cells[i] + FLT_MIN, 1);
}
