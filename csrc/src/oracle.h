/* What the two stages share that find the weighted sum of columns with the highest AP. */
#ifndef CDMCF_ORACLE_H
#define CDMCF_ORACLE_H

#include "common.h"

typedef struct {
    double hits, retrieved;
} tally;

/* The rows with a relevant step; 0 if the query is not valid. */
static inline int64_t count_relevant(const cdmcf_judgements *query) {
    if (!query || !query->rows || !query->relevant || !query->judged || query->count > INT32_MAX)
        return 0;
    int64_t count = 0;
    while (count < query->count && query->relevant[count] > 0)
        count++;
    return count;
}

#endif
