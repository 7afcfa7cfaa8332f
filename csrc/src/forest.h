/* Trees as they are grown. */
#ifndef CDMCF_FOREST_H
#define CDMCF_FOREST_H

#include "common.h"

struct cdmcf_forest {
    cdmcf_node *nodes;
    bool *significant; /* whether a node is a split that reached tau */
    int64_t count, node_capacity, flag_capacity;
};

bool cdmcf_forest_append(cdmcf_forest *forest, cdmcf_node node, bool significant);

/* Turns into a leaf each subtree of the last tree, which starts at `root`, that has no significant
 * split (Appendix A). */
void cdmcf_forest_prune(cdmcf_forest *forest, int64_t root);

#endif
