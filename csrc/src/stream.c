/* One video as it arrives: a Refiner's workspace, and behind it the decoder's tracker. */
#include <float.h>

#include "decoder/tracker.h"
#include "model.h"
#include "refiner/workspace.h"
#include "table.h"

struct cdmcf_stream {
    const cdmcf_model *model;
    cdmcf_workspace workspace;
    cdmcf_status damage; /* once a model has overflowed, the workspace is of no use */
    double *ready;       /* the rows of one block, or of a flush */

    /* NULL or zero if nobody listens for events. */
    cdmcf_event_handler on_event;
    void *user;
    cdmcf_tracker *tracker;
    double *raw; /* step t waits for its refined row in row t % raw_rows */
    int64_t raw_rows;
};

static cdmcf_status prepare(cdmcf_stream *stream, const cdmcf_run *run) {
    const cdmcf_model *model = stream->model;
    const int64_t width = model->head.n_concepts, delay = model->refiner.delay;
    cdmcf_status status = cdmcf_workspace_init(&stream->workspace, &model->refiner, 0, false, run);
    if (status == CDMCF_OK && stream->on_event)
        status = cdmcf_tracker_create(&model->decoder, &stream->tracker);
    if (status != CDMCF_OK)
        return status == CDMCF_ERROR_ARGUMENT ? CDMCF_ERROR_NO_DELAY : status;
    stream->raw_rows = stream->on_event ? delay + CDMCF_BLOCK_STEPS : 0;
    stream->raw = cdmcf_allocate(stream->raw_rows * width, sizeof *stream->raw);
    stream->ready =
        cdmcf_allocate(CDMCF_MAX(delay, CDMCF_BLOCK_STEPS) * width, sizeof *stream->ready);
    return stream->raw && stream->ready ? CDMCF_OK : CDMCF_ERROR_MEMORY;
}

cdmcf_status cdmcf_stream_create(const cdmcf_model *model, cdmcf_event_handler on_event, void *user,
                                 const cdmcf_run *run, cdmcf_stream **result) {
    if (result)
        *result = NULL;
    if (!result || !model)
        return CDMCF_ERROR_ARGUMENT;
    if (cdmcf_model_delay(model) < 0)
        return model->head.adapts ? CDMCF_ERROR_NOT_ADAPTED : CDMCF_ERROR_NO_DELAY;
    cdmcf_stream *stream = cdmcf_allocate(1, sizeof *stream);
    if (!stream)
        return CDMCF_ERROR_MEMORY;
    *stream = (cdmcf_stream){.model = model, .on_event = on_event, .user = user};
    const cdmcf_status status = prepare(stream, run);
    if (status == CDMCF_OK)
        *result = stream;
    else
        cdmcf_stream_free(stream);
    return status;
}

void cdmcf_stream_free(cdmcf_stream *stream) {
    if (!stream)
        return;
    cdmcf_workspace_free(&stream->workspace);
    cdmcf_tracker_free(stream->tracker);
    cdmcf_release(stream->raw);
    cdmcf_release(stream->ready);
    cdmcf_release(stream);
}

static double *raw_row(const cdmcf_stream *stream, int64_t step) {
    return stream->raw + step % stream->raw_rows * stream->model->head.n_concepts;
}

static void announce(const cdmcf_stream *stream, const cdmcf_event *events, int64_t count) {
    for (int64_t k = 0; k < count; k++)
        stream->on_event(stream->user, &events[k]);
}

/* Takes at most a block of rows, and adds those that become ready to the caller's. */
static cdmcf_status advance(cdmcf_stream *stream, const cdmcf_table *scores, cdmcf_span rows,
                            bool ends, double *refined, int64_t *n_ready) {
    cdmcf_workspace *w = &stream->workspace;
    const int64_t width = stream->model->head.n_concepts, first = w->refined;
    for (int64_t t = rows.first; stream->tracker && t < rows.last; t++)
        cdmcf_table_read(scores, t * width, width, raw_row(stream, w->taken + t - rows.first));
    cdmcf_outputs outputs = {.probabilities = stream->ready};
    stream->damage = cdmcf_workspace_push(w, scores, rows, ends, &outputs);
    if (stream->damage != CDMCF_OK)
        return stream->damage;
    const int64_t count = (outputs.probabilities - stream->ready) / width;
    if (refined)
        memcpy(refined + *n_ready * width, stream->ready,
               (size_t)(count * width) * sizeof *refined);
    *n_ready += count;
    for (int64_t t = 0, n_events; stream->tracker && t < count; t++) {
        const cdmcf_event *events = cdmcf_tracker_push(stream->tracker, raw_row(stream, first + t),
                                                       stream->ready + t * width, &n_events);
        announce(stream, events, n_events);
    }
    return CDMCF_OK;
}

static bool are_allowed(const cdmcf_table *scores, int32_t scale) {
    const double most = scale == CDMCF_SCALE_LOGIT ? DBL_MAX : 1;
    const double least = scale == CDMCF_SCALE_LOGIT ? -DBL_MAX : 0;
    bool refused = false;
    for (int64_t i = 0; i < scores->n_steps * scores->n_concepts; i++) {
        const double score = cdmcf_table_score(scores, i);
        refused |= (score < least) | (score > most);
    }
    return !refused;
}

cdmcf_status cdmcf_stream_push(cdmcf_stream *stream, const cdmcf_table *scores, double *refined,
                               int64_t *n_ready) {
    if (!stream || !n_ready)
        return CDMCF_ERROR_ARGUMENT;
    *n_ready = 0;
    if (!cdmcf_table_is_valid(scores) || scores->type == CDMCF_LABELS ||
        scores->n_concepts != stream->model->head.n_concepts)
        return CDMCF_ERROR_ARGUMENT;
    if (!are_allowed(scores, stream->model->head.scale))
        return CDMCF_ERROR_SCORE;
    cdmcf_status status = stream->damage;
    for (int64_t t = 0; t < scores->n_steps && status == CDMCF_OK; t += CDMCF_BLOCK_STEPS) {
        const cdmcf_span rows = {t, CDMCF_MIN(t + CDMCF_BLOCK_STEPS, scores->n_steps)};
        status = advance(stream, scores, rows, false, refined, n_ready);
    }
    return status;
}

cdmcf_status cdmcf_stream_flush(cdmcf_stream *stream, double *refined, int64_t *n_ready) {
    if (!stream || !n_ready)
        return CDMCF_ERROR_ARGUMENT;
    *n_ready = 0;
    cdmcf_status status = stream->damage;
    if (status == CDMCF_OK)
        status = advance(stream, NULL, (cdmcf_span){0, 0}, true, refined, n_ready);
    if (status == CDMCF_OK && stream->tracker) {
        int64_t n_events;
        const cdmcf_event *events = cdmcf_tracker_flush(stream->tracker, &n_events);
        announce(stream, events, n_events);
    }
    return status;
}
