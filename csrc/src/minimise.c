#include "minimise.h"

/* A bound on the largest entry alone would be stricter the longer the video is. */
#define LARGEST_OVER_TYPICAL 20

typedef struct {
    const cdmcf_kernels *kernels;
    const cdmcf_objective *objective;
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

static cdmcf_gradient_norms measure(const settings *s, const cdmcf_problem *p) {
    return s->kernels->measure(p->gradient, p->previous_gradient, p->scale, p->size, p->scaled);
}

static bool has_converged(const settings *s, const cdmcf_problem *p, cdmcf_gradient_norms norms) {
    return sqrt(norms.along / (double)p->size) <= s->tolerance &&
           norms.largest <= LARGEST_OVER_TYPICAL * s->tolerance;
}

/* Returns the slope along the new direction. `along` is the gradient's squared length. */
static double turn(const settings *s, cdmcf_problem *p, double along, double keep) {
    const double slope =
        s->kernels->turn(p->direction, p->scaled, p->gradient, (float)keep, p->size);
    p->steepest = keep == 0;
    /* The square of keep x direction - scaled, expanded, since the inverse is not at hand. */
    const double length = keep * keep * p->direction_length - 2 * slope - along;
    p->direction_length = length > 0 ? length : along;
    return slope;
}

/* Takes x as the new origin and moves it to the first trial. False if the problem is finished. */
static bool start_line(const settings *s, cdmcf_problem *p, bool restart) {
    cdmcf_gradient_norms norms = measure(s, p);
    if (!isfinite(p->value) || !isfinite(norms.along))
        return confirm_or_stop(p, CDMCF_STOP_NOT_FINITE);
    if (has_converged(s, p, norms))
        return confirm_or_stop(p, CDMCF_STOP_CONVERGED);
    if (p->outcome.iterations == s->max_iterations)
        return confirm_or_stop(p, CDMCF_STOP_ITERATIONS);

    if (s->objective->precondition(s->objective->user, p)) {
        norms.along = s->kernels->dot(p->scaled, p->gradient, p->size);
        norms.against_previous = s->kernels->dot(p->scaled, p->previous_gradient, p->size);
    }
    const double polak_ribiere = (norms.along - norms.against_previous) / p->gradient_length;
    double slope = turn(s, p, norms.along, restart ? 0 : fmax(0, polak_ribiere));
    if (!(slope < 0))
        slope = turn(s, p, norms.along, 0);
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
    /* If an estimated origin's value is too low, no trial can descend from it: go back and look. */
    const bool misled = p->estimated && p->search.low.step == 0 && p->search.n_trials == 2;
    p->retreating = misled || verdict == CDMCF_LINE_GIVE_UP;
    move_to(s, p, misled ? 0 : next);
    return true;
}

cdmcf_status cdmcf_minimise(const cdmcf_kernels *kernels, cdmcf_problem **problems, int64_t count,
                            double tolerance, int32_t max_iterations,
                            const cdmcf_objective *objective) {
    const settings s = {kernels, objective, tolerance, max_iterations};
    for (int64_t k = 0; k < count; k++) {
        problems[k]->outcome = (cdmcf_outcome){0};
        problems[k]->curvature = problems[k]->gradient_length = 1;
    }
    while (count > 0) {
        const cdmcf_status status = objective->evaluate(objective->user, problems, count);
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
