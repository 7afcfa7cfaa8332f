/* An energy over a table: its minimiser, or its value and gradient at a point. */
#ifndef CDMCF_FUSION_H
#define CDMCF_FUSION_H

#include "energy.h"

/* Writes the minimisers of `energies`, summed by their shares; `refined` begins at the first video.
 */
cdmcf_status cdmcf_fusion_minimise(const cdmcf_energy *energies, int32_t count,
                                   const cdmcf_table *scores, const cdmcf_videos *videos,
                                   const cdmcf_run *run, double *refined, cdmcf_outcome *outcomes);

cdmcf_status cdmcf_fusion_evaluate(const cdmcf_energy *energy, const cdmcf_table *scores,
                                   const cdmcf_videos *videos, const double *point,
                                   const cdmcf_run *run, double *value, double *gradient);

#endif
