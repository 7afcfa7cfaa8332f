/* An approximate inverse of the Hessian's coupling between the concepts of one step, which saves
 * the minimiser about a third of its evaluations. */
#ifndef CDMCF_PRECONDITIONER_H
#define CDMCF_PRECONDITIONER_H

#include "sweep.h"

/* The inverse is transposed x factor. Both are empty if the coupling is not worth undoing. */
typedef struct {
    cdmcf_sparse factor, transposed;
} cdmcf_preconditioner;

/* `diagonal` is the Hessian's, for each concept. Free the result whatever this returns. */
cdmcf_status cdmcf_preconditioner_init(cdmcf_preconditioner *p, const cdmcf_term *terms,
                                       int32_t n_terms, int32_t n_concepts, const float *diagonal);
void cdmcf_preconditioner_free(cdmcf_preconditioner *p);

/* Writes the inverse Hessian times `gradient`, for one video stored concept by concept. `scale` is
 * the inverse of each cell's diagonal. It uses the sweep's tiles, and is false if it did nothing.
 */
bool cdmcf_preconditioner_apply(const cdmcf_preconditioner *p, const cdmcf_sweep *sweep,
                                int64_t n_steps, const float *scale, const float *gradient,
                                float *result);

#endif
