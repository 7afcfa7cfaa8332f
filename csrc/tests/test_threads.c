/* Threads that share a model and a table get what one thread gets. Meant for ThreadSanitizer. */
#include <pthread.h>

#include "support.h"

enum { N_THREADS = 4 };

typedef struct {
    const cdmcf_model *model; /* or NULL, to learn one */
    const cdmcf_miner *miner;
    sample share;
    double *refined;
} job;

static void *work(void *argument) {
    const job *j = argument;
    if (j->model) {
        CHECK(use_model(j->model, &j->share, NULL, j->refined) == CDMCF_OK);
        return NULL;
    }
    cdmcf_forest *forest;
    CHECK(cdmcf_miner_grow(j->miner, 0, j->share.labels.n_concepts, NULL, &forest) == CDMCF_OK);
    cdmcf_forest_free(forest);
    CHECK(use_adapted(&j->share, 2, CDMCF_SCALE_PROBABILITY, NULL, j->refined) == CDMCF_OK);
    CHECK(use_labels(&j->share, NULL, j->refined) == CDMCF_OK);
    return NULL;
}

/* With a model, the threads split the videos and share one output. */
static void check_threads(job alone) {
    const int64_t n_cells = alone.share.n_cells, n_videos = alone.share.videos.count;
    double *outputs = zeros((1 + N_THREADS) * n_cells, sizeof *outputs);
    alone.refined = outputs;
    pthread_t threads[N_THREADS];
    job jobs[N_THREADS];
    for (int k = 0; k < N_THREADS; k++) {
        jobs[k] = alone;
        jobs[k].refined += (alone.model ? 1 : 1 + k) * n_cells;
        if (alone.model) {
            jobs[k].share.videos.starts += k * n_videos / N_THREADS;
            jobs[k].share.videos.count = (k + 1) * n_videos / N_THREADS - k * n_videos / N_THREADS;
        }
        CHECK(pthread_create(&threads[k], NULL, work, &jobs[k]) == 0);
    }
    work(&alone);
    for (int k = 0; k < N_THREADS; k++)
        CHECK(pthread_join(threads[k], NULL) == 0);
    for (int k = 0; k < N_THREADS; k++)
        CHECK(largest_difference(outputs, jobs[k].refined, n_cells) == 0);
    free(outputs);
    sample_free(&alone.share);
}

int main(int argc, char **argv) {
    const sample s = sample_simulate(600, 5, true);
    cdmcf_miner *miner;
    CHECK(cdmcf_miner_create(&s.labels, &s.videos, CDMCF_CONTEXT, 10, 0, 1, &miner) == CDMCF_OK);
    check_threads((job){.miner = miner, .share = s});
    cdmcf_miner_free(miner);
    for (int kind = 0; kind < N_KINDS; kind++) {
        const sample share = sample_simulate(600, 5, true);
        cdmcf_model *model;
        CHECK(adapt_kind(&share, kind, CDMCF_SCALE_PROBABILITY, NULL, &model) == CDMCF_OK);
        check_threads((job){.model = model, .share = share});
        cdmcf_model_free(model);
    }
    for (int k = 1; k < argc; k++) {
        cdmcf_model *model;
        CHECK(cdmcf_model_load(argv[k], &model) == CDMCF_OK);
        sample saved = sample_read(argv[k]);
        if (saved.adapts)
            sample_free(&saved);
        else
            check_threads((job){.model = model, .share = saved});
        cdmcf_model_free(model);
    }
    return 0;
}
