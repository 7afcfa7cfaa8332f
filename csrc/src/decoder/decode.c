/* A model's decoder over a table, a bounded window of one video at a time. */
#include "../model.h"
#include "../stage.h"
#include "../table.h"
#include "tiling.h"
#include "tracker.h"

enum { STEPS_A_PUSH = 256 };

struct cdmcf_events {
    cdmcf_event *items;
    int64_t count, room;
};

typedef struct {
    const cdmcf_model *model;
    const cdmcf_decoder *decoder;
    const cdmcf_table *scores;
    const double *given; /* NULL, or the refined scores of the whole table */
    const cdmcf_run *run;
    cdmcf_span all;
    cdmcf_events *events;

    double *refined, *raw_row;
    int64_t *latest; /* each concept's last event in this video, or -1 */
    cdmcf_track track;
    cdmcf_tiling tiling;
    cdmcf_tracker *tracker;

    cdmcf_stream *stream; /* in place of the three above, for a model with a delay */
    cdmcf_span video;
    cdmcf_status heard; /* of the events that the stream has given */
} job;

/* The parts of an event that two windows found are joined. */
static cdmcf_status add_event(job *j, cdmcf_event event) {
    cdmcf_events *events = j->events;
    int64_t *latest = &j->latest[event.concept_index];
    if (*latest >= 0 && events->items[*latest].last == event.first) {
        cdmcf_event *earlier = &events->items[*latest];
        earlier->last = event.last;
        earlier->confidence = CDMCF_MAX(earlier->confidence, event.confidence);
        return CDMCF_OK;
    }
    cdmcf_event *items =
        cdmcf_reserve(events->items, &events->room, events->count + 1, sizeof event);
    if (!items)
        return CDMCF_ERROR_MEMORY;
    events->items = items;
    *latest = events->count++;
    items[*latest] = event;
    return CDMCF_OK;
}

/* Adds what lies in `core` of an event whose steps count from `origin`. */
static cdmcf_status add_within(job *j, cdmcf_span core, int64_t origin, cdmcf_event event) {
    event.first = CDMCF_MAX(origin + event.first, core.first);
    event.last = CDMCF_MIN(origin + event.last, core.last);
    return event.first < event.last ? add_event(j, event) : CDMCF_OK;
}

static cdmcf_status add_chosen(job *j, cdmcf_span core, int64_t origin) {
    cdmcf_status status = CDMCF_OK;
    for (int64_t k = 0; k < j->track.n_candidates && status == CDMCF_OK; k++) {
        const cdmcf_candidate *c = &j->track.candidates[k];
        const cdmcf_event event = {c->first, c->last, c->concept_index, (float)c->confidence};
        status = c->chosen ? add_within(j, core, origin, event) : CDMCF_OK;
    }
    return status;
}

static cdmcf_status add_tiles(job *j, cdmcf_span core, cdmcf_span rows) {
    const int64_t length = rows.last - rows.first, width = j->decoder->n_concepts;
    cdmcf_tiling_solve(&j->tiling, j->decoder, length);
    cdmcf_status status = CDMCF_OK;
    for (int64_t first = 0, t = 0; first < length && status == CDMCF_OK; first = t) {
        const int32_t c = j->tiling.path[first];
        double sum = 0;
        for (; t < length && j->tiling.path[t] == c; t++)
            sum += j->tiling.probabilities[t * width + c];
        const cdmcf_event event = {first, t, c, (float)(sum / (double)(t - first))};
        status = add_within(j, core, rows.first, event);
    }
    return status;
}

static cdmcf_status search_window(job *j, const cdmcf_window *window, cdmcf_span core) {
    const bool tiles = j->decoder->settings->tiles > 0;
    cdmcf_status status = CDMCF_OK;
    for (int32_t c = 0; c < j->decoder->n_concepts && status == CDMCF_OK; c++) {
        status = cdmcf_track_propose(&j->track, j->decoder, window, c);
        cdmcf_track_choose(&j->track, j->decoder, c);
        if (tiles)
            cdmcf_tiling_add(&j->tiling, j->decoder, &j->track, c);
        else if (status == CDMCF_OK)
            status = add_chosen(j, core, window->rows.first);
    }
    return tiles && status == CDMCF_OK ? add_tiles(j, core, window->rows) : status;
}

static cdmcf_status track_window(job *j, const cdmcf_window *window, cdmcf_span video) {
    const int64_t width = j->decoder->n_concepts, first = window->rows.first;
    const int64_t calls = window->rows.last - first + (window->rows.last == video.last);
    cdmcf_status status = CDMCF_OK;
    for (int64_t t = 0; t < calls && status == CDMCF_OK; t++) {
        const cdmcf_event *changes;
        int64_t count;
        if (first + t < video.last) {
            cdmcf_table_read(j->scores, (first + t) * width, width, j->raw_row);
            changes =
                cdmcf_tracker_push(j->tracker, j->raw_row, window->refined + t * width, &count);
        } else {
            changes = cdmcf_tracker_flush(j->tracker, &count);
        }
        for (int64_t k = 0; k < count && status == CDMCF_OK; k++)
            status = changes[k].last < 0 ? CDMCF_OK : add_within(j, video, video.first, changes[k]);
    }
    return status;
}

static bool reads_refined(const cdmcf_decoder *decoder) {
    return decoder->settings->reads_refined > 0 || decoder->settings->lag >= 0;
}

/* Refining checks the scores, so they are checked here only where nothing is refined. */
static cdmcf_status read_window(job *j, const int64_t *video, cdmcf_span core,
                                cdmcf_window *window) {
    const cdmcf_span rows = window->rows;
    const int64_t width = j->decoder->n_concepts;
    cdmcf_stage stage = {j->run, core.first - j->all.first, core.last - core.first,
                         j->all.last - j->all.first};
    const cdmcf_run run = cdmcf_stage_run(&stage);
    if (j->refined) {
        window->refined = j->refined;
        return cdmcf_model_apply_span(j->model, j->scores, &(cdmcf_videos){video, 1}, rows, &run,
                                      j->refined, NULL);
    }
    if (reads_refined(j->decoder))
        window->refined = j->given + rows.first * width;
    for (int64_t t = rows.first; t < rows.last; t++)
        if (!cdmcf_table_read_probabilities(j->scores, j->decoder->scale, t * width, width,
                                            j->raw_row))
            return CDMCF_ERROR_SCORE;
    return cdmcf_cancelled(&run, 0) ? CDMCF_ERROR_CANCELLED : CDMCF_OK;
}

static cdmcf_status decode_video(job *j, const int64_t *bounds) {
    const cdmcf_span video = {bounds[0], bounds[1]};
    const int64_t length = video.last - video.first, count = (length - 1) / CDMCF_WINDOW_STEPS + 1;
    const int64_t overlap = j->tracker ? 0 : CDMCF_WINDOW_OVERLAP;
    memset(j->latest, -1, (size_t)j->decoder->n_concepts * sizeof *j->latest);
    cdmcf_status status = CDMCF_OK;
    for (int64_t k = 0; k < count && status == CDMCF_OK; k++) {
        const cdmcf_span core = {video.first + length * k / count,
                                 video.first + length * (k + 1) / count};
        cdmcf_window window = {j->scores,
                               NULL,
                               {CDMCF_MAX(video.first, core.first - overlap),
                                CDMCF_MIN(video.last, core.last + overlap)}};
        status = read_window(j, bounds, core, &window);
        if (status == CDMCF_OK)
            status = j->tracker ? track_window(j, &window, video) : search_window(j, &window, core);
    }
    return status;
}

static void hear_event(void *user, const cdmcf_event *event) {
    job *j = user;
    if (event->last >= 0 && j->heard == CDMCF_OK)
        j->heard = add_within(j, j->video, j->video.first, *event);
}

/* A delayed result depends on all earlier steps, so windows cannot be refined apart. */
static cdmcf_status stream_video(job *j, const int64_t *bounds) {
    const int64_t width = j->decoder->n_concepts;
    const int64_t cell_size = j->scores->type == CDMCF_FLOAT32 ? sizeof(float) : sizeof(double);
    j->video = (cdmcf_span){bounds[0], bounds[1]};
    memset(j->latest, -1, (size_t)width * sizeof *j->latest);
    cdmcf_status status = CDMCF_OK;
    int64_t n_ready;
    for (int64_t t = bounds[0]; t < bounds[1] && status == CDMCF_OK; t += STEPS_A_PUSH) {
        if (cdmcf_cancelled(j->run,
                            (double)(t - j->all.first) / (double)(j->all.last - j->all.first)))
            return CDMCF_ERROR_CANCELLED;
        cdmcf_table rows = *j->scores;
        rows.cells = (const char *)rows.cells + t * width * cell_size;
        rows.n_steps = CDMCF_MIN(STEPS_A_PUSH, bounds[1] - t);
        status = cdmcf_stream_push(j->stream, &rows, NULL, &n_ready);
    }
    if (status == CDMCF_OK)
        status = cdmcf_stream_flush(j->stream, NULL, &n_ready);
    return status == CDMCF_OK ? j->heard : status;
}

static int64_t longest_video(const cdmcf_videos *videos) {
    int64_t longest = 0;
    for (int64_t v = 0; v < videos->count; v++)
        longest = CDMCF_MAX(longest, videos->starts[v + 1] - videos->starts[v]);
    return longest;
}

static cdmcf_status prepare(job *j, const cdmcf_videos *videos) {
    const int64_t width = j->decoder->n_concepts;
    const int64_t steps =
        CDMCF_MIN(longest_video(videos), CDMCF_WINDOW_STEPS + 2 * CDMCF_WINDOW_OVERLAP);
    const bool streams =
        cdmcf_model_delay(j->model) >= 0 && j->decoder->settings->lag >= 0 && !j->given;
    const bool refines = reads_refined(j->decoder) && !j->given && !streams;
    j->events = cdmcf_allocate(1, sizeof *j->events);
    j->raw_row = cdmcf_allocate(width, sizeof *j->raw_row);
    j->latest = cdmcf_allocate(width, sizeof *j->latest);
    j->refined = refines ? cdmcf_allocate(steps * width, sizeof *j->refined) : NULL;
    if (!j->events || !j->raw_row || !j->latest || (refines && !j->refined))
        return CDMCF_ERROR_MEMORY;
    if (streams)
        return cdmcf_stream_create(j->model, hear_event, j, j->run, &j->stream);
    if (j->decoder->settings->lag >= 0)
        return cdmcf_tracker_create(j->decoder, &j->tracker);
    const cdmcf_status status = cdmcf_track_init(&j->track, steps);
    const bool tiles = j->decoder->settings->tiles > 0;
    return tiles && status == CDMCF_OK ? cdmcf_tiling_init(&j->tiling, steps, width) : status;
}

static int by_start(const void *one, const void *other) {
    const cdmcf_event *a = one, *b = other;
    return a->first != b->first ? (a->first > b->first ? 1 : -1)
                                : a->concept_index - b->concept_index;
}

static cdmcf_status check_input(const cdmcf_model *model, const cdmcf_table *scores,
                                const cdmcf_videos *videos) {
    const cdmcf_status status = cdmcf_model_check_input(model, scores, videos);
    if (status != CDMCF_OK || scores->type == CDMCF_LABELS)
        return status != CDMCF_OK ? status : CDMCF_ERROR_ARGUMENT;
    return model->decoder.settings ? CDMCF_OK : CDMCF_ERROR_NO_DECODER;
}

cdmcf_status cdmcf_model_decode_refined(const cdmcf_model *model, const cdmcf_table *scores,
                                        const double *refined, const cdmcf_videos *videos,
                                        const cdmcf_run *run, cdmcf_events **events) {
    if (!events)
        return CDMCF_ERROR_ARGUMENT;
    *events = NULL;
    cdmcf_status status = check_input(model, scores, videos);
    if (status != CDMCF_OK)
        return status;
    job j = {model,  &model->decoder,
             scores, refined,
             run,    .all = {videos->starts[0], videos->starts[videos->count]}};
    status = prepare(&j, videos);
    for (int64_t v = 0; v < videos->count && status == CDMCF_OK; v++) {
        const int64_t before = j.events->count;
        status = (j.stream ? stream_video : decode_video)(&j, videos->starts + v);
        if (j.events->count > before)
            qsort(j.events->items + before, (size_t)(j.events->count - before), sizeof(cdmcf_event),
                  by_start);
    }
    cdmcf_stream_free(j.stream);
    cdmcf_tracker_free(j.tracker);
    cdmcf_tiling_free(&j.tiling);
    cdmcf_track_free(&j.track);
    cdmcf_release(j.refined);
    cdmcf_release(j.latest);
    cdmcf_release(j.raw_row);
    if (status == CDMCF_OK)
        *events = j.events;
    else
        cdmcf_events_free(j.events);
    return status;
}

cdmcf_status cdmcf_model_decode(const cdmcf_model *model, const cdmcf_table *scores,
                                const cdmcf_videos *videos, const cdmcf_run *run, int8_t *decisions,
                                cdmcf_events **events) {
    const cdmcf_status status =
        cdmcf_model_decode_refined(model, scores, NULL, videos, run, events);
    if (status != CDMCF_OK || !decisions)
        return status;
    const int64_t width = scores->n_concepts, first = videos->starts[0];
    memset(decisions + first * width, 0, (size_t)((videos->starts[videos->count] - first) * width));
    for (int64_t k = 0; k < (*events)->count; k++) {
        const cdmcf_event event = (*events)->items[k];
        for (int64_t t = event.first; t < event.last; t++)
            decisions[t * width + event.concept_index] = 1;
    }
    return CDMCF_OK;
}

const cdmcf_event *cdmcf_events_items(const cdmcf_events *events, int64_t *count) {
    *count = events->count;
    return events->items;
}

void cdmcf_events_free(cdmcf_events *events) {
    if (events)
        cdmcf_release(events->items);
    cdmcf_release(events);
}

/* ---- Every candidate, for tuning ---- */

static cdmcf_status list_track(cdmcf_candidate_list *list, const cdmcf_track *track,
                               const cdmcf_decoder_rule *rule, int64_t origin) {
    const int64_t before = list->count, count = before + track->n_candidates;
    cdmcf_candidate *items = cdmcf_reserve(list->items, &list->room, count, sizeof *items);
    if (!items)
        return CDMCF_ERROR_MEMORY;
    list->items = items;
    float *features = cdmcf_reserve(list->features, &list->features_room, count,
                                    CDMCF_EVENT_FEATURES * sizeof *features);
    if (!features)
        return CDMCF_ERROR_MEMORY;
    list->features = features;
    for (; list->count < count; list->count++) {
        cdmcf_candidate c = track->candidates[list->count - before];
        cdmcf_track_describe(track, rule, &c, features + list->count * CDMCF_EVENT_FEATURES);
        c.previous += before;
        c.first += (int32_t)origin;
        c.last += (int32_t)origin;
        items[list->count] = c;
    }
    return CDMCF_OK;
}

cdmcf_status cdmcf_model_candidates(const cdmcf_model *model, const cdmcf_table *scores,
                                    const double *refined, const cdmcf_videos *videos,
                                    const cdmcf_run *run, cdmcf_candidate_list *list) {
    cdmcf_status status = check_input(model, scores, videos);
    if (status != CDMCF_OK)
        return status;
    const cdmcf_decoder *decoder = &model->decoder;
    cdmcf_track track = {0};
    status = cdmcf_track_init(&track, longest_video(videos));
    for (int64_t v = 0; v < videos->count && status == CDMCF_OK; v++) {
        const int64_t first = videos->starts[v];
        const cdmcf_window window = {scores,
                                     refined ? refined + first * scores->n_concepts : NULL,
                                     {first, videos->starts[v + 1]}};
        if (cdmcf_cancelled(run, (double)v / (double)videos->count))
            status = CDMCF_ERROR_CANCELLED;
        for (int32_t c = 0; c < decoder->n_concepts && status == CDMCF_OK; c++) {
            status = cdmcf_track_propose(&track, decoder, &window, c);
            if (status == CDMCF_OK)
                status = list_track(list, &track, &decoder->rules[c], first);
        }
    }
    cdmcf_track_free(&track);
    return status;
}

void cdmcf_candidate_list_free(cdmcf_candidate_list *list) {
    cdmcf_release(list->items);
    cdmcf_release(list->features);
}
