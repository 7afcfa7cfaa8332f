/* AP needs only each positive's rank, so only positives are sorted. Every other score drops into a
 * bucket, and is compared with positives only if some share that bucket. */
#include "intrinsics.h"
#include "table.h"

enum {
    STRIP = 32,  /* columns that are read together */
    CHUNK = 256, /* rows that are read together */
    AHEAD = 24,  /* rows to prefetch: the CPU does not foresee so long a stride */
    BUCKETS_PER_POSITIVE = 4,
    LEAST_BUCKETS = 1024,
    MOST_BUCKETS = 1 << 22,
    SHORT_SORT = 16
};

/* A map from scores to buckets that never falls. It is linear in a float's bits, so that scores of
 * every magnitude spread out, but skips the magnitudes near zero that no positive has. */
typedef struct {
    int32_t least_magnitude, lowest, highest, shift;
} bucket_map;

typedef struct {
    double *positives; /* rising, once sorted */
    int64_t n_positives, capacity;
    bucket_map map;
    int32_t n_buckets;
    int32_t *first; /* for each bucket, the positives in lower ones */
    int32_t *reach; /* for each k, the steps that score as high as exactly k positives */
} column;

static inline double rank_value(double score) { return score == score ? score : -INFINITY; }

static inline int32_t magnitude_of(double score) {
    const float narrow = (float)score;
    int32_t bits;
    memcpy(&bits, &narrow, sizeof bits);
    return bits & INT32_MAX;
}

static inline int32_t key_of(double score, int32_t least_magnitude) {
    const int32_t excess = CDMCF_MAX(magnitude_of(score), least_magnitude) - least_magnitude;
    return score < 0 ? -excess : excess;
}

static inline int32_t bucket_of(double score, bucket_map map) {
    int32_t key = key_of(score, map.least_magnitude);
    key = CDMCF_MAX(key, map.lowest);
    key = CDMCF_MIN(key, map.highest);
    return (int32_t)(((uint32_t)key - (uint32_t)map.lowest) >> map.shift);
}

static void choose_buckets(column *col) {
    int32_t least = INT32_MAX;
    double lowest = INFINITY, highest = -INFINITY;
    for (int64_t k = 0; k < col->n_positives; k++) {
        const double score = col->positives[k];
        const int32_t magnitude = magnitude_of(score);
        least = magnitude > 0 ? CDMCF_MIN(least, magnitude - 1) : least;
        lowest = isinf(score) ? lowest : CDMCF_MIN(lowest, score);
        highest = CDMCF_MAX(highest, score);
    }
    const int64_t wanted =
        CDMCF_MIN(MOST_BUCKETS, LEAST_BUCKETS + BUCKETS_PER_POSITIVE * col->n_positives);
    const int64_t low = key_of(CDMCF_MIN(lowest, highest), least), high = key_of(highest, least);
    int32_t shift = 0;
    while ((high - low) >> shift >= wanted)
        shift++;
    /* A spare bucket below keeps the many low scores out of the lowest positive's. */
    const int64_t bottom = CDMCF_MAX(-INT32_MAX, low - ((int64_t)1 << shift));
    col->map = (bucket_map){least, (int32_t)bottom, (int32_t)high, shift};
    col->n_buckets = (int32_t)((high - bottom) >> shift) + 1;
}

static int compare(const void *a, const void *b) {
    const double x = *(const double *)a, y = *(const double *)b;
    return (x > y) - (x < y);
}

static void sort_bucket(double *values, int32_t count) {
    if (count > SHORT_SORT) {
        qsort(values, (size_t)count, sizeof *values, compare);
        return;
    }
    for (int32_t k = 1; k < count; k++) {
        const double value = values[k];
        int32_t place = k;
        for (; place > 0 && values[place - 1] > value; place--)
            values[place] = values[place - 1];
        values[place] = value;
    }
}

static bool sort_positives(column *col) {
    choose_buckets(col);
    col->first = cdmcf_allocate(col->n_buckets + 1 + col->n_positives + 1, sizeof(int32_t));
    double *sorted = cdmcf_allocate(col->n_positives, sizeof *sorted);
    if (!col->first || !sorted) {
        cdmcf_release(sorted);
        return false;
    }
    col->reach = col->first + col->n_buckets + 1;
    for (int64_t k = 0; k < col->n_positives; k++)
        col->first[bucket_of(col->positives[k], col->map)]++;
    for (int32_t b = 0; b < col->n_buckets; b++)
        col->first[b + 1] += col->first[b];
    for (int64_t k = 0; k < col->n_positives; k++)
        sorted[--col->first[bucket_of(col->positives[k], col->map)]] = col->positives[k];
    for (int32_t b = 0; b < col->n_buckets; b++)
        if (col->first[b + 1] - col->first[b] > 1)
            sort_bucket(sorted + col->first[b], col->first[b + 1] - col->first[b]);
    cdmcf_release(col->positives);
    col->positives = sorted;
    return true;
}

/* How many positives score no higher than `score`, which lies in `bucket`. */
static int32_t search_bucket(const column *col, int32_t bucket, double score) {
    int32_t base = col->first[bucket], count = col->first[bucket + 1] - base;
    for (; count > 1; count -= count / 2)
        base += col->positives[base + count / 2 - 1] <= score ? count / 2 : 0;
    return base + (col->positives[base] <= score);
}

static void place_scores(const column *col, const double *scores, int32_t count) {
    int32_t buckets[CHUNK], contested[CHUNK], n_contested = 0;
    const bucket_map map = col->map;
    const int32_t *first = col->first;
    int32_t *reach = col->reach;
    for (int32_t t = 0; t < count; t++)
        buckets[t] = bucket_of(scores[t], map);
    for (int32_t t = 0; t < count; t++) {
        const int32_t below = first[buckets[t]];
        const bool shared = first[buckets[t] + 1] > below;
        reach[below] += !shared;
        contested[n_contested] = t;
        n_contested += shared;
    }
    for (int32_t k = 0; k < n_contested; k++)
        reach[search_bucket(col, buckets[contested[k]], scores[contested[k]])]++;
}

static double integrate(const column *col) {
    double sum = 0, retrieved = 0;
    const int64_t n = col->n_positives;
    for (int64_t k = n, tied = 0; k > 0; k--) {
        retrieved += col->reach[k];
        tied++;
        if (k == 1 || col->positives[k - 2] < col->positives[k - 1]) {
            const double precision = (double)(n - k + 1) / retrieved;
            sum += (double)tied * precision;
            tied = 0;
        }
    }
    return n > 0 ? sum / (double)n : NAN;
}

typedef struct {
    const cdmcf_table *labels, *scores;
    int64_t first, width;
    column columns[STRIP];
    bool any_unknown;
    double chunk[STRIP][CHUNK + 8]; /* padded, so that columns do not share cache sets */
} strip;

static const char *score_address(const strip *s, int64_t cell) {
    return (const char *)s->scores->cells + cell * (s->scores->type == CDMCF_FLOAT32 ? 4 : 8);
}

/* A bit for each of a row's labels that is not zero. */
static uint64_t nonzero_labels(const int8_t *labels, int64_t width) {
    const uint64_t low_bits = UINT64_C(0x7f7f7f7f7f7f7f7f), gather = UINT64_C(0x0002040810204081);
    uint64_t words[STRIP / 8] = {0}, mask = 0;
    if (width == STRIP)
        memcpy(words, labels, STRIP);
    else
        memcpy(words, labels, (size_t)width);
    for (int k = 0; k < STRIP / 8; k++) {
        const uint64_t tops = (((words[k] & low_bits) + low_bits) | words[k]) & ~low_bits;
        mask |= tops * gather >> 56 << 8 * k;
    }
    return mask;
}

static bool collect_positives(strip *s, int64_t first_row, int32_t height) {
    int32_t found[STRIP * CHUNK], n_found = 0;
    const int64_t stride = s->labels->n_concepts, origin = first_row * stride + s->first;
    const int8_t *labels = (const int8_t *)s->labels->cells + origin;
    for (int32_t t = 0; t < height; t++) {
        if (first_row + t + AHEAD < s->labels->n_steps)
            cdmcf_prefetch(labels + (t + AHEAD) * stride + s->width - 1);
        for (uint64_t mask = nonzero_labels(labels + t * stride, s->width); mask;
             mask &= mask - 1) {
            found[n_found++] = t * STRIP + cdmcf_lowest_bit(mask);
            cdmcf_prefetch(score_address(s, origin + t * stride + cdmcf_lowest_bit(mask)));
        }
    }
    for (int32_t k = 0; k < n_found; k++) {
        const int64_t at = found[k] / STRIP * stride + found[k] % STRIP;
        column *col = &s->columns[found[k] % STRIP];
        s->any_unknown |= labels[at] < 0;
        if (labels[at] < 0)
            continue;
        double *positives =
            cdmcf_reserve(col->positives, &col->capacity, col->n_positives + 1, sizeof(double));
        if (!positives)
            return false;
        col->positives = positives;
        positives[col->n_positives++] = rank_value(cdmcf_table_score(s->scores, origin + at));
    }
    return true;
}

static void rank_chunk(strip *s, int64_t first_row, int32_t height) {
    const int64_t stride = s->labels->n_concepts, origin = first_row * stride + s->first;
    for (int32_t t = 0; t < height; t++) {
        if (first_row + t + AHEAD < s->labels->n_steps) {
            const int64_t coming = origin + (t + AHEAD) * stride;
            const char *last = score_address(s, coming + s->width - 1);
            for (ptrdiff_t back = last - score_address(s, coming); back > 0; back -= CDMCF_LINE)
                cdmcf_prefetch(last - back);
            cdmcf_prefetch(last);
        }
        double row[STRIP];
        cdmcf_table_read(s->scores, origin + t * stride, s->width, row);
        for (int32_t c = 0; c < s->width; c++)
            s->chunk[c][t] = row[c];
    }
    for (int32_t c = 0; c < s->width; c++) {
        if (s->columns[c].n_positives == 0)
            continue;
        double *scores = s->chunk[c];
        int32_t count = height;
        for (int32_t t = 0; t < height; t++)
            scores[t] = rank_value(scores[t]);
        if (s->any_unknown) {
            const int8_t *labels = (const int8_t *)s->labels->cells + origin + c;
            count = 0;
            for (int32_t t = 0; t < height; t++) {
                scores[count] = scores[t];
                count += labels[t * stride] >= 0;
            }
        }
        place_scores(&s->columns[c], scores, count);
    }
}

static cdmcf_status rank_strip(strip *s, const cdmcf_run *run, double done, double *precisions) {
    const int64_t n_steps = s->labels->n_steps;
    for (int64_t row = 0; row < n_steps; row += CHUNK) {
        if (cdmcf_cancelled(run, done))
            return CDMCF_ERROR_CANCELLED;
        if (!collect_positives(s, row, (int32_t)CDMCF_MIN(CHUNK, n_steps - row)))
            return CDMCF_ERROR_MEMORY;
    }
    for (int32_t c = 0; c < s->width; c++) {
        if (cdmcf_cancelled(run, done))
            return CDMCF_ERROR_CANCELLED;
        if (s->columns[c].n_positives > 0 && !sort_positives(&s->columns[c]))
            return CDMCF_ERROR_MEMORY;
    }
    for (int64_t row = 0; row < n_steps; row += CHUNK) {
        if (cdmcf_cancelled(run, done))
            return CDMCF_ERROR_CANCELLED;
        rank_chunk(s, row, (int32_t)CDMCF_MIN(CHUNK, n_steps - row));
    }
    for (int32_t c = 0; c < s->width; c++)
        precisions[s->first + c] = integrate(&s->columns[c]);
    return CDMCF_OK;
}

cdmcf_status cdmcf_average_precision(const cdmcf_table *labels, const cdmcf_table *scores,
                                     int32_t first, int32_t last, const cdmcf_run *run,
                                     double *precisions) {
    if (!cdmcf_table_is_valid(labels) || !cdmcf_table_is_valid(scores) || !precisions ||
        labels->type != CDMCF_LABELS || scores->type == CDMCF_LABELS ||
        labels->n_steps != scores->n_steps || labels->n_concepts != scores->n_concepts ||
        first < 0 || first > last || last > labels->n_concepts)
        return CDMCF_ERROR_ARGUMENT;
    strip *s = cdmcf_allocate(1, sizeof *s);
    if (!s)
        return CDMCF_ERROR_MEMORY;
    s->labels = labels;
    s->scores = scores;
    cdmcf_status status = CDMCF_OK;
    for (s->first = first; s->first < last && status == CDMCF_OK; s->first += STRIP) {
        s->width = CDMCF_MIN(STRIP, last - s->first);
        s->any_unknown = false;
        status = rank_strip(s, run, (double)(s->first - first) / (last - first), precisions);
        for (column *col = s->columns; col < s->columns + STRIP; col++) {
            cdmcf_release(col->positives);
            cdmcf_release(col->first);
            *col = (column){0};
        }
    }
    cdmcf_release(s);
    return status;
}
