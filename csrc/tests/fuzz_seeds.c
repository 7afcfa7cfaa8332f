/* Saves a small Refiner of each kind in the current folder, for the fuzzer to start from. */
#include "support.h"

int main(void) {
    sample s = sample_simulate(300, 3, false);
    for (int kind = 0; kind < N_KINDS; kind++) {
        char path[32];
        cdmcf_model *model;
        snprintf(path, sizeof path, "adapted-%d.cdmcf", kind);
        CHECK(adapt_kind(&s, kind, kind % 2, NULL, &model) == CDMCF_OK);
        CHECK(cdmcf_model_save(model, path) == CDMCF_OK);
        cdmcf_model_free(model);
    }
    sample_free(&s);
    return 0;
}
