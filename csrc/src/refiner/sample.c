/* Takes a bounded sample of a table, in blocks of steps. */
#include "../table.h"
#include "adapt.h"

enum {
    LEAST_BLOCKS = 20,
    SCANNED_CELLS = 256,
    CELLS = 200000,
    LEAST_STEPS = 4096,
    MOST_STEPS = 32768,
    MOST_CELLS = 1 << 23
};

/* Of the way from a score of 0 or 1 to the nearest other: if the sample has one, and if not. */
#define OFFSET_SHARE 0.3
#define UNSEEN_SHARE 0.03
#define LARGEST_UNSEEN_OFFSET 1e-3

typedef struct {
    int64_t first, last;
    const int64_t *video; /* its first row, then the next video's */
} sampled_block;

typedef struct {
    sampled_block *blocks;
    int64_t count, capacity, n_steps;
    int64_t longest; /* block */
} block_list;

/* Enough for long loops over narrow rows, and for whole cache lines of a wide table's columns. */
static int64_t rows_at_once(int64_t n_concepts) { return CDMCF_MAX(SCANNED_CELLS / n_concepts, 8); }

/* Raises `highest`, and says whether the rows are more than silence: one score in every cell. */
static bool scan(const cdmcf_sample *sample, const cdmcf_table *scores, sampled_block rows,
                 double *restrict cells) {
    double *restrict highest = sample->highest;
    const int64_t n = scores->n_concepts, at_once = rows_at_once(n);
    double first = NAN;
    bool varies = false;
    for (int64_t t = rows.first; t < rows.last; t += at_once) {
        const int64_t count = CDMCF_MIN(at_once, rows.last - t);
        cdmcf_table_read(scores, t * n, count * n, cells);
        if (sample->softmax > 0)
            sample->kernels->log_odds_of_softmax(cells, count, n, sample->softmax);
        for (int64_t i = 0; i < count * n; i++)
            highest[i] = CDMCF_MAX(cells[i], highest[i]);
        for (int64_t i = 0; !varies && i < count * n; i++) {
            first = isnan(first) ? cells[i] : first;
            varies = cells[i] < first || cells[i] > first;
        }
    }
    return varies || (n == 1 && fabs(first) > 0); /* one concept may well hold a level */
}

/* Silence says nothing of a detector, so a block of it is listed only if there is nothing else. */
static cdmcf_status list_blocks(block_list *list, cdmcf_sample *sample, const cdmcf_table *scores,
                                const cdmcf_videos *videos, double *cells, const cdmcf_run *run) {
    const int64_t *starts = videos->starts;
    const double total = (double)(starts[videos->count] - starts[0]);
    for (int64_t v = 0; v < videos->count; v++) {
        const int64_t length = starts[v + 1] - starts[v], count = (length - 1) / list->longest + 1;
        for (int64_t k = 0; k < count; k++) {
            const sampled_block block = {starts[v] + length * k / count,
                                         starts[v] + length * (k + 1) / count, starts + v};
            if (cdmcf_cancelled(run, (double)(block.first - starts[0]) / total))
                return CDMCF_ERROR_CANCELLED;
            const bool is_last = block.last == starts[videos->count];
            if (!scan(sample, scores, block, cells) && (list->count || !is_last))
                continue;
            sampled_block *grown =
                cdmcf_reserve(list->blocks, &list->capacity, list->count + 1, sizeof block);
            if (!grown)
                return CDMCF_ERROR_MEMORY;
            list->blocks = grown;
            list->blocks[list->count++] = block;
            list->n_steps += block.last - block.first;
        }
    }
    return CDMCF_OK;
}

/* Keeps blocks at even spaces, with about `wanted` steps in all. */
static void thin(block_list *list, int64_t wanted) {
    if (list->n_steps <= wanted)
        return;
    const double share = (double)wanted / (double)list->n_steps;
    int64_t kept = 0, kept_steps = 0, passed = 0;
    for (int64_t k = 0; k < list->count; k++) {
        const int64_t length = list->blocks[k].last - list->blocks[k].first;
        passed += length;
        if ((double)kept_steps + (double)length / 2 <= share * (double)passed) {
            list->blocks[kept++] = list->blocks[k];
            kept_steps += length;
        }
    }
    list->count = kept;
    list->n_steps = kept_steps;
}

static double offset_for(bool is_seen, double gap) {
    const double unseen = CDMCF_MIN(UNSEEN_SHARE * gap, LARGEST_UNSEEN_OFFSET);
    return CDMCF_MAX(is_seen ? OFFSET_SHARE * gap : unseen, 1e-300);
}

/* A detector that cuts or rounds its scores hides how low a 0 is, and how high a 1. */
static void choose_offsets(cdmcf_sample *sample) {
    double least = 1, most = 0;
    bool has_zero = false, has_one = false;
    for (int64_t i = 0; i < sample->n_steps * sample->n_concepts; i++) {
        const double score = sample->scores[i];
        has_zero |= score == 0;
        has_one |= score == 1;
        least = CDMCF_MIN(score > 0 ? score : 1, least);
        most = CDMCF_MAX(score < 1 ? score : 0, most);
    }
    sample->zero_offset = offset_for(has_zero && (least < 1 || has_one), least);
    sample->one_offset = offset_for(has_one, 1 - most);
}

/* Blocks that follow each other in a video are joined again. */
static void place_block(cdmcf_sample *sample, const sampled_block *block,
                        const sampled_block *previous) {
    const int64_t *video = block->video, length = video[1] - video[0];
    const bool is_new = !previous || previous->video != video;
    const bool is_whole = length <= CDMCF_CHUNK_STEPS + 2 * CDMCF_CHUNK_OVERLAP;
    int64_t at = sample->starts[sample->n_videos];
    for (int64_t row = block->first; row < block->last; row++)
        sample->positions[at++] =
            is_whole && length > 2 ? ((double)(row - video[0]) + 0.5) / (double)length - 0.5 : NAN;
    sample->n_videos += is_new || previous->last != block->first;
    sample->starts[sample->n_videos] = at;
    sample->n_placed_videos += is_new && is_whole;
}

static cdmcf_status copy_blocks(cdmcf_sample *sample, const block_list *list,
                                const cdmcf_table *scores, double *cells) {
    const int64_t n = sample->n_concepts, n_steps = sample->n_steps = list->n_steps;
    sample->positions = cdmcf_allocate(n_steps, sizeof *sample->positions);
    sample->scores = cdmcf_allocate(n_steps * n, sizeof *sample->scores);
    sample->logits = cdmcf_allocate(n_steps * n, sizeof *sample->logits);
    sample->starts = cdmcf_allocate(list->count + 1, sizeof *sample->starts);
    if (!sample->scores || !sample->logits || !sample->starts || !sample->positions)
        return CDMCF_ERROR_MEMORY;
    const int64_t at_once = rows_at_once(n);
    for (int64_t k = 0; k < list->count; k++) {
        const int64_t at = sample->starts[sample->n_videos],
                      length = list->blocks[k].last - list->blocks[k].first;
        place_block(sample, list->blocks + k, k ? list->blocks + k - 1 : NULL);
        cdmcf_table_read(scores, list->blocks[k].first * n, length * n, sample->scores + at * n);
        for (int64_t t = at; t < at + length; t += at_once) {
            const int64_t count = CDMCF_MIN(at_once, at + length - t);
            memcpy(cells, sample->scores + t * n, (size_t)(count * n) * sizeof *cells);
            if (sample->softmax > 0)
                sample->kernels->log_odds_of_softmax(cells, count, n, sample->softmax);
            for (int64_t c = 0; c < n; c++)
                for (int64_t u = 0; u < count; u++)
                    sample->logits[c * n_steps + t + u] = cells[u * n + c];
        }
    }
    for (int64_t v = 0; v < sample->n_videos; v++)
        sample->n_pairs += (sample->starts[v + 1] - sample->starts[v] + 1) / 2;
    sample->zero_offset = sample->one_offset = 1; /* which logits do not use */
    if (sample->scale == CDMCF_SCALE_PROBABILITY)
        choose_offsets(sample);
    for (int64_t c = 0; c < n; c++)
        sample->highest[c] = sample->highest[c] == -HUGE_VAL ? NAN : sample->highest[c];
    bool missing = false, allowed = true;
    for (int64_t c = 0; c <= n; c++)
        allowed &= sample->kernels->to_logits(
            sample->scale, sample->zero_offset, sample->one_offset,
            c < n ? sample->logits + c * n_steps : sample->highest, c < n ? n_steps : n, &missing);
    return allowed ? CDMCF_OK : CDMCF_ERROR_SCORE;
}

cdmcf_status cdmcf_sample_take(cdmcf_sample *sample, const cdmcf_table *scores,
                               const cdmcf_videos *videos, int32_t scale, const cdmcf_run *run) {
    const int64_t n = sample->n_concepts = scores->n_concepts;
    sample->scale = scale;
    sample->kernels = cdmcf_kernels_choose(run);
    if (!sample->kernels)
        return CDMCF_ERROR_ISA;
    const int64_t scanned = rows_at_once(n) * n;
    sample->highest = cdmcf_allocate(scanned, sizeof *sample->highest);
    double *cells = cdmcf_allocate(scanned, sizeof *cells);
    const int64_t least = CDMCF_MIN(LEAST_STEPS, MOST_CELLS / n);
    const int64_t wanted = CDMCF_MAX(CDMCF_MIN(CELLS / n, MOST_STEPS), least);
    block_list list = {.longest = wanted / LEAST_BLOCKS};
    cdmcf_status status = CDMCF_ERROR_MEMORY;
    if (sample->highest && cells) {
        for (int64_t i = 0; i < scanned; i++)
            sample->highest[i] = -HUGE_VAL;
        status = list_blocks(&list, sample, scores, videos, cells, run);
        for (int64_t i = n; i < scanned; i++)
            sample->highest[i % n] = CDMCF_MAX(sample->highest[i], sample->highest[i % n]);
    }
    if (status == CDMCF_OK) {
        thin(&list, wanted);
        status = copy_blocks(sample, &list, scores, cells);
    }
    cdmcf_release(cells);
    cdmcf_release(list.blocks);
    return status;
}

void cdmcf_sample_free(cdmcf_sample *sample) {
    cdmcf_release(sample->scores);
    cdmcf_release(sample->logits);
    cdmcf_release(sample->starts);
    cdmcf_release(sample->positions);
    cdmcf_release(sample->highest);
}
