/* A map from scores to buckets that never falls. It is linear in a float's bits, so that scores of
 * every magnitude spread out, but skips the magnitudes near zero that no positive has. */
#ifndef CDMCF_BUCKETS_H
#define CDMCF_BUCKETS_H

#include "common.h"

typedef struct {
    int32_t least_magnitude, lowest_key, last_bucket;
    float buckets_per_key; /* at most 1 */
} cdmcf_bucket_map;

enum { CDMCF_BUCKET_GROUP = 256 };

/* A map for each cell of a group of whole rows, so that one flat loop serves every width. */
typedef struct {
    int32_t least_magnitude[CDMCF_BUCKET_GROUP], lowest_key[CDMCF_BUCKET_GROUP];
    int32_t last_bucket[CDMCF_BUCKET_GROUP];
    float buckets_per_key[CDMCF_BUCKET_GROUP];
    int32_t first_bucket[CDMCF_BUCKET_GROUP]; /* of the cell's column, among all the buckets */
} cdmcf_bucket_maps;

static inline int32_t cdmcf_magnitude_of(float score) {
    int32_t bits;
    memcpy(&bits, &score, sizeof bits);
    return bits & INT32_MAX;
}

/* Halved, so that the difference of two keys cannot overflow. NaN counts as minus infinity. */
static inline int32_t cdmcf_key_of(float score, int32_t least_magnitude) {
    const int32_t infinite = 0x7f800000, magnitude = CDMCF_MIN(cdmcf_magnitude_of(score), infinite);
    const int32_t excess = CDMCF_MAX(magnitude - least_magnitude, 0) >> 1;
    return score >= 0 ? excess : -excess;
}

/* A spare bucket below keeps the many low scores out of the lowest positive's. */
static inline int32_t cdmcf_bucket_of(float score, cdmcf_bucket_map map) {
    const int32_t above = cdmcf_key_of(score, map.least_magnitude) - map.lowest_key;
    const int32_t bucket = (int32_t)((float)above * map.buckets_per_key) + (above >= 0);
    return CDMCF_MIN(CDMCF_MAX(bucket, 0), map.last_bucket);
}

#endif
