/* Checks the sections of a stack or a smoother, and finds their parts. */
#include "../packing.h"
#include "model.h"

#define LARGEST 1e300

enum { STACK_SETTINGS = 3, SMOOTHER_SETTINGS = 4, SOURCE_ROWS = 4, MOST_EXAMPLES = 1024 };

static const double *numbers(const cdmcf_model_file *file, int32_t tag, int64_t count) {
    return cdmcf_model_file_numbers(file, tag, count, -LARGEST, LARGEST);
}

/* The concepts that others draw on; NULL if one is not a concept. */
static const int32_t *read_sources(const cdmcf_format1 *model, const cdmcf_model_file *file,
                                   int64_t *count) {
    const cdmcf_section *section = cdmcf_model_file_find(file, CDMCF_SECTION_SOURCES);
    if (!section || section->size % 4 != 0)
        return NULL;
    const int32_t *sources = section->bytes;
    *count = section->size / 4;
    for (int64_t k = 0; k < *count; k++)
        if (sources[k] < 0 || sources[k] >= model->n_concepts)
            return NULL;
    return sources;
}

static cdmcf_status read_stack(cdmcf_format1 *model, const cdmcf_model_file *file) {
    cdmcf_stack *stack = &model->stack;
    const int64_t n = model->n_concepts;
    stack->sources = read_sources(model, file, &stack->n_sources);
    const int64_t m = stack->n_sources;
    if (!stack->sources)
        return CDMCF_ERROR_DAMAGED_MODEL;
    for (int64_t k = 1; k < m; k++)
        if (stack->sources[k] <= stack->sources[k - 1])
            return CDMCF_ERROR_DAMAGED_MODEL;
    const double *settings = numbers(file, CDMCF_SECTION_STACK,
                                     STACK_SETTINGS + (1 + CDMCF_STACK_CUES) * n + SOURCE_ROWS * m);
    const cdmcf_section *links = cdmcf_model_file_find(file, CDMCF_SECTION_LINKS);
    const cdmcf_section *examples = cdmcf_model_file_find(file, CDMCF_SECTION_EXAMPLES);
    if (!settings || !links || links->size != 4 * CDMCF_LINK_SCALES * m * n || !examples ||
        examples->size % (4 * (m + n)) != 0 || examples->size / (4 * (m + n)) > MOST_EXAMPLES)
        return CDMCF_ERROR_DAMAGED_MODEL;
    const int64_t e = stack->n_examples = examples->size / (4 * (m + n));

    stack->sharpness = (float)settings[0];
    stack->example_prior = (float)settings[1];
    stack->example_floor = (float)settings[2];
    stack->intercept = settings + STACK_SETTINGS;
    stack->weights = stack->intercept + n;
    stack->root_scales = stack->weights + CDMCF_STACK_CUES * n;
    stack->key_scales = stack->root_scales + 2 * m;
    for (int32_t k = 0; k < CDMCF_LINK_SCALES; k++)
        stack->links[k] = cdmcf_pack((const float *)links->bytes + k * m * n, m, n, n, 1);
    stack->keys = cdmcf_pack(examples->bytes, m, e, 1, m);
    stack->values = cdmcf_pack((const float *)examples->bytes + e * m, e, n, n, 1);
    const bool packed = stack->links[0] && stack->links[1] && stack->keys && stack->values;
    return packed ? CDMCF_OK : CDMCF_ERROR_MEMORY;
}

static cdmcf_status read_smoother(cdmcf_format1 *model, const cdmcf_model_file *file) {
    const int64_t n = model->n_concepts;
    int64_t n_sources = 0;
    const int32_t *sources = read_sources(model, file, &n_sources);
    const double *settings =
        numbers(file, CDMCF_SECTION_SMOOTHER, SMOOTHER_SETTINGS + 2 * n + n_sources);
    if (!sources || n_sources % n != 0 || !settings)
        return CDMCF_ERROR_DAMAGED_MODEL;
    const double *rows = settings + SMOOTHER_SETTINGS;
    model->smoother = (cdmcf_smoother){
        .bandwidth = settings[0],
        .smoothing = settings[1],
        .crowding = settings[2],
        .context = settings[3],
        .mean = rows,
        .centre = rows + n,
        .n_links = n_sources / n,
        .sources = sources,
        .weights = rows + 2 * n,
    };
    return CDMCF_OK;
}

cdmcf_status cdmcf_format1_read(cdmcf_format1 *model, const cdmcf_model_file *file) {
    const int64_t n = model->n_concepts;
    const double *calibration = numbers(file, CDMCF_SECTION_CALIBRATION, 1 + 3 * n);
    if (!calibration)
        return CDMCF_ERROR_DAMAGED_MODEL;
    model->offset = calibration[0];
    model->slope = calibration + 1;
    model->bias = model->slope + n;
    model->fill = model->bias + n;
    return model->method == CDMCF_METHOD_STACK ? read_stack(model, file)
                                               : read_smoother(model, file);
}

void cdmcf_format1_free(cdmcf_format1 *model) {
    for (int32_t k = 0; k < CDMCF_LINK_SCALES; k++)
        cdmcf_release(model->stack.links[k]);
    cdmcf_release(model->stack.keys);
    cdmcf_release(model->stack.values);
}
