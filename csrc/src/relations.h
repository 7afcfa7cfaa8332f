/* Trees compiled for the kernels. */
#ifndef CDMCF_RELATIONS_H
#define CDMCF_RELATIONS_H

#include "kernels.h"

struct cdmcf_relations {
    int32_t kind, n_concepts;
    cdmcf_tree *trees;
    cdmcf_split *splits;
    float *slopes; /* of each split: about the mean slope of Eq. 9 by its cue */
    int64_t n_splits;
    int64_t most_splits; /* in one tree */
    int32_t reach;       /* of the farthest neighbour */
};

/* The same trees without the subtrees whose splits all barely move Eq. 9. `nodes` must have passed
 * cdmcf_relations_create. */
cdmcf_status cdmcf_relations_prune(const cdmcf_relations *whole, const cdmcf_node *nodes,
                                   cdmcf_relations **pruned);

static inline double cdmcf_node_rate(const cdmcf_node *node) {
    return node->steps > 0 ? (double)node->positives / node->steps : 0;
}

#endif
