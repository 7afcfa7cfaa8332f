#include "fusion.h"

#include "batch.h"
#include "chunks.h"
#include "minimise.h"

/* The batch reads the scores into the first. */
enum { OBSERVED, X, WEIGHT, SCALE, GRADIENT, PREVIOUS_GRADIENT, SCALED, DIRECTION, N_VECTORS };

/* After these, the pruned trees' own error exceeds what is left of their gradient. */
enum { PRUNED_ITERATIONS = 4 };

/* What one call needs to work through its videos, a batch at a time. */
typedef struct {
    const cdmcf_energy *energy;
    cdmcf_batch batch;
    cdmcf_sweep sweep; /* sized for the whole trees, so it has room for the pruned ones */
    cdmcf_problem *problems;
    cdmcf_problem **active;
    cdmcf_sweep_item *items;
} fusion;

static cdmcf_status fusion_init(fusion *f, const cdmcf_energy *energy, const cdmcf_table *scores,
                                const cdmcf_videos *videos, const cdmcf_run *run) {
    const int64_t most = CDMCF_MIN(videos->count, CDMCF_BATCH_STEPS);
    *f = (fusion){
        .energy = energy,
        .batch = {scores, videos, energy->scale, energy->priors, .n_vectors = N_VECTORS},
        .problems = cdmcf_allocate(most, sizeof *f->problems),
        .active = cdmcf_allocate(most, sizeof *f->active),
        .items = cdmcf_allocate(most, sizeof *f->items),
    };
    if (!f->problems || !f->active || !f->items)
        return CDMCF_ERROR_MEMORY;
    return cdmcf_sweep_init(&f->sweep, energy->terms, energy->n_terms, energy->n_concepts, run);
}

static void fusion_free(fusion *f) {
    cdmcf_batch_free(&f->batch);
    cdmcf_sweep_free(&f->sweep);
    cdmcf_release(f->problems);
    cdmcf_release(f->active);
    cdmcf_release(f->items);
}

/* Starts at the scores. An unobserved cell starts at its prior and has no detector term. */
static cdmcf_problem pose(const cdmcf_energy *energy, cdmcf_batch_member *video) {
    float *restrict x = cdmcf_batch_vector(video, X);
    float *restrict observed = cdmcf_batch_vector(video, OBSERVED);
    float *restrict weight = cdmcf_batch_vector(video, WEIGHT);
    float *restrict scale = cdmcf_batch_vector(video, SCALE);
    for (int64_t c = 0; c < energy->n_concepts; c++) {
        const float prior = energy->priors[c], detector = energy->detector_weights[c];
        const float free_scale = 1 / energy->curvature[c], held_scale = 1 / energy->diagonal[c];
        for (int64_t i = c * video->n_steps; i < (c + 1) * video->n_steps; i++) {
            const bool missing = isnan(observed[i]);
            x[i] = observed[i] = missing ? prior : observed[i];
            weight[i] = missing ? 0 : detector;
            scale[i] = missing ? free_scale : held_scale;
        }
    }
    for (int64_t i = energy->n_concepts * video->n_steps; i < video->size; i++)
        scale[i] = 1;
    return (cdmcf_problem){
        .size = video->size,
        .x = x,
        .scale = scale,
        .gradient = cdmcf_batch_vector(video, GRADIENT),
        .previous_gradient = cdmcf_batch_vector(video, PREVIOUS_GRADIENT),
        .scaled = cdmcf_batch_vector(video, SCALED),
        .direction = cdmcf_batch_vector(video, DIRECTION),
        .owner = video,
    };
}

/* cdmcf_batch_next, with a problem for each video. */
static bool fusion_next(fusion *f, cdmcf_status *status) {
    if (!cdmcf_batch_next(&f->batch, status))
        return false;
    for (int64_t k = 0; k < f->batch.count; k++)
        f->problems[k] = pose(f->energy, &f->batch.members[k]);
    return true;
}

static cdmcf_status evaluate(void *user, cdmcf_problem *const *problems, int64_t count) {
    fusion *f = user;
    const uint32_t mode = cdmcf_denormals_flush();
    for (int64_t k = 0; k < count; k++) {
        const cdmcf_problem *p = problems[k];
        const cdmcf_batch_member *video = p->owner;
        const double detector_term = f->sweep.kernels->squared_error(
            p->x, cdmcf_batch_vector(video, OBSERVED), cdmcf_batch_vector(video, WEIGHT), p->size,
            p->gradient);
        f->items[k] =
            (cdmcf_sweep_item){video->n_steps, p->x, video->edges, p->gradient, detector_term};
    }
    cdmcf_denormals_restore(mode);
    const cdmcf_status status = cdmcf_sweep_energy(&f->sweep, f->items, count);
    for (int64_t k = 0; k < count; k++)
        problems[k]->value = f->items[k].energy;
    return status;
}

static bool precondition(void *user, const cdmcf_problem *p) {
    const fusion *f = user;
    const cdmcf_batch_member *video = p->owner;
    return cdmcf_preconditioner_apply(&f->energy->preconditioner, &f->sweep, video->n_steps,
                                      p->scale, p->gradient, p->scaled);
}

static cdmcf_status descend(fusion *f, const cdmcf_term *terms, int32_t max_iterations) {
    for (int64_t k = 0; k < f->batch.count; k++)
        f->active[k] = &f->problems[k];
    f->sweep.terms = terms;
    return cdmcf_minimise(f->sweep.kernels, f->active, f->batch.count, f->energy->tolerance,
                          max_iterations, &(cdmcf_objective){evaluate, precondition, f});
}

cdmcf_status cdmcf_fusion_minimise(const cdmcf_energy *energies, int32_t count,
                                   const cdmcf_table *scores, const cdmcf_videos *videos,
                                   const cdmcf_run *run, double *refined, cdmcf_outcome *outcomes) {
    cdmcf_status status = CDMCF_OK;
    for (int32_t part = 0; part < count && status == CDMCF_OK; part++) {
        const cdmcf_energy *energy = &energies[part];
        fusion f;
        status = fusion_init(&f, energy, scores, videos, run);
        while (fusion_next(&f, &status)) {
            f.sweep.done = (part + cdmcf_batch_done(&f.batch)) / count;
            if (energy->starts_pruned)
                status = descend(&f, energy->pruned_terms, PRUNED_ITERATIONS);
            if (status == CDMCF_OK)
                status = descend(&f, energy->terms, energy->max_iterations);
            for (int64_t k = 0, v = f.batch.first; k < f.batch.count; k++, v++) {
                const cdmcf_problem *p = &f.problems[k];
                cdmcf_batch_write(&f.batch, p->owner, p->x, energy->shares, part > 0, refined);
                if (outcomes)
                    outcomes[v] =
                        part > 0 ? cdmcf_outcomes_combine(outcomes[v], p->outcome) : p->outcome;
            }
        }
        fusion_free(&f);
    }
    return status;
}

cdmcf_status cdmcf_fusion_evaluate(const cdmcf_energy *energy, const cdmcf_table *scores,
                                   const cdmcf_videos *videos, const double *point,
                                   const cdmcf_run *run, double *value, double *gradient) {
    const int64_t width = energy->n_concepts;
    fusion f;
    cdmcf_status status = fusion_init(&f, energy, scores, videos, run);
    *value = 0;
    while (fusion_next(&f, &status)) {
        for (int64_t k = 0; k < f.batch.count; k++) {
            const cdmcf_batch_member *video = &f.batch.members[k];
            for (int64_t t = 0; t < video->n_steps; t++)
                for (int64_t c = 0; c < width; c++)
                    f.problems[k].x[c * video->n_steps + t] =
                        (float)point[(video->first_row + t) * width + c];
            f.active[k] = &f.problems[k];
        }
        f.sweep.done = cdmcf_batch_done(&f.batch);
        status = evaluate(&f, f.active, f.batch.count);
        for (const cdmcf_problem *p = f.problems; p < f.problems + f.batch.count; p++) {
            *value += p->value;
            cdmcf_batch_write(&f.batch, p->owner, p->gradient, NULL, false,
                              gradient + videos->starts[0] * width);
        }
    }
    fusion_free(&f);
    return status;
}
