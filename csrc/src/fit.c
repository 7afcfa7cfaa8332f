/* A model from labels in one call, for programs without Python. */
#include "model.h"
#include "stage.h"
#include "table.h"

enum { N_KINDS = 2 };
static const double STOPPING[] = {CDMCF_DEFAULT_TOL, CDMCF_DEFAULT_MAX_ITER};

static cdmcf_status mine(const cdmcf_table *labels, const cdmcf_videos *videos, int32_t kind,
                         const cdmcf_fit_options *options, const cdmcf_run *run,
                         cdmcf_forest **forest) {
    cdmcf_stage stage = {run, .before = kind, .size = 1, .total = N_KINDS};
    const cdmcf_run staged = cdmcf_stage_run(&stage);
    const double tau = options->tau != 0 ? options->tau : CDMCF_DEFAULT_TAU;
    const int32_t reach = options->reach != 0 ? options->reach : CDMCF_DEFAULT_REACH;
    cdmcf_miner *miner;
    cdmcf_status status =
        cdmcf_miner_create(labels, videos, kind, tau, options->weak_splits, reach, &miner);
    if (status == CDMCF_OK)
        status = cdmcf_miner_grow(miner, 0, labels->n_concepts, &staged, forest);
    cdmcf_miner_free(miner);
    return status;
}

/* A concept that was never labelled has empty trees, which must not pull it to zero. */
static void weigh(const cdmcf_node *node, int64_t width, double *priors, double *weights) {
    for (int64_t c = 0; c < width; c++) {
        priors[c] = cdmcf_node_rate(node);
        weights[c] = 1;
        for (int32_t kind = 0; kind < N_KINDS; kind++)
            weights[(1 + kind) * width + c] = node->steps > 0;
        for (int64_t open = 1; open > 0; node++)
            open += node->cue >= 0 ? 1 : -1;
    }
}

static int compare_names(const void *a, const void *b) {
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

static cdmcf_status check_names(const char *const *names, int32_t count) {
    for (int32_t c = 0; c < count; c++)
        if (!names[c])
            return CDMCF_ERROR_ARGUMENT;
    const char **sorted = cdmcf_allocate(count, sizeof *sorted);
    if (!sorted)
        return CDMCF_ERROR_MEMORY;
    memcpy((void *)sorted, names, (size_t)count * sizeof *sorted);
    qsort((void *)sorted, (size_t)count, sizeof *sorted, compare_names);
    bool repeats = false;
    for (int32_t c = 1; c < count; c++)
        repeats |= strcmp(sorted[c - 1], sorted[c]) == 0;
    cdmcf_release((void *)sorted);
    return repeats ? CDMCF_ERROR_ARGUMENT : CDMCF_OK;
}

static cdmcf_status join_names(const char *const *names, int32_t count, char **joined,
                               int64_t *size) {
    int64_t capacity = 0;
    for (int32_t c = 0; c < count; c++) {
        const size_t length = strlen(names[c]) + 1;
        char *grown = cdmcf_reserve(*joined, &capacity, *size + (int64_t)length, 1);
        if (!grown)
            return CDMCF_ERROR_MEMORY;
        memcpy(grown + *size, names[c], length);
        *joined = grown;
        *size += (int64_t)length;
    }
    return CDMCF_OK;
}

static cdmcf_section trees_section(int32_t tag, const cdmcf_forest *forest) {
    int64_t count;
    const cdmcf_node *nodes = cdmcf_forest_nodes(forest, &count);
    return (cdmcf_section){tag, nodes, count * (int64_t)sizeof *nodes};
}

static cdmcf_status assemble(cdmcf_forest *const *forests, int32_t width,
                             const cdmcf_fit_options *options, cdmcf_model **model) {
    const cdmcf_head head = {
        .n_concepts = width, .method = options->method, .scale = options->scale};
    const int64_t row_size = width * (int64_t)sizeof(double);
    const cdmcf_section context =
        trees_section(CDMCF_SECTION_CONTEXT_TREES, forests[CDMCF_CONTEXT]);
    char *names = NULL;
    int64_t names_size = 0;
    double *priors = cdmcf_allocate(2 + N_KINDS, (size_t)row_size);
    cdmcf_status status = priors ? CDMCF_OK : CDMCF_ERROR_MEMORY;
    if (status == CDMCF_OK && options->names)
        status = join_names(options->names, width, &names, &names_size);
    if (status == CDMCF_OK) {
        weigh(context.bytes, width, priors, priors + width);
        const cdmcf_section sections[] = {
            {CDMCF_SECTION_HEAD, &head, sizeof head},
            {CDMCF_SECTION_PRIORS, priors, row_size},
            {CDMCF_SECTION_TERM_WEIGHTS, priors + width, (1 + N_KINDS) * row_size},
            {CDMCF_SECTION_STOPPING, STOPPING, sizeof STOPPING},
            context,
            trees_section(CDMCF_SECTION_TEMPORAL_TREES, forests[CDMCF_TEMPORAL]),
            {CDMCF_SECTION_NAMES, names, names_size},
        };
        const int32_t count = sizeof sections / sizeof *sections;
        status = cdmcf_model_build(sections, names ? count : count - 1, model);
    }
    cdmcf_release(names);
    cdmcf_release(priors);
    return status;
}

cdmcf_status cdmcf_model_fit(const cdmcf_table *labels, const cdmcf_videos *videos,
                             const cdmcf_fit_options *given, const cdmcf_run *run,
                             cdmcf_model **model) {
    if (!model)
        return CDMCF_ERROR_ARGUMENT;
    *model = NULL;
    const cdmcf_fit_options options = given ? *given : (cdmcf_fit_options){0};
    if (!cdmcf_videos_are_valid(videos, labels) || videos->count == 0 ||
        (options.scale != CDMCF_SCALE_PROBABILITY && options.scale != CDMCF_SCALE_LOGIT) ||
        (options.method != CDMCF_METHOD_ENERGY && options.method != CDMCF_METHOD_AVERAGE))
        return CDMCF_ERROR_ARGUMENT;
    cdmcf_forest *forests[N_KINDS] = {NULL};
    cdmcf_status status = options.names ? check_names(options.names, labels->n_concepts) : CDMCF_OK;
    for (int32_t kind = 0; kind < N_KINDS && status == CDMCF_OK; kind++)
        status = mine(labels, videos, kind, &options, run, &forests[kind]);
    if (status == CDMCF_OK)
        status = assemble(forests, labels->n_concepts, &options, model);
    for (int32_t kind = 0; kind < N_KINDS; kind++)
        cdmcf_forest_free(forests[kind]);
    return status;
}
