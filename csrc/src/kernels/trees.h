/* Eq. 9 and its derivatives for a block of steps. A subtree's value stays in registers along a
 * chain of splits, and goes to the stack only while a sibling subtree is worked out. */

#define EACH_VECTOR(u, at) for (int u = 0, at = 0; u < UNROLL; u++, at += LANES)

/* Each shape of split finds its cue anew. If GCC can see that they all load the same row, it loads
 * it ahead of them and runs out of registers. */
static inline const float *cue_of(const float *tile, const volatile cdmcf_split *split) {
    return tile + (ptrdiff_t)split->row * BLOCK;
}

/* With `tape`, keeps each split's present minus absent value for the way back. */
static inline float *climb(const cdmcf_tree *tree, const float *restrict tile,
                           float *restrict stack, float *restrict tape, bool record,
                           float *restrict result) {
    vec value[UNROLL];
    EACH_VECTOR (u, at)
        value[u] = v_set(tree->prior);
    const cdmcf_split *end = tree->splits + tree->n_splits;
    for (const cdmcf_split *split = tree->splits; split < end; split++) {
        const vec leaf = v_set(split->leaf);
        if (split->shape == CDMCF_PRESENT_LEAF) {
            const float *cue = cue_of(tile, split);
            EACH_VECTOR (u, at) {
                vec rise = v_sub(leaf, value[u]);
                value[u] = v_fma(v_load(cue + at), rise, value[u]);
                if (record)
                    v_store(tape + at, rise);
            }
        } else if (split->shape == CDMCF_TWO_LEAVES) {
            const vec rise = v_set(split->rise);
            const float *cue = cue_of(tile, split);
            EACH_VECTOR (u, at) {
                v_store(stack + at, value[u]);
                value[u] = v_fma(v_load(cue + at), rise, leaf);
            }
            stack += BLOCK;
            continue;
        } else if (split->shape == CDMCF_NO_LEAF) {
            stack -= BLOCK;
            const float *cue = cue_of(tile, split);
            EACH_VECTOR (u, at) {
                vec absent = v_load(stack + at), rise = v_sub(value[u], absent);
                value[u] = v_fma(v_load(cue + at), rise, absent);
                if (record)
                    v_store(tape + at, rise);
            }
        } else {
            const float *cue = cue_of(tile, split);
            EACH_VECTOR (u, at) {
                vec rise = v_sub(value[u], leaf);
                value[u] = v_fma(v_load(cue + at), rise, leaf);
                if (record)
                    v_store(tape + at, rise);
            }
        }
        if (record)
            tape += BLOCK;
    }
    EACH_VECTOR (u, at)
        v_store(result + at, value[u]);
    return tape;
}

/* Shares `flow`, the energy's derivative by the root's value, among the branches. */
static inline void descend(const cdmcf_tree *tree, const float *restrict tile,
                           float *restrict stack, const float *restrict tape,
                           const float *restrict root_flow, float *restrict gradient) {
    vec flow[UNROLL];
    EACH_VECTOR (u, at)
        flow[u] = v_load(root_flow + at);
    for (const cdmcf_split *split = tree->splits + tree->n_splits; split > tree->splits;) {
        split--;
        float *sink = gradient + (ptrdiff_t)split->row * BLOCK;
        if (split->shape == CDMCF_TWO_LEAVES) {
            const vec rise = v_set(split->rise);
            stack -= BLOCK;
            EACH_VECTOR (u, at) {
                v_store(sink + at, v_fma(flow[u], rise, v_load(sink + at)));
                flow[u] = v_load(stack + at);
            }
            continue;
        }
        tape -= BLOCK;
        EACH_VECTOR (u, at)
            v_store(sink + at, v_fma(flow[u], v_load(tape + at), v_load(sink + at)));
        if (split->shape == CDMCF_PRESENT_LEAF) {
            const float *cue = cue_of(tile, split);
            EACH_VECTOR (u, at)
                flow[u] = v_sub(flow[u], v_mul(flow[u], v_load(cue + at)));
        } else if (split->shape == CDMCF_NO_LEAF) {
            const float *cue = cue_of(tile, split);
            EACH_VECTOR (u, at) {
                vec present = v_mul(flow[u], v_load(cue + at));
                v_store(stack + at, v_sub(flow[u], present));
                flow[u] = present;
            }
            stack += BLOCK;
        } else {
            const float *cue = cue_of(tile, split);
            EACH_VECTOR (u, at)
                flow[u] = v_mul(flow[u], v_load(cue + at));
        }
    }
}

static void infer(const cdmcf_tree *tree, const float *tile, float *scratch, float *inferred) {
    climb(tree, tile, scratch, NULL, false, inferred);
}

static void add_term(const cdmcf_tree *tree, float weight, int32_t own, const float *tile,
                     float *scratch, float *gradient, float *energy) {
    float *root = scratch, *tape = root + BLOCK, *stack = tape + tree->n_splits * BLOCK;
    tape = climb(tree, tile, stack, tape, true, root);
    const float *self = tile + (ptrdiff_t)own * BLOCK;
    float *sink = gradient + (ptrdiff_t)own * BLOCK;
    EACH_VECTOR (u, at) {
        vec miss = v_sub(v_load(root + at), v_load(self + at));
        vec pull = v_mul(v_set(weight), miss), flow = v_add(pull, pull);
        v_store(energy + at, v_fma(pull, miss, v_load(energy + at)));
        v_store(sink + at, v_sub(v_load(sink + at), flow));
        v_store(root + at, flow);
    }
    /* The last split pops a row that nothing pushed, so the stack starts one row up. */
    descend(tree, tile, stack + BLOCK, tape, root, gradient);
}

static void spread_neighbours(const cdmcf_timeline *line, int32_t back, int32_t forward,
                              float *restrict tile) {
    for (int32_t offset = -back; offset <= forward; offset++) {
        const float *room = offset < 0 ? line->elapsed : line->remain;
        const float *outside = offset < 0 ? line->before : line->after;
        const float *inside = line->values + offset;
        const vec distance = v_set((float)abs(offset));
        float *row = tile + offset * BLOCK;
        EACH_VECTOR (u, at)
            v_store(row + at, v_if_ge(v_load(room + at), distance, v_load(inside + at),
                                      v_load(outside + at)));
    }
}

/* Falling offsets reach a step from rising steps, as later blocks do. The order of its sum is
 * then the same wherever its video lies, which keeps videos independent to the bit. */
static void fold_neighbours(const cdmcf_timeline *line, int32_t back, int32_t forward,
                            const float *tile, float *restrict gradient) {
    for (int32_t offset = forward; offset >= -back; offset--) {
        const float *room = offset < 0 ? line->elapsed : line->remain;
        const float *row = tile + offset * BLOCK;
        const vec distance = v_set((float)abs(offset));
        /* The stores of one offset overlap those of the next. If GCC 12 can see the shift, its
         * predictive commoning overlooks that, and reuses stale vectors on NEON. */
        const volatile int32_t shift = offset;
        float *sink = gradient + shift;
        EACH_VECTOR (u, at) {
            vec share = v_if_ge(v_load(room + at), distance, v_load(row + at), v_set(0.0f));
            v_store(sink + at, v_add(v_load(sink + at), share));
        }
    }
}
