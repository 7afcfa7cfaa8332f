#include "miner.h"

#include "kernels.h"
#include "table.h"

static void clear_bit(uint64_t *bits, int64_t index) {
    bits[index / 64] &= ~(UINT64_C(1) << index % 64);
}

static bool has_unknown(const cdmcf_table *labels) {
    const int8_t *cells = labels->cells;
    int8_t signs = 0;
    for (int64_t i = 0; i < labels->n_steps * labels->n_concepts; i++)
        signs |= cells[i];
    return signs < 0;
}

static inline uint8_t is_flagged(int8_t label, bool unknown) {
    return unknown ? label < 0 : label > 0;
}

/* The same for the next eight labels, of which `count` exist: 1 or 0 in each byte. */
static inline uint64_t eight_flags(const int8_t *labels, int64_t count, bool unknown) {
    const uint64_t ones = UINT64_C(0x0101010101010101), low = 0x7f * ones;
    uint64_t bytes = 0;
    if (count >= 8)
        memcpy(&bytes, labels, 8);
    else
        memcpy(&bytes, labels, (size_t)count);
    return (unknown ? bytes : ((bytes & low) + low) & ~bytes) >> 7 & ones;
}

/* Gathers eight steps of eight concepts at a time, into a byte for each concept. */
static inline void pack_columns(const cdmcf_miner *miner, const int8_t *cells, bool unknown,
                                uint64_t *columns) {
    const int64_t width = miner->n_concepts, n_cells = miner->n_steps * width;
    for (int64_t word = 0; word < miner->n_words; word++) {
        for (int64_t first = 0; first < width; first += 8) {
            uint8_t octets[8][8];
            for (int64_t k = 0, at = 64 * word * width + first; k < 8; k++) {
                uint64_t flags = 0;
                for (int t = 0; t < 8 && at < n_cells; t++, at += width)
                    flags |= eight_flags(cells + at, n_cells - at, unknown) << t;
                memcpy(octets[k], &flags, 8);
            }
            for (int64_t c = 0; c < CDMCF_MIN(8, width - first); c++) {
                uint64_t bits = 0;
                for (int k = 0; k < 8; k++)
                    bits |= (uint64_t)octets[k][c] << 8 * k;
                columns[(first + c) * miner->n_words + word] = bits & miner->used[word];
            }
        }
    }
}

static inline void pack_flags(cdmcf_miner *miner, const int8_t *cells, bool unknown,
                              int32_t first_plane) {
    const int64_t width = miner->n_concepts, stride = cdmcf_flag_bytes(miner->n_planes);
    for (int64_t t = 0; t < miner->n_steps; t++) {
        for (int64_t c = 0, plane = first_plane; c < width; c += CDMCF_LINE, plane++) {
            const int8_t *row = cells + t * width + c;
            uint8_t *restrict line = miner->flags + t * stride + plane / 8 * CDMCF_LINE;
            const uint8_t bit = (uint8_t)(1 << plane % 8);
            for (int64_t k = 0; k < CDMCF_MIN(CDMCF_LINE, width - c); k++)
                line[k] |= (uint8_t)-is_flagged(row[k], unknown) & bit;
        }
    }
}

static void count_totals(cdmcf_miner *miner, const uint64_t *columns, int32_t first_plane) {
    for (int64_t c = 0; c < miner->n_concepts; c++) {
        int32_t total = 0;
        for (int64_t word = 0; word < miner->n_words; word++)
            total += cdmcf_count_bits(columns[c * miner->n_words + word]);
        miner->totals[first_plane * CDMCF_LINE + c] = total;
    }
}

static void mark_videos(cdmcf_miner *miner, const cdmcf_videos *videos) {
    const int64_t first = videos->starts[0], last = videos->starts[videos->count];
    for (int64_t word = first / 64; word <= last / 64; word++) {
        const uint64_t all = ~UINT64_C(0), from = word == first / 64 ? all << first % 64 : all;
        miner->used[word] = word == last / 64 ? from & ~(all << last % 64) : from;
        miner->has_previous[word] = miner->has_next[word] = miner->used[word];
    }
    for (int64_t v = 0; v < videos->count; v++) {
        clear_bit(miner->has_previous, videos->starts[v]);
        clear_bit(miner->has_next, videos->starts[v + 1] - 1);
    }
}

cdmcf_status cdmcf_miner_create(const cdmcf_table *labels, const cdmcf_videos *videos, int32_t kind,
                                double tau, int32_t weak_splits, int32_t reach,
                                cdmcf_miner **result) {
    if (!result)
        return CDMCF_ERROR_ARGUMENT;
    *result = NULL;
    if (!cdmcf_videos_are_valid(videos, labels) || labels->type != CDMCF_LABELS ||
        (kind != CDMCF_CONTEXT && kind != CDMCF_TEMPORAL) || !(tau > 0) || weak_splits < 0 ||
        reach < 1 || reach > CDMCF_MAX_REACH)
        return CDMCF_ERROR_ARGUMENT;

    cdmcf_status status = CDMCF_ERROR_MEMORY;
    const bool any_unknown = has_unknown(labels);
    const int64_t n_words = labels->n_steps / 64 + 1, width = labels->n_concepts;
    cdmcf_miner *miner = cdmcf_allocate(1, sizeof *miner);
    if (!miner)
        goto out;
    *miner = (cdmcf_miner){
        .kind = kind,
        .weak_splits = weak_splits,
        .reach = reach,
        .tau = tau,
        .n_concepts = labels->n_concepts,
        .n_steps = (int32_t)labels->n_steps,
        .n_words = (int32_t)n_words,
        .used = cdmcf_allocate((3 + width * (1 + any_unknown)) * n_words, sizeof(uint64_t)),
    };
    if (!miner->used)
        goto out;
    miner->has_next = miner->used + n_words;
    miner->has_previous = miner->has_next + n_words;
    miner->present = miner->has_previous + n_words;
    mark_videos(miner, videos);
    pack_columns(miner, labels->cells, false, miner->present);
    if (any_unknown) {
        miner->unknown = miner->present + width * n_words;
        pack_columns(miner, labels->cells, true, miner->unknown);
    }

    if (kind == CDMCF_CONTEXT) {
        const int32_t planes = (labels->n_concepts + CDMCF_LINE - 1) / CDMCF_LINE;
        miner->n_planes = planes * (1 + any_unknown);
        if (width > CDMCF_FEW_CONCEPTS) {
            miner->flags =
                cdmcf_allocate(labels->n_steps, (size_t)cdmcf_flag_bytes(miner->n_planes));
            miner->totals = cdmcf_allocate(miner->n_planes * CDMCF_LINE, sizeof(int32_t));
            if (!miner->flags || !miner->totals)
                goto out;
            pack_flags(miner, labels->cells, false, 0);
            count_totals(miner, miner->present, 0);
            if (any_unknown) {
                pack_flags(miner, labels->cells, true, planes);
                count_totals(miner, miner->unknown, planes);
            }
        }
    }
    *result = miner;
    miner = NULL;
    status = CDMCF_OK;
out:
    cdmcf_miner_free(miner);
    return status;
}

void cdmcf_miner_free(cdmcf_miner *miner) {
    if (!miner)
        return;
    cdmcf_release(miner->used);
    cdmcf_release(miner->flags);
    cdmcf_release(miner->totals);
    cdmcf_release(miner);
}
