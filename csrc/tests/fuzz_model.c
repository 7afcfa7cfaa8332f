/* Parses any bytes as they are and with their header repaired, then uses what was accepted. */
#include <float.h>

#include "../src/model_file.h"
#include "support.h"

enum { HEADER_SIZE = 24, STEPS = 7, MOST_REPORTS = 200 };

/* A valid model may ask for a million iterations. */
static int32_t cancel_late(void *reports, double done) {
    (void)done;
    return ++*(int *)reports > MOST_REPORTS;
}

static void use(const cdmcf_model *model, int32_t isa) {
    const int32_t width = cdmcf_model_concept_count(model);
    int64_t size, name_bytes = 0;
    cdmcf_model_bytes(model, &size);
    for (int32_t c = 0; cdmcf_model_concept_name(model, c); c++)
        name_bytes += (int64_t)strlen(cdmcf_model_concept_name(model, c));
    CHECK(name_bytes < size);

    /* Only a model that adapts can claim more concepts than it has bytes. */
    sample s = sample_simulate(STEPS, width > 0 && width < size ? width : 1, false);
    double *refined = zeros(s.n_cells, sizeof *refined);
    int reports = 0;
    const cdmcf_run run = {cdmcf_isa_resolve(isa) < 0 ? CDMCF_ISA_BEST : isa, cancel_late,
                           &reports};
    const cdmcf_status status = use_model(model, &s, &run, refined);
    CHECK(status == CDMCF_OK || status == CDMCF_ERROR_CANCELLED ||
          status == CDMCF_ERROR_NOT_ADAPTED || status == CDMCF_ERROR_DAMAGED_MODEL);
    for (int64_t i = 0; status == CDMCF_OK && i < s.n_cells; i++)
        CHECK(isfinite(refined[i]));
    free(refined);
    sample_free(&s);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t given) {
    cdmcf_model *model;
    cdmcf_model_parse(data, (int64_t)given, &model);
    cdmcf_model_free(model);
    if (given < HEADER_SIZE)
        return 0;
    const int64_t size = (int64_t)given / 8 * 8;
    unsigned char *bytes = memcpy(zeros(size, 1), data, (size_t)size);
    cdmcf_model_file_seal(bytes, size);
    const cdmcf_status status = cdmcf_model_parse(bytes, size, &model);
    free(bytes);
    CHECK(status == (model ? CDMCF_OK : CDMCF_ERROR_DAMAGED_MODEL));
    if (model)
        use(model, data[0] % (CDMCF_ISA_NEON + 1)); /* the repair leaves that byte free to choose */
    cdmcf_model_free(model);
    return 0;
}

size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t most);

/* Random bytes seldom make a number that lies at a limit, and often break the sections' sizes. So
 * half of the mutations write such a number over one double or float, or over a few in a row. */
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t most, unsigned seed) {
    const double limits[] = {0,   5e-324, DBL_MIN, 1e-45, FLT_MIN, 1e-9,    0.5,   1,        2,
                             256, 1e6,    1e9,     1e19,  1e30,    FLT_MAX, 1e300, INFINITY, NAN};
    uint64_t state = seed;
    if (size <= HEADER_SIZE || draw(&state, 2))
        return LLVMFuzzerMutate(data, size, most);
    const double wide = limits[draw(&state, COUNT(limits))] * (draw(&state, 3) ? 1 : -1);
    const float narrow = (float)wide;
    const size_t width = draw(&state, 4) ? sizeof wide : sizeof narrow;
    size_t at = width * draw(&state, (uint32_t)(size / width));
    for (uint32_t left = draw(&state, 2) ? 1 : 1 + draw(&state, 8); left > 0 && at + width <= size;
         left--, at += width)
        memcpy(data + at, width == sizeof wide ? (const void *)&wide : &narrow, width);
    return size;
}
