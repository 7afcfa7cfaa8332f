/* live: adapts to the first steps of a recording, then refines the rest as they arrive. */
#include <cdmcf.h>
#include <stdio.h>
#include <stdlib.h>

enum { EARLIER = 400, STEPS = 200, CONCEPTS = 2, DELAY = 4 };

static void check(cdmcf_status status) {
    if (status != CDMCF_OK) {
        fprintf(stderr, "live: %s\n", cdmcf_status_describe(status));
        exit(1);
    }
}

static void detect(int t, double *row) {
    for (int c = 0; c < CONCEPTS; c++)
        row[c] = 0.4 * (t / 25 % 2) + 0.6 * rand() / RAND_MAX;
    printf("raw %.17g %.17g\n", row[0], row[1]);
}

static void on_event(void *output, const cdmcf_event *event) {
    if (event->last < 0)
        fprintf(output, "started %d %d\n", (int)event->concept_index, (int)event->first);
    else
        fprintf(output, "ended %d %d %d %.17g\n", (int)event->concept_index, (int)event->first,
                (int)event->last, event->confidence);
}

int main(void) {
    static double earlier[EARLIER][CONCEPTS];
    for (int t = 0; t < EARLIER; t++)
        detect(t, earlier[t]);
    cdmcf_model *model;
    cdmcf_stream *stream;
    check(cdmcf_model_adapt_live(&(cdmcf_table){earlier, EARLIER, CONCEPTS, CDMCF_FLOAT64},
                                 &(cdmcf_videos){(const int64_t[]){0, EARLIER}, 1},
                                 CDMCF_SCALE_PROBABILITY, DELAY, NULL, &model));
    check(cdmcf_stream_create(model, on_event, stdout, NULL, &stream));

    double row[CONCEPTS], refined[DELAY][CONCEPTS];
    const cdmcf_table step = {row, 1, CONCEPTS, CDMCF_FLOAT64};
    for (int t = 0; t <= STEPS; t++) {
        int64_t n_ready;
        if (t < STEPS) {
            detect(t, row);
            check(cdmcf_stream_push(stream, &step, refined[0], &n_ready));
        } else {
            check(cdmcf_stream_flush(stream, refined[0], &n_ready));
        }
        for (int64_t k = 0; k < n_ready; k++)
            printf("refined %.17g %.17g\n", refined[k][0], refined[k][1]);
    }
    cdmcf_stream_free(stream);
    cdmcf_model_free(model);
    return 0;
}
