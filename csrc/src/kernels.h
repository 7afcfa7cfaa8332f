/* The loops that are built once for each instruction set. */
#ifndef CDMCF_KERNELS_H
#define CDMCF_KERNELS_H

#include <float.h>

#include "buckets.h"
#include "intrinsics.h"
#include "refiner/workspace.h"

#if defined(__x86_64__) || (defined(_M_X64) && !defined(_M_ARM64EC))
#define CDMCF_X86 1
#elif defined(__aarch64__) || defined(_M_ARM64)
#define CDMCF_ARM 1
#endif

/* One split of Eq. 9 for a stack machine, with its leaves folded in. */
enum { CDMCF_TWO_LEAVES, CDMCF_PRESENT_LEAF, CDMCF_ABSENT_LEAF, CDMCF_NO_LEAF };
typedef struct {
    int32_t shape;
    int32_t row; /* of the cue in a tile: a concept, or an offset in time */
    float leaf;  /* with two leaves, the absent one */
    float rise;  /* with two leaves, present minus absent */
} cdmcf_split;

typedef struct {
    const cdmcf_split *splits; /* children before their parent */
    int64_t n_splits;
    float prior;
    int32_t back, forward; /* how far a temporal tree looks */
} cdmcf_tree;

/* One concept along videos that lie end to end. Every pointer is at the start of a block. */
typedef struct {
    const float *values;
    const float *before, *after;   /* what the steps outside each step's video hold */
    const float *elapsed, *remain; /* steps of the same video on either side */
} cdmcf_timeline;

/* The words of a bitset over steps that are not zero. */
typedef struct {
    int32_t *index;
    uint64_t *bits;
    int32_t count;
} cdmcf_step_set;

typedef struct {
    int32_t steps, positives;
} cdmcf_overlap;

/* The size of one step's flags, which come in planes of 64. */
static inline int64_t cdmcf_flag_bytes(int32_t n_planes) { return cdmcf_round_up(n_planes, 8) * 8; }

/* How often each concept is present, or unknown, among a node's negative and positive steps. */
typedef struct {
    const int32_t *negative, *positive;
    const int32_t *unknown_negative, *unknown_positive; /* NULL if no label is unknown */
    int32_t steps, positives;
} cdmcf_tallies;

/* Pearson's statistic of a 2 x 2 table. An empty margin makes the numerator zero too. */
static inline double cdmcf_chi_square(double steps, double positives, double seen, double both) {
    double excess = steps * both - seen * positives;
    double spread = seen * (steps - seen) * positives * (steps - positives);
    return steps * (excess * excess) / (spread + 1e-300);
}

/* A square matrix in compressed rows. */
typedef struct {
    int32_t column;
    float value;
} cdmcf_sparse_entry;

typedef struct {
    int32_t n_rows;
    int32_t *starts;
    cdmcf_sparse_entry *entries;
} cdmcf_sparse;

typedef struct {
    double along, against_previous, largest;
} cdmcf_gradient_norms;

typedef struct cdmcf_kernels {
    /* Steps that a tree handles at once. A tile is rows of this many floats. */
    int32_t block;

    /* Bit b of byte k in a step's g-th line is flag 512 g + 64 b + k; adds them to `counts`. */
    void (*count_flags)(const uint8_t *flags, int32_t n_planes, const int32_t *steps,
                        int32_t n_steps, int32_t *counts);
    /* The steps of `set` that are in the bitset `column`, and those that are in `target` too. */
    cdmcf_overlap (*count_overlap)(const cdmcf_step_set *set, const uint64_t *column,
                                   const uint64_t *target);
    /* The first concept but `target` with the highest chi-square; `chi` receives them all. */
    int32_t (*best_cue)(const cdmcf_tallies *tallies, int32_t count, int32_t target, double *chi);

    /* The bucket of each of `count` scores, among those of all the columns. */
    void (*find_buckets)(const cdmcf_bucket_maps *maps, const float *scores, int32_t count,
                         int32_t *buckets);

    /* `scratch` has a row for each split, twice over, and two more. */
    void (*infer)(const cdmcf_tree *tree, const float *tile, float *scratch, float *inferred);
    /* Adds weight (tile[own] - Eq. 9)^2 to `energy` and its derivatives to `gradient`. */
    void (*add_term)(const cdmcf_tree *tree, float weight, int32_t own, const float *tile,
                     float *scratch, float *gradient, float *energy);
    /* Fills rows -back to forward of `tile` with the steps at those offsets. */
    void (*spread_neighbours)(const cdmcf_timeline *line, int32_t back, int32_t forward,
                              float *tile);
    /* The transpose of that: adds the rows of `tile` to the steps that they came from. */
    void (*fold_neighbours)(const cdmcf_timeline *line, int32_t back, int32_t forward,
                            const float *tile, float *gradient);

    /* The rows of `product` are `matrix` times the rows of `tile`. */
    void (*sparse_product)(const cdmcf_sparse *matrix, const float *tile, float *product);
    /* result = values * sqrt(scale) */
    void (*times_root)(const float *values, const float *scale, int64_t count, float *result);

    /* The next five take whole cache lines of floats. */
    double (*squared_error)(const float *x, const float *target, const float *weight, int64_t size,
                            float *gradient);
    double (*dot)(const float *a, const float *b, int64_t size);
    void (*move)(float *x, const float *direction, float step, int64_t size);
    /* Also writes scale * gradient to `scaled`. */
    cdmcf_gradient_norms (*measure)(const float *gradient, const float *previous,
                                    const float *scale, int64_t size, float *scaled);
    /* direction = keep * direction - scaled; returns its dot product with `gradient`. */
    double (*turn)(float *direction, const float *scaled, const float *gradient, float keep,
                   int64_t size);

    /* Turns rows of a classifier's logits into each class's log odds, in place. Leaves NaNs. */
    void (*log_odds_of_softmax)(double *cells, int64_t n_steps, int64_t n_concepts,
                                double sharpness);
    /* Turns scores into logits in place, and leaves NaNs. False if a score is not allowed. */
    bool (*to_logits)(int32_t scale, double zero_offset, double one_offset, double *cells,
                      int64_t count, bool *any_missing);
    /* False if a result is not finite. It softens the extremes of `logits` in place. */
    bool (*to_probabilities)(double *logits, int64_t count, double *results);
    /* Adds rows x depth `inputs`, times a packed depth x stride matrix, to rows x stride `sums`. */
    void (*add_product)(const float *inputs, int64_t n_rows, int64_t depth, const float *packed,
                        int64_t stride, float *sums);
    /* Turns the workspace's next rows of logits into inputs. */
    void (*take_block)(cdmcf_workspace *w, int64_t count);
    /* For a model with no delay, once a video is in: what each block needs of the later ones. */
    void (*look_ahead)(cdmcf_workspace *w);
    /* False if a result is not finite. */
    bool (*refine_block)(cdmcf_workspace *w, int64_t count, cdmcf_outputs *outputs);
} cdmcf_kernels;

extern const cdmcf_kernels cdmcf_kernels_portable, cdmcf_kernels_avx2, cdmcf_kernels_avx512,
    cdmcf_kernels_neon;

/* NULL if the CPU lacks the instruction set that `run` asks for. */
const cdmcf_kernels *cdmcf_kernels_choose(const cdmcf_run *run);

/* Products along a deep branch underflow, and many x86 CPUs take 100 cycles on a denormal. The
 * mode belongs to the thread: restore it before a callback or a return. */
uint32_t cdmcf_denormals_flush(void);
void cdmcf_denormals_restore(uint32_t mode);

#endif
