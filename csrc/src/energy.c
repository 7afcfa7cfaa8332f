#include "energy.h"

static void add_curvature(float *curvature, const cdmcf_term *term) {
    const cdmcf_relations *relations = term->relations;
    for (int32_t c = 0; c < relations->n_concepts; c++) {
        const cdmcf_tree *tree = &relations->trees[c];
        const float *influence = relations->influence + (tree->splits - relations->splits);
        curvature[c] += 2 * term->weights[c];
        for (int64_t k = 0; k < tree->n_splits; k++) {
            const int32_t cue = relations->kind == CDMCF_CONTEXT ? tree->splits[k].row : c;
            curvature[cue] += 2 * term->weights[c] * influence[k];
        }
    }
}

cdmcf_status cdmcf_energy_init(cdmcf_energy *energy, cdmcf_relations *const *relations,
                               int32_t n_relations, int32_t kind, const double *weights,
                               const double *priors) {
    const int64_t width = energy->n_concepts;
    energy->priors = cdmcf_allocate((3 + n_relations) * width, sizeof(float));
    if (!energy->priors)
        return CDMCF_ERROR_MEMORY;
    energy->curvature = energy->priors + width;
    energy->detector_weights = energy->curvature + width;
    int32_t rows[1 + CDMCF_MAX_TERMS] = {0};
    for (int32_t k = 0; k < n_relations; k++) {
        if (kind == CDMCF_EVERY_KIND || relations[k]->kind == kind) {
            const int32_t row = ++energy->n_terms;
            energy->terms[row - 1] =
                (cdmcf_term){relations[k], energy->detector_weights + row * width};
            rows[row] = 1 + k;
        }
    }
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
    return CDMCF_OK;
}
