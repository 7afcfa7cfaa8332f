/* Fails each allocation in turn, then cancels at progress reports. An error must come back, and
 * every block must be freed. */
#include "support.h"

static int64_t allocations_left, reports_left, live_blocks;
static int kind = -1; /* of Refiner to adapt, or -1 */

static void *failing_calloc(size_t count, size_t size) {
    if (allocations_left-- == 0)
        return NULL;
    live_blocks++;
    return calloc(count, size);
}

static void counting_free(void *block) {
    live_blocks--;
    free(block);
}

/* The library allocates in this file alone, so the linker takes this copy in place of its own. */
#define calloc failing_calloc
#define free counting_free
#include "../src/memory.c"
#undef calloc
#undef free

static int32_t cancel_once(void *user, double done) {
    CHECK(user == &reports_left && done >= 0 && done <= 1);
    return reports_left-- == 0;
}

static cdmcf_status work(const char *model_path, const sample *s, double *refined) {
    const cdmcf_run run = {CDMCF_ISA_BEST, cancel_once, &reports_left};
    if (kind >= 0)
        return use_adapted(s, kind, CDMCF_SCALE_PROBABILITY, &run, refined);
    if (!model_path)
        return use_labels(s, &run, refined);
    cdmcf_model *model;
    cdmcf_status status = cdmcf_model_load(model_path, &model);
    CHECK((status == CDMCF_OK) == (model != NULL));
    if (status == CDMCF_OK && !s->adapts)
        status = use_model(model, s, &run, refined);
    if (status == CDMCF_OK)
        status = cdmcf_model_save(model, "test_failures.cdmcf");
    cdmcf_model_free(model);
    return status;
}

/* Returns how many runs were stopped. */
static int stop_in_turn(const char *model_path, const sample *s, int64_t *left,
                        cdmcf_status error) {
    double *refined = zeros(s->n_cells, sizeof *refined);
    int stopped = 0;
    /* Reports are too many to try them all. */
    for (int64_t turn = 0;; turn += left == &reports_left ? 1 + turn / 16 : 1, stopped++) {
        allocations_left = reports_left = INT64_MAX;
        *left = turn;
        const cdmcf_status status = work(model_path, s, refined);
        CHECK(status == (*left < 0 ? error : CDMCF_OK) && live_blocks == 0);
        if (status == CDMCF_OK)
            break;
    }
    free(refined);
    return stopped;
}

static void check_failures(const char *model_path, sample s) {
    const int allocations = stop_in_turn(model_path, &s, &allocations_left, CDMCF_ERROR_MEMORY);
    const int reports = stop_in_turn(model_path, &s, &reports_left, CDMCF_ERROR_CANCELLED);
    printf("  %d allocations failed, %d runs cancelled\n", allocations, reports);
    CHECK(allocations > 0 && (reports > 0 || s.adapts));
    sample_free(&s);
}

static void count_event(void *count, const cdmcf_event *event) {
    *(int *)count += event->last >= 0;
}

static void check_stream_allocates_nothing(void) {
    sample s = sample_simulate(5000, 5, false);
    cdmcf_model *model;
    cdmcf_stream *stream;
    int64_t n_ready;
    int n_events = 0;
    allocations_left = INT64_MAX;
    CHECK(adapt_kind(&s, N_KINDS - 1, CDMCF_SCALE_PROBABILITY, NULL, &model) == CDMCF_OK);
    CHECK(cdmcf_stream_create(model, count_event, &n_events, NULL, &stream) == CDMCF_OK);
    allocations_left = 0;
    CHECK(cdmcf_stream_push(stream, &s.scores, NULL, &n_ready) == CDMCF_OK);
    CHECK(cdmcf_stream_flush(stream, NULL, &n_ready) == CDMCF_OK);
    CHECK(allocations_left == 0 && n_events > 0);
    cdmcf_stream_free(stream);
    cdmcf_model_free(model);
    sample_free(&s);
}

int main(int argc, char **argv) {
    check_failures(NULL, sample_simulate(600, 5, true));
    check_failures(NULL, sample_simulate(100, 13, true)); /* too wide to be mined from bitsets */
    for (int k = 1; k < argc; k++)
        check_failures(argv[k], sample_read(argv[k]));
    for (kind = 0; kind < N_KINDS; kind++)
        check_failures(NULL, sample_simulate(100, 5, true));
    check_stream_allocates_nothing();
    return 0;
}
