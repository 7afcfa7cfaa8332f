/* Checks the sections of a Refiner's model, and lays them out for the kernels. */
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

/* Returns the end of the packed matrix. */
static float *pack(float *packed, const float *matrix, int64_t rows, int64_t columns,
                   int64_t row_step, int64_t column_step) {
    for (int64_t r = 0; r < rows; r++)
        for (int64_t c = 0; c < columns; c++)
            packed[(c / CDMCF_LINE_FLOATS * rows + r) * CDMCF_LINE_FLOATS + c % CDMCF_LINE_FLOATS] =
                matrix[r * row_step + c * column_step];
    return packed + rows * cdmcf_round_up(columns, CDMCF_LINE_FLOATS);
}

static cdmcf_status read_stack(cdmcf_format1 *model, const cdmcf_model_file *file) {
    cdmcf_stack *stack = &model->stack;
    const int64_t n = model->n_concepts, stride = model->stride;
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

    const int64_t n_rows = CDMCF_STACK_CUES + SOURCE_ROWS + CDMCF_LINK_SCALES * m + e;
    stack->weights =
        cdmcf_allocate(n_rows * stride + m * cdmcf_round_up(e, CDMCF_LINE_FLOATS), sizeof(float));
    if (!stack->weights)
        return CDMCF_ERROR_MEMORY;
    stack->sharpness = (float)settings[0];
    stack->example_prior = (float)settings[1];
    stack->example_floor = (float)settings[2];
    const double *row = settings + STACK_SETTINGS;
    stack->intercept = memcpy(model->fill + stride, row, (size_t)n * sizeof *row);
    row += n;
    stack->score_weight = memcpy(stack->intercept + stride, row, (size_t)n * sizeof *row);
    float *next = stack->weights;
    for (int32_t cue = 0; cue < CDMCF_STACK_CUES; cue++, row += n, next += stride)
        for (int64_t c = 0; c < n; c++)
            next[c] = (float)row[c];
    stack->root_scales = next;
    stack->key_scales = next + 2 * stride;
    for (int32_t r = 0; r < SOURCE_ROWS; r++, row += m, next += stride)
        for (int64_t k = 0; k < m; k++)
            next[stack->sources[k]] = (float)row[k];
    for (int32_t k = 0; k < CDMCF_LINK_SCALES; k++)
        next = pack(stack->links[k] = next, (const float *)links->bytes + k * m * n, m, n, n, 1);
    stack->values = pack(stack->keys = next, examples->bytes, m, e, 1, m);
    pack(stack->values, (const float *)examples->bytes + e * m, e, n, n, 1);
    return CDMCF_OK;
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
    const int64_t n = model->n_concepts,
                  stride = model->stride = cdmcf_round_up(n, CDMCF_LINE_FLOATS);
    const double *calibration = numbers(file, CDMCF_SECTION_CALIBRATION, 1 + 3 * n);
    if (!calibration)
        return CDMCF_ERROR_DAMAGED_MODEL;
    model->slope = cdmcf_allocate(5 * stride, sizeof(double)); /* the stack takes the last two */
    if (!model->slope)
        return CDMCF_ERROR_MEMORY;
    model->offset = calibration[0];
    model->bias = model->slope + stride;
    model->fill = model->bias + stride;
    for (int64_t row = 0; row < 3; row++)
        memcpy(model->slope + row * stride, calibration + 1 + row * n, (size_t)n * sizeof(double));
    return model->method == CDMCF_METHOD_STACK ? read_stack(model, file)
                                               : read_smoother(model, file);
}

void cdmcf_format1_free(cdmcf_format1 *model) {
    cdmcf_release(model->slope);
    cdmcf_release(model->stack.weights);
}
