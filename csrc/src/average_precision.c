/* AP needs only each positive's rank, so only positives are sorted. Every other score drops into a
 * bucket, and is compared with positives only if some share that bucket. */
#include "kernels.h"
#include "table.h"

enum {
    BAND = 32,  /* columns whose labels are read together */
    STRIP = 16, /* columns whose scores are read together, and whose buckets fit in the cache */
    CHUNK = 64, /* rows whose positives are collected together */
    GROUP = CDMCF_BUCKET_GROUP,
    AHEAD = 24, /* rows to prefetch: the CPU does not foresee so long a stride */
    BUCKETS_PER_POSITIVE = 6,
    LEAST_BUCKETS = 64,
    MOST_BUCKETS = 1 << 22,
    UNROLL = 8,
    SHORT_SORT = 16,
    SHORT_SEARCH = 2
};

/* A level is a score that some positives have. */
typedef struct {
    double *positives;
    int64_t n_positives, capacity;
    cdmcf_bucket_map map;
    int64_t first_level, end_level; /* among those of the strip */
} column;

typedef struct {
    const cdmcf_kernels *kernels;
    const cdmcf_table *labels, *scores;
    int64_t first, width;
    column *columns; /* from `first` on */
    bool any_unknown;

    /* The columns' parts of these three lie end to end. Steps with no label go to bucket 0, whose
     * slot no AP reads. */
    double *levels; /* each column's rise, and end with a few of NaN */
    /* For each bucket, twice the first level that is not below it, plus 1 if that lies in it. */
    uint32_t *slots;
    uint32_t *counts; /* slot 2 k has the steps just below level k */

    cdmcf_bucket_maps maps;
    const column *column_of[GROUP];
    int64_t offset_of[GROUP]; /* in the table, from the group's first cell */
} strip;

static inline double rank_value(double score) { return score == score ? score : -INFINITY; }

static cdmcf_bucket_map choose_buckets(const column *col) {
    int32_t least = INT32_MAX;
    double lowest = INFINITY, highest = -INFINITY;
    for (int64_t k = 0; k < col->n_positives; k++) {
        const double score = col->positives[k];
        const int32_t magnitude = cdmcf_magnitude_of((float)score);
        /* Keys are halved, so with 1 less, every lower score would share this one's bucket. */
        least = magnitude > 0 ? CDMCF_MIN(least, magnitude - 2) : least;
        lowest = isinf(score) ? lowest : CDMCF_MIN(lowest, score);
        highest = CDMCF_MAX(highest, score);
    }
    const int32_t low = cdmcf_key_of((float)CDMCF_MIN(lowest, highest), least);
    const int32_t range = cdmcf_key_of((float)highest, least) - low;
    const int32_t wanted =
        (int32_t)CDMCF_MIN(MOST_BUCKETS, LEAST_BUCKETS + BUCKETS_PER_POSITIVE * col->n_positives);
    return range > wanted ? (cdmcf_bucket_map){least, low, wanted + 1, (float)wanted / (float)range}
                          : (cdmcf_bucket_map){least, low, range + 1, 1};
}

static int compare(const void *a, const void *b) {
    const double x = *(const double *)a, y = *(const double *)b;
    return (x > y) - (x < y);
}

static bool are_equal(const double *values, size_t count) {
    return memcmp(values, values + 1, (count - 1) * sizeof *values) == 0;
}

/* Puts the positives in the order of some wider buckets, then sorts each of those. */
static void sort_positives(const column *col, uint32_t *ends, double *sorted) {
    cdmcf_bucket_map map = col->map;
    map.buckets_per_key /= BUCKETS_PER_POSITIVE / 2;
    map.last_bucket = map.last_bucket / (BUCKETS_PER_POSITIVE / 2);
    for (int64_t k = 0; k < col->n_positives; k++)
        ends[cdmcf_bucket_of((float)col->positives[k], map)]++;
    for (uint32_t b = 0, total = 0; b <= (uint32_t)map.last_bucket; b++) {
        total += ends[b];
        ends[b] = total - ends[b];
    }
    for (int64_t k = 0; k < col->n_positives; k++)
        sorted[ends[cdmcf_bucket_of((float)col->positives[k], map)]++] = col->positives[k];
    for (uint32_t b = 0, start = 0; b <= (uint32_t)map.last_bucket; start = ends[b++])
        if (ends[b] - start > SHORT_SORT && !are_equal(sorted + start, ends[b] - start))
            qsort(sorted + start, ends[b] - start, sizeof *sorted, compare);
    for (int64_t k = 1; k < col->n_positives; k++) {
        const double score = sorted[k];
        int64_t place = k;
        for (; place > 0 && sorted[place - 1] > score; place--)
            sorted[place] = sorted[place - 1];
        sorted[place] = score;
    }
}

static void find_levels(const strip *s, column *col, uint32_t *slots) {
    double *sorted = s->levels + col->first_level;
    sort_positives(col, slots, sorted);
    memset(slots, 0, (size_t)(col->map.last_bucket + 1) * sizeof *slots);
    col->end_level = col->first_level;
    for (int64_t k = 0; k < col->n_positives; k++) {
        const double score = col->positives[k] = sorted[k];
        if (k == 0 || score > s->levels[col->end_level - 1]) {
            s->levels[col->end_level++] = score;
            slots[cdmcf_bucket_of((float)score, col->map)]++;
        }
    }
    for (int32_t k = 0; k <= SHORT_SEARCH; k++)
        s->levels[col->end_level + k] = NAN;
    uint32_t level = (uint32_t)col->first_level;
    for (uint32_t *slot = slots, *last = slots + col->map.last_bucket; slot <= last; slot++) {
        const uint32_t inside = *slot;
        *slot = 2 * level + (inside > 0);
        level += inside;
    }
}

/* The first of a column's levels that is above `score`, which is not before `from`. */
static inline uint32_t level_above(const double *levels, uint32_t from, const column *col,
                                   double score) {
    if (!(levels[from + SHORT_SEARCH] <= score))
        return from + (levels[from] <= score) + (levels[from + 1] <= score);
    const uint32_t left = (uint32_t)col->end_level - from;
    uint32_t count = 2 * SHORT_SEARCH;
    while (count < left && levels[from + count] <= score)
        count *= 2;
    for (count = CDMCF_MIN(count, left); count > 1; count -= count / 2)
        from += levels[from + count / 2 - 1] <= score ? count / 2 : 0;
    return from + (levels[from] <= score);
}

static double integrate(const strip *s, const column *col) {
    double sum = 0, retrieved = 0;
    const int64_t n = col->n_positives;
    for (int64_t k = n, level = col->end_level, tied = 0; k > 0; k--) {
        tied++;
        if (k == 1 || col->positives[k - 2] < col->positives[k - 1]) {
            retrieved += s->counts[2 * level--];
            sum += (double)tied * ((double)(n - k + 1) / retrieved);
            tied = 0;
        }
    }
    return n > 0 ? sum / (double)n : NAN;
}

static const char *score_address(const strip *s, int64_t cell) {
    return (const char *)s->scores->cells + cell * (s->scores->type == CDMCF_FLOAT32 ? 4 : 8);
}

/* A bit for each of at most 64 bytes that is not zero. */
static inline uint64_t nonzero_bytes(const int8_t *bytes, int64_t count) {
    const uint64_t low_bits = UINT64_C(0x7f7f7f7f7f7f7f7f), gather = UINT64_C(0x0002040810204081);
    uint64_t mask = 0;
    int64_t k = 0;
    for (; k + 8 <= count; k += 8) {
        uint64_t word;
        memcpy(&word, bytes + k, sizeof word);
        const uint64_t tops = (((word & low_bits) + low_bits) | word) & ~low_bits;
        mask |= tops * gather >> 56 << k;
    }
    for (; k < count; k++)
        mask |= (uint64_t)(bytes[k] != 0) << k;
    return mask;
}

static bool collect_positives(strip *s, int64_t first_row, int32_t height) {
    int32_t found[BAND * CHUNK], n_found = 0;
    const int64_t stride = s->labels->n_concepts, origin = first_row * stride + s->first;
    const int8_t *labels = (const int8_t *)s->labels->cells + origin;
    for (int32_t t = 0; t < height; t++) {
        if (first_row + t + 2 * AHEAD < s->labels->n_steps) {
            cdmcf_prefetch(labels + (t + 2 * AHEAD) * stride);
            cdmcf_prefetch(labels + (t + 2 * AHEAD) * stride + s->width - 1);
        }
        for (uint64_t mask = nonzero_bytes(labels + t * stride, s->width); mask; mask &= mask - 1) {
            found[n_found++] = t * BAND + cdmcf_lowest_bit(mask);
            cdmcf_prefetch(score_address(s, origin + t * stride + cdmcf_lowest_bit(mask)));
        }
    }
    for (int32_t k = 0; k < n_found; k++) {
        const int64_t at = found[k] / BAND * stride + found[k] % BAND;
        column *col = &s->columns[found[k] % BAND];
        s->any_unknown |= labels[at] < 0;
        if (labels[at] < 0)
            continue;
        double *positives = col->positives;
        if (col->n_positives == col->capacity)
            positives = cdmcf_reserve(positives, &col->capacity, col->capacity + 1, sizeof(double));
        if (!positives)
            return false;
        col->positives = positives;
        positives[col->n_positives++] = rank_value(cdmcf_table_score(s->scores, origin + at));
    }
    return true;
}

static bool allocate_buckets(strip *s) {
    int32_t n_buckets = 1;
    int64_t n_levels = 0;
    for (column *col = s->columns; col < s->columns + s->width; col++) {
        col->map = choose_buckets(col);
        for (int64_t i = col - s->columns; i < GROUP; i += s->width) {
            s->maps.least_magnitude[i] = col->map.least_magnitude;
            s->maps.lowest_key[i] = col->map.lowest_key;
            s->maps.last_bucket[i] = col->map.last_bucket;
            s->maps.buckets_per_key[i] = col->map.buckets_per_key;
            s->maps.first_bucket[i] = n_buckets;
            s->column_of[i] = col;
            s->offset_of[i] = i / s->width * s->labels->n_concepts + i % s->width;
        }
        n_buckets += col->map.last_bucket + 1;
        col->first_level = n_levels;
        n_levels += col->n_positives + SHORT_SEARCH + 1;
    }
    /* A slot has room for only so many levels. */
    s->levels = cdmcf_allocate(n_levels <= INT32_MAX ? n_levels : -1, sizeof *s->levels);
    s->slots = cdmcf_allocate(n_buckets, sizeof *s->slots);
    s->counts = cdmcf_allocate(2 * n_levels, sizeof *s->counts);
    return s->levels && s->slots && s->counts;
}

static void narrow_row(const strip *s, int64_t row, float *restrict narrow) {
    const int64_t stride = s->labels->n_concepts, origin = row * stride + s->first,
                  width = s->width;
    if (width < stride && row + AHEAD < s->labels->n_steps) {
        const int64_t coming = origin + AHEAD * stride;
        const char *last = score_address(s, coming + width - 1);
        for (ptrdiff_t back = last - score_address(s, coming); back > 0; back -= CDMCF_LINE)
            cdmcf_prefetch(last - back);
        cdmcf_prefetch(last);
    }
    if (s->scores->type == CDMCF_FLOAT32 && width == STRIP)
        memcpy(narrow, score_address(s, origin), STRIP * sizeof *narrow);
    else
        for (int64_t c = 0; c < width; c++)
            narrow[c] = (float)cdmcf_table_score(s->scores, origin + c);
}

static void rank_group(const strip *s, int64_t first_row, int64_t height) {
    const int64_t origin = first_row * s->labels->n_concepts + s->first;
    const int32_t count = (int32_t)(height * s->width);
    float narrow[GROUP];
    int32_t places[GROUP], contested[GROUP], n_contested = 0;
    for (int64_t t = 0; t < height; t++)
        narrow_row(s, first_row + t, narrow + t * s->width);
    s->kernels->find_buckets(&s->maps, narrow, count, places);
    const int8_t *labels = (const int8_t *)s->labels->cells + origin;
    for (int32_t i = 0; s->any_unknown && i < count; i++)
        places[i] = labels[s->offset_of[i]] < 0 ? 0 : places[i];
    for (int32_t i = count; i % UNROLL != 0; i++)
        places[i] = 0;
    const uint32_t *slot_of = s->slots;
    uint32_t slots[GROUP], *counts = s->counts;
    uint64_t has_levels[GROUP / 64] = {0};
    for (int32_t first = 0; first < count; first += UNROLL) {
        uint64_t bits = 0;
        for (int32_t k = UNROLL - 1; k >= 0; k--) {
            slots[first + k] = slot_of[places[first + k]];
            bits = 2 * bits + (slots[first + k] & 1);
        }
        has_levels[first / 64] |= bits << first % 64;
    }
    for (int32_t word = 0; word < GROUP / 64; word++)
        for (uint64_t mask = has_levels[word]; mask; mask &= mask - 1)
            contested[n_contested++] = 64 * word + cdmcf_lowest_bit(mask);
    for (int32_t k = 0; k < n_contested; k++) {
        const int32_t i = contested[k];
        const double score = rank_value(cdmcf_table_score(s->scores, origin + s->offset_of[i]));
        slots[i] = 2 * level_above(s->levels, slots[i] / 2, s->column_of[i], score);
    }
    for (int32_t first = 0; first < count; first += UNROLL)
        for (int32_t k = 0; k < UNROLL; k++)
            counts[slots[first + k]]++;
}

static cdmcf_status rank_strip(strip *s, const cdmcf_run *run, double done, double *precisions) {
    const int64_t n_steps = s->labels->n_steps, height = GROUP / s->width;
    if (!allocate_buckets(s))
        return CDMCF_ERROR_MEMORY;
    for (int32_t c = 0; c < s->width; c++) {
        if (cdmcf_cancelled(run, done))
            return CDMCF_ERROR_CANCELLED;
        find_levels(s, &s->columns[c], s->slots + s->maps.first_bucket[c]);
    }
    for (int64_t row = 0; row < n_steps; row += height) {
        if (row % CHUNK < height && cdmcf_cancelled(run, done))
            return CDMCF_ERROR_CANCELLED;
        rank_group(s, row, CDMCF_MIN(height, n_steps - row));
    }
    for (int32_t c = 0; c < s->width; c++)
        precisions[s->first + c] = integrate(s, &s->columns[c]);
    return CDMCF_OK;
}

/* Ranks the columns that `s` is set to, a strip at a time. */
static cdmcf_status rank_band(strip *s, const cdmcf_run *run, double done, double *precisions) {
    const int64_t n_steps = s->labels->n_steps, last = s->first + s->width;
    for (int64_t row = 0; row < n_steps; row += CHUNK) {
        if (cdmcf_cancelled(run, done))
            return CDMCF_ERROR_CANCELLED;
        if (!collect_positives(s, row, (int32_t)CDMCF_MIN(CHUNK, n_steps - row)))
            return CDMCF_ERROR_MEMORY;
    }
    cdmcf_status status = CDMCF_OK;
    for (; s->first < last && status == CDMCF_OK; s->first += STRIP, s->columns += STRIP) {
        s->width = CDMCF_MIN(STRIP, last - s->first);
        status = rank_strip(s, run, done, precisions);
        cdmcf_release(s->levels);
        cdmcf_release(s->slots);
        cdmcf_release(s->counts);
    }
    return status;
}

cdmcf_status cdmcf_average_precision(const cdmcf_table *labels, const cdmcf_table *scores,
                                     int32_t first, int32_t last, const cdmcf_run *run,
                                     double *precisions) {
    if (!cdmcf_table_is_valid(labels) || !cdmcf_table_is_valid(scores) || !precisions ||
        labels->type != CDMCF_LABELS || scores->type == CDMCF_LABELS ||
        labels->n_steps != scores->n_steps || labels->n_concepts != scores->n_concepts ||
        first < 0 || first > last || last > labels->n_concepts)
        return CDMCF_ERROR_ARGUMENT;
    const cdmcf_kernels *kernels = cdmcf_kernels_choose(run);
    cdmcf_status status = kernels ? CDMCF_OK : CDMCF_ERROR_ISA;
    for (int32_t c = first; c < last && status == CDMCF_OK; c += BAND) {
        column columns[BAND] = {0};
        strip s = {kernels, labels, scores, c, CDMCF_MIN(BAND, last - c), .columns = columns};
        status = rank_band(&s, run, (double)(c - first) / (last - first), precisions);
        for (int32_t k = 0; k < BAND; k++)
            cdmcf_release(columns[k].positives);
    }
    return status;
}
