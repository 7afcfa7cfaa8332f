/* What the C tests share. */
#ifndef CDMCF_TESTS_SUPPORT_H
#define CDMCF_TESTS_SUPPORT_H

#include <math.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "../src/binding.h"

#define CHECK(holds) ((holds) ? (void)0 : fail(__FILE__, __LINE__, #holds))
#define COUNT(array) ((int32_t)(sizeof(array) / sizeof *(array)))
#define EACH_ISA(run)                                                                              \
    for (cdmcf_run run = {.isa = CDMCF_ISA_PORTABLE}; run.isa <= CDMCF_ISA_NEON; run.isa++)        \
        if (cdmcf_isa_resolve(run.isa) >= 0)

_Noreturn void fail(const char *file, int line, const char *condition);

/* Zeroed, and of exactly this size so that AddressSanitizer sees an overrun. */
void *zeros(int64_t count, size_t size);

double largest_difference(const double *a, const double *b, int64_t count);

/* A random number below `below`, the same on every platform. */
uint32_t draw(uint64_t *state, uint32_t below);

/* The order of events, for qsort. */
int by_start(const void *one, const void *other);

/* Videos of scores, with the labels that they came from or the output that is expected. */
typedef struct {
    cdmcf_table scores, labels;
    cdmcf_videos videos;
    int64_t n_cells;
    double *expected;
    bool adapts;
} sample;

/* The same on every platform. A few scores are NaN; with `unknown`, so are a few labels. */
sample sample_simulate(int64_t n_steps, int32_t n_concepts, bool unknown);
/* The one that tests/models/make.py wrote beside the model. */
sample sample_read(const char *model_path);
void sample_free(sample *s);

/* The model with a decoder that is set from the sample's scores. */
cdmcf_status with_decoder(const cdmcf_model *model, const sample *s, bool exclusive, int64_t lag,
                          const cdmcf_run *run, cdmcf_model **result);

/* A Refiner from scores alone, with labels, or with one class a step and a chain; each with no
 * delay, a delay of 0 and a delay of 3. */
enum { N_KINDS = 9 };
cdmcf_status adapt_kind(const sample *s, int kind, int32_t scale, const cdmcf_run *run,
                        cdmcf_model **model);

/* Between them, these call every function that does work, and return the first error. */
cdmcf_status use_model(const cdmcf_model *model, const sample *s, const cdmcf_run *run,
                       double *refined);
cdmcf_status use_adapted(const sample *s, int kind, int32_t scale, const cdmcf_run *run,
                         double *refined);
cdmcf_status use_labels(const sample *s, const cdmcf_run *run, double *refined);

#endif
