/* Every saved model gives the output that it gave in Python, on every instruction set. */
#include "support.h"

#define TOLERANCE 2e-3 /* as in tests/test_saved_models.py */

static void check_output(const cdmcf_model *model, const sample *s, const cdmcf_run *run) {
    double *together = zeros(s->n_cells, sizeof *together),
           *apart = zeros(s->n_cells, sizeof *apart);
    CHECK(use_model(model, s, run, together) == CDMCF_OK);
    const double difference = largest_difference(together, s->expected, s->n_cells);
    printf("  instruction set %d: within %.1e\n", (int)run->isa, difference);
    CHECK(difference <= TOLERANCE);
    for (int64_t v = 0; v < s->videos.count; v++) {
        const cdmcf_videos one = {s->videos.starts + v, 1};
        CHECK(cdmcf_model_apply(model, &s->scores, &one, run, apart, NULL) == CDMCF_OK);
    }
    CHECK(largest_difference(together, apart, s->n_cells) == 0);
    free(together);
    free(apart);
}

static void check_chunks(const cdmcf_model *model) {
    const int64_t n_steps = CDMCF_CHUNK_STEPS + 2 * CDMCF_CHUNK_OVERLAP + 3;
    sample s = sample_simulate(n_steps, cdmcf_model_concept_count(model), false);
    sample long_video = s;
    long_video.videos = (cdmcf_videos){(const int64_t[]){0, 2, s.scores.n_steps}, 2};
    double *refined = zeros(s.n_cells, sizeof *refined);
    CHECK(use_model(model, &long_video, NULL, refined) == CDMCF_OK);
    for (int64_t i = 0; i < s.n_cells; i++)
        CHECK(isfinite(refined[i]) && refined[i] != 0);
    free(refined);
    sample_free(&s);
}

static void check_refusals(const cdmcf_model *model, sample *s) {
    if (s->adapts) {
        CHECK(use_model(model, s, NULL, s->expected) == CDMCF_ERROR_NOT_ADAPTED);
        return;
    }
    double *last = (double *)s->scores.cells + s->n_cells - 1;
    *last = cdmcf_model_scale(model) == CDMCF_SCALE_LOGIT ? INFINITY : 1.5;
    CHECK(use_model(model, s, NULL, s->expected) == CDMCF_ERROR_SCORE);
    s->scores.n_concepts--;
    CHECK(use_model(model, s, NULL, s->expected) == CDMCF_ERROR_ARGUMENT);
}

int main(int argc, char **argv) {
    for (int k = 1; k < argc; k++) {
        sample s = sample_read(argv[k]);
        cdmcf_model *model;
        CHECK(cdmcf_model_load(argv[k], &model) == CDMCF_OK);
        if (!s.adapts) {
            check_chunks(model);
            EACH_ISA (run) {
                check_output(model, &s, &run);
            }
        }
        check_refusals(model, &s);
        cdmcf_model_free(model);
        sample_free(&s);
    }
    return 0;
}
