#include "forest.h"

bool cdmcf_forest_append(cdmcf_forest *forest, cdmcf_node node, bool significant) {
    const int64_t needed = forest->count + 1;
    cdmcf_node *nodes = cdmcf_reserve(forest->nodes, &forest->node_capacity, needed, sizeof node);
    if (!nodes)
        return false;
    forest->nodes = nodes;
    bool *flags = cdmcf_reserve(forest->significant, &forest->flag_capacity, needed, sizeof *flags);
    if (!flags)
        return false;
    forest->significant = flags;
    nodes[forest->count] = node;
    flags[forest->count++] = significant;
    return true;
}

/* Read backwards, a split comes just after its pruned subtrees, so two leaves on top of what has
 * been kept are its children. */
void cdmcf_forest_prune(cdmcf_forest *forest, int64_t root) {
    cdmcf_node *nodes = forest->nodes;
    int64_t kept = forest->count;
    for (int64_t k = forest->count - 1; k >= root; k--) {
        cdmcf_node node = nodes[k];
        if (node.cue >= 0 && !forest->significant[k] && nodes[kept].cue < 0 &&
            nodes[kept + 1].cue < 0) {
            kept += 2;
            node.cue = -1;
            node.offset = 0;
        }
        nodes[--kept] = node;
    }
    memmove(nodes + root, nodes + kept, (size_t)(forest->count - kept) * sizeof *nodes);
    forest->count -= kept - root;
}

const cdmcf_node *cdmcf_forest_nodes(const cdmcf_forest *forest, int64_t *count) {
    *count = forest->count;
    return forest->nodes;
}

void cdmcf_forest_free(cdmcf_forest *forest) {
    if (!forest)
        return;
    cdmcf_release(forest->nodes);
    cdmcf_release(forest->significant);
    cdmcf_release(forest);
}
