/* live MODEL SCORES STEPS: pushes rows of float64 one at a time, over and over, and prints the CPU
 * seconds of a push. benchmarks/live.py builds and runs it. */
#include <cdmcf.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { MOST_ROWS = 4096 };

static void count_event(void *count, const cdmcf_event *event) {
    *(long *)count += event->last >= 0;
}

int main(int argc, char **argv) {
    cdmcf_model *model;
    cdmcf_stream *stream;
    long n_events = 0;
    if (argc != 4 || cdmcf_model_load(argv[1], &model) ||
        cdmcf_stream_create(model, count_event, &n_events, NULL, &stream))
        return 1;
    const int32_t width = cdmcf_model_concept_count(model);
    double *cells = malloc(sizeof(double) * width * (MOST_ROWS + 1));
    FILE *file = fopen(argv[2], "rb");
    const long n_rows = cells && file ? fread(cells, sizeof(double) * width, MOST_ROWS, file) : 0;
    const long n_steps = atol(argv[3]);
    const clock_t start = clock();
    for (long t = 0; t < n_steps; t++) {
        int64_t n_ready;
        if (!n_rows)
            return 1;
        const cdmcf_table row = {cells + t % n_rows * width, 1, width, CDMCF_FLOAT64};
        if (cdmcf_stream_push(stream, &row, cells + MOST_ROWS * width, &n_ready))
            return 1;
    }
    printf("%g\n", (double)(clock() - start) / CLOCKS_PER_SEC / n_steps);
    return 0;
}
