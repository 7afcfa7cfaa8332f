/* The energy of Eq. 12: its terms and weights, worked out once when a model is made. */
#ifndef CDMCF_ENERGY_H
#define CDMCF_ENERGY_H

#include "preconditioner.h"

enum { CDMCF_MAX_TERMS = 4, CDMCF_EVERY_KIND = -1 };

typedef struct {
    int32_t n_concepts, scale;
    double tolerance;
    int32_t max_iterations;
    cdmcf_term terms[CDMCF_MAX_TERMS];
    cdmcf_term pruned_terms[CDMCF_MAX_TERMS];
    int32_t n_terms;
    bool starts_pruned; /* if that is so much cheaper that the first iterations should use them */
    /* One for each concept, in one allocation. The weights of a concept sum to 1. */
    float *priors, *detector_weights;
    float *shares; /* of the refined scores that this energy's minimiser makes up; the caller sets
                      them */
    float *diagonal, *curvature; /* about the Hessian's diagonal, with and without the detector */
    cdmcf_preconditioner preconditioner;
} cdmcf_energy;

/* Takes the relations of `kind`. `weights` has a row for the detector, then one for each relation.
 * The caller has set the first four fields; it frees the energy whatever this returns. */
cdmcf_status cdmcf_energy_init(cdmcf_energy *energy, cdmcf_relations *const *relations,
                               cdmcf_relations *const *pruned, int32_t n_relations, int32_t kind,
                               const double *weights, const double *priors);
void cdmcf_energy_free(cdmcf_energy *energy);

#endif
