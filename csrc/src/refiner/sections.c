/* Checks the sections of a Refiner's model, and lays them out for the kernels. */
#include "../packing.h"
#include "model.h"

#define LARGEST 1e30 /* fits a float */

static bool is_whole(double value, double least, double most) {
    return value >= least && value <= most && value == floor(value);
}

static bool read_settings(cdmcf_refiner *model, const cdmcf_model_file *file) {
    const double *numbers = cdmcf_model_file_numbers(
        file, CDMCF_SECTION_SETTINGS, sizeof(cdmcf_settings) / sizeof(double), -1, LARGEST);
    if (!numbers)
        return false;
    const cdmcf_settings *s = memcpy(&model->settings, numbers, sizeof *s);
    if (!is_whole(s->delay, -1, CDMCF_MAX_DELAY) || !is_whole(s->n_views, 0, CDMCF_VIEWS))
        return false;
    model->delay = (int64_t)s->delay;
    model->n_views = (int64_t)s->n_views;
    const bool sharpens = model->scale == CDMCF_SCALE_LOGIT && s->softmax >= 1;
    return s->zero_offset > 0 && s->one_offset > 0 && (s->softmax == 0 || sharpens);
}

static cdmcf_status read_concepts(cdmcf_refiner *model, const cdmcf_model_file *file) {
    const int64_t n = model->n_concepts;
    model->rows =
        cdmcf_model_file_numbers(file, CDMCF_SECTION_CONCEPTS, CDMCF_ROWS * n, -LARGEST, LARGEST);
    if (!model->rows)
        return CDMCF_ERROR_DAMAGED_MODEL;
    model->groups = cdmcf_allocate(model->n_groups, sizeof *model->groups);
    model->onset = cdmcf_allocate(model->stride, sizeof *model->onset);
    model->offset = cdmcf_allocate(model->stride, sizeof *model->offset);
    if (!model->groups || !model->onset || !model->offset)
        return CDMCF_ERROR_MEMORY;
    for (int64_t c = 0; c < model->stride; c++)
        model->onset[c] = model->offset[c] = 0.5f;
    for (int64_t c = 0; c < n; c++) {
        cdmcf_group *group = &model->groups[c / CDMCF_GROUP];
        const double *column = model->rows + c;
        const int64_t lane = c % CDMCF_GROUP;
        for (int32_t k = 0; k < CDMCF_SPANS; k++)
            group->decays[k][lane] = (float)column[(CDMCF_ROW_DECAYS + k) * n];
        for (int32_t k = 0; k < CDMCF_FEATURES; k++) {
            group->weights[k][lane] = (float)column[(CDMCF_ROW_WEIGHTS + k) * n];
            group->weighed |= (uint32_t)(group->weights[k][lane] != 0) << k;
        }
        group->neutral[lane] = (float)(column[CDMCF_ROW_SLOPE * n] * column[CDMCF_ROW_NEUTRAL * n] +
                                       column[CDMCF_ROW_BIAS * n]);
        group->crowds[lane] = (float)column[CDMCF_ROW_CROWDS * n];
        model->onset[c] = (float)column[CDMCF_ROW_ONSET * n];
        model->offset[c] = (float)column[CDMCF_ROW_OFFSET * n];
        model->uses_markov |= group->weights[CDMCF_F_MARKOV][lane] != 0;
    }
    return CDMCF_OK;
}

static cdmcf_status read_links(cdmcf_refiner *model, const cdmcf_model_file *file) {
    const cdmcf_section *sources = cdmcf_model_file_find(file, CDMCF_SECTION_SOURCES);
    const cdmcf_section *links = cdmcf_model_file_find(file, CDMCF_SECTION_LINK_WEIGHTS);
    if (!sources || !links || sources->size % 4 != 0)
        return CDMCF_ERROR_DAMAGED_MODEL;
    model->sources = sources->bytes;
    model->n_sources = sources->size / 4;
    const int64_t n = model->n_concepts, depth = model->n_views * model->n_sources;
    if (depth > CDMCF_MAX_LINK_INPUTS || links->size != 4 * depth * (1 + n))
        return CDMCF_ERROR_DAMAGED_MODEL;
    for (int64_t k = 0; k < model->n_sources; k++)
        if (model->sources[k] < 0 || model->sources[k] >= n)
            return CDMCF_ERROR_DAMAGED_MODEL;
    model->link_centres = links->bytes;
    model->links = cdmcf_pack(model->link_centres + depth, depth, n, n, 1);
    return model->links ? CDMCF_OK : CDMCF_ERROR_MEMORY;
}

static cdmcf_status read_chain(cdmcf_refiner *model, const cdmcf_model_file *file) {
    const cdmcf_section *chain = cdmcf_model_file_find(file, CDMCF_SECTION_CHAIN);
    const int64_t n = model->n_concepts;
    if (!chain)
        return CDMCF_OK;
    if (n > CDMCF_MAX_CHAIN || chain->size != 4 * (1 + n) * n)
        return CDMCF_ERROR_DAMAGED_MODEL;
    const float *start = chain->bytes, *moves = start + n;
    model->chain_start = cdmcf_pack(start, 1, n, n, 1);
    model->chain_forward = cdmcf_pack(moves, n, n, n, 1);
    model->chain_backward = cdmcf_pack(moves, n, n, 1, n);
    return model->chain_start && model->chain_forward && model->chain_backward ? CDMCF_OK
                                                                               : CDMCF_ERROR_MEMORY;
}

cdmcf_status cdmcf_refiner_read(cdmcf_refiner *model, const cdmcf_model_file *file) {
    model->stride = cdmcf_round_up(model->n_concepts, CDMCF_LINE_FLOATS);
    model->n_groups = cdmcf_round_up(model->n_concepts, CDMCF_GROUP) / CDMCF_GROUP;
    if (!read_settings(model, file))
        return CDMCF_ERROR_DAMAGED_MODEL;
    cdmcf_status status = read_concepts(model, file);
    if (status == CDMCF_OK)
        status = read_links(model, file);
    return status == CDMCF_OK ? read_chain(model, file) : status;
}

void cdmcf_refiner_free(cdmcf_refiner *model) {
    cdmcf_release(model->groups);
    cdmcf_release(model->onset);
    cdmcf_release(model->offset);
    cdmcf_release(model->chain_start);
    cdmcf_release(model->chain_forward);
    cdmcf_release(model->chain_backward);
    cdmcf_release(model->links);
}
