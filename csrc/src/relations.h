/* Trees compiled for the kernels. */
#ifndef CDMCF_RELATIONS_H
#define CDMCF_RELATIONS_H

#include "kernels.h"

struct cdmcf_relations {
    int32_t kind, n_concepts;
    cdmcf_tree *trees;
    cdmcf_split *splits;
    float *influence;    /* of each split: about the mean square of Eq. 9's slope by its cue */
    int64_t most_splits; /* in one tree */
    int32_t reach;       /* of the farthest neighbour */
};

static inline double cdmcf_node_rate(const cdmcf_node *node) {
    return node->steps > 0 ? (double)node->positives / node->steps : 0;
}

#endif
