/* learn MODEL: adapts to scores that have no labels, refines them, and finds their events. */
#include <cdmcf.h>
#include <stdio.h>
#include <stdlib.h>

enum { STEPS = 400, CONCEPTS = 2 };

static void check(cdmcf_status status) {
    if (status != CDMCF_OK) {
        fprintf(stderr, "learn: %s\n", cdmcf_status_describe(status));
        exit(1);
    }
}

int main(int argc, char **argv) {
    static double cells[STEPS][CONCEPTS], refined[STEPS][CONCEPTS];
    for (int t = 0; t < STEPS; t++) /* a noisy detector of things that come and go */
        for (int c = 0; c < CONCEPTS; c++)
            cells[t][c] = 0.4 * (t / 25 % 2) + 0.6 * rand() / RAND_MAX;
    const cdmcf_table scores = {cells, STEPS, CONCEPTS, CDMCF_FLOAT64};
    const cdmcf_videos videos = {(const int64_t[]){0, STEPS / 2, STEPS}, 2};

    cdmcf_model *model;
    cdmcf_events *events;
    check(cdmcf_model_adapt(&scores, &videos, CDMCF_SCALE_PROBABILITY, NULL, &model));
    check(cdmcf_model_apply(model, &scores, &videos, NULL, refined[0], NULL));
    check(cdmcf_model_decode(model, &scores, &videos, NULL, NULL, &events));
    check(cdmcf_model_save(model, argc > 1 ? argv[1] : "learned.cdmcf"));

    for (int t = 0; t < STEPS; t++)
        printf("%.17g %.17g  %.17g %.17g\n", cells[t][0], cells[t][1], refined[t][0],
               refined[t][1]);
    int64_t count;
    const cdmcf_event *items = cdmcf_events_items(events, &count);
    for (const cdmcf_event *event = items; count-- > 0; event++)
        printf("# concept %d from %d to %d, score %.17g\n", (int)event->concept_index,
               (int)event->first, (int)event->last, event->confidence);
    cdmcf_events_free(events);
    cdmcf_model_free(model);
    return 0;
}
