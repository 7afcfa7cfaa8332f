/* Mining and fusing from C alone, on every instruction set. */
#include "support.h"

/* Hashes of the trees as mined on x86-64, by whether labels are unknown and by kind. */
static const uint32_t TREES[2][2] = {{0x10117d60, 0xe00b3131}, {0xc6318784, 0xb2db4409}};

static uint32_t hash_trees(const sample *s, int32_t kind, const cdmcf_run *run) {
    cdmcf_miner *miner;
    cdmcf_forest *forest;
    CHECK(cdmcf_miner_create(&s->labels, &s->videos, kind, 10.827, 1, 40, &miner) == CDMCF_OK);
    CHECK(cdmcf_miner_grow(miner, 0, s->labels.n_concepts, run, &forest) == CDMCF_OK);
    int64_t count;
    const unsigned char *bytes = (const void *)cdmcf_forest_nodes(forest, &count);
    uint32_t hash = 0;
    for (size_t k = 0; k < (size_t)count * sizeof(cdmcf_node); k++)
        hash = hash * 65599 + bytes[k];
    cdmcf_forest_free(forest);
    cdmcf_miner_free(miner);
    return hash;
}

static void check_trees_are_the_same_everywhere(bool unknown) {
    sample s = sample_simulate(3000, 70, unknown);
    for (int32_t kind = CDMCF_CONTEXT; kind <= CDMCF_TEMPORAL; kind++) {
        EACH_ISA (run) {
            const uint32_t hash = hash_trees(&s, kind, &run);
            printf("instruction set %d: trees 0x%08x\n", (int)run.isa, (unsigned)hash);
            CHECK(hash == TREES[unknown][kind]);
        }
    }
    sample_free(&s);
}

static double mean_precision(const cdmcf_table *labels, const void *cells) {
    const cdmcf_table scores = {cells, labels->n_steps, labels->n_concepts, CDMCF_FLOAT64};
    double total = 0, *precisions = zeros(labels->n_concepts, sizeof *precisions);
    CHECK(cdmcf_average_precision(labels, &scores, 0, labels->n_concepts, NULL, precisions) ==
          CDMCF_OK);
    for (int32_t c = 0; c < labels->n_concepts; c++)
        total += precisions[c];
    free(precisions);
    return total / labels->n_concepts;
}

static void check_fusion_helps(void) {
    sample s = sample_simulate(1500, 9, true);
    double *refined = zeros(s.n_cells, sizeof *refined);
    EACH_ISA (run) {
        CHECK(use_labels(&s, &run, refined) == CDMCF_OK);
        CHECK(mean_precision(&s.labels, refined) >
              mean_precision(&s.labels, s.scores.cells) + 0.05);
    }
    free(refined);
    sample_free(&s);
}

/* Shapes on either side of a word, a vector, a block and a batch, for the sanitizers to watch. */
static void check_shapes(void) {
    const int32_t shapes[][2] = {{1, 1},  {2, 3},   {15, 17}, {63, 64},
                                 {64, 2}, {65, 65}, {513, 1}, {20, 520}};
    for (int32_t k = 0; k < COUNT(shapes); k++) {
        sample s = sample_simulate(shapes[k][0], shapes[k][1], k % 2);
        double *portable = zeros(s.n_cells, sizeof *portable);
        double *refined = zeros(s.n_cells, sizeof *refined);
        EACH_ISA (run) {
            double *output = run.isa == CDMCF_ISA_PORTABLE ? portable : refined;
            CHECK(use_labels(&s, &run, output) == CDMCF_OK);
            CHECK(largest_difference(output, portable, s.n_cells) < 1e-2);
        }
        free(portable);
        free(refined);
        sample_free(&s);
    }
}

static void check_pseudo_labels(void) {
    const float cells[] = {0.1f, 0.9f, NAN, 0.2f, 0.8f, 0.15f};
    int8_t labels[COUNT(cells)];
    const cdmcf_table scores = {cells, COUNT(cells), 1, CDMCF_FLOAT32};
    CHECK(cdmcf_pseudo_labels(&scores, NULL, labels) == CDMCF_OK);
    CHECK(memcmp(labels, (int8_t[]){0, 1, -1, 0, 1, 0}, sizeof labels) == 0);
}

int main(void) {
    check_trees_are_the_same_everywhere(false);
    check_trees_are_the_same_everywhere(true);
    check_fusion_helps();
    check_shapes();
    check_pseudo_labels();
    return 0;
}
