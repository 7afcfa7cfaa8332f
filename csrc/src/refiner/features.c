/* What fitting and explaining read of a Refiner's model. */
#include "../kernels.h"
#include "../model.h"
#include "../table.h"
#include "interface.h"

enum { CACHED_CELLS = 1024 };

cdmcf_status cdmcf_model_logits(const cdmcf_model *model, const cdmcf_table *scores,
                                const cdmcf_run *run, float *logits) {
    const cdmcf_kernels *kernels = cdmcf_kernels_choose(run);
    if (!kernels)
        return CDMCF_ERROR_ISA;
    if (!model || !model->refiner.rows || !scores || !logits)
        return CDMCF_ERROR_ARGUMENT;
    const cdmcf_settings *settings = &model->refiner.settings;
    const int64_t size = scores->n_steps * scores->n_concepts;
    for (int64_t at = 0; at < size; at += CACHED_CELLS) {
        const int64_t count = CDMCF_MIN(CACHED_CELLS, size - at);
        double cells[CACHED_CELLS];
        bool any_missing = false;
        cdmcf_table_read(scores, at, count, cells);
        if (!kernels->to_logits(model->head.scale, settings->zero_offset, settings->one_offset,
                                cells, count, &any_missing))
            return CDMCF_ERROR_SCORE;
        for (int64_t i = 0; i < count; i++)
            logits[at + i] = (float)cells[i];
    }
    return CDMCF_OK;
}

cdmcf_status cdmcf_model_features(const cdmcf_model *model, const cdmcf_table *scores,
                                  const cdmcf_videos *videos, const int32_t *slots,
                                  const cdmcf_run *run, float *features, float *link_inputs) {
    const cdmcf_status status = cdmcf_model_check_input(model, scores, videos);
    if (status != CDMCF_OK)
        return status;
    if (model->head.method != CDMCF_METHOD_REFINER || !slots || !features)
        return CDMCF_ERROR_ARGUMENT;
    return cdmcf_refiner_run(
        &model->refiner, scores, videos, run,
        (cdmcf_outputs){.slots = slots, .features = features, .link_inputs = link_inputs});
}
