#include "sweep.h"

enum { VALUES, BEFORE, AFTER, ELAPSED, REMAIN, RESULT, ENERGY, N_ROWS };

/* A tree's second block runs faster than its first, because the CPU has learned its branches. That
 * pays as long as both blocks' tiles stay in the second-level cache. */
enum { CACHED_FLOATS = 200000 };

typedef struct {
    cdmcf_sweep *sweep;
    cdmcf_sweep_item *items;
    int64_t count, n_lanes;
    bool energy; /* or else Eq. 9 itself */
    float *rows[N_ROWS];
} pass;

typedef struct {
    const cdmcf_sweep_item *item;
    int64_t step;
} cursor;

cdmcf_status cdmcf_sweep_init(cdmcf_sweep *sweep, const cdmcf_term *terms, int32_t n_terms,
                              int32_t n_concepts, const cdmcf_run *run) {
    *sweep = (cdmcf_sweep){.kernels = cdmcf_kernels_choose(run),
                           .run = run,
                           .terms = terms,
                           .n_terms = n_terms,
                           .n_concepts = n_concepts};
    if (!sweep->kernels)
        return CDMCF_ERROR_ISA;
    int64_t most_splits = 0;
    for (int32_t k = 0; k < n_terms; k++) {
        most_splits = CDMCF_MAX(most_splits, terms[k].relations->most_splits);
        sweep->reach = CDMCF_MAX(sweep->reach, terms[k].relations->reach);
    }
    /* An odd count keeps a row and its gradient from sharing their low address bits. */
    const int64_t block = sweep->kernels->block, rows = CDMCF_MAX(n_concepts, 2 * sweep->reach) | 1;
    sweep->tile_size = rows * block;
    sweep->n_tiles = 4 * sweep->tile_size <= CACHED_FLOATS ? 2 : 1;
    const int64_t all_tiles = sweep->n_tiles * sweep->tile_size;
    sweep->tile = cdmcf_allocate(2 * all_tiles + (2 * most_splits + 2) * block, sizeof(float));
    if (!sweep->tile)
        return CDMCF_ERROR_MEMORY;
    sweep->gradient_tile = sweep->tile + all_tiles;
    sweep->scratch = sweep->gradient_tile + all_tiles;
    return CDMCF_OK;
}

void cdmcf_sweep_free(cdmcf_sweep *sweep) {
    cdmcf_release(sweep->tile);
    cdmcf_release(sweep->lanes);
}

static const cdmcf_tree *tree_of(const cdmcf_term *term, int32_t kind, int32_t concept) {
    const bool counts =
        term->relations->kind == kind && (!term->weights || term->weights[concept] > 0);
    return counts ? &term->relations->trees[concept] : NULL;
}

static bool has_kind(const cdmcf_sweep *sweep, int32_t kind) {
    for (int32_t k = 0; k < sweep->n_terms; k++)
        if (sweep->terms[k].relations->kind == kind)
            return true;
    return false;
}

static void add_floats(float *restrict sum, const float *restrict part, int64_t count) {
    for (int64_t k = 0; k < count; k++)
        sum[k] += part[k];
}

/* The concept's own values are row `own` of `tile`, and its results go to `results`. */
static void run_trees(const pass *p, int32_t kind, int32_t concept, int32_t own, const float *tile,
                      float *results, int64_t lane) {
    const cdmcf_sweep *sweep = p->sweep;
    const int64_t block = sweep->kernels->block;
    for (const cdmcf_term *term = sweep->terms; term < sweep->terms + sweep->n_terms; term++) {
        const cdmcf_tree *tree = tree_of(term, kind, concept);
        if (tree && p->energy) {
            sweep->kernels->add_term(tree, term->weights[concept], own, tile, sweep->scratch,
                                     results, p->rows[ENERGY] + lane);
        } else if (tree) {
            sweep->kernels->infer(tree, tile, sweep->scratch + block, sweep->scratch);
            add_floats(results + own * block, sweep->scratch, block);
        }
    }
}

/* Copies a block of steps into a tile, or adds a tile of results to their items. */
static cursor exchange_block(const pass *p, cursor at, float *tile, bool fill) {
    const cdmcf_sweep *sweep = p->sweep;
    const int64_t block = sweep->kernels->block;
    for (int64_t lane = 0; lane < block && at.item < p->items + p->count;) {
        const int64_t n_steps = at.item->n_steps;
        const int64_t length = CDMCF_MIN(block - lane, n_steps - at.step);
        const float *values = at.item->values + at.step;
        float *result = at.item->result + at.step;
        for (int64_t c = 0; c < sweep->n_concepts; c++) {
            if (!fill)
                add_floats(result + c * n_steps, tile + c * block + lane, length);
            else if (length == 1)
                tile[c * block + lane] = values[c * n_steps];
            else
                memcpy(tile + c * block + lane, values + c * n_steps,
                       (size_t)length * sizeof(float));
        }
        lane += length;
        at = at.step + length < n_steps ? (cursor){at.item, at.step + length}
                                        : (cursor){at.item + 1, 0};
    }
    return at;
}

static void sweep_context_blocks(const pass *p, int64_t lane, cursor *at) {
    const cdmcf_sweep *sweep = p->sweep;
    const int64_t block = sweep->kernels->block, size = sweep->tile_size;
    const int64_t count = CDMCF_MIN(sweep->n_tiles, (p->n_lanes - lane + block - 1) / block);
    cursor ahead = *at;
    for (int64_t k = 0; k < count; k++)
        ahead = exchange_block(p, ahead, sweep->tile + k * size, true);
    memset(sweep->gradient_tile, 0, (size_t)(count * size) * sizeof(float));
    for (int32_t c = 0; c < sweep->n_concepts; c++)
        for (int64_t k = 0; k < count; k++)
            run_trees(p, CDMCF_CONTEXT, c, c, sweep->tile + k * size,
                      sweep->gradient_tile + k * size, lane + k * block);
    for (int64_t k = 0; k < count; k++)
        *at = exchange_block(p, *at, sweep->gradient_tile + k * size, false);
}

static void lay_out_concept(const pass *p, int64_t concept) {
    float *values = p->rows[VALUES], *before = p->rows[BEFORE], *after = p->rows[AFTER];
    for (const cdmcf_sweep_item *item = p->items; item < p->items + p->count; item++) {
        const float *source = item->values + concept * item->n_steps;
        const float first = item->edges[2 * concept], last = item->edges[2 * concept + 1];
        for (int64_t t = 0; t < item->n_steps; t++) {
            *values++ = source[t];
            *before++ = first;
            *after++ = last;
        }
    }
    memset(p->rows[RESULT], 0, (size_t)p->n_lanes * sizeof(float));
}

static void sweep_temporal_concept(const pass *p, int32_t concept) {
    const cdmcf_sweep *sweep = p->sweep;
    const int64_t block = sweep->kernels->block;
    int32_t back = -1, forward = -1;
    for (int32_t k = 0; k < sweep->n_terms; k++) {
        const cdmcf_tree *tree = tree_of(&sweep->terms[k], CDMCF_TEMPORAL, concept);
        back = tree ? CDMCF_MAX(back, tree->back) : back;
        forward = tree ? CDMCF_MAX(forward, tree->forward) : forward;
    }
    if (back < 0)
        return;
    lay_out_concept(p, concept);
    float *tile = sweep->tile + back * block, *results = sweep->gradient_tile + back * block;
    for (int64_t lane = 0; lane < p->n_lanes; lane += block) {
        const cdmcf_timeline line = {p->rows[VALUES] + lane, p->rows[BEFORE] + lane,
                                     p->rows[AFTER] + lane, p->rows[ELAPSED] + lane,
                                     p->rows[REMAIN] + lane};
        sweep->kernels->spread_neighbours(&line, back, forward, tile);
        memset(sweep->gradient_tile, 0, (size_t)((back + forward + 1) * block) * sizeof(float));
        run_trees(p, CDMCF_TEMPORAL, concept, 0, tile, results, lane);
        sweep->kernels->fold_neighbours(&line, p->energy ? back : 0, p->energy ? forward : 0,
                                        results, p->rows[RESULT] + lane);
    }
    const float *sums = p->rows[RESULT];
    for (const cdmcf_sweep_item *item = p->items; item < p->items + p->count; item++) {
        add_floats(item->result + concept * item->n_steps, sums, item->n_steps);
        sums += item->n_steps;
    }
}

static bool prepare_lanes(pass *p) {
    cdmcf_sweep *sweep = p->sweep;
    for (int64_t k = 0; k < p->count; k++)
        p->n_lanes += p->items[k].n_steps;
    const int64_t padding = cdmcf_round_up(sweep->reach, CDMCF_LINE_FLOATS);
    const int64_t stride = cdmcf_round_up(p->n_lanes, sweep->kernels->block) + 2 * padding;
    float *lanes =
        cdmcf_reserve(sweep->lanes, &sweep->lanes_capacity, N_ROWS * stride, sizeof(float));
    if (!lanes)
        return false;
    sweep->lanes = memset(lanes, 0, (size_t)(N_ROWS * stride) * sizeof(float));
    for (int row = 0; row < N_ROWS; row++)
        p->rows[row] = lanes + row * stride + padding;
    for (int64_t k = 0, lane = 0; k < p->count; k++) {
        for (int64_t t = 0; t < p->items[k].n_steps; t++, lane++) {
            p->rows[ELAPSED][lane] = (float)t;
            p->rows[REMAIN][lane] = (float)(p->items[k].n_steps - 1 - t);
        }
    }
    return true;
}

static cdmcf_status run_pass(cdmcf_sweep *sweep, cdmcf_sweep_item *items, int64_t count,
                             bool energy) {
    pass p = {.sweep = sweep, .items = items, .count = count, .energy = energy};
    if (!prepare_lanes(&p))
        return CDMCF_ERROR_MEMORY;
    const int64_t span = sweep->n_tiles * sweep->kernels->block;
    const int64_t n_spans = has_kind(sweep, CDMCF_CONTEXT) ? (p.n_lanes + span - 1) / span : 0;
    const int64_t n_timelines = has_kind(sweep, CDMCF_TEMPORAL) ? sweep->n_concepts : 0;
    cursor at = {items, 0};
    for (int64_t job = 0; job < n_spans + n_timelines; job++) {
        if (cdmcf_cancelled(sweep->run, sweep->done))
            return CDMCF_ERROR_CANCELLED;
        const uint32_t mode = cdmcf_denormals_flush();
        if (job < n_spans)
            sweep_context_blocks(&p, job * span, &at);
        else
            sweep_temporal_concept(&p, (int32_t)(job - n_spans));
        cdmcf_denormals_restore(mode);
    }
    for (int64_t k = 0, lane = 0; k < count; k++)
        for (int64_t t = 0; t < items[k].n_steps; t++)
            items[k].energy += p.rows[ENERGY][lane++];
    return CDMCF_OK;
}

cdmcf_status cdmcf_sweep_infer(cdmcf_sweep *sweep, cdmcf_sweep_item *items, int64_t count) {
    return run_pass(sweep, items, count, false);
}

cdmcf_status cdmcf_sweep_energy(cdmcf_sweep *sweep, cdmcf_sweep_item *items, int64_t count) {
    return run_pass(sweep, items, count, true);
}
