/* A model over a table: checks the input and passes it to the model's method. */
#include "chunks.h"
#include "fusion.h"
#include "model.h"
#include "refiner/workspace.h"
#include "table.h"

cdmcf_status cdmcf_model_check_input(const cdmcf_model *model, const cdmcf_table *scores,
                                     const cdmcf_videos *videos) {
    if (model && model->head.adapts)
        return CDMCF_ERROR_NOT_ADAPTED;
    const bool fits = model && cdmcf_videos_are_valid(videos, scores) &&
                      scores->n_concepts == model->head.n_concepts;
    return fits ? CDMCF_OK : CDMCF_ERROR_ARGUMENT;
}

static cdmcf_status check_span(const cdmcf_model *model, const cdmcf_table *scores,
                               const cdmcf_videos *videos, cdmcf_span span, const void *output) {
    const cdmcf_status status =
        output ? cdmcf_model_check_input(model, scores, videos) : CDMCF_ERROR_ARGUMENT;
    if (status != CDMCF_OK)
        return status;
    const bool inside = videos->starts[0] <= span.first && span.first <= span.last &&
                        span.last <= videos->starts[videos->count];
    return inside ? CDMCF_OK : CDMCF_ERROR_ARGUMENT;
}

static cdmcf_status minimise_energies(const void *job, const cdmcf_table *scores,
                                      const cdmcf_videos *videos, const cdmcf_run *run,
                                      void *refined, cdmcf_outcome *outcomes) {
    const cdmcf_model *model = job;
    return cdmcf_fusion_minimise(model->energies, model->n_energies, scores, videos, run, refined,
                                 outcomes);
}

static cdmcf_status refine(const void *job, const cdmcf_table *scores, const cdmcf_videos *videos,
                           const cdmcf_run *run, void *refined, cdmcf_outcome *outcomes) {
    (void)outcomes;
    cdmcf_workspace *const *workspace = job;
    return cdmcf_workspace_run(*workspace, scores, videos, run,
                               (cdmcf_outputs){.probabilities = refined});
}

/* All chunks share a workspace, as fresh memory takes about as long as the work done in it. */
static cdmcf_status refine_span(const cdmcf_refiner *model, const cdmcf_table *scores,
                                const cdmcf_videos *videos, cdmcf_span span, const cdmcf_run *run,
                                void *refined, cdmcf_outcome *outcomes) {
    cdmcf_workspace workspace, *const job = &workspace;
    const cdmcf_worker worker = {refine, &job, (int64_t)sizeof(double) * scores->n_concepts,
                                 model->delay >= 0};
    const int64_t longest = cdmcf_videos_longest(videos);
    cdmcf_status status =
        cdmcf_workspace_init(job, model, CDMCF_MIN(longest, CDMCF_LONGEST_WHOLE), false, run);
    if (status == CDMCF_OK)
        status = cdmcf_chunks_run(&worker, scores, videos, span, run, refined, outcomes);
    cdmcf_workspace_free(job);
    return status;
}

/* Refined scores if `n_cues` is zero. */
static cdmcf_status run_span(const cdmcf_model *model, const cdmcf_table *scores,
                             const cdmcf_videos *videos, cdmcf_span span, int32_t n_cues,
                             const cdmcf_run *run, void *output, cdmcf_outcome *outcomes) {
    const cdmcf_format1_job job = {&model->format1, n_cues};
    const int64_t cell_size = n_cues ? n_cues * (int64_t)sizeof(float) : (int64_t)sizeof(double);
    cdmcf_worker worker = {cdmcf_format1_work, &job, cell_size * scores->n_concepts, false};
    if (!cdmcf_model_is_format1(model)) {
        if (model->head.method == CDMCF_METHOD_REFINER)
            return refine_span(&model->refiner, scores, videos, span, run, output, outcomes);
        worker.work = minimise_energies;
        worker.job = model;
    }
    return cdmcf_chunks_run(&worker, scores, videos, span, run, output, outcomes);
}

cdmcf_status cdmcf_model_apply_span(const cdmcf_model *model, const cdmcf_table *scores,
                                    const cdmcf_videos *videos, cdmcf_span span,
                                    const cdmcf_run *run, double *refined,
                                    cdmcf_outcome *outcomes) {
    const cdmcf_status status = check_span(model, scores, videos, span, refined);
    if (status != CDMCF_OK)
        return status;
    return run_span(model, scores, videos, span, 0, run, refined, outcomes);
}

cdmcf_status cdmcf_model_apply(const cdmcf_model *model, const cdmcf_table *scores,
                               const cdmcf_videos *videos, const cdmcf_run *run, double *refined,
                               cdmcf_outcome *outcomes) {
    const cdmcf_status status =
        refined ? cdmcf_model_check_input(model, scores, videos) : CDMCF_ERROR_ARGUMENT;
    if (status != CDMCF_OK)
        return status;
    const cdmcf_span span = {videos->starts[0], videos->starts[videos->count]};
    return run_span(model, scores, videos, span, 0, run, refined + span.first * scores->n_concepts,
                    outcomes);
}

cdmcf_status cdmcf_model_cues(const cdmcf_model *model, const cdmcf_table *scores,
                              const cdmcf_videos *videos, cdmcf_span span, int32_t n_cues,
                              const cdmcf_run *run, float *cues) {
    if (!model || !cdmcf_model_is_format1(model) || n_cues < 1 ||
        n_cues >
            1 + (model->head.method == CDMCF_METHOD_STACK ? CDMCF_STACK_CUES : CDMCF_SMOOTHER_CUES))
        return CDMCF_ERROR_ARGUMENT;
    const cdmcf_status status = check_span(model, scores, videos, span, cues);
    if (status != CDMCF_OK)
        return status;
    return run_span(model, scores, videos, span, n_cues, run, cues, NULL);
}

cdmcf_status cdmcf_model_energy(const cdmcf_model *model, const cdmcf_table *scores,
                                const cdmcf_videos *videos, const double *point,
                                const cdmcf_run *run, double *energy, double *gradient) {
    const cdmcf_status status = cdmcf_model_check_input(model, scores, videos);
    if (status != CDMCF_OK)
        return status;
    if (model->head.method != CDMCF_METHOD_ENERGY || !point || !energy || !gradient)
        return CDMCF_ERROR_ARGUMENT;
    return cdmcf_fusion_evaluate(model->energies, scores, videos, point, run, energy, gradient);
}
