/* Eq. 9 over a table. */
#include "batch.h"
#include "sweep.h"

enum { VALUES, INFERRED, N_VECTORS };

static cdmcf_status infer_batch(const cdmcf_batch *batch, cdmcf_sweep *sweep,
                                cdmcf_sweep_item *items, double *inferred) {
    for (int64_t k = 0; k < batch->count; k++) {
        const cdmcf_batch_member *video = &batch->members[k];
        float *values = cdmcf_batch_vector(video, VALUES);
        for (int64_t c = 0; c < sweep->n_concepts; c++)
            for (int64_t i = c * video->n_steps; i < (c + 1) * video->n_steps; i++)
                values[i] = isnan(values[i]) ? batch->priors[c] : values[i];
        items[k] = (cdmcf_sweep_item){video->n_steps, values, video->edges,
                                      cdmcf_batch_vector(video, INFERRED), 0};
    }
    sweep->done = cdmcf_batch_done(batch);
    const cdmcf_status status = cdmcf_sweep_infer(sweep, items, batch->count);
    for (int64_t k = 0; k < batch->count; k++)
        cdmcf_batch_write(batch, &batch->members[k], items[k].result, NULL, false, inferred);
    return status;
}

cdmcf_status cdmcf_relations_infer(const cdmcf_relations *relations, const cdmcf_table *scores,
                                   const cdmcf_videos *videos, const cdmcf_run *run,
                                   double *inferred) {
    if (!relations || !inferred || !cdmcf_videos_are_valid(videos, scores) ||
        scores->n_concepts != relations->n_concepts)
        return CDMCF_ERROR_ARGUMENT;
    inferred += videos->starts[0] * scores->n_concepts;
    const cdmcf_term term = {relations, NULL};
    cdmcf_sweep_item *items = cdmcf_allocate(CDMCF_BATCH_STEPS, sizeof *items);
    float *priors = cdmcf_allocate(relations->n_concepts, sizeof *priors);
    cdmcf_batch batch = {scores, videos, CDMCF_SCALE_PROBABILITY, priors, .n_vectors = N_VECTORS};
    cdmcf_sweep sweep;
    cdmcf_status status = cdmcf_sweep_init(&sweep, &term, 1, relations->n_concepts, run);
    if (!items || !priors)
        status = CDMCF_ERROR_MEMORY;
    for (int32_t c = 0; priors && c < relations->n_concepts; c++)
        priors[c] = relations->trees[c].prior;
    while (cdmcf_batch_next(&batch, &status))
        status = infer_batch(&batch, &sweep, items, inferred);
    cdmcf_sweep_free(&sweep);
    cdmcf_batch_free(&batch);
    cdmcf_release(items);
    cdmcf_release(priors);
    return status;
}
