/* A call that is added here runs under the sanitizers, on several threads, with each allocation
 * failing and each progress report cancelling, and, if it takes a model, under the fuzzer. */
#include "../src/refiner/interface.h"
#include "support.h"

#define TRY(call) (status = status == CDMCF_OK ? (call) : status)

/* All but the first row, which must be as in `refined`, and as many cues as the model has. */
static cdmcf_status use_span(const cdmcf_model *model, const sample *s, const cdmcf_run *run,
                             const double *refined) {
    const cdmcf_span span = {s->videos.starts[0] + 1, s->videos.starts[s->videos.count]};
    const int64_t width = s->scores.n_concepts, n_cells = (span.last - span.first) * width;
    if (n_cells <= 0)
        return CDMCF_OK;
    double *rows = zeros(n_cells, sizeof *rows);
    cdmcf_status status =
        cdmcf_model_apply_span(model, &s->scores, &s->videos, span, run, rows, NULL);
    CHECK(status != CDMCF_OK ||
          memcmp(rows, refined + span.first * width, (size_t)n_cells * sizeof *rows) == 0);
    free(rows);
    cdmcf_status with_cues = CDMCF_ERROR_ARGUMENT;
    for (int32_t n = 32; n > 0 && status == CDMCF_OK && with_cues == CDMCF_ERROR_ARGUMENT; n--) {
        float *cues = zeros(n * n_cells, sizeof *cues);
        with_cues = cdmcf_model_cues(model, &s->scores, &s->videos, span, n, run, cues);
        free(cues);
    }
    return with_cues == CDMCF_ERROR_ARGUMENT ? status : with_cues;
}

/* The events must be the decisions, lie within videos, and tile them if the model says so. */
static cdmcf_status use_decoder(const cdmcf_model *model, const sample *s, const cdmcf_run *run,
                                const double *refined) {
    int8_t *decisions = zeros(s->n_cells, sizeof *decisions);
    cdmcf_events *events;
    cdmcf_status status =
        cdmcf_model_decode(model, &s->scores, &s->videos, run, decisions, &events);
    CHECK((status == CDMCF_OK) == (events != NULL));
    int64_t count = 0, cells = 0;
    const cdmcf_event *items = events ? cdmcf_events_items(events, &count) : NULL;
    for (int64_t k = 0, v = 0; k < count; k++) {
        while (s->videos.starts[v + 1] <= items[k].first)
            v++;
        CHECK(items[k].first >= s->videos.starts[v] && items[k].first < items[k].last);
        CHECK(items[k].last <= s->videos.starts[v + 1]);
        CHECK(items[k].confidence >= 0 && items[k].confidence <= 1);
        cells += items[k].last - items[k].first;
    }
    for (int64_t i = 0; i < s->n_cells; i++)
        cells -= decisions[i];
    CHECK(cells == 0);
    cdmcf_events_free(events);
    free(decisions);

    cdmcf_candidate_list list = {0};
    TRY(cdmcf_model_candidates(model, &s->scores, refined, &s->videos, run, &list));
    cdmcf_candidates_choose(list.items, list.count);
    cdmcf_candidate_list_free(&list);
    return status == CDMCF_ERROR_NO_DECODER ? CDMCF_OK : status;
}

cdmcf_status with_decoder(const cdmcf_model *model, const sample *s, bool exclusive, int64_t lag,
                          const cdmcf_run *run, cdmcf_model **result) {
    int32_t count;
    const cdmcf_section *old = cdmcf_model_sections(model, &count);
    const int64_t size = cdmcf_decoder_size(s->scores.n_concepts);
    void *decoder = zeros(size, 1);
    cdmcf_section *sections = zeros(count + 1, sizeof *sections);
    sections[0] = (cdmcf_section){CDMCF_SECTION_DECODER, decoder, size}; /* the first counts */
    memcpy(sections + 1, old, (size_t)count * sizeof *old);
    *result = NULL;
    cdmcf_status status = cdmcf_decoder_adapt(&s->scores, &s->videos, cdmcf_model_scale(model),
                                              exclusive, lag, run, decoder);
    TRY(cdmcf_model_build(sections, count + 1, result));
    free(sections);
    free(decoder);
    return status;
}

/* Whole videos and live, with any concepts and with one class a step. */
static cdmcf_status use_decoders(const cdmcf_model *model, const sample *s, const cdmcf_run *run,
                                 const double *refined) {
    cdmcf_status status = CDMCF_OK;
    for (int kind = 0; kind < 4; kind++) {
        cdmcf_model *decoding = NULL;
        TRY(with_decoder(model, s, kind % 2, kind < 2 ? -1 : 2, run, &decoding));
        TRY(use_decoder(decoding, s, run, refined));
        cdmcf_model_free(decoding);
    }
    return status;
}

typedef struct {
    const cdmcf_event *items; /* of the whole table */
    int64_t count, origin, n_started, n_ended;
} listener;

static void hear(void *user, const cdmcf_event *event) {
    listener *l = user;
    const cdmcf_event placed = {l->origin + event->first, l->origin + event->last,
                                event->concept_index, event->confidence};
    const cdmcf_event *found =
        bsearch(&placed, l->items, (size_t)l->count, sizeof placed, by_start);
    CHECK(found && (event->last < 0 || memcmp(found, &placed, sizeof placed) == 0));
    ++*(event->last < 0 ? &l->n_started : &l->n_ended);
}

/* Pushes of many sizes, with refused ones between them. Each output has just the promised room. */
static cdmcf_status push_video(cdmcf_stream *stream, const sample *s, const int64_t *video,
                               int64_t delay, const double *refined) {
    const int64_t width = s->scores.n_concepts, sizes[] = {1, 1, 0, 2, 70, 5, 32};
    cdmcf_status status = CDMCF_OK;
    for (int64_t t = video[0], done = t, k = t; done < video[1] && status == CDMCF_OK; k++) {
        const int64_t left = video[1] - t, size = sizes[k % COUNT(sizes)];
        cdmcf_table rows = {(const double *)s->scores.cells + t * width, size < left ? size : left,
                            s->scores.n_concepts, CDMCF_FLOAT64};
        double *ready = zeros((left ? rows.n_steps : delay) * width, sizeof *ready);
        int64_t count;
        if (left && rows.n_steps) {
            ready[rows.n_steps * width - 1] = INFINITY;
            const cdmcf_table bad = {ready, rows.n_steps, rows.n_concepts, CDMCF_FLOAT64};
            CHECK(cdmcf_stream_push(stream, &bad, NULL, &count) == CDMCF_ERROR_SCORE);
        }
        status = left ? cdmcf_stream_push(stream, &rows, ready, &count)
                      : cdmcf_stream_flush(stream, ready, &count);
        CHECK(memcmp(ready, refined + done * width, (size_t)(count * width) * sizeof *ready) == 0);
        t += rows.n_steps;
        done += count;
        CHECK(status != CDMCF_OK || t - done == (!left                  ? 0
                                                 : t - video[0] < delay ? t - video[0]
                                                                        : delay));
        free(ready);
    }
    TRY(cdmcf_stream_flush(stream, NULL, &(int64_t){0}));
    return status;
}

/* A stream must give `refined`, and the events that a tracker finds in it. */
static cdmcf_status use_stream(const cdmcf_model *model, const sample *s, const cdmcf_run *run,
                               const double *refined) {
    listener l = {0};
    cdmcf_stream *stream;
    cdmcf_events *events = NULL;
    cdmcf_status status = cdmcf_stream_create(model, hear, &l, run, &stream);
    CHECK((status == CDMCF_OK) == (stream != NULL));
    if (status == CDMCF_ERROR_NO_DELAY || status == CDMCF_ERROR_NO_DECODER)
        status = cdmcf_stream_create(model, NULL, NULL, run, &stream);
    else
        TRY(cdmcf_model_decode_refined(model, &s->scores, refined, &s->videos, run, &events));
    l.items = events ? cdmcf_events_items(events, &l.count) : NULL;
    for (int64_t v = 0; v < s->videos.count; v++) {
        l.origin = s->videos.starts[v];
        TRY(push_video(stream, s, s->videos.starts + v, cdmcf_model_delay(model), refined));
    }
    CHECK(status != CDMCF_OK || (l.n_started == l.count && l.n_ended == l.count));
    CHECK((status == CDMCF_ERROR_NO_DELAY) == (cdmcf_model_delay(model) < 0));
    cdmcf_events_free(events);
    cdmcf_stream_free(stream);
    return status == CDMCF_ERROR_NO_DELAY ? CDMCF_OK : status;
}

cdmcf_status use_model(const cdmcf_model *model, const sample *s, const cdmcf_run *run,
                       double *refined) {
    cdmcf_outcome *outcomes = zeros(s->videos.count, sizeof *outcomes);
    double energy, *gradient = zeros(s->n_cells, sizeof *gradient);
    cdmcf_status status = cdmcf_model_apply(model, &s->scores, &s->videos, run, refined, outcomes);
    if (status == CDMCF_OK) {
        status = cdmcf_model_energy(model, &s->scores, &s->videos, refined, run, &energy, gradient);
        if (status == CDMCF_ERROR_ARGUMENT) /* not every method has an energy */
            status = CDMCF_OK;
    }
    TRY(use_span(model, s, run, refined));
    TRY(use_decoder(model, s, run, refined));
    TRY(use_stream(model, s, run, refined));
    free(outcomes);
    free(gradient);
    return status;
}

cdmcf_status adapt_kind(const sample *s, int kind, int32_t scale, const cdmcf_run *run,
                        cdmcf_model **model) {
    const int32_t width = s->scores.n_concepts, delay = (const int32_t[]){-1, 0, 3}[kind % 3];
    if (kind < 3)
        return delay < 0 ? cdmcf_model_adapt(&s->scores, &s->videos, scale, run, model)
                         : cdmcf_model_adapt_live(&s->scores, &s->videos, scale, delay, run, model);
    double *rates = zeros(width, sizeof *rates), *ends = zeros(width, sizeof *ends);
    int32_t *sources = zeros(width, sizeof *sources);
    float *correlation = zeros(2 * width * width, sizeof *correlation);
    double *courses = zeros(2 * width, sizeof *courses);
    float *chain = zeros((1 + width) * width, sizeof *chain);
    for (int32_t c = 0; c < width; c++) {
        rates[c] = 0.9 / width;
        ends[c] = 0.1;
        sources[c] = c;
        chain[c] = 1.0f / (float)width;
        for (int32_t k = 0; k < width; k++) {
            correlation[c * width + k] = c == k ? 1 : 0.2f;
            chain[(1 + c) * width + k] = 0.1f / (float)width + (c == k ? 0.9f : 0);
        }
    }
    const bool exclusive = kind >= 6;
    const cdmcf_label_summary labels = {
        rates, ends, sources, width, correlation, courses, exclusive ? chain : NULL};
    const cdmcf_adapt_options options = {scale, exclusive, delay, .labels = &labels};
    cdmcf_model *scoring;
    *model = NULL;
    cdmcf_status status = cdmcf_model_adapt_with(&s->scores, &s->videos, &options, run, &scoring);
    TRY(with_decoder(scoring, s, exclusive, delay < 0 ? -1 : 4, run, model));
    cdmcf_model_free(scoring);
    void *blocks[] = {rates, ends, sources, correlation, courses, chain};
    for (int32_t k = 0; k < COUNT(blocks); k++)
        free(blocks[k]);
    return status;
}

cdmcf_status use_adapted(const sample *s, int kind, int32_t scale, const cdmcf_run *run,
                         double *refined) {
    cdmcf_model *model;
    cdmcf_status status = adapt_kind(s, kind, scale, run, &model);
    CHECK((status == CDMCF_OK) == (model != NULL));
    TRY(use_model(model, s, run, refined));
    cdmcf_model_free(model);
    return status;
}

static cdmcf_status use_relations(const sample *s, int32_t kind, const cdmcf_run *run,
                                  double *inferred) {
    cdmcf_miner *miner = NULL;
    cdmcf_forest *forest = NULL;
    cdmcf_relations *relations = NULL;
    int64_t count = 0;
    cdmcf_status status = cdmcf_miner_create(&s->labels, &s->videos, kind, 6, 2, 5, &miner);
    TRY(cdmcf_miner_grow(miner, 0, s->labels.n_concepts, run, &forest));
    const cdmcf_node *nodes = forest ? cdmcf_forest_nodes(forest, &count) : NULL;
    TRY(cdmcf_relations_create(nodes, count, s->labels.n_concepts, kind, &relations));
    TRY(cdmcf_relations_infer(relations, &s->scores, &s->videos, run, inferred));
    cdmcf_relations_free(relations);
    cdmcf_forest_free(forest);
    cdmcf_miner_free(miner);
    return status;
}

/* Searches for the first concept, over a copy of the scores with no NaN. */
static cdmcf_status use_query(const sample *s, const cdmcf_run *run) {
    const int64_t n_steps = s->scores.n_steps, width = s->scores.n_concepts;
    const int8_t *labels = s->labels.cells;
    float *cells = zeros(s->n_cells, sizeof *cells), *ascent = zeros(n_steps, sizeof *ascent);
    int64_t *rows = zeros(n_steps, sizeof *rows), front = 0, back = n_steps;
    double *relevant = zeros(n_steps, sizeof *relevant), *judged = zeros(n_steps, sizeof *judged);
    double precision, *weights = zeros(width, sizeof *weights);
    for (int64_t i = 0; i < s->n_cells; i++)
        cells[i] = (float)fmax(((const double *)s->scores.cells)[i], 0);
    for (int64_t t = 0; t < n_steps; t++) {
        const bool answers = t == 0 || labels[t * width] > 0;
        const int64_t place = answers ? front++ : --back;
        rows[place] = t;
        relevant[place] = answers;
        judged[place] = 1;
    }
    const cdmcf_judgements query = {rows, relevant, judged, n_steps};
    const cdmcf_table scores = {cells, n_steps, s->scores.n_concepts, CDMCF_FLOAT32};
    weights[width - 1] = 1;
    cdmcf_status status = cdmcf_precision_ascent(&query, cells, 0.1f, run, ascent);
    TRY(cdmcf_coordinate_search(&query, &scores, -1, 1, 8, run, weights, &precision));
    CHECK(status != CDMCF_OK || (precision > 0 && precision < 1 + 1e-9));
    void *blocks[] = {cells, ascent, rows, relevant, judged, weights};
    for (int32_t k = 0; k < COUNT(blocks); k++)
        free(blocks[k]);
    return status;
}

cdmcf_status use_labels(const sample *s, const cdmcf_run *run, double *refined) {
    const int32_t width = s->labels.n_concepts;
    int8_t *guesses = zeros(s->n_cells, sizeof *guesses);
    double *precisions = zeros(width, sizeof *precisions);
    const char **names = zeros(width, sizeof *names);
    char *letters = memset(zeros(width + 1, 1), 'a', (size_t)width);
    for (int32_t c = 0; c < width; c++)
        names[c] = letters + c;
    /* So low a bar gives trees that are large enough for the coupled preconditioner. */
    const cdmcf_fit_options options = {.names = names, .tau = 1};
    cdmcf_model *model = NULL;
    cdmcf_status status = cdmcf_pseudo_labels(&s->scores, run, guesses);
    TRY(cdmcf_average_precision(&s->labels, &s->scores, 0, width, run, precisions));
    TRY(use_query(s, run));
    TRY(use_relations(s, CDMCF_CONTEXT, run, refined));
    TRY(use_relations(s, CDMCF_TEMPORAL, run, refined));
    TRY(cdmcf_model_fit(&s->labels, &s->videos, &options, run, &model));
    TRY(use_model(model, s, run, refined));
    TRY(use_decoders(model, s, run, refined));
    cdmcf_model_free(model);
    free((void *)names);
    free(letters);
    free(precisions);
    free(guesses);
    return status;
}
