/* Checking and reading the tables that callers pass. */
#ifndef CDMCF_TABLE_H
#define CDMCF_TABLE_H

#include "common.h"

bool cdmcf_table_is_valid(const cdmcf_table *table);
bool cdmcf_videos_are_valid(const cdmcf_videos *videos, const cdmcf_table *table);
int64_t cdmcf_videos_longest(const cdmcf_videos *videos);

/* The cell at the flat index `at` of a table of scores. */
static inline double cdmcf_table_score(const cdmcf_table *table, int64_t at) {
    return table->type == CDMCF_FLOAT32 ? ((const float *)table->cells)[at]
                                        : ((const double *)table->cells)[at];
}

/* `count` cells from the flat index `first`. An unknown label reads as NaN. */
void cdmcf_table_read(const cdmcf_table *table, int64_t first, int64_t count, double *values);

/* The same as probabilities. False if a value is not allowed on `scale`. */
bool cdmcf_table_read_probabilities(const cdmcf_table *table, int32_t scale, int64_t first,
                                    int64_t count, double *values);

#endif
