/* Algorithms 1 and 2. They differ only in the cues that a node may choose from. */
#include "forest.h"
#include "kernels.h"
#include "miner.h"

/* A node that has not been written yet. */
typedef struct {
    cdmcf_step_set set;
    int32_t *counts; /* contextual: each flag over the negative steps, then the positive ones */
    int32_t steps, positives;
    int32_t back, forward; /* temporal: the next distances to try */
    int32_t weak_splits;   /* still allowed below here */
    void *memory;
} branch;

typedef struct {
    int32_t concept, offset;
    double chi;
    const uint64_t *present, *unknown;
    int32_t steps, positives; /* where the cue is known */
    int32_t seen, both;       /* where it is present */
} cue;

typedef struct {
    const cdmcf_miner *miner;
    const cdmcf_kernels *kernels;
    int32_t target, n_flags;
    const uint64_t *target_bits;
    branch *stack; /* a split leaves its absent side in place and pushes its present side */
    int64_t stack_capacity;
    branch dropped; /* steps whose cue is unknown */
    int32_t *listed;
    double *chi;
    uint64_t *shifted; /* temporal: the target's present and unknown bitsets at each offset */
    int32_t shifted_back, shifted_forward;
} grower;

static bool branch_prepare(const grower *g, branch *b) {
    if (b->memory)
        return true;
    const int64_t n_words = g->miner->n_words, n_counts = 2 * (int64_t)g->n_flags;
    b->memory = cdmcf_allocate(n_counts + 3 * n_words, sizeof(int32_t));
    if (!b->memory)
        return false;
    b->counts = b->memory;
    b->set.bits = (uint64_t *)b->memory + n_counts / 2;
    b->set.index = b->counts + n_counts + 2 * n_words;
    return true;
}

static bool stack_prepare(grower *g, int64_t depth) {
    branch *stack = cdmcf_reserve(g->stack, &g->stack_capacity, depth + 1, sizeof *stack);
    if (stack)
        g->stack = stack;
    return stack && branch_prepare(g, &stack[depth]);
}

/* Moves the steps that are in `column` from `rest` to `taken`. */
static void take_steps(cdmcf_step_set *rest, const uint64_t *column, cdmcf_step_set *taken) {
    const cdmcf_step_set from = *rest, to = *taken;
    int32_t n_rest = 0, n_taken = 0;
    for (int32_t k = 0; k < from.count; k++) {
        const int32_t index = from.index[k];
        const uint64_t inside = from.bits[k] & column[index], outside = from.bits[k] ^ inside;
        to.index[n_taken] = from.index[n_rest] = index;
        to.bits[n_taken] = inside;
        from.bits[n_rest] = outside;
        n_taken += inside != 0;
        n_rest += outside != 0;
    }
    rest->count = n_rest;
    taken->count = n_taken;
}

static const uint64_t *column_of(const cdmcf_miner *miner, const uint64_t *columns,
                                 int32_t concept) {
    return columns ? columns + (int64_t)concept * miner->n_words : NULL;
}

static cdmcf_overlap overlap(const grower *g, const cdmcf_step_set *set, const uint64_t *column) {
    return g->kernels->count_overlap(set, column, g->target_bits);
}

static void count_columns(const grower *g, const cdmcf_step_set *set, const uint64_t *columns,
                          int32_t *counts) {
    for (int32_t c = 0; columns && c < g->miner->n_concepts; c++) {
        const cdmcf_overlap found = overlap(g, set, column_of(g->miner, columns, c));
        counts[c] = found.steps - found.positives;
        counts[g->n_flags + c] = found.positives;
    }
}

static void count_class(const grower *g, const cdmcf_step_set *set, bool positive,
                        int32_t *counts) {
    const uint64_t flip = positive ? 0 : ~UINT64_C(0), top = UINT64_C(1) << 63;
    memset(counts, 0, (size_t)g->n_flags * sizeof *counts);
    int32_t *listed = g->listed, n_listed = 0;
    for (int32_t k = 0; k < set->count; k++) {
        uint64_t bits = set->bits[k] & (g->target_bits[set->index[k]] ^ flip);
        /* Four at a time, past the end if need be: most words then take one predictable turn. */
        do {
            for (int unrolled = 0; unrolled < 4; unrolled++) {
                listed[n_listed] = 64 * set->index[k] + cdmcf_lowest_bit(bits | top);
                n_listed += bits != 0;
                bits &= bits - 1;
            }
        } while (bits);
    }
    g->kernels->count_flags(g->miner->flags, g->miner->n_planes, listed, n_listed, counts);
}

static void count_branch(const grower *g, const cdmcf_step_set *set, int32_t *counts) {
    if (g->miner->flags) {
        count_class(g, set, false, counts);
        count_class(g, set, true, counts + g->n_flags);
    } else {
        count_columns(g, set, g->miner->present, counts);
        count_columns(g, set, g->miner->unknown, counts + g->n_flags / 2);
    }
}

static void subtract(int32_t *restrict counts, const int32_t *restrict part, int32_t size) {
    for (int32_t j = 0; j < size; j++)
        counts[j] -= part[j];
}

static void drop_unknown(grower *g, branch *b, const uint64_t *unknown) {
    if (!unknown)
        return;
    take_steps(&b->set, unknown, &g->dropped.set);
    if (g->miner->kind == CDMCF_CONTEXT && g->dropped.set.count > 0) {
        count_branch(g, &g->dropped.set, g->dropped.counts);
        subtract(b->counts, g->dropped.counts, 2 * g->n_flags);
    }
}

static cue choose_concept(const grower *g, const branch *b) {
    const cdmcf_miner *miner = g->miner;
    cdmcf_tallies tallies = {b->counts, b->counts + g->n_flags, NULL, NULL, b->steps, b->positives};
    if (miner->unknown) {
        tallies.unknown_negative = tallies.negative + g->n_flags / 2;
        tallies.unknown_positive = tallies.positive + g->n_flags / 2;
    }
    const int32_t padded = (int32_t)cdmcf_round_up(miner->n_concepts, CDMCF_LINE_FLOATS);
    const int32_t j = g->kernels->best_cue(&tallies, padded, g->target, g->chi);
    const int32_t lost_positives = miner->unknown ? tallies.unknown_positive[j] : 0;
    const int32_t lost_negatives = miner->unknown ? tallies.unknown_negative[j] : 0;
    return (cue){
        .concept = j,
        .chi = g->chi[j],
        .present = column_of(miner, miner->present, j),
        .unknown = column_of(miner, miner->unknown, j),
        .steps = b->steps - lost_positives - lost_negatives,
        .positives = b->positives - lost_positives,
        .seen = tallies.negative[j] + tallies.positive[j],
        .both = tallies.positive[j],
    };
}

static uint64_t *shifted_column(const grower *g, int32_t offset, bool unknown) {
    return g->shifted + (2 * (int64_t)(offset + g->miner->reach) + unknown) * g->miner->n_words;
}

/* Derives the bitsets at `offset` from those a step nearer. Outside a video, a cue is absent. */
static void shift_target(const grower *g, int32_t offset) {
    const cdmcf_miner *miner = g->miner;
    const int32_t last = miner->n_words - 1;
    for (int unknown = 0; unknown <= (miner->unknown != NULL); unknown++) {
        const uint64_t *from =
            abs(offset) == 1
                ? column_of(miner, unknown ? miner->unknown : miner->present, g->target)
                : shifted_column(g, offset > 0 ? offset - 1 : offset + 1, unknown);
        uint64_t *to = shifted_column(g, offset, unknown);
        for (int32_t w = 0; w <= last; w++)
            to[w] = offset > 0
                        ? (from[w] >> 1 | (w < last ? from[w + 1] << 63 : 0)) & miner->has_next[w]
                        : (from[w] << 1 | (w > 0 ? from[w - 1] >> 63 : 0)) & miner->has_previous[w];
    }
}

static cue test_neighbour(const grower *g, const branch *b, int32_t offset) {
    cue c = {.concept = g->target, .offset = offset, .present = shifted_column(g, offset, false)};
    if (g->miner->unknown)
        c.unknown = shifted_column(g, offset, true);
    const cdmcf_overlap lost = overlap(g, &b->set, c.unknown),
                        seen = overlap(g, &b->set, c.present);
    c.steps = b->steps - lost.steps;
    c.positives = b->positives - lost.positives;
    c.seen = seen.steps;
    c.both = seen.positives;
    c.chi = cdmcf_chi_square(c.steps, c.positives, c.seen, c.both);
    return c;
}

static cue choose_neighbour(grower *g, const branch *b) {
    if (b->back > g->shifted_back)
        shift_target(g, -++g->shifted_back);
    if (b->forward > g->shifted_forward)
        shift_target(g, ++g->shifted_forward);
    const cue back = test_neighbour(g, b, -b->back), forward = test_neighbour(g, b, b->forward);
    return back.chi > forward.chi ? back : forward;
}

/* Chi-square never exceeds the number of steps. */
static bool is_exhausted(const grower *g, const branch *b) {
    return b->positives == 0 || b->positives == b->steps || b->steps < g->miner->tau ||
           CDMCF_MAX(b->back, b->forward) > g->miner->reach;
}

static void split(grower *g, branch *absent, branch *present, const cue *c) {
    present->steps = c->seen;
    present->positives = c->both;
    absent->steps = c->steps - c->seen;
    absent->positives = c->positives - c->both;
    present->back = absent->back += c->offset < 0;
    present->forward = absent->forward += c->offset > 0;
    present->weak_splits = absent->weak_splits -= c->chi < g->miner->tau;
    if (is_exhausted(g, present) && is_exhausted(g, absent))
        return;
    drop_unknown(g, absent, c->unknown);
    take_steps(&absent->set, c->present, &present->set);
    if (g->miner->kind != CDMCF_CONTEXT)
        return;

    /* Only the smaller side is counted; the other is what remains of the parent. */
    const int32_t size = 2 * g->n_flags;
    const bool present_is_smaller = present->steps <= absent->steps;
    count_branch(g, present_is_smaller ? &present->set : &absent->set, present->counts);
    subtract(absent->counts, present->counts, size);
    if (!present_is_smaller) {
        int32_t *larger = absent->counts;
        absent->counts = present->counts;
        present->counts = larger;
    }
}

static void start_tree(grower *g, int32_t target) {
    const cdmcf_miner *miner = g->miner;
    branch *root = &g->stack[0];
    g->target = target;
    g->target_bits = column_of(miner, miner->present, target);
    g->shifted_back = g->shifted_forward = 0;
    root->back = root->forward = 1;
    root->weak_splits = miner->weak_splits;
    root->set.count = miner->n_words;
    for (int32_t w = 0; w < miner->n_words; w++) {
        root->set.index[w] = w;
        root->set.bits[w] = miner->used[w];
    }
    if (miner->kind == CDMCF_CONTEXT && !miner->flags) {
        count_branch(g, &root->set, root->counts);
    } else if (miner->kind == CDMCF_CONTEXT) {
        count_class(g, &root->set, true, root->counts + g->n_flags);
        memcpy(root->counts, miner->totals, (size_t)g->n_flags * sizeof *root->counts);
        subtract(root->counts, root->counts + g->n_flags, g->n_flags);
    }
    drop_unknown(g, root, column_of(miner, miner->unknown, target));
    const cdmcf_overlap known = overlap(g, &root->set, miner->used);
    root->steps = known.steps;
    root->positives = known.positives;
}

static cdmcf_status grow_tree(grower *g, const cdmcf_run *run, double done, cdmcf_forest *forest) {
    const int64_t root = forest->count;
    for (int64_t depth = 0; depth >= 0;) {
        if ((forest->count - root) % 16 == 0 && cdmcf_cancelled(run, done))
            return CDMCF_ERROR_CANCELLED;
        if (!stack_prepare(g, depth + 1))
            return CDMCF_ERROR_MEMORY;
        branch *b = &g->stack[depth];
        cue c = {.chi = 0};
        if (!is_exhausted(g, b))
            c = g->miner->kind == CDMCF_CONTEXT ? choose_concept(g, b) : choose_neighbour(g, b);
        const bool significant = c.chi >= g->miner->tau;
        const bool splits = significant || (c.chi > 0 && b->weak_splits > 0);
        cdmcf_node node = {splits ? c.concept : -1, splits ? c.offset : 0, b->steps, b->positives};
        if (!cdmcf_forest_append(forest, node, significant))
            return CDMCF_ERROR_MEMORY;
        if (splits)
            split(g, b, b + 1, &c);
        depth += splits ? 1 : -1;
    }
    if (g->miner->weak_splits > 0)
        cdmcf_forest_prune(forest, root);
    return CDMCF_OK;
}

cdmcf_status cdmcf_miner_grow(const cdmcf_miner *miner, int32_t first, int32_t last,
                              const cdmcf_run *run, cdmcf_forest **result) {
    if (!result)
        return CDMCF_ERROR_ARGUMENT;
    *result = NULL;
    if (!miner || first < 0 || first > last || last > miner->n_concepts)
        return CDMCF_ERROR_ARGUMENT;
    grower g = {.miner = miner, .kernels = cdmcf_kernels_choose(run)};
    if (!g.kernels)
        return CDMCF_ERROR_ISA;

    cdmcf_status status = CDMCF_ERROR_MEMORY;
    const bool context = miner->kind == CDMCF_CONTEXT;
    const int64_t n_shifted = context ? 0 : 2 * (2 * (int64_t)miner->reach + 1);
    g.n_flags = miner->n_planes * CDMCF_LINE;
    g.listed = cdmcf_allocate(miner->flags ? (int64_t)miner->n_steps + 1 : 0, sizeof *g.listed);
    g.chi = cdmcf_allocate(g.n_flags, sizeof *g.chi);
    g.shifted = cdmcf_allocate(n_shifted * miner->n_words, sizeof *g.shifted);
    cdmcf_forest *forest = cdmcf_allocate(1, sizeof *forest);
    if (!forest || !g.listed || !g.chi || !g.shifted || !branch_prepare(&g, &g.dropped) ||
        !stack_prepare(&g, 0))
        goto out;
    status = CDMCF_OK;
    for (int32_t target = first; target < last && status == CDMCF_OK; target++) {
        start_tree(&g, target);
        status = grow_tree(&g, run, (double)(target - first) / (last - first), forest);
    }
    if (status == CDMCF_OK) {
        *result = forest;
        forest = NULL;
    }
out:
    for (int64_t depth = 0; depth < g.stack_capacity; depth++)
        cdmcf_release(g.stack[depth].memory);
    cdmcf_release(g.stack);
    cdmcf_release(g.dropped.memory);
    cdmcf_release(g.listed);
    cdmcf_release(g.chi);
    cdmcf_release(g.shifted);
    cdmcf_forest_free(forest);
    return status;
}
