/* Bad arguments and extreme sizes get an error, or an answer, and never a crash. */
#include "support.h"

#define REFUSED(call) CHECK((call) == CDMCF_ERROR_ARGUMENT)

static void check_tables_and_videos(const sample *good, const cdmcf_model *model, double *output) {
    const void *cells = good->scores.cells;
    const cdmcf_table tables[] = {
        {NULL, 10, 3, CDMCF_LABELS},
        {cells, -1, 3, CDMCF_LABELS},
        {cells, 10, 0, CDMCF_LABELS},
        {cells, 10, 3, CDMCF_LABELS + 1},
        {cells, (int64_t)CDMCF_MAX_STEPS + 1, 3, CDMCF_LABELS},
        {cells, 10, CDMCF_MAX_CONCEPTS + 1, CDMCF_LABELS},
        {cells, INT64_MAX, INT32_MAX, CDMCF_LABELS},
    };
    cdmcf_model *fitted;
    for (const cdmcf_table *bad = tables; bad < tables + COUNT(tables); bad++) {
        REFUSED(cdmcf_model_apply(model, bad, &good->videos, NULL, output, NULL));
        REFUSED(cdmcf_model_fit(bad, &good->videos, NULL, NULL, &fitted));
        REFUSED(cdmcf_pseudo_labels(bad, NULL, (int8_t *)output));
        REFUSED(cdmcf_average_precision(bad, bad, 0, 1, NULL, output));
    }
    const int64_t starts[][2] = {{-1, 5}, {5, 5}, {6, 5}, {0, 11}, {INT64_MIN, INT64_MAX}};
    for (int32_t k = 0; k < COUNT(starts); k++) {
        const cdmcf_videos bad = {starts[k], 1};
        REFUSED(cdmcf_model_apply(model, &good->scores, &bad, NULL, output, NULL));
        REFUSED(cdmcf_model_fit(&good->labels, &bad, NULL, NULL, &fitted));
    }
    REFUSED(cdmcf_model_apply(NULL, &good->scores, &good->videos, NULL, output, NULL));
    REFUSED(cdmcf_model_apply(model, NULL, &good->videos, NULL, output, NULL));
    REFUSED(cdmcf_model_apply(model, &good->scores, NULL, NULL, output, NULL));
    REFUSED(cdmcf_model_apply(model, &good->scores, &good->videos, NULL, NULL, NULL));
    CHECK(use_model(model, good, &(cdmcf_run){.isa = 99}, output) == CDMCF_ERROR_ISA);
}

static void check_options(const sample *good) {
    const cdmcf_fit_options options[] = {
        {.scale = 2},
        {.method = -1},
        {.tau = -1},
        {.tau = NAN},
        {.weak_splits = -1},
        {.reach = CDMCF_MAX_REACH + 1},
        {.names = (const char *[]){"a", NULL, "c"}},
        {.names = (const char *[]){"a", "b", "a"}},
    };
    cdmcf_model *model;
    for (int32_t k = 0; k < COUNT(options); k++) {
        REFUSED(cdmcf_model_fit(&good->labels, &good->videos, &options[k], NULL, &model));
        CHECK(!model);
    }
    REFUSED(cdmcf_model_fit(&good->scores, &good->videos, NULL, NULL, &model));
    REFUSED(cdmcf_model_build(&(cdmcf_section){CDMCF_SECTION_HEAD, "", INT64_MAX}, 1, &model));
    REFUSED(cdmcf_model_parse(NULL, 100, &model));
    REFUSED(cdmcf_model_load(NULL, &model));
    REFUSED(cdmcf_model_save(NULL, "unused"));
}

/* Names keep their order and their bytes, even those that are not UTF-8. */
static void check_names(const sample *good) {
    const char *names[] = {"ab", "\xff", "a"};
    const cdmcf_fit_options options = {.names = names};
    cdmcf_model *model;
    CHECK(cdmcf_model_fit(&good->labels, &good->videos, &options, NULL, &model) == CDMCF_OK);
    for (int32_t c = 0; c < COUNT(names); c++)
        CHECK(strcmp(cdmcf_model_concept_name(model, c), names[c]) == 0);
    cdmcf_model_free(model);
}

/* Three trees, of which the first has one split. */
static cdmcf_status compile_split(int32_t kind, cdmcf_node split) {
    const cdmcf_node leaf = {-1, 0, 2, 1}, nodes[] = {split, leaf, leaf, leaf, leaf};
    cdmcf_relations *relations;
    const cdmcf_status status = cdmcf_relations_create(nodes, COUNT(nodes), 3, kind, &relations);
    cdmcf_relations_free(relations);
    return status;
}

/* A cue just out of range stays inside a larger buffer, where no sanitizer would see it. */
static void check_splits(void) {
    CHECK(compile_split(CDMCF_CONTEXT, (cdmcf_node){2, 0, 4, 2}) == CDMCF_OK);
    CHECK(compile_split(CDMCF_TEMPORAL, (cdmcf_node){0, -CDMCF_MAX_REACH, 4, 2}) == CDMCF_OK);
    const cdmcf_node splits[] = {
        {3, 0, 4, 2},
        {-2, 0, 4, 2},
        {0, 0, 4, 2},
        {1, 1, 4, 2},
        {1, 0, 4, 5},
        {1, 0, 4, -1},
        {1, 0, 1, 1},
        {0, CDMCF_MAX_REACH + 1, 4, 2},
        {0, -CDMCF_MAX_REACH - 1, 4, 2},
    };
    for (int32_t k = 0; k < COUNT(splits); k++) {
        REFUSED(compile_split(CDMCF_CONTEXT, splits[k]));
        REFUSED(compile_split(CDMCF_TEMPORAL, splits[k]));
    }
}

/* A chain of splits far deeper than a call stack could follow. Every leaf says one in four. */
static void check_deep_tree(const sample *good, double *output) {
    enum { DEPTH = 100000, N_NODES = 2 * DEPTH + 3 };
    cdmcf_node *nodes = zeros(N_NODES, sizeof *nodes);
    for (int32_t k = 0; k < N_NODES; k++)
        nodes[k] = (cdmcf_node){k < DEPTH ? 1 : -1, 0, 4, 1};
    cdmcf_relations *relations;
    REFUSED(cdmcf_relations_create(nodes, N_NODES - 1, 3, CDMCF_CONTEXT, &relations));
    CHECK(cdmcf_relations_create(nodes, N_NODES, 3, CDMCF_CONTEXT, &relations) == CDMCF_OK);
    CHECK(cdmcf_relations_infer(relations, &good->scores, &good->videos, NULL, output) == CDMCF_OK);
    for (int64_t i = 0; i < good->n_cells; i++)
        CHECK(fabs(output[i] - 0.25) < 1e-6);
    cdmcf_relations_free(relations);
    free(nodes);
}

int main(void) {
    CHECK(strcmp(cdmcf_version(), CDMCF_VERSION) == 0);
    for (cdmcf_status status = CDMCF_OK; status <= CDMCF_ERROR_FILE; status++)
        CHECK(strcmp(cdmcf_status_describe(status), cdmcf_status_describe(-1)) != 0);
    sample good = sample_simulate(10, 3, false);
    double *output = zeros(good.n_cells, sizeof *output);
    cdmcf_model *model;
    CHECK(cdmcf_model_fit(&good.labels, &good.videos, NULL, NULL, &model) == CDMCF_OK);
    check_tables_and_videos(&good, model, output);
    check_options(&good);
    check_names(&good);
    check_splits();
    check_deep_tree(&good, output);
    cdmcf_model_free(model);
    free(output);
    sample_free(&good);
    return 0;
}
