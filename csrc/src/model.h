/* A model whose sections have been checked and made ready to apply. */
#ifndef CDMCF_MODEL_H
#define CDMCF_MODEL_H

#include "decoder/section.h"
#include "energy.h"
#include "format1/model.h"
#include "model_file.h"
#include "refiner/model.h"

/* The bytes of CDMCF_SECTION_HEAD. */
typedef struct {
    int32_t n_concepts, method, scale;
    int32_t adapts; /* it only holds what Python needs to make the model that is applied */
} cdmcf_head;

struct cdmcf_model {
    cdmcf_model_file file;
    cdmcf_head head;
    bool exclusive; /* one class a step */
    const char **names;
    cdmcf_relations *relations[CDMCF_MAX_TERMS], *pruned[CDMCF_MAX_TERMS];
    int32_t n_relations;
    cdmcf_energy energies[2]; /* the average combination has one for each kind of relation */
    int32_t n_energies;
    cdmcf_refiner refiner;
    cdmcf_format1 format1;
    cdmcf_decoder decoder;
};

/* Whether the model can be applied to these scores. */
cdmcf_status cdmcf_model_check_input(const cdmcf_model *model, const cdmcf_table *scores,
                                     const cdmcf_videos *videos);

/* Whether it is a Refiner that was saved in format 1. */
static inline bool cdmcf_model_is_format1(const cdmcf_model *model) {
    return model->head.method == CDMCF_METHOD_STACK || model->head.method == CDMCF_METHOD_SMOOTHER;
}

#endif
