/* A call that is added here runs under the sanitizers, on several threads, with each allocation
 * failing and each progress report cancelling, and, if it takes a model, under the fuzzer. */
#include "support.h"

#define TRY(call) (status = status == CDMCF_OK ? (call) : status)

cdmcf_status use_model(const cdmcf_model *model, const sample *s, const cdmcf_run *run,
                       double *refined) {
    cdmcf_outcome *outcomes = zeros(s->videos.count, sizeof *outcomes);
    double energy, *gradient = zeros(s->n_cells, sizeof *gradient);
    cdmcf_status status = cdmcf_model_apply(model, &s->scores, &s->videos, run, refined, outcomes);
    if (status == CDMCF_OK) {
        status = cdmcf_model_energy(model, &s->scores, &s->videos, refined, run, &energy, gradient);
        if (status == CDMCF_ERROR_ARGUMENT) /* not every method has an energy */
            status = CDMCF_OK;
    }
    free(outcomes);
    free(gradient);
    return status;
}

static cdmcf_status use_relations(const sample *s, int32_t kind, const cdmcf_run *run,
                                  double *inferred) {
    cdmcf_miner *miner = NULL;
    cdmcf_forest *forest = NULL;
    cdmcf_relations *relations = NULL;
    int64_t count = 0;
    cdmcf_status status = cdmcf_miner_create(&s->labels, &s->videos, kind, 6, 2, 5, &miner);
    TRY(cdmcf_miner_grow(miner, 0, s->labels.n_concepts, run, &forest));
    const cdmcf_node *nodes = forest ? cdmcf_forest_nodes(forest, &count) : NULL;
    TRY(cdmcf_relations_create(nodes, count, s->labels.n_concepts, kind, &relations));
    TRY(cdmcf_relations_infer(relations, &s->scores, &s->videos, run, inferred));
    cdmcf_relations_free(relations);
    cdmcf_forest_free(forest);
    cdmcf_miner_free(miner);
    return status;
}

cdmcf_status use_labels(const sample *s, const cdmcf_run *run, double *refined) {
    const int32_t width = s->labels.n_concepts;
    int8_t *guesses = zeros(s->n_cells, sizeof *guesses);
    double *precisions = zeros(width, sizeof *precisions);
    const char **names = zeros(width, sizeof *names);
    for (int32_t c = 0; c < width; c++)
        names[c] = &"abcdefghijklmnopqrstuvwxyz"[c % 26];
    cdmcf_model *model = NULL;
    cdmcf_status status = cdmcf_pseudo_labels(&s->scores, run, guesses);
    TRY(cdmcf_average_precision(&s->labels, &s->scores, 0, width, run, precisions));
    TRY(use_relations(s, CDMCF_CONTEXT, run, refined));
    TRY(use_relations(s, CDMCF_TEMPORAL, run, refined));
    TRY(cdmcf_model_fit(&s->labels, &s->videos, &(cdmcf_fit_options){.names = names}, run, &model));
    TRY(use_model(model, s, run, refined));
    cdmcf_model_free(model);
    free((void *)names);
    free(precisions);
    free(guesses);
    return status;
}
