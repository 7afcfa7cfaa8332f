/* Calls that only the library itself and the Python binding make. They may change at any release.
 */
#ifndef CDMCF_BINDING_H
#define CDMCF_BINDING_H

#include "cdmcf.h"

/* 1 if the observed rows of a valid table of scores sum to 1, as a softmax's do, else 0. It reads
 * a sample of the rows, and allocates nothing. */
int32_t cdmcf_rows_sum_to_one(const cdmcf_table *scores, int32_t scale);

#endif
