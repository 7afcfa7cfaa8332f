/* The decoder's calls, and that pushing steps one at a time gives the events of a whole table. */
#include "../src/decoder/tracker.h"
#include "../src/model.h"
#include "support.h"

/* Every start must be reported within the lag, once, and before its end. */
static int64_t push_video(cdmcf_tracker *tracker, const sample *s, const double *refined,
                          const int64_t *video, int64_t lag, cdmcf_event *ended) {
    const int64_t width = s->scores.n_concepts, length = video[1] - video[0];
    int64_t *open_since = zeros(width, sizeof *open_since), n_ended = 0;
    for (int64_t t = 0; t <= length; t++) {
        const int64_t at = (video[0] + t) * width;
        int64_t count;
        const cdmcf_event *changes =
            t < length ? cdmcf_tracker_push(tracker, (const double *)s->scores.cells + at,
                                            refined + at, &count)
                       : cdmcf_tracker_flush(tracker, &count);
        for (int64_t k = 0; k < count; k++) {
            cdmcf_event event = changes[k];
            const bool starts = event.last < 0;
            CHECK(open_since[event.concept_index] == (starts ? 0 : event.first + 1));
            CHECK((starts ? event.first : event.last) >= t - lag - (t == length));
            open_since[event.concept_index] = starts ? event.first + 1 : 0;
            event.first += video[0];
            event.last += video[0];
            if (!starts)
                ended[n_ended++] = event;
        }
    }
    free(open_since);
    return n_ended;
}

static void check_live(const cdmcf_model *scoring, const sample *s, bool exclusive, int64_t lag) {
    cdmcf_model *model;
    cdmcf_tracker *tracker;
    cdmcf_events *events;
    double *refined = zeros(s->n_cells, sizeof *refined);
    cdmcf_event *ended = zeros(s->n_cells, sizeof *ended);
    CHECK(with_decoder(scoring, s, exclusive, lag, NULL, &model) == CDMCF_OK);
    CHECK(cdmcf_model_apply(model, &s->scores, &s->videos, NULL, refined, NULL) == CDMCF_OK);
    CHECK(cdmcf_model_decode(model, &s->scores, &s->videos, NULL, NULL, &events) == CDMCF_OK);
    CHECK(cdmcf_tracker_create(&model->decoder, &tracker) == CDMCF_OK);
    int64_t n_ended = 0, count;
    for (int64_t v = 0; v < s->videos.count; v++)
        n_ended += push_video(tracker, s, refined, s->videos.starts + v, lag, ended + n_ended);
    qsort(ended, (size_t)n_ended, sizeof *ended, by_start);
    const cdmcf_event *items = cdmcf_events_items(events, &count);
    CHECK(count > 0 && count == n_ended &&
          memcmp(items, ended, (size_t)count * sizeof *ended) == 0);
    cdmcf_tracker_free(tracker);
    cdmcf_events_free(events);
    cdmcf_model_free(model);
    free(ended);
    free(refined);
}

static void check_refusals(const cdmcf_model *scoring, sample *s) {
    cdmcf_model *model;
    cdmcf_tracker *tracker;
    cdmcf_events *events;
    CHECK(cdmcf_model_decode(scoring, &s->scores, &s->videos, NULL, NULL, &events) ==
          CDMCF_ERROR_NO_DECODER);
    CHECK(with_decoder(scoring, s, false, -1, NULL, &model) == CDMCF_OK);
    CHECK(cdmcf_tracker_create(&model->decoder, &tracker) == CDMCF_ERROR_ARGUMENT && !tracker);
    CHECK(cdmcf_model_decode(model, &s->scores, &s->videos, NULL, NULL, NULL) ==
          CDMCF_ERROR_ARGUMENT);
    CHECK(cdmcf_model_decode(model, &s->labels, &s->videos, NULL, NULL, &events) ==
          CDMCF_ERROR_ARGUMENT);
    CHECK(cdmcf_model_decode(NULL, &s->scores, &s->videos, NULL, NULL, &events) ==
          CDMCF_ERROR_ARGUMENT);
    ((double *)s->scores.cells)[s->n_cells - 1] = 1.5;
    CHECK(cdmcf_model_decode(model, &s->scores, &s->videos, NULL, NULL, &events) ==
          CDMCF_ERROR_SCORE);
    CHECK(!events);
    cdmcf_model_free(model);
}

/* One video of three windows must be tiled with no gap. */
static void check_long_video(const cdmcf_model *scoring) {
    sample s = sample_simulate(2 * CDMCF_WINDOW_STEPS + 7, 4, false);
    const cdmcf_videos video = {(const int64_t[]){0, s.scores.n_steps}, 1};
    cdmcf_model *model;
    cdmcf_events *events;
    CHECK(with_decoder(scoring, &s, true, -1, NULL, &model) == CDMCF_OK);
    CHECK(cdmcf_model_decode(model, &s.scores, &video, NULL, NULL, &events) == CDMCF_OK);
    int64_t count;
    const cdmcf_event *items = cdmcf_events_items(events, &count);
    CHECK(count > 3 && items[0].first == 0 && items[count - 1].last == s.scores.n_steps);
    for (int64_t k = 1; k < count; k++)
        CHECK(items[k].first == items[k - 1].last &&
              items[k].concept_index != items[k - 1].concept_index);
    cdmcf_events_free(events);
    cdmcf_model_free(model);
    sample_free(&s);
}

int main(void) {
    sample s = sample_simulate(600, 4, false);
    cdmcf_model *scoring;
    CHECK(cdmcf_model_fit(&s.labels, &s.videos, NULL, NULL, &scoring) == CDMCF_OK);
    for (int64_t lag = 0; lag < 20; lag = 3 * lag + 1) {
        check_live(scoring, &s, false, lag);
        check_live(scoring, &s, true, lag);
    }
    check_long_video(scoring);
    check_refusals(scoring, &s);
    cdmcf_model_free(scoring);
    sample_free(&s);
    return 0;
}
