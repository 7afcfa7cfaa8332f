/* Preconditioned Polak-Ribiere conjugate gradients. Several independent problems advance in step,
 * so that one call of the objective can fill its vectors with all of them. */
#ifndef CDMCF_MINIMISE_H
#define CDMCF_MINIMISE_H

#include "kernels.h"
#include "line_search.h"

typedef struct {
    /* The caller provides these. Each vector has `size` floats, in whole cache lines. */
    int64_t size;
    float *x;           /* the start, then the result */
    const float *scale; /* about the inverse of the Hessian's diagonal; positive */
    float *gradient, *previous_gradient, *direction; /* finite */
    float *scaled; /* finite; receives the gradient times the preconditioner */
    void *owner;

    double value; /* the objective sets this and `gradient` */
    cdmcf_outcome outcome;

    cdmcf_line_search search;
    double step;             /* where x is on the line */
    double gradient_length;  /* at the line's origin; squared, in the preconditioner's metric */
    double direction_length; /* squared, in the metric of its inverse */
    double curvature; /* along the last line, as a multiple of what the preconditioner predicts */
    bool steepest, retreating;
    bool estimated;  /* the origin's value and gradient come from a parabola */
    bool confirming; /* so they are being evaluated, before the problem may stop */
} cdmcf_problem;

typedef struct {
    cdmcf_status (*evaluate)(void *user, cdmcf_problem *const *problems, int64_t count);
    /* Sets `scaled` by a better preconditioner than `scale`, or is false if it has none. */
    bool (*precondition)(void *user, const cdmcf_problem *problem);
    void *user;
} cdmcf_objective;

/* Reorders `problems`. A problem has converged when the root mean square of its gradient, in the
 * metric of `scale`, is within `tolerance`, and no entry, plain or scaled, is 20 times that. */
cdmcf_status cdmcf_minimise(const cdmcf_kernels *kernels, cdmcf_problem **problems, int64_t count,
                            double tolerance, int32_t max_iterations,
                            const cdmcf_objective *objective);

#endif
