/* paper MODEL: fits the paper's method to guessed labels, and prints scores before and after. */
#include <cdmcf.h>
#include <stdio.h>
#include <stdlib.h>

enum { STEPS = 400, CONCEPTS = 2 };

static void check(cdmcf_status status) {
    if (status != CDMCF_OK) {
        fprintf(stderr, "paper: %s\n", cdmcf_status_describe(status));
        exit(1);
    }
}

int main(int argc, char **argv) {
    static double cells[STEPS][CONCEPTS], refined[STEPS][CONCEPTS];
    static int8_t guesses[STEPS][CONCEPTS];
    for (int t = 0; t < STEPS; t++) /* a noisy detector; cars and roads come and go together */
        for (int c = 0; c < CONCEPTS; c++)
            cells[t][c] = 0.4 * (t / 25 % 2) + 0.6 * rand() / RAND_MAX;

    const cdmcf_table scores = {cells, STEPS, CONCEPTS, CDMCF_FLOAT64};
    const cdmcf_table labels = {guesses, STEPS, CONCEPTS, CDMCF_LABELS};
    const cdmcf_videos videos = {(const int64_t[]){0, STEPS / 2, STEPS}, 2};
    const cdmcf_fit_options options = {.names = (const char *[]){"car", "road"}};

    cdmcf_model *model;
    check(cdmcf_pseudo_labels(&scores, NULL, guesses[0]));
    check(cdmcf_model_fit(&labels, &videos, &options, NULL, &model));
    check(cdmcf_model_apply(model, &scores, &videos, NULL, refined[0], NULL));
    check(cdmcf_model_save(model, argc > 1 ? argv[1] : "paper.cdmcf"));
    cdmcf_model_free(model);

    for (int t = 0; t < STEPS; t++)
        printf("%.17g %.17g  %.17g %.17g\n", cells[t][0], cells[t][1], refined[t][0],
               refined[t][1]);
    return 0;
}
