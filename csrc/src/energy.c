#include "energy.h"

/* Keeps the preconditioner finite for an unobserved cell that no tree cares about. */
#define LEAST_CURVATURE 1e-2f

/* All else in an iteration costs about as much as this many splits a concept. */
enum { OVERHEAD_SPLITS = 30, SPEEDUP_WORTH_PRUNING = 2 };

static void add_curvature(float *curvature, const cdmcf_term *term) {
    const cdmcf_relations *relations = term->relations;
    for (int32_t c = 0; c < relations->n_concepts; c++) {
        const cdmcf_tree *tree = &relations->trees[c];
        const float *slopes = relations->slopes + (tree->splits - relations->splits);
        curvature[c] += 2 * term->weights[c];
        for (int64_t k = 0; k < tree->n_splits; k++) {
            const int32_t cue = relations->kind == CDMCF_CONTEXT ? tree->splits[k].row : c;
            curvature[cue] += 2 * term->weights[c] * slopes[k] * slopes[k];
        }
    }
}

cdmcf_status cdmcf_energy_init(cdmcf_energy *energy, cdmcf_relations *const *relations,
                               cdmcf_relations *const *pruned, int32_t n_relations, int32_t kind,
                               const double *weights, const double *priors) {
    const int64_t width = energy->n_concepts;
    energy->priors = cdmcf_allocate((5 + n_relations) * width, sizeof(float));
    if (!energy->priors)
        return CDMCF_ERROR_MEMORY;
    energy->curvature = energy->priors + width;
    energy->diagonal = energy->curvature + width;
    energy->shares = energy->diagonal + width;
    energy->detector_weights = energy->shares + width;
    int64_t n_splits = 0, n_kept = 0;
    int32_t rows[1 + CDMCF_MAX_TERMS] = {0};
    for (int32_t k = 0; k < n_relations; k++) {
        if (kind == CDMCF_EVERY_KIND || relations[k]->kind == kind) {
            const int32_t row = ++energy->n_terms;
            energy->terms[row - 1] =
                (cdmcf_term){relations[k], energy->detector_weights + row * width};
            energy->pruned_terms[row - 1] = (cdmcf_term){pruned[k], energy->terms[row - 1].weights};
            rows[row] = 1 + k;
            n_splits += relations[k]->n_splits;
            n_kept += pruned[k]->n_splits;
        }
    }
    energy->starts_pruned = n_splits > SPEEDUP_WORTH_PRUNING * (n_kept + OVERHEAD_SPLITS * width);
    for (int64_t c = 0; c < width; c++) {
        double total = 0;
        for (int32_t row = 0; row <= energy->n_terms; row++)
            total += weights[rows[row] * width + c];
        for (int32_t row = 0; total > 0 && row <= energy->n_terms; row++)
            energy->detector_weights[row * width + c] =
                (float)(weights[rows[row] * width + c] / total);
        energy->priors[c] = (float)priors[c];
    }
    for (int32_t k = 0; k < energy->n_terms; k++)
        add_curvature(energy->curvature, &energy->terms[k]);
    for (int64_t c = 0; c < width; c++) {
        energy->curvature[c] = CDMCF_MAX(energy->curvature[c], LEAST_CURVATURE);
        energy->diagonal[c] = energy->curvature[c] + 2 * energy->detector_weights[c];
    }
    return cdmcf_preconditioner_init(&energy->preconditioner, energy->terms, energy->n_terms,
                                     energy->n_concepts, energy->diagonal);
}

void cdmcf_energy_free(cdmcf_energy *energy) {
    cdmcf_release(energy->priors);
    cdmcf_preconditioner_free(&energy->preconditioner);
}
