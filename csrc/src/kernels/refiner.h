/* Takes blocks of steps through a Refiner's model. A block never wraps around the ring of rows. */

static inline int64_t lanes_in(const cdmcf_refiner *model, int64_t g) {
    return CDMCF_MIN(GROUP, model->n_concepts - g * GROUP);
}

static void take_group(const cdmcf_workspace *w, int64_t g, int64_t row, int64_t count) {
    const cdmcf_refiner *model = w->model;
    const int64_t n = model->n_concepts, lanes = lanes_in(model, g);
    const double *logits = w->results + g * GROUP;
    cdmcf_inputs *restrict inputs = w->inputs + g * w->capacity + row;
    for (int64_t t = 0; t < count; t++)
        if (lanes == GROUP)
            EACH_LANE (l)
                inputs[t].logit[l] = (float)logits[t * n + l];
        else
            for (int l = 0; l < lanes; l++)
                inputs[t].logit[l] = (float)logits[t * n + l];
    for (int64_t t = 0; t < count; t++)
        EACH_LANE (l) {
            const float z = inputs[t].logit[l], p = expit_float(CDMCF_MAX(z, -80.0f));
            inputs[t].p[l] = p;
            inputs[t].sqrt_p[l] = sqrtf(p);
        }
    float last[GROUP];
    memcpy(last, w->taken ? w->last_sqrt_p + g * GROUP : inputs->sqrt_p, sizeof last);
    for (int64_t t = 0; t < count; t++)
        EACH_LANE (l) {
            inputs[t].jump[l] = fabsf(inputs[t].sqrt_p[l] - last[l]);
            last[l] = inputs[t].sqrt_p[l];
        }
    memcpy(w->last_sqrt_p + g * GROUP, last, sizeof last);

    const float *neutral = model->groups[g].neutral, power = (float)model->settings.markov_power;
    for (int64_t t = 0; w->uses_markov && t < count; t++) {
        float likelihoods[GROUP];
        EACH_LANE (l) {
            const float evidence = power * (inputs[t].logit[l] - neutral[l]);
            const float floored = CDMCF_MAX(evidence, (float)-LOGIT_KNEE);
            likelihoods[l] = exp_float(CDMCF_MIN(floored, (float)LOGIT_KNEE));
        }
        memcpy(w->likelihoods + (row + t) * model->stride + g * GROUP, likelihoods,
               sizeof likelihoods);
    }
}

/* Writes the working logits of `count` rows from `row` on. */
static void calibrate(const cdmcf_workspace *w, int64_t row, int64_t count, double *restrict to) {
    const int64_t n = w->model->n_concepts;
    const double *restrict slope = cdmcf_refiner_row(w->model, CDMCF_ROW_SLOPE);
    const double *restrict bias = cdmcf_refiner_row(w->model, CDMCF_ROW_BIAS);
    const double *restrict logits = w->logits + row * n;
    for (int64_t t = 0; t < count; t++)
        for (int64_t c = 0; c < n; c++)
            to[t * n + c] = slope[c] * logits[t * n + c] + bias[c];
    squash(to, count * n);
}

static void take_block(cdmcf_workspace *w, int64_t count) {
    const int64_t row = w->taken % w->capacity;
    calibrate(w, row, count, w->results);
    for (int64_t g = 0; g < w->model->n_groups; g++)
        take_group(w, g, row, count);
    w->taken += count;
}

static inline cdmcf_side *beyond_block(const cdmcf_workspace *w, int64_t g, int64_t block) {
    return w->beyond + g * (w->capacity / STEPS + 1) + block;
}

static void look_ahead(cdmcf_workspace *w) {
    for (int64_t g = 0; g < w->model->n_groups; g++) {
        cdmcf_side side = {0};
        for (int64_t block = (w->taken - 1) / STEPS, end = w->taken; block >= 0; block--) {
            *beyond_block(w, g, block) = side;
            absorb_back(w, g, end - 1, block ? end - block * STEPS : 0, &side);
            end = block * STEPS;
        }
    }
    if (!w->uses_markov)
        return;
    float *message = no_message(w, w->taken - 1);
    for (int64_t t = w->taken - 1; t > 0; t--, message -= w->model->stride)
        markov_step(w, message, t, false, message - w->model->stride);
}

/* Fills `ahead` with what each of the block's steps may see of the later ones. */
static void see_ahead(const cdmcf_workspace *w, int64_t g, int64_t count) {
    const cdmcf_refiner *model = w->model;
    if (model->delay < 0) {
        const cdmcf_inputs *inputs = w->inputs + g * w->capacity + w->refined;
        w->ahead[count - 1] = *beyond_block(w, g, w->refined / STEPS);
        for (int64_t t = count - 1; t > 0; t--)
            absorb(&model->groups[g], (float)model->settings.peak_decay, &w->ahead[t], inputs + t,
                   &w->ahead[t - 1]);
        return;
    }
    for (int64_t t = 0, step = w->refined; t < count; t++, step++) {
        const int64_t farthest = CDMCF_MIN(step + model->delay, w->taken - 1);
        w->ahead[t] = (cdmcf_side){0};
        absorb_back(w, g, farthest % w->capacity, farthest - step, &w->ahead[t]);
    }
}

/* From -1/2 to 1/2. With a delay the end of the video is not known, so it rises ever more slowly.
 */
static inline float position_of(const cdmcf_workspace *w, int64_t step) {
    const double elapsed = (double)step + 0.5;
    const double whole =
        w->model->delay < 0 ? (double)w->taken : elapsed + w->model->settings.position_steps;
    return (float)(elapsed / whole - 0.5);
}

/* What a group's own scores add to its sums, and what it offers to the other concepts. */
static void refine_group(const cdmcf_workspace *w, int64_t g, int64_t count, const float *positions,
                         const cdmcf_outputs *outputs) {
    const cdmcf_refiner *model = w->model;
    const cdmcf_group *group = &model->groups[g];
    const cdmcf_inputs *inputs = w->inputs + g * w->capacity + w->refined % w->capacity;
    const int64_t stride = model->stride, lanes = lanes_in(model, g);
    const float peak_decay = (float)model->settings.peak_decay;
    cdmcf_side behind[2] = {w->behind[g]};
    see_ahead(w, g, count);
    for (int64_t t = 0; t < count; t++) {
        const int64_t at = t * stride + g * GROUP;
        feature_table f;
        own_features(&behind[t % 2], &w->ahead[t], inputs + t, positions[t], f);
        absorb(group, peak_decay, &behind[t % 2], inputs + t, &behind[1 - t % 2]);
        weigh_features(group, f, w->sums + at);
        float *restrict mean_p = w->mean_p + at;
        const float *restrict root = f[CDMCF_F_SQRT_OF_MEAN + CDMCF_OVER_4];
        EACH_LANE (l)
            mean_p[l] = group->crowds[l] * root[l] * root[l];
        for (int64_t v = 0; v < model->n_views; v++)
            memcpy(w->views + v * count * stride + at, f[cdmcf_view_feature(v)], sizeof f[0]);
        for (int64_t l = 0; outputs->slots && l < lanes; l++) {
            const int64_t slot = outputs->slots[t * model->n_concepts + g * GROUP + l];
            for (int k = 0; slot >= 0 && k < CDMCF_F_CROWDING; k++)
                outputs->features[slot * CDMCF_FEATURES + k] = f[k][l];
        }
    }
    w->behind[g] = behind[count % 2];
}

/* Adds the two features that need all of a step's concepts. */
static void refine_step(const cdmcf_workspace *w, int64_t t, const cdmcf_outputs *outputs) {
    const cdmcf_refiner *model = w->model;
    const int64_t n = model->n_concepts;
    const float *restrict mean_p = w->mean_p + t * model->stride;
    const float all = sum_of(mean_p, model->stride), floor = (float)model->settings.crowding_floor;
    if (w->uses_markov)
        markov_feature(w, w->refined + t);
    float *restrict crowding = w->crowding, *restrict sums = w->sums + t * model->stride;
    const float *restrict markov = w->markov;
    for (int64_t g = 0, c = 0; g < model->n_groups; g++, c += GROUP) {
        const float (*weights)[GROUP] = (const float (*)[GROUP])model->groups[g].weights;
        float added[GROUP];
        EACH_LANE (l)
            crowding[c + l] = log_ratio_float(all - mean_p[c + l] + floor, floor);
        EACH_LANE (l)
            added[l] = weights[CDMCF_F_CROWDING][l] * crowding[c + l] +
                       weights[CDMCF_F_MARKOV][l] * markov[c + l];
        EACH_LANE (l)
            sums[c + l] += added[l];
    }
    for (int64_t c = 0; outputs->slots && c < n; c++) {
        const int64_t slot = outputs->slots[t * n + c];
        if (slot >= 0) {
            outputs->features[slot * CDMCF_FEATURES + CDMCF_F_CROWDING] = crowding[c];
            outputs->features[slot * CDMCF_FEATURES + CDMCF_F_MARKOV] = markov[c];
        }
    }
}

static void gather_link_inputs(const cdmcf_workspace *w, int64_t count, float *restrict inputs) {
    const cdmcf_refiner *model = w->model;
    const int64_t m = model->n_sources;
    for (int64_t t = 0; t < count; t++)
        for (int64_t v = 0; v < model->n_views; v++, inputs += m) {
            const float *restrict view = w->views + (v * count + t) * model->stride;
            const float *restrict centres = model->link_centres + v * m;
            for (int64_t k = 0; k < m; k++)
                inputs[k] = view[model->sources[k]] - centres[k];
        }
}

static void add_logits(const cdmcf_workspace *w, int64_t count, double *restrict results) {
    const int64_t n = w->model->n_concepts;
    const double *restrict weight = cdmcf_refiner_row(w->model, CDMCF_ROW_WEIGHTS + CDMCF_F_LOGIT);
    const double *restrict intercept = cdmcf_refiner_row(w->model, CDMCF_ROW_INTERCEPT);
    calibrate(w, w->refined % w->capacity, count, results);
    for (int64_t t = 0; t < count; t++) {
        const float *restrict sums = w->sums + t * w->model->stride;
        for (int64_t c = 0; c < n; c++)
            results[t * n + c] = weight[c] * results[t * n + c] + (sums[c] + intercept[c]);
    }
}

/* Takes a step's sums along each concept's broken line. */
static void map_sums(const cdmcf_refiner *model, const double *restrict logits,
                     double *restrict sums) {
    const int64_t n = model->n_concepts;
    const double *restrict knots = cdmcf_refiner_row(model, CDMCF_ROW_KNOTS);
    const double *restrict gradients = cdmcf_refiner_row(model, CDMCF_ROW_GRADIENTS);
    const double *restrict level = cdmcf_refiner_row(model, CDMCF_ROW_LEVEL);
    const double *restrict ceiling = cdmcf_refiner_row(model, CDMCF_ROW_CEILING);
    for (int64_t c = 0; c < n; c++) {
        const double sum = sums[c], excess = logits[c] - ceiling[c];
        double result = level[c] + gradients[c] * (CDMCF_MIN(sum, knots[c]) - knots[c]);
        for (int k = 0; k < CDMCF_KNOTS; k++) {
            const double from = knots[k * n + c];
            const double to = k + 1 < CDMCF_KNOTS ? knots[(k + 1) * n + c] : DBL_MAX;
            const double raised = from > sum ? from : sum;
            result += gradients[(k + 1) * n + c] * ((to < raised ? to : raised) - from);
        }
        sums[c] = result + CDMCF_MAX(excess, 0);
    }
}

static bool finish_block(const cdmcf_workspace *w, int64_t count, double *probabilities) {
    const int64_t n = w->model->n_concepts;
    add_logits(w, count, w->results);
    for (int64_t t = 0; t < count; t++)
        map_sums(w->model, w->logits + (w->refined % w->capacity + t) * n, w->results + t * n);
    if (!to_probabilities(w->results, count * n, probabilities))
        return false;
    for (int64_t t = 0; w->model->exclusive && t < count; t++, probabilities += n) {
        double all = 0;
        for (int64_t c = 0; c < n; c++)
            all += probabilities[c];
        for (int64_t c = 0; c < n; c++)
            probabilities[c] /= all;
    }
    return true;
}

static bool refine_block(cdmcf_workspace *w, int64_t count, cdmcf_outputs *outputs) {
    const cdmcf_refiner *model = w->model;
    const int64_t size = count * model->n_concepts, depth = model->n_views * model->n_sources;
    float positions[STEPS];
    for (int64_t t = 0; t < count; t++)
        positions[t] = position_of(w, w->refined + t);
    memset(w->sums, 0, (size_t)(count * model->stride) * sizeof *w->sums);
    for (int64_t g = 0; g < model->n_groups; g++)
        refine_group(w, g, count, positions, outputs);
    for (int64_t t = 0; t < count; t++)
        refine_step(w, t, outputs);
    float *link_inputs = outputs->link_inputs ? outputs->link_inputs : w->link_inputs;
    gather_link_inputs(w, count, link_inputs);
    if (outputs->probabilities || outputs->sums)
        add_product(link_inputs, count, depth, model->links, model->stride, w->sums);
    if (outputs->sums) {
        add_logits(w, count, outputs->sums);
        outputs->sums += size;
    }
    if (outputs->probabilities) {
        if (!finish_block(w, count, outputs->probabilities))
            return false;
        outputs->probabilities += size;
    }
    if (outputs->slots)
        outputs->slots += size;
    if (outputs->link_inputs)
        outputs->link_inputs += count * depth;
    w->refined += count;
    return true;
}
