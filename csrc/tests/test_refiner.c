/* Every kind of Refiner is adapted, applied, decoded and streamed, on ordinary and odd tables. */
#include <float.h>

#include "support.h"

/* Every kind must learn from `s` and refine it, and refine it after learning from usual scores. */
static void check_table(const sample *s, int32_t scale, const cdmcf_run *run) {
    sample usual = sample_simulate(200, s->scores.n_concepts, false);
    double *refined = zeros(2 * s->n_cells, sizeof *refined);
    for (int kind = 0; kind < N_KINDS; kind++) {
        cdmcf_model *model;
        CHECK(use_adapted(s, kind, scale, run, refined) == CDMCF_OK);
        CHECK(adapt_kind(&usual, kind, scale, run, &model) == CDMCF_OK);
        CHECK(use_model(model, s, run, refined + s->n_cells) == CDMCF_OK);
        for (int64_t i = 0; i < 2 * s->n_cells; i++)
            CHECK(refined[i] >= 0 && refined[i] <= 1);
        cdmcf_model_free(model);
    }
    free(refined);
    sample_free(&usual);
}

/* Runs of two values. */
static sample two_valued(int64_t n_steps, int32_t n_concepts, const double values[2]) {
    sample s = sample_simulate(n_steps, n_concepts, false);
    for (int64_t i = 0; i < s.n_cells; i++)
        ((double *)s.scores.cells)[i] = values[((const int8_t *)s.labels.cells)[i]];
    return s;
}

static void check_odd_tables(int64_t n_steps, int32_t n_concepts) {
    const double pairs[][2] = {{NAN, NAN}, {0, 0},           {1, 1},     {0, 1},
                               {NAN, 0.7}, {5e-324, 1e-300}, {-9999, 3}, {-DBL_MAX, DBL_MAX}};
    for (int32_t k = 0; k < COUNT(pairs); k++) {
        printf("%d x %d of %g and %g\n", (int)n_steps, (int)n_concepts, pairs[k][0], pairs[k][1]);
        sample s = two_valued(n_steps, n_concepts, pairs[k]);
        if (!(pairs[k][0] < 0))
            check_table(&s, CDMCF_SCALE_PROBABILITY, NULL);
        check_table(&s, CDMCF_SCALE_LOGIT, NULL);
        sample_free(&s);
    }
}

static void check_bad_scores(void) {
    const double bad[] = {INFINITY, -INFINITY, 1.5, -0.1};
    for (int32_t k = 0; k < COUNT(bad); k++) {
        sample s = sample_simulate(100, 3, false);
        ((double *)s.scores.cells)[s.n_cells - 1] = bad[k];
        for (int32_t scale = 0; scale <= (k < 2); scale++) {
            for (int kind = 0; kind < N_KINDS; kind++) {
                cdmcf_model *model;
                CHECK(adapt_kind(&s, kind, scale, NULL, &model) == CDMCF_ERROR_SCORE && !model);
            }
        }
        sample_free(&s);
    }
}

static void check_arguments(void) {
    const cdmcf_status wrong = CDMCF_ERROR_ARGUMENT;
    sample s = sample_simulate(100, 3, false);
    cdmcf_model *model;
    cdmcf_stream *stream;
    int64_t count;
    CHECK(cdmcf_model_adapt(NULL, &s.videos, 0, NULL, &model) == wrong && !model);
    CHECK(cdmcf_model_adapt(&s.scores, NULL, 0, NULL, &model) == wrong);
    CHECK(cdmcf_model_adapt(&s.labels, &s.videos, 0, NULL, &model) == wrong);
    CHECK(cdmcf_model_adapt(&s.scores, &s.videos, 2, NULL, &model) == wrong);
    CHECK(cdmcf_model_adapt(&s.scores, &s.videos, 0, NULL, NULL) == wrong);
    CHECK(cdmcf_model_adapt_live(&s.scores, &s.videos, 0, -1, NULL, &model) == wrong);
    const int32_t longest = CDMCF_MAX_DELAY;
    CHECK(cdmcf_model_adapt_live(&s.scores, &s.videos, 0, longest + 1, NULL, &model) == wrong);
    CHECK(cdmcf_model_adapt_live(&s.scores, &s.videos, 0, longest, NULL, &model) == CDMCF_OK);

    sample long_video = sample_simulate(3 * longest, 3, false), one = long_video;
    one.videos = (cdmcf_videos){(const int64_t[]){0, 3 * longest}, 1};
    double *refined = zeros(one.n_cells, sizeof *refined);
    CHECK(use_model(model, &one, NULL, refined) == CDMCF_OK);
    free(refined);
    sample_free(&long_video);

    CHECK(cdmcf_stream_create(NULL, NULL, NULL, NULL, &stream) == wrong && !stream);
    CHECK(cdmcf_stream_create(model, NULL, NULL, NULL, NULL) == wrong);
    CHECK(cdmcf_stream_create(model, NULL, NULL, &(cdmcf_run){.isa = 99}, &stream) ==
          CDMCF_ERROR_ISA);
    CHECK(cdmcf_stream_create(model, NULL, NULL, NULL, &stream) == CDMCF_OK);
    const cdmcf_table narrow = {s.scores.cells, 1, 2, CDMCF_FLOAT64};
    CHECK(cdmcf_stream_push(stream, &narrow, NULL, &count) == wrong);
    CHECK(cdmcf_stream_push(stream, &s.labels, NULL, &count) == wrong);
    CHECK(cdmcf_stream_push(stream, NULL, NULL, &count) == wrong);
    CHECK(cdmcf_stream_push(stream, &s.scores, NULL, NULL) == wrong);
    CHECK(cdmcf_stream_push(NULL, &s.scores, NULL, &count) == wrong);
    CHECK(cdmcf_stream_flush(NULL, NULL, &count) == wrong);
    CHECK(cdmcf_stream_flush(stream, NULL, &count) == CDMCF_OK && count == 0);
    cdmcf_stream_free(stream);
    cdmcf_stream_free(NULL);
    cdmcf_model_free(model);
    sample_free(&s);
}

int main(void) {
    const int32_t widths[] = {1, 5, 17};
    for (int32_t k = 0; k < COUNT(widths); k++) {
        sample s = sample_simulate(300, widths[k], false);
        EACH_ISA (run) {
            check_table(&s, CDMCF_SCALE_PROBABILITY, &run);
        }
        sample_free(&s);
    }
    check_odd_tables(1, 1);
    check_odd_tables(1, 3);
    check_odd_tables(150, 1);
    check_odd_tables(150, 3);
    check_bad_scores();
    check_arguments();
    return 0;
}
