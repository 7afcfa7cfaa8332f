/* Fails each allocation in turn, then cancels at progress reports. An error must come back, and
 * every block must be freed. */
#include "support.h"

static int64_t allocations_left, reports_left, live_blocks;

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

int main(int argc, char **argv) {
    check_failures(NULL, sample_simulate(600, 5, true));
    check_failures(NULL, sample_simulate(100, 13, true)); /* too wide to be mined from bitsets */
    for (int k = 1; k < argc; k++)
        check_failures(argv[k], sample_read(argv[k]));
    return 0;
}
