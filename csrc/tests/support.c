#include "support.h"

void fail(const char *file, int line, const char *condition) {
    fflush(stdout);
    fprintf(stderr, "%s:%d: %s does not hold\n", file, line, condition);
    abort();
}

void *zeros(int64_t count, size_t size) {
    void *memory = calloc((size_t)(count > 0 ? count : 1), size);
    CHECK(memory);
    return memory;
}

double largest_difference(const double *a, const double *b, int64_t count) {
    double largest = 0;
    for (int64_t i = 0; i < count; i++)
        largest = isfinite(a[i] - b[i]) ? fmax(largest, fabs(a[i] - b[i])) : INFINITY;
    return largest;
}

int by_start(const void *one, const void *other) {
    const cdmcf_event *a = one, *b = other;
    return a->first != b->first ? (int)(a->first - b->first) : a->concept_index - b->concept_index;
}

uint32_t draw(uint64_t *state, uint32_t below) {
    *state = *state * UINT64_C(6364136223846793005) + 1;
    return (uint32_t)(*state >> 33) % below;
}

sample sample_simulate(int64_t n_steps, int32_t n_concepts, bool unknown) {
    sample s = {.n_cells = n_steps * n_concepts};
    double *scores = zeros(s.n_cells, sizeof *scores);
    int8_t *labels = zeros(s.n_cells, sizeof *labels);
    int64_t *starts = zeros(n_steps + 1, sizeof *starts), n_videos = 0;
    uint64_t state = 1;
    uint32_t scene = 0;
    for (int64_t t = 0; t < n_steps; t++) {
        if (t < 2 || draw(&state, 60) == 0)
            starts[n_videos++] = t;
        if (draw(&state, 8) == 0)
            scene = draw(&state, 16);
        for (int64_t c = 0, i = t * n_concepts; c < n_concepts; c++, i++) {
            const bool present = (scene >> c % 4 & 1) && draw(&state, 10) > 0;
            labels[i] = (int8_t)(unknown && draw(&state, 30) == 0 ? -1 : present);
            scores[i] = draw(&state, 50) == 0 ? NAN : (draw(&state, 700) + 300 * present) / 1e3;
        }
    }
    starts[n_videos] = n_steps;
    s.scores = (cdmcf_table){scores, n_steps, n_concepts, CDMCF_FLOAT64};
    s.labels = (cdmcf_table){labels, n_steps, n_concepts, CDMCF_LABELS};
    s.videos = (cdmcf_videos){starts, n_videos};
    return s;
}

/* Not every scanf reads "nan". */
static double read_number(FILE *file) {
    char word[32];
    CHECK(fscanf(file, "%31s", word) == 1);
    return strcmp(word, "nan") == 0 ? NAN : atof(word);
}

sample sample_read(const char *model_path) {
    char path[4096];
    snprintf(path, sizeof path, "%.*stxt", (int)(strlen(model_path) - strlen("cdmcf")), model_path);
    puts(path);
    FILE *file = fopen(path, "r");
    int n_steps, n_concepts, adapts;
    CHECK(file && fscanf(file, "# %d %d %d", &n_steps, &n_concepts, &adapts) == 3);
    sample s = {.n_cells = n_steps * n_concepts, .adapts = adapts};
    double *scores = zeros(s.n_cells, sizeof *scores);
    s.expected = zeros(s.n_cells, sizeof *s.expected);
    int64_t *starts = zeros(n_steps + 1, sizeof *starts), n_videos = 0;
    for (int t = 0; t < n_steps; t++) {
        if (read_number(file) == (double)n_videos)
            starts[n_videos++] = t;
        for (int c = 0; c < n_concepts; c++)
            scores[t * n_concepts + c] = read_number(file);
        for (int c = 0; c < n_concepts; c++)
            s.expected[t * n_concepts + c] = read_number(file);
    }
    fclose(file);
    starts[n_videos] = n_steps;
    s.scores = (cdmcf_table){scores, n_steps, n_concepts, CDMCF_FLOAT64};
    s.videos = (cdmcf_videos){starts, n_videos};
    return s;
}

void sample_free(sample *s) {
    free((void *)s->scores.cells);
    free((void *)s->labels.cells);
    free((void *)s->videos.starts);
    free(s->expected);
}
