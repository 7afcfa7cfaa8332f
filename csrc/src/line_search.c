#include "line_search.h"

#define SUFFICIENT_DECREASE 1e-4
#define FLAT_ENOUGH 0.1
/* Values are sums of floats. Near the minimum they drown in rounding long before slopes do. */
#define VALUE_NOISE 1e-6
#define SLOPE_NOISE (VALUE_NOISE * VALUE_NOISE)
#define PARABOLA_MISFIT 0.05
#define PARABOLA_REACH 2.5
#define MOST_GROWTH 4.0
#define NARROWEST_BRACKET 1e-4
#define MOST_TRIALS 40

cdmcf_line_search cdmcf_line_search_start(double value, double slope) {
    const cdmcf_trial origin = {0, value, slope};
    return (cdmcf_line_search){origin, origin, {INFINITY, 0, 0}, origin, INFINITY, INFINITY, 0};
}

/* Where the slope would vanish if it were linear; NaN unless it rises. */
static double secant(cdmcf_trial a, cdmcf_trial b) {
    const double curvature = (b.slope - a.slope) / (b.step - a.step);
    return curvature > 0 ? b.step - b.slope / curvature : NAN;
}

/* Whether the first trial's value is what the two slopes predict, with the minimum near it. */
static bool is_parabola(cdmcf_trial origin, cdmcf_trial trial) {
    const double descent = trial.step * -origin.slope;
    if (descent < SLOPE_NOISE * fabs(origin.value))
        return false;
    const double predicted = origin.value + trial.step * (origin.slope + trial.slope) / 2;
    const double allowed = PARABOLA_MISFIT * descent + VALUE_NOISE * fabs(origin.value);
    const double stretch = secant(origin, trial) / trial.step;
    return fabs(trial.value - predicted) <= allowed && stretch <= PARABOLA_REACH &&
           stretch >= 1 / PARABOLA_REACH;
}

/* Brent's safeguard: trust interpolation only inside the bracket, and only while its moves halve
 * every two trials. Otherwise bisect. */
static double close_in(const cdmcf_line_search *search, cdmcf_trial trial) {
    const double guesses[] = {secant(search->last, trial), secant(search->low, search->high)};
    for (int k = 0; k < 2; k++)
        if (guesses[k] > search->low.step && guesses[k] < search->high.step &&
            fabs(guesses[k] - trial.step) < search->move_before_last / 2)
            return guesses[k];
    return (search->low.step + search->high.step) / 2;
}

cdmcf_line_verdict cdmcf_line_search_judge(cdmcf_line_search *search, cdmcf_trial trial,
                                           double *next) {
    const cdmcf_trial origin = search->origin;
    const double promised = origin.value + SUFFICIENT_DECREASE * trial.step * origin.slope;
    const double ceiling = fmin(promised, search->low.value) + VALUE_NOISE * fabs(origin.value);
    const bool descended = trial.value <= ceiling; /* false for NaN */
    if (descended && fabs(trial.slope) <= FLAT_ENOUGH * -origin.slope)
        return CDMCF_LINE_ACCEPT;
    if (search->n_trials == 0 && is_parabola(origin, trial)) {
        *next = secant(origin, trial);
        return CDMCF_LINE_PARABOLA;
    }

    if (descended && trial.slope < 0)
        search->low = trial;
    else
        search->high = trial;
    if (++search->n_trials == MOST_TRIALS ||
        search->low.step > (1 - NARROWEST_BRACKET) * search->high.step) {
        *next = search->low.step;
        return CDMCF_LINE_GIVE_UP;
    }
    if (isinf(search->high.step)) {
        *next = fmin(secant(search->last, trial), MOST_GROWTH * trial.step);
    } else {
        *next = close_in(search, trial);
        search->move_before_last = search->last_move;
        search->last_move = fabs(*next - trial.step);
    }
    search->last = trial;
    return CDMCF_LINE_TRY;
}
