#include "minimise.h"

/* A bound on the largest entry alone would be stricter the longer the video is. */
#define LARGEST_OVER_TYPICAL 20

typedef struct {
    const cdmcf_kernels *kernels;
    double tolerance;
    int32_t max_iterations;
} settings;

static void move_to(const settings *s, cdmcf_problem *p, double step) {
    s->kernels->move(p->x, p->direction, (float)(step - p->step), p->size);
    p->step = step;
}

/* False if the problem is finished. An estimated value and gradient must be evaluated first. */
static bool confirm_or_stop(cdmcf_problem *p, int32_t reason) {
    if (p->estimated)
        return p->confirming = true;
    p->outcome.stop = reason;
    p->outcome.energy = p->value;
    return false;
}

static double turn(const settings *s, cdmcf_problem *p, double keep) {
    p->steepest = keep == 0;
    p->direction_length =
        s->kernels->turn(p->direction, p->gradient, p->scale, (float)keep, p->size);
    return s->kernels->dot(p->gradient, p->direction, p->size);
}

/* Takes x as the new origin and moves it to the first trial. False if the problem is finished. */
static bool start_line(const settings *s, cdmcf_problem *p, bool restart) {
    const cdmcf_gradient_norms norms =
        s->kernels->measure(p->gradient, p->previous_gradient, p->scale, p->size);
    if (!isfinite(p->value) || !isfinite(norms.along))
        return confirm_or_stop(p, CDMCF_STOP_NOT_FINITE);
    if (sqrt(norms.along / (double)p->size) <= s->tolerance &&
        norms.largest <= LARGEST_OVER_TYPICAL * s->tolerance)
        return confirm_or_stop(p, CDMCF_STOP_CONVERGED);
    if (p->outcome.iterations == s->max_iterations)
        return confirm_or_stop(p, CDMCF_STOP_ITERATIONS);

    const double polak_ribiere = (norms.along - norms.against_previous) / p->gradient_length;
    double slope = turn(s, p, restart ? 0 : fmax(0, polak_ribiere));
    if (!(slope < 0))
        slope = turn(s, p, 0);
    if (!(slope < 0))
        return confirm_or_stop(p, CDMCF_STOP_PRECISION);

    float *spare = p->previous_gradient;
    p->previous_gradient = p->gradient;
    p->gradient = spare;
    p->gradient_length = norms.along;
    p->search = cdmcf_line_search_start(p->value, slope);
    p->outcome.iterations++;
    p->retreating = false;
    p->step = 0;
    /* Newton's step if this line curves as the last one did. */
    move_to(s, p, -slope / (p->curvature * p->direction_length));
    return true;
}

/* Along a parabola the gradient is linear too, which saves evaluating it at the minimum. */
static void jump_to_minimum(const settings *s, cdmcf_problem *p, double step) {
    const float stretch = (float)(step / p->step), *restrict at_origin = p->previous_gradient;
    float *restrict gradient = p->gradient;
    for (int64_t i = 0; i < p->size; i++)
        gradient[i] = at_origin[i] + stretch * (gradient[i] - at_origin[i]);
    p->value = p->search.origin.value + step * p->search.origin.slope / 2;
    move_to(s, p, step);
}

/* Acts on the value and gradient at x. False if the problem is finished. */
static bool advance(const settings *s, cdmcf_problem *p) {
    if (p->outcome.evaluations++ == 0)
        return start_line(s, p, true);
    if (p->retreating && p->steepest && !p->estimated)
        return confirm_or_stop(p, CDMCF_STOP_PRECISION);
    if (p->retreating || p->confirming) {
        p->estimated = p->confirming = false;
        return start_line(s, p, p->retreating);
    }

    const cdmcf_trial trial = {p->step, p->value,
                               s->kernels->dot(p->gradient, p->direction, p->size)};
    double next = 0;
    const cdmcf_line_verdict verdict = cdmcf_line_search_judge(&p->search, trial, &next);
    if (verdict == CDMCF_LINE_ACCEPT || verdict == CDMCF_LINE_PARABOLA) {
        p->curvature = (trial.slope - p->search.origin.slope) / (p->step * p->direction_length);
        p->estimated = verdict == CDMCF_LINE_PARABOLA;
        if (p->estimated)
            jump_to_minimum(s, p, next);
        return start_line(s, p, false);
    }
    p->retreating = verdict == CDMCF_LINE_GIVE_UP;
    move_to(s, p, next);
    return true;
}

cdmcf_status cdmcf_minimise(const cdmcf_kernels *kernels, cdmcf_problem **problems, int64_t count,
                            double tolerance, int32_t max_iterations, cdmcf_objective objective,
                            void *user) {
    const settings s = {kernels, tolerance, max_iterations};
    for (int64_t k = 0; k < count; k++) {
        problems[k]->outcome = (cdmcf_outcome){0};
        problems[k]->curvature = problems[k]->gradient_length = 1;
    }
    while (count > 0) {
        const cdmcf_status status = objective(user, problems, count);
        if (status != CDMCF_OK)
            return status;
        const uint32_t mode = cdmcf_denormals_flush();
        int64_t active = 0;
        for (int64_t k = 0; k < count; k++)
            if (advance(&s, problems[k]))
                problems[active++] = problems[k];
        cdmcf_denormals_restore(mode);
        count = active;
    }
    return CDMCF_OK;
}
