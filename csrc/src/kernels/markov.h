/* Forward and backward steps of hidden Markov models: one chain over all classes if the model has
 * one, and otherwise two states for each concept, held as odds. */

static inline float sum_of(const float *values, int64_t stride) {
    line_sum sum = empty_sum();
    for (int64_t at = 0; at < stride; at += CDMCF_LINE_FLOATS)
        EACH_OF_LINE (u)
            sum.part[u] = v_add(sum.part[u], v_load(values + at + u * LANES));
    return (float)total(sum);
}

/* Weighs `from` by a step's likelihoods, and carries it to the next step or the one before. */
static void markov_step(const cdmcf_workspace *w, const float *from, int64_t row, bool forward,
                        float *to) {
    const cdmcf_refiner *model = w->model;
    const int64_t stride = model->stride;
    const float *restrict likelihoods = w->likelihoods + row * stride;
    float *restrict weighed = w->posterior;
    for (int64_t c = 0; c < stride; c++)
        weighed[c] = from[c] * likelihoods[c];
    if (model->chain_start) {
        const float share = 1 / (sum_of(weighed, stride) + FLT_MIN);
        for (int64_t c = 0; c < stride; c++)
            weighed[c] *= share;
        memset(to, 0, (size_t)stride * sizeof *to);
        add_product(weighed, 1, model->n_concepts,
                    forward ? model->chain_forward : model->chain_backward, stride, to);
        return;
    }
    const float *restrict onset = model->onset, *restrict offset = model->offset;
    const float *restrict rise = forward ? onset : offset, *restrict fall =
                                                               forward ? offset : onset;
    for (int64_t c = 0; c < stride; c++)
        to[c] = (rise[c] + (1 - offset[c]) * weighed[c]) / (1 - onset[c] + fall[c] * weighed[c]);
}

static inline float *no_message(const cdmcf_workspace *w, int64_t row) {
    float *message = w->messages + row * w->model->stride;
    for (int64_t c = 0; c < w->model->stride; c++)
        message[c] = 1;
    return message;
}

/* Writes the posterior log odds of the next step to `markov`, and moves the belief past it. */
static void markov_feature(const cdmcf_workspace *w, int64_t step) {
    const cdmcf_refiner *model = w->model;
    const int64_t stride = model->stride, row = step % w->capacity;
    float *message = w->messages + row * stride;
    if (model->delay >= 0) {
        no_message(w, row);
        for (int64_t t = CDMCF_MIN(step + model->delay, w->taken - 1); t > step; t--)
            markov_step(w, message, t % w->capacity, false, message);
    }
    const float *likelihoods = w->likelihoods + row * stride, *belief = w->belief;
    float *restrict feature = w->markov;
    for (int64_t c = 0; c < stride; c++)
        feature[c] = belief[c] * likelihoods[c] * message[c];
    if (model->chain_start) {
        const float share = 1 / (sum_of(feature, stride) + FLT_MIN);
        for (int64_t c = 0; c < stride; c++)
            feature[c] = logit_float(feature[c] * share);
    } else {
        for (int64_t c = 0; c < stride; c++)
            feature[c] = log_ratio_float(feature[c] + FLT_MIN, 1);
    }
    markov_step(w, w->belief, row, true, w->belief);
}
