#include "relations.h"

static bool node_is_valid(cdmcf_node node, int32_t target, const cdmcf_relations *relations) {
    if (node.positives < 0 || node.positives > node.steps)
        return false;
    if (node.cue == -1)
        return node.offset == 0;
    if (relations->kind == CDMCF_TEMPORAL)
        return node.cue == target && node.offset != 0 && node.offset >= -CDMCF_MAX_REACH &&
               node.offset <= CDMCF_MAX_REACH;
    return node.cue >= 0 && node.cue < relations->n_concepts && node.cue != target &&
           node.offset == 0;
}

/* The number of nodes in the tree that starts at `nodes`; 0 if it is not a tree. */
static int64_t measure_tree(const cdmcf_node *nodes, int64_t available, int32_t target,
                            const cdmcf_relations *relations) {
    int64_t open = 1;
    for (int64_t k = 0; k < available; k++) {
        if (!node_is_valid(nodes[k], target, relations) || nodes[k].steps > nodes[0].steps)
            return 0;
        open += nodes[k].cue >= 0 ? 1 : -1;
        if (open == 0)
            return k + 1;
    }
    return 0;
}

/* Preorder read backwards meets the absent subtree, the present one, then their split. */
static cdmcf_tree compile_tree(const cdmcf_node *nodes, int64_t size, const cdmcf_node **stack,
                               cdmcf_split *splits, float *slopes) {
    cdmcf_tree tree = {.splits = splits, .prior = (float)cdmcf_node_rate(nodes)};
    for (int64_t k = size - 1; k >= 0; k--) {
        const cdmcf_node *node = &nodes[k];
        if (node->cue >= 0) {
            const cdmcf_node *present = *--stack, *absent = *--stack;
            const double rise = cdmcf_node_rate(present) - cdmcf_node_rate(absent);
            const double share = (double)node->steps / CDMCF_MAX(1, nodes[0].steps);
            cdmcf_split *split = &splits[tree.n_splits];
            if (present->cue < 0)
                split->shape = absent->cue < 0 ? CDMCF_TWO_LEAVES : CDMCF_PRESENT_LEAF;
            else
                split->shape = absent->cue < 0 ? CDMCF_ABSENT_LEAF : CDMCF_NO_LEAF;
            split->row = node->offset ? node->offset : node->cue;
            split->leaf = (float)cdmcf_node_rate(absent->cue < 0 ? absent : present);
            split->rise = (float)rise;
            slopes[tree.n_splits++] = (float)(share * rise);
            tree.back = CDMCF_MAX(tree.back, -node->offset);
            tree.forward = CDMCF_MAX(tree.forward, node->offset);
        }
        *stack++ = node;
    }
    return tree;
}

cdmcf_status cdmcf_relations_create(const cdmcf_node *nodes, int64_t n_nodes, int32_t n_concepts,
                                    int32_t kind, cdmcf_relations **result) {
    if (!result)
        return CDMCF_ERROR_ARGUMENT;
    *result = NULL;
    if (!nodes || n_concepts < 1 || n_concepts > CDMCF_MAX_CONCEPTS || n_nodes < n_concepts ||
        (kind != CDMCF_CONTEXT && kind != CDMCF_TEMPORAL))
        return CDMCF_ERROR_ARGUMENT;

    cdmcf_status status = CDMCF_ERROR_MEMORY;
    const cdmcf_node **stack = cdmcf_allocate(n_nodes / 2 + 1, sizeof *stack);
    cdmcf_relations *relations = cdmcf_allocate(1, sizeof *relations);
    if (!stack || !relations)
        goto out;
    *relations = (cdmcf_relations){
        .kind = kind,
        .n_concepts = n_concepts,
        .trees = cdmcf_allocate(n_concepts, sizeof(cdmcf_tree)),
        .splits = cdmcf_allocate(n_nodes / 2, sizeof(cdmcf_split)),
        .slopes = cdmcf_allocate(n_nodes / 2, sizeof(float)),
    };
    if (!relations->trees || !relations->splits || !relations->slopes)
        goto out;

    status = CDMCF_ERROR_ARGUMENT;
    int64_t root = 0, n_splits = 0;
    for (int32_t target = 0; target < n_concepts; target++) {
        const int64_t size = measure_tree(nodes + root, n_nodes - root, target, relations);
        if (size == 0)
            goto out;
        const cdmcf_tree tree = compile_tree(
            nodes + root, size, stack, relations->splits + n_splits, relations->slopes + n_splits);
        relations->trees[target] = tree;
        relations->most_splits = CDMCF_MAX(relations->most_splits, tree.n_splits);
        relations->reach = CDMCF_MAX(relations->reach, CDMCF_MAX(tree.back, tree.forward));
        root += size;
        n_splits += tree.n_splits;
    }
    if (root != n_nodes)
        goto out;
    relations->n_splits = n_splits;
    *result = relations;
    relations = NULL;
    status = CDMCF_OK;
out:
    cdmcf_release((void *)stack);
    cdmcf_relations_free(relations);
    return status;
}

/* A pruned tree keeps a split that moves Eq. 9 by this much, and those above it. */
#define LEAST_MEAN_SQUARE 6e-5

/* A subtree of the pruned copy, which is written backwards. */
typedef struct {
    const cdmcf_node *root;
    int64_t size;
} subtree;

/* Writes the pruned tree so that it ends at `end`, and returns its start. */
static cdmcf_node *prune_tree(const cdmcf_node *nodes, int64_t size, subtree *stack,
                              cdmcf_node *end) {
    for (int64_t k = size - 1; k >= 0; k--) {
        cdmcf_node node = nodes[k];
        int64_t below = 0;
        if (node.cue >= 0) {
            const subtree present = *--stack, absent = *--stack;
            const double rise = cdmcf_node_rate(present.root) - cdmcf_node_rate(absent.root);
            const double squares =
                rise * rise * present.root->steps * absent.root->steps / CDMCF_MAX(1, node.steps);
            below = present.size + absent.size;
            if (below == 2 && squares < LEAST_MEAN_SQUARE * nodes[0].steps) {
                end += below;
                below = 0;
                node = (cdmcf_node){-1, 0, node.steps, node.positives};
            }
        }
        *--end = node;
        *stack++ = (subtree){&nodes[k], below + 1};
    }
    return end;
}

cdmcf_status cdmcf_relations_prune(const cdmcf_relations *whole, const cdmcf_node *nodes,
                                   cdmcf_relations **pruned) {
    const int64_t n_nodes = 2 * whole->n_splits + whole->n_concepts;
    cdmcf_node *kept = cdmcf_allocate(n_nodes, sizeof *kept);
    subtree *stack = cdmcf_allocate(whole->most_splits + 1, sizeof *stack);
    cdmcf_status status = CDMCF_ERROR_MEMORY;
    if (kept && stack) {
        cdmcf_node *start = kept + n_nodes;
        nodes += n_nodes;
        for (int32_t c = whole->n_concepts - 1; c >= 0; c--) {
            const int64_t size = 2 * whole->trees[c].n_splits + 1;
            nodes -= size;
            start = prune_tree(nodes, size, stack, start);
        }
        status = cdmcf_relations_create(start, kept + n_nodes - start, whole->n_concepts,
                                        whole->kind, pruned);
    }
    cdmcf_release(kept);
    cdmcf_release(stack);
    return status;
}

void cdmcf_relations_free(cdmcf_relations *relations) {
    if (!relations)
        return;
    cdmcf_release(relations->trees);
    cdmcf_release(relations->splits);
    cdmcf_release(relations->slopes);
    cdmcf_release(relations);
}
