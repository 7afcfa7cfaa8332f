/* The minimum along a line, one trial at a time: expand until it is bracketed, then close in by
 * Brent's method with derivatives. Any trial that meets the strong Wolfe conditions ends it. */
#ifndef CDMCF_LINE_SEARCH_H
#define CDMCF_LINE_SEARCH_H

#include "common.h"

typedef struct {
    double step, value, slope;
} cdmcf_trial;

typedef struct {
    cdmcf_trial origin;
    cdmcf_trial low;  /* the farthest point known to lie before the minimum */
    cdmcf_trial high; /* the nearest known to lie beyond it; its step is infinite until then */
    cdmcf_trial last;
    double last_move, move_before_last;
    int32_t n_trials;
} cdmcf_line_search;

typedef enum {
    CDMCF_LINE_ACCEPT,
    CDMCF_LINE_PARABOLA, /* the line is so near one that its minimum needs no trial */
    CDMCF_LINE_TRY,
    CDMCF_LINE_GIVE_UP
} cdmcf_line_verdict;

/* `slope` is negative. */
cdmcf_line_search cdmcf_line_search_start(double value, double slope);

/* Unless it accepts `trial`, sets `next`: the parabola's minimum, the step to try, or on giving up
 * the best one seen. */
cdmcf_line_verdict cdmcf_line_search_judge(cdmcf_line_search *search, cdmcf_trial trial,
                                           double *next);

#endif
