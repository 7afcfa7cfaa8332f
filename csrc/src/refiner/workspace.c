#include "../kernels.h"
#include "../table.h"

enum { STEPS_BETWEEN_POLLS = 1024 };

static void restart(cdmcf_workspace *w) {
    const cdmcf_refiner *model = w->model;
    w->taken = w->refined = 0;
    memset(w->behind, 0, (size_t)model->n_groups * sizeof *w->behind);
    memset(w->fill_sums, 0, (size_t)model->n_concepts * sizeof *w->fill_sums);
    memset(w->fill_masses, 0, (size_t)model->n_concepts * sizeof *w->fill_masses);
    for (int64_t c = 0; w->uses_markov && c < model->stride; c++)
        w->belief[c] =
            model->chain_start ? model->chain_start[c] : model->onset[c] / model->offset[c];
}

static void *buffer(int64_t count, size_t size, bool *complete) {
    void *memory = cdmcf_allocate(count, size);
    *complete &= memory != NULL;
    return memory;
}

#define ALLOCATE(name, count) w->name = buffer(count, sizeof *w->name, &complete)

cdmcf_status cdmcf_workspace_init(cdmcf_workspace *w, const cdmcf_refiner *model, int64_t longest,
                                  bool wants_features, const cdmcf_run *run) {
    const bool live = model->delay >= 0;
    /* In whole blocks, so that rows which were cut at a block's end never wrap around. */
    const int64_t rows =
        live ? cdmcf_round_up(model->delay, CDMCF_BLOCK_STEPS) + CDMCF_BLOCK_STEPS : longest;
    const int64_t n = model->n_concepts, stride = model->stride;
    const int64_t block = CDMCF_MIN(rows, CDMCF_BLOCK_STEPS);
    *w = (cdmcf_workspace){.model = model,
                           .kernels = cdmcf_kernels_choose(run),
                           .uses_markov = model->uses_markov || wants_features,
                           .capacity = rows};
    if (!w->kernels)
        return CDMCF_ERROR_ISA;
    bool complete = true;
    ALLOCATE(logits, rows * n);
    ALLOCATE(inputs, model->n_groups * rows);
    ALLOCATE(likelihoods, w->uses_markov * rows * stride);
    ALLOCATE(messages, w->uses_markov * rows * stride);
    ALLOCATE(fill_ahead, 2 * rows);
    ALLOCATE(beyond, live ? 0 : model->n_groups * (rows / CDMCF_BLOCK_STEPS + 1));
    ALLOCATE(fill_sums, n);
    ALLOCATE(fill_masses, n);
    ALLOCATE(last_sqrt_p, stride);
    ALLOCATE(belief, stride);
    ALLOCATE(behind, model->n_groups);
    ALLOCATE(ahead, block);
    ALLOCATE(sums, block * stride);
    ALLOCATE(features, CDMCF_F_CROWDING);
    ALLOCATE(joint, block * stride);
    ALLOCATE(views, model->n_views * block * stride);
    ALLOCATE(link_inputs, block * model->n_views * model->n_sources);
    ALLOCATE(posterior, stride);
    ALLOCATE(results, block * n + CDMCF_GROUP);
    if (!complete)
        return CDMCF_ERROR_MEMORY;
    restart(w);
    return CDMCF_OK;
}

void cdmcf_workspace_free(cdmcf_workspace *w) {
    void *buffers[] = {w->logits, w->inputs,      w->likelihoods, w->messages,    w->fill_ahead,
                       w->beyond, w->fill_sums,   w->fill_masses, w->last_sqrt_p, w->belief,
                       w->behind, w->ahead,       w->sums,        w->features,    w->joint,
                       w->views,  w->link_inputs, w->posterior,   w->results};
    for (size_t k = 0; k < sizeof buffers / sizeof *buffers; k++)
        cdmcf_release(buffers[k]);
}

/* A missing logit is the mean of the observed ones near it, or failing that its concept's usual
 * one. With a delay only earlier steps count, so that the features can use all of the delay. */
static void fill_concept(cdmcf_workspace *w, double *logits, int64_t count, int64_t c) {
    const cdmcf_refiner *model = w->model;
    const int64_t n = model->n_concepts;
    const double decay = model->settings.fill_decay, prior = model->settings.fill_prior;
    double sum = 0, mass = 0;
    for (int64_t t = count - 1; model->delay < 0 && t >= 0; t--) {
        const double logit = logits[t * n + c];
        w->fill_ahead[2 * t] = sum = decay * sum + (isnan(logit) ? 0 : logit);
        w->fill_ahead[2 * t + 1] = mass = decay * mass + !isnan(logit);
    }
    sum = w->fill_sums[c];
    mass = w->fill_masses[c];
    for (int64_t t = 0; t < count; t++) {
        double *logit = &logits[t * n + c];
        const bool missing = isnan(*logit);
        sum = decay * sum + (missing ? 0 : *logit);
        mass = decay * mass + !missing;
        if (missing)
            *logit =
                (sum + w->fill_ahead[2 * t] + prior * cdmcf_refiner_row(model, CDMCF_ROW_FILL)[c]) /
                (mass + w->fill_ahead[2 * t + 1] + prior);
    }
    w->fill_sums[c] = sum;
    w->fill_masses[c] = mass;
}

bool cdmcf_refiner_read_logits(const cdmcf_refiner *model, const cdmcf_kernels *kernels,
                               const cdmcf_table *scores, int64_t first, int64_t count,
                               double *logits, bool *any_missing) {
    const cdmcf_settings *s = &model->settings;
    const int64_t n = scores->n_concepts;
    cdmcf_table_read(scores, first * n, count * n, logits);
    if (s->softmax > 0)
        kernels->log_odds_of_softmax(logits, count, n, s->softmax);
    return kernels->to_logits(model->scale, s->zero_offset, s->one_offset, logits, count * n,
                              any_missing);
}

static cdmcf_status take(cdmcf_workspace *w, const cdmcf_table *scores, int64_t first,
                         int64_t count) {
    const cdmcf_refiner *model = w->model;

    const int64_t n = model->n_concepts;
    double *logits = w->logits + w->taken % w->capacity * n;
    const int64_t taken = w->taken;
    bool needs_filling = model->delay >= 0; /* for later pushes may have gaps */
    for (int64_t t = 0; t < count; t += CDMCF_BLOCK_STEPS) {
        const int64_t steps = CDMCF_MIN(CDMCF_BLOCK_STEPS, count - t);
        if (!cdmcf_refiner_read_logits(model, w->kernels, scores, first + t, steps, logits + t * n,
                                       &needs_filling))
            return CDMCF_ERROR_SCORE;
        if (!needs_filling) /* while the block is in the cache */
            w->kernels->take_block(w, steps);
    }
    if (!needs_filling)
        return CDMCF_OK;
    w->taken = taken;
    for (int64_t c = 0; c < n; c++)
        fill_concept(w, logits, count, c);
    for (int64_t t = 0; t < count; t += CDMCF_BLOCK_STEPS)
        w->kernels->take_block(w, CDMCF_MIN(CDMCF_BLOCK_STEPS, count - t));
    return CDMCF_OK;
}

static cdmcf_status refine_until(cdmcf_workspace *w, int64_t last, cdmcf_outputs *outputs) {
    while (w->refined < last) {
        const int64_t room = CDMCF_BLOCK_STEPS - w->refined % CDMCF_BLOCK_STEPS;
        /* A file can hold numbers that no fit gives, and that overflow only in use. */
        if (!w->kernels->refine_block(w, CDMCF_MIN(room, last - w->refined), outputs))
            return CDMCF_ERROR_DAMAGED_MODEL;
    }
    return CDMCF_OK;
}

cdmcf_status cdmcf_workspace_push(cdmcf_workspace *w, const cdmcf_table *scores, cdmcf_span rows,
                                  bool ends, cdmcf_outputs *outputs) {
    const int64_t delay = w->model->delay;
    const uint32_t mode = cdmcf_denormals_flush();
    cdmcf_status status = CDMCF_OK;
    while (rows.first < rows.last && status == CDMCF_OK) {
        const int64_t room =
            delay < 0 ? w->capacity : CDMCF_BLOCK_STEPS - w->taken % CDMCF_BLOCK_STEPS;
        const int64_t count = CDMCF_MIN(room, rows.last - rows.first);
        status = take(w, scores, rows.first, count);
        rows.first += count;
        if (status == CDMCF_OK && delay < 0)
            w->kernels->look_ahead(w);
        else if (status == CDMCF_OK)
            status = refine_until(w, w->taken - delay, outputs);
    }
    if (ends && status == CDMCF_OK)
        status = refine_until(w, w->taken, outputs);
    if (ends)
        restart(w);
    cdmcf_denormals_restore(mode);
    return status;
}

cdmcf_status cdmcf_workspace_run(cdmcf_workspace *w, const cdmcf_table *scores,
                                 const cdmcf_videos *videos, const cdmcf_run *run,
                                 cdmcf_outputs outputs) {
    const int64_t *starts = videos->starts, first = starts[0], last = starts[videos->count];
    cdmcf_status status = CDMCF_OK;
    for (int64_t v = 0, row = first, polled = row; row < last && status == CDMCF_OK;) {
        if (row >= polled) {
            polled = row + STEPS_BETWEEN_POLLS;
            if (cdmcf_cancelled(run, (double)(row - first) / (double)(last - first))) {
                status = CDMCF_ERROR_CANCELLED;
                break;
            }
        }
        const int64_t end = w->model->delay < 0 ? starts[v + 1] : CDMCF_MIN(starts[v + 1], polled);
        const bool ends = end == starts[v + 1];
        status = cdmcf_workspace_push(w, scores, (cdmcf_span){row, end}, ends, &outputs);
        row = end;
        v += ends;
    }
    return status;
}

cdmcf_status cdmcf_refiner_run(const cdmcf_refiner *model, const cdmcf_table *scores,
                               const cdmcf_videos *videos, const cdmcf_run *run,
                               cdmcf_outputs outputs) {
    cdmcf_workspace w;
    cdmcf_status status =
        cdmcf_workspace_init(&w, model, cdmcf_videos_longest(videos), outputs.slots != NULL, run);
    if (status == CDMCF_OK)
        status = cdmcf_workspace_run(&w, scores, videos, run, outputs);
    cdmcf_workspace_free(&w);
    return status;
}
