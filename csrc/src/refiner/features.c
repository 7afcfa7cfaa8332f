/* What fitting and explaining read of a Refiner's model. */
#include "../kernels.h"
#include "../model.h"
#include "../table.h"
#include "interface.h"

cdmcf_status cdmcf_model_logits(const cdmcf_model *model, const cdmcf_table *scores,
                                const cdmcf_run *run, float *logits) {
    const cdmcf_kernels *kernels = cdmcf_kernels_choose(run);
    if (!kernels)
        return CDMCF_ERROR_ISA;
    if (!model || !model->refiner.rows || !scores || !logits)
        return CDMCF_ERROR_ARGUMENT;

    const int64_t n = scores->n_concepts, n_steps = scores->n_steps;
    double *cells = cdmcf_allocate(CDMCF_BLOCK_STEPS * n, sizeof *cells);
    cdmcf_status status = cells ? CDMCF_OK : CDMCF_ERROR_MEMORY;
    for (int64_t first = 0; first < n_steps && status == CDMCF_OK; first += CDMCF_BLOCK_STEPS) {
        const int64_t count = CDMCF_MIN(CDMCF_BLOCK_STEPS, n_steps - first);
        bool any_missing = false;
        if (!cdmcf_refiner_read_logits(&model->refiner, kernels, scores, first, count, cells,
                                       &any_missing))
            status = CDMCF_ERROR_SCORE;
        for (int64_t c = 0; c < n; c++)
            for (int64_t t = 0; t < count; t++)
                logits[c * n_steps + first + t] = (float)cells[t * n + c];
    }
    cdmcf_release(cells);
    return status;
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
