/* Takes blocks of steps through a Refiner's model. A block never wraps around the ring of rows. */

static inline int64_t lanes_in(const cdmcf_refiner *model, int64_t g) {
    return CDMCF_MIN(GROUP, model->n_concepts - g * GROUP);
}

static inline void take_likelihoods(const cdmcf_refiner *model, int64_t g,
                                    const cdmcf_inputs *restrict inputs, int64_t count,
                                    float *restrict likelihoods) {
    const float *restrict neutral = model->groups[g].neutral;
    const float power = (float)model->settings.markov_power;
    for (int64_t t = 0; t < count; t++)
        EACH_LANE (l) {
            const float evidence = power * (inputs[t].logit[l] - neutral[l]);
            const float floored = CDMCF_MAX(evidence, (float)-LOGIT_KNEE);
            likelihoods[t * model->stride + l] = exp_float(CDMCF_MIN(floored, (float)LOGIT_KNEE));
        }
}

static void take_group(const cdmcf_workspace *w, int64_t g, int64_t row, int64_t count) {
    const cdmcf_refiner *model = w->model;
    const int64_t n = model->n_concepts;
    const int lanes = (int)lanes_in(model, g);
    const double *logits = w->results + g * GROUP;
    cdmcf_inputs *restrict inputs = w->inputs + g * w->capacity + row;
    /* Lanes past the last concept read the next row, or the spare cells after the last. */
    for (int64_t t = 0; t < count; t++)
        EACH_LANE (l) {
            const float z = (float)logits[t * n + l];
            inputs[t].logit[l] = l < lanes ? z : 0;
        }
    for (int64_t t = 0; t < count; t++)
        EACH_LANE (l)
            inputs[t].p[l] = expit_float(CDMCF_MAX(inputs[t].logit[l], -80.0f));
    for (int64_t t = 0; t < count; t++)
        EACH_LANE (l)
            inputs[t].sqrt_p[l] = sqrtf(inputs[t].p[l]);
    const float *before = w->taken ? w->last_sqrt_p + g * GROUP : inputs->sqrt_p;
    EACH_LANE (l)
        inputs->jump[l] = fabsf(inputs->sqrt_p[l] - before[l]);
    for (int64_t t = 1; t < count; t++)
        EACH_LANE (l)
            inputs[t].jump[l] = fabsf(inputs[t].sqrt_p[l] - inputs[t - 1].sqrt_p[l]);
    memcpy(w->last_sqrt_p + g * GROUP, inputs[count - 1].sqrt_p, sizeof inputs->sqrt_p);
    if (w->uses_markov)
        take_likelihoods(model, g, inputs, count, w->likelihoods + row * model->stride + g * GROUP);
}

/* Writes the working logits of `count` rows from `row` on. */
static void calibrate(const cdmcf_workspace *w, int64_t row, int64_t count, double *restrict to) {
    const int64_t n = w->model->n_concepts;
    const double *restrict slope = cdmcf_refiner_row(w->model, CDMCF_ROW_SLOPE);
    const double *restrict bias = cdmcf_refiner_row(w->model, CDMCF_ROW_BIAS);
    const double *restrict logits = w->logits + row * n;
    for (int64_t t = 0; t < count; t++)
        for (int64_t c = 0; c < n; c++)
            to[t * n + c] = mul_add(slope[c], logits[t * n + c], bias[c]);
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

static inline void copy_rows(const float *restrict from, int64_t count, float *restrict to,
                             int64_t stride) {
    for (int64_t t = 0; t < count; t++)
        EACH_LANE (l)
            to[t * stride + l] = from[t * GROUP + l];
}

/* Hands over the features from `first` to before `end` for the group's cells that have a slot. */
static void export_features(const cdmcf_workspace *w, int64_t g, int64_t count, int first, int end,
                            const float *values, int64_t feature_stride, int64_t stride,
                            const cdmcf_outputs *outputs) {
    const int64_t lanes = lanes_in(w->model, g);
    for (int64_t t = 0; t < count; t++)
        for (int64_t l = 0; l < lanes; l++) {
            const int64_t slot = outputs->slots[t * w->model->n_concepts + g * GROUP + l];
            for (int k = first; slot >= 0 && k < end; k++)
                outputs->features[slot * CDMCF_FEATURES + k] =
                    values[(k - first) * feature_stride + t * stride + l];
        }
}

/* What a group's own scores add to its sums, and what it offers to the other concepts. */
static void refine_group(const cdmcf_workspace *w, int64_t g, int64_t count, const float *positions,
                         const cdmcf_outputs *outputs) {
    const cdmcf_refiner *model = w->model;
    const cdmcf_group *group = &model->groups[g];
    const cdmcf_inputs *inputs = w->inputs + g * w->capacity + w->refined % w->capacity;
    const int64_t stride = model->stride;
    const float peak_decay = (float)model->settings.peak_decay;
    uint32_t wanted = outputs->slots ? UINT32_MAX : group->weighed;
    for (int64_t v = 0; v < model->n_views; v++)
        wanted |= UINT32_C(1) << cdmcf_view_feature(v);
    cdmcf_feature *f = w->features;
    cdmcf_side spare, *behind = w->behind + g, *next = &spare;
    see_ahead(w, g, count);
    for (int64_t t = 0; t < count; t++) {
        begin_features(wanted, behind, &w->ahead[t], inputs + t, positions[t], t, f);
        absorb(group, peak_decay, behind, inputs + t, next);
        cdmcf_side *done = behind;
        behind = next;
        next = done;
    }
    if (behind == &spare)
        w->behind[g] = spare;
    const float *restrict mean_p = f[CDMCF_F_SQRT_OF_MEAN + CDMCF_OVER_4];
    float *restrict crowding = w->joint + g * GROUP;
    for (int64_t t = 0; t < count; t++)
        EACH_LANE (l)
            crowding[t * stride + l] = group->crowds[l] * mean_p[t * GROUP + l];

    finish_features(wanted, count, f);
    weigh_features(group, f, count, w->sums + g * GROUP, stride);
    for (int64_t v = 0; v < model->n_views; v++)
        copy_rows(f[cdmcf_view_feature(v)], count, w->views + v * count * stride + g * GROUP,
                  stride);
    if (outputs->slots)
        export_features(w, g, count, 0, CDMCF_F_CROWDING, (const float *)f, STEPS * GROUP, GROUP,
                        outputs);
}

/* Turns each concept's mean probability into a measure of the others'. */
static void crowding_feature(const cdmcf_refiner *model, int64_t count, float *cells) {
    const int64_t stride = model->stride, width = model->n_groups * GROUP;
    const float floor = (float)model->settings.crowding_floor;
    float totals[STEPS];
    for (int64_t t = 0; t < count; t++) {
        float sums[GROUP] = {0};
        for (int64_t c = 0; c < width; c += GROUP)
            EACH_LANE (l)
                sums[l] += cells[t * stride + c + l];
        totals[t] = ((sums[0] + sums[1]) + (sums[2] + sums[3])) +
                    ((sums[4] + sums[5]) + (sums[6] + sums[7]));
    }
    for (int64_t t = 0; t < count; t++, cells += stride)
        for (int64_t c = 0; c < width; c += GROUP)
            EACH_LANE (l)
                cells[c + l] = log_ratio_float(totals[t] - cells[c + l] + floor, floor);
}

/* Adds a feature that needs all of a step's concepts. */
static void add_joint_feature(const cdmcf_workspace *w, int k, int64_t count,
                              const cdmcf_outputs *outputs) {
    const int64_t stride = w->model->stride;
    for (int64_t g = 0; g < w->model->n_groups; g++) {
        const float *restrict values = w->joint + g * GROUP;
        const float *restrict weights = w->model->groups[g].weights[k];
        float *restrict sums = w->sums + g * GROUP;
        for (int64_t at = 0; at < count * stride; at += stride)
            EACH_LANE (l)
                sums[at + l] = mul_add_float(weights[l], values[at + l], sums[at + l]);
        if (outputs->slots)
            export_features(w, g, count, k, k + 1, values, 0, stride, outputs);
    }
}

static void gather_link_inputs(const cdmcf_workspace *w, int64_t count, float *restrict inputs) {
    const cdmcf_refiner *model = w->model;
    const int64_t m = model->n_sources;
    bool in_place = true; /* as when every concept is a source */
    for (int64_t k = 0; k < m; k++)
        in_place &= model->sources[k] == k;
    for (int64_t v = 0; v < model->n_views; v++) {
        const float *restrict centres = model->link_centres + v * m;
        const float *restrict view = w->views + v * count * model->stride;
        float *restrict row = inputs + v * m;
        for (int64_t t = 0; t < count; t++, view += model->stride, row += model->n_views * m)
            if (in_place)
                for (int64_t k = 0; k < m; k++)
                    row[k] = view[k] - centres[k];
            else
                for (int64_t k = 0; k < m; k++)
                    row[k] = view[model->sources[k]] - centres[k];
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
            results[t * n + c] = mul_add(weight[c], results[t * n + c], sums[c] + intercept[c]);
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
        double result = mul_add(gradients[c], CDMCF_MIN(sum, knots[c]) - knots[c], level[c]);
        for (int k = 0; k < CDMCF_KNOTS; k++) {
            const double from = knots[k * n + c];
            const double to = k + 1 < CDMCF_KNOTS ? knots[(k + 1) * n + c] : DBL_MAX;
            const double raised = from > sum ? from : sum;
            result =
                mul_add(gradients[(k + 1) * n + c], (to < raised ? to : raised) - from, result);
        }
        sums[c] = result + CDMCF_MAX(excess, 0);
    }
}

static bool finish_block(const cdmcf_workspace *w, int64_t count, double *probabilities) {
    const int64_t n = w->model->n_concepts;
    const double *logits = w->logits + w->refined % w->capacity * n;
    add_logits(w, count, w->results);
    for (int64_t t = 0; t < count; t++)
        map_sums(w->model, logits + t * n, w->results + t * n);
    if (!to_probabilities(w->results, count * n, probabilities))
        return false;
    for (int64_t t = 0; w->model->exclusive && t < count; t++, probabilities += n)
        cdmcf_sum_to_one(probabilities, cdmcf_refiner_row(w->model, CDMCF_ROW_SHARE), n);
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
    crowding_feature(model, count, w->joint);
    add_joint_feature(w, CDMCF_F_CROWDING, count, outputs);
    if (w->uses_markov) {
        markov_feature(w, count, w->joint);
        add_joint_feature(w, CDMCF_F_MARKOV, count, outputs);
    }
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
