/* Some whole videos on their way through a Refiner's model, and the room that its kernels need. */
#ifndef CDMCF_PAGE_H
#define CDMCF_PAGE_H

#include "model.h"

enum {
    /* Short videos share a page until it has this many steps, and a long one is worked on in tiles
     * of as many. It is a multiple of every kernel's block. */
    CDMCF_PAGE_STEPS = 128,
    /* An odd number of cache lines, here and below, keeps rows from sharing a set of the cache. */
    CDMCF_TILE_FLOATS = (CDMCF_PAGE_STEPS + 1) * CDMCF_LINE_FLOATS,
    CDMCF_STACK_SPANS = 4,
    CDMCF_PRODUCT_ROWS = 8, /* a matrix product takes rows in multiples of this */
    CDMCF_NEIGHBOURS = 24,  /* that the smoother looks at, on each side */
    CDMCF_SMOOTHER_MARGIN = 32
};

typedef struct {
    const int64_t *starts; /* row 0 of the page is starts[0] */
    int64_t n_videos, n_steps;
    double *cells;    /* steps x concepts and a spare line: scores, margins, then refined logits */
    uint8_t *missing; /* NULL if every score was observed */
    float *scratch;
    double *exact; /* for the smoother: a row of each concept, as long as those in its scratch */
    float *cues;   /* NULL, or receives steps x n_cues x concepts in place of a result */
    int64_t n_cues;
} cdmcf_page;

/* Where the planes of a page lie in its scratch, in floats. `size` is that of it all. */
typedef struct {
    int64_t strip;                        /* the size of one: a line for each step */
    int64_t sum, roots, slow_roots, keys; /* a strip for each line of concepts */
    int64_t own, peaks, ahead;            /* for the strip at hand */
    int64_t keep, share;                  /* steps x spans */
    int64_t likeness, near;               /* a tile for each line of examples, and for each span */
    int64_t size;
} cdmcf_stack_layout;

static inline cdmcf_stack_layout cdmcf_stack_lay_out(const cdmcf_format1 *model, int64_t n_steps) {
    const int64_t line = CDMCF_LINE_FLOATS, rows = cdmcf_round_up(n_steps, CDMCF_PRODUCT_ROWS) + 1;
    const int64_t table = rows * model->stride, offered = model->stack.n_sources ? table : 0;
    const int64_t by_step = cdmcf_round_up(rows * CDMCF_STACK_SPANS, line);
    cdmcf_stack_layout at = {.strip = rows * line, .roots = 0};
    at.slow_roots = at.roots + offered;
    at.keys = at.slow_roots + offered;
    at.sum = at.keys + offered;
    at.own = at.sum + table;
    at.peaks = at.own + 3 * at.strip;
    at.ahead = at.peaks + at.strip;
    at.keep = at.ahead + (rows / CDMCF_PAGE_STEPS + 1) * 3 * CDMCF_STACK_SPANS * line;
    at.share = at.keep + by_step;
    at.likeness = at.share + by_step;
    at.near = at.likeness + (model->stack.n_examples + line - 1) / line * CDMCF_TILE_FLOATS;
    at.size = at.near + CDMCF_MAX(by_step, CDMCF_STACK_SPANS * CDMCF_TILE_FLOATS);
    return at;
}

typedef struct {
    int64_t length; /* of a concept's row, with its margins */
    int64_t roots, squares, weights, by_step, size;
} cdmcf_smoother_layout;

static inline cdmcf_smoother_layout cdmcf_smoother_lay_out(const cdmcf_format1 *model,
                                                           int64_t n_steps) {
    const int64_t length =
        cdmcf_round_up(n_steps, CDMCF_PAGE_STEPS) + 2 * CDMCF_SMOOTHER_MARGIN + CDMCF_LINE_FLOATS;
    cdmcf_smoother_layout at = {.length = length, .roots = CDMCF_SMOOTHER_MARGIN};
    at.squares = at.roots + model->n_concepts * length;
    at.weights = at.squares + model->n_concepts * length;
    at.by_step = at.weights + CDMCF_NEIGHBOURS * length;
    at.size = at.by_step + 3 * length;
    return at;
}

#endif
