/* threads MODEL < SCORES: refines four videos of twenty steps, each on a thread of its own. */
#include <cdmcf.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

enum { VIDEOS = 4, STEPS = 80 };
static const int64_t starts[VIDEOS + 1] = {0, 20, 40, 60, STEPS};

static cdmcf_model *model;
static cdmcf_table scores;
static double *refined;

static void require(int holds, const char *otherwise) {
    if (!holds) {
        fprintf(stderr, "threads: %s\n", otherwise);
        exit(1);
    }
}

/* The threads share the model, the table and the output. Each writes the rows of its videos. */
static void *refine(void *videos) {
    const cdmcf_status status = cdmcf_model_apply(model, &scores, videos, NULL, refined, NULL);
    return status == CDMCF_OK ? NULL : (void *)cdmcf_status_describe(status);
}

int main(int argc, char **argv) {
    const cdmcf_status status = cdmcf_model_load(argc > 1 ? argv[1] : "learned.cdmcf", &model);
    require(status == CDMCF_OK, cdmcf_status_describe(status));
    const int32_t width = cdmcf_model_concept_count(model), n_cells = STEPS * width;
    double *cells = malloc((size_t)n_cells * sizeof *cells);
    refined = malloc((size_t)n_cells * sizeof *refined);
    require(cells && refined, "out of memory");
    for (int32_t i = 0; i < n_cells; i++)
        require(scanf("%lf", &cells[i]) == 1, "too few scores");
    scores = (cdmcf_table){cells, STEPS, width, CDMCF_FLOAT64};

    pthread_t threads[VIDEOS];
    cdmcf_videos shares[VIDEOS];
    for (int k = 0; k < VIDEOS; k++) {
        shares[k] = (cdmcf_videos){starts + k, 1};
        require(pthread_create(&threads[k], NULL, refine, &shares[k]) == 0, "no thread");
    }
    void *errors[VIDEOS];
    for (int k = 0; k < VIDEOS; k++)
        pthread_join(threads[k], &errors[k]);
    for (int k = 0; k < VIDEOS; k++)
        require(!errors[k], errors[k]);

    for (int32_t i = 0; i < n_cells; i++)
        printf("%.17g%c", refined[i], (i + 1) % width ? ' ' : '\n');
    free(cells);
    free(refined);
    cdmcf_model_free(model);
    return 0;
}
