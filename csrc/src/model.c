/* What the sections of a model mean. */
#include "model.h"

#define LARGEST_WEIGHT 1e30
#define LARGEST_STOPPING 1e6 /* bounds both the tolerance and the iterations */

static cdmcf_status read_head(cdmcf_model *model) {
    const cdmcf_section *section = cdmcf_model_file_find(&model->file, CDMCF_SECTION_HEAD);
    if (!section || section->size != sizeof(cdmcf_head))
        return CDMCF_ERROR_DAMAGED_MODEL;
    const cdmcf_head *h = memcpy(&model->head, section->bytes, sizeof(cdmcf_head));
    model->exclusive = cdmcf_model_file_find(&model->file, CDMCF_SECTION_EXCLUSIVE) != NULL;
    const bool valid = (h->adapts == 0 || h->adapts == 1) && h->n_concepts >= !h->adapts &&
                       h->n_concepts <= CDMCF_MAX_CONCEPTS && h->method >= CDMCF_METHOD_ENERGY &&
                       h->method <= CDMCF_METHOD_REFINER &&
                       (h->scale == CDMCF_SCALE_PROBABILITY || h->scale == CDMCF_SCALE_LOGIT);
    return valid ? CDMCF_OK : CDMCF_ERROR_DAMAGED_MODEL;
}

static cdmcf_status read_names(cdmcf_model *model) {
    const cdmcf_section *section = cdmcf_model_file_find(&model->file, CDMCF_SECTION_NAMES);
    if (!section)
        return CDMCF_OK;
    if (section->size < model->head.n_concepts)
        return CDMCF_ERROR_DAMAGED_MODEL;
    model->names = cdmcf_allocate(model->head.n_concepts, sizeof *model->names);
    if (!model->names)
        return CDMCF_ERROR_MEMORY;
    const char *at = section->bytes, *end = at + section->size;
    for (int32_t c = 0; c < model->head.n_concepts; c++) {
        model->names[c] = at;
        at = memchr(at, 0, (size_t)(end - at));
        if (!at)
            return CDMCF_ERROR_DAMAGED_MODEL;
        at++;
    }
    return at == end ? CDMCF_OK : CDMCF_ERROR_DAMAGED_MODEL;
}

static cdmcf_status read_relations(cdmcf_model *model) {
    for (int32_t k = 0; k < model->file.n_sections; k++) {
        const cdmcf_section *section = &model->file.sections[k];
        const bool context = section->tag == CDMCF_SECTION_CONTEXT_TREES;
        if (!context && section->tag != CDMCF_SECTION_TEMPORAL_TREES)
            continue;
        const int64_t node_size = sizeof(cdmcf_node);
        if (model->n_relations == CDMCF_MAX_TERMS || section->size % node_size != 0)
            return CDMCF_ERROR_DAMAGED_MODEL;
        const int32_t at = model->n_relations++;
        cdmcf_status status = cdmcf_relations_create(
            section->bytes, section->size / node_size, model->head.n_concepts,
            context ? CDMCF_CONTEXT : CDMCF_TEMPORAL, &model->relations[at]);
        if (status == CDMCF_OK)
            status =
                cdmcf_relations_prune(model->relations[at], section->bytes, &model->pruned[at]);
        if (status != CDMCF_OK)
            return status == CDMCF_ERROR_ARGUMENT ? CDMCF_ERROR_DAMAGED_MODEL : status;
    }
    return CDMCF_OK;
}

static cdmcf_status read_energies(cdmcf_model *model) {
    const cdmcf_model_file *file = &model->file;
    const int64_t width = model->head.n_concepts, n_weights = (1 + model->n_relations) * width;
    const double *priors = cdmcf_model_file_numbers(file, CDMCF_SECTION_PRIORS, width, 0, 1);
    const double *weights =
        cdmcf_model_file_numbers(file, CDMCF_SECTION_TERM_WEIGHTS, n_weights, 0, LARGEST_WEIGHT);
    const double *stopping =
        cdmcf_model_file_numbers(file, CDMCF_SECTION_STOPPING, 2, 0, LARGEST_STOPPING);
    if (!priors || !weights || !stopping)
        return CDMCF_ERROR_DAMAGED_MODEL;
    bool both_kinds = false;
    for (int32_t k = 1; k < model->n_relations; k++)
        both_kinds |= model->relations[k]->kind != model->relations[0]->kind;
    const bool apart = both_kinds && model->head.method == CDMCF_METHOD_AVERAGE;
    const double *shares =
        cdmcf_model_file_numbers(file, CDMCF_SECTION_CONTEXT_SHARES, width, 0, 1);
    if (!shares && cdmcf_model_file_find(file, CDMCF_SECTION_CONTEXT_SHARES))
        return CDMCF_ERROR_DAMAGED_MODEL;
    model->n_energies = apart ? 2 : 1;
    cdmcf_status status = CDMCF_OK;
    for (int32_t kind = 0; kind < model->n_energies && status == CDMCF_OK; kind++) {
        model->energies[kind] = (cdmcf_energy){
            .n_concepts = model->head.n_concepts,
            .scale = model->head.scale,
            .tolerance = stopping[0],
            .max_iterations = (int32_t)stopping[1],
        };
        status =
            cdmcf_energy_init(&model->energies[kind], model->relations, model->pruned,
                              model->n_relations, apart ? kind : CDMCF_EVERY_KIND, weights, priors);
        for (int64_t c = 0; status == CDMCF_OK && c < width; c++) {
            const double share = shares ? shares[c] : 0.5;
            model->energies[kind].shares[c] = (float)(!apart                  ? 1
                                                      : kind == CDMCF_CONTEXT ? share
                                                                              : 1 - share);
        }
    }
    return status;
}

static cdmcf_status read_method(cdmcf_model *model) {
    const cdmcf_head h = model->head;
    if (h.method == CDMCF_METHOD_REFINER) {
        model->refiner = (cdmcf_refiner){
            .n_concepts = h.n_concepts, .scale = h.scale, .exclusive = model->exclusive};
        return cdmcf_refiner_read(&model->refiner, &model->file);
    }
    if (!cdmcf_model_is_format1(model))
        return read_energies(model);
    model->format1 =
        (cdmcf_format1){.method = h.method, .scale = h.scale, .n_concepts = h.n_concepts};
    return cdmcf_format1_read(&model->format1, &model->file);
}

static cdmcf_status read_decoder(cdmcf_model *model) {
    model->decoder =
        (cdmcf_decoder){.n_concepts = model->head.n_concepts, .scale = model->head.scale};
    return cdmcf_decoder_read(&model->decoder, &model->file);
}

/* `status` says whether the model's file could be filled. */
static cdmcf_status finish(cdmcf_model *model, cdmcf_status status, cdmcf_model **result) {
    if (status == CDMCF_OK)
        status = cdmcf_model_file_split(&model->file);
    if (status == CDMCF_OK)
        status = read_head(model);
    if (status == CDMCF_OK)
        status = read_names(model);
    if (status == CDMCF_OK)
        status = read_relations(model);
    if (status == CDMCF_OK && !model->head.adapts)
        status = read_method(model);
    if (status == CDMCF_OK)
        status = read_decoder(model);
    if (status != CDMCF_OK)
        cdmcf_model_free(model);
    *result = status == CDMCF_OK ? model : NULL;
    return status;
}

cdmcf_status cdmcf_model_build(const cdmcf_section *sections, int32_t count, cdmcf_model **result) {
    if (!result)
        return CDMCF_ERROR_ARGUMENT;
    cdmcf_model *model = cdmcf_allocate(1, sizeof *model);
    return finish(model,
                  model ? cdmcf_model_file_join(&model->file, sections, count) : CDMCF_ERROR_MEMORY,
                  result);
}

cdmcf_status cdmcf_model_parse(const void *bytes, int64_t size, cdmcf_model **result) {
    if (!result)
        return CDMCF_ERROR_ARGUMENT;
    cdmcf_model *model = cdmcf_allocate(1, sizeof *model);
    return finish(model,
                  model ? cdmcf_model_file_copy(&model->file, bytes, size) : CDMCF_ERROR_MEMORY,
                  result);
}

void cdmcf_model_free(cdmcf_model *model) {
    if (!model)
        return;
    for (int32_t k = 0; k < model->n_energies; k++)
        cdmcf_energy_free(&model->energies[k]);
    for (int32_t k = 0; k < model->n_relations; k++) {
        cdmcf_relations_free(model->relations[k]);
        cdmcf_relations_free(model->pruned[k]);
    }
    cdmcf_refiner_free(&model->refiner);
    cdmcf_format1_free(&model->format1);
    cdmcf_release((void *)model->names);
    cdmcf_release(model->file.bytes);
    cdmcf_release(model);
}

const void *cdmcf_model_bytes(const cdmcf_model *model, int64_t *size) {
    *size = model->file.size;
    return model->file.bytes;
}

const cdmcf_section *cdmcf_model_sections(const cdmcf_model *model, int32_t *count) {
    *count = model->file.n_sections;
    return model->file.sections;
}

const char *cdmcf_model_concept_name(const cdmcf_model *model, int32_t index) {
    return model->names && index >= 0 && index < model->head.n_concepts ? model->names[index]
                                                                        : NULL;
}

int32_t cdmcf_model_concept_count(const cdmcf_model *model) { return model->head.n_concepts; }

int32_t cdmcf_model_scale(const cdmcf_model *model) { return model->head.scale; }

int32_t cdmcf_model_delay(const cdmcf_model *model) {
    const bool refines = model->head.method == CDMCF_METHOD_REFINER && !model->head.adapts;
    return refines ? (int32_t)model->refiner.delay : -1;
}

int32_t cdmcf_model_is_exclusive(const cdmcf_model *model) { return model->exclusive; }
