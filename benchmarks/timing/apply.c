/* apply MODEL SCORES VIDEOS STEPS: refines a file of float32 scores with videos of one length. */
#include <cdmcf.h>
#include <stdio.h>
#include <stdlib.h>

int main(int argc, char **argv) {
    cdmcf_model *model;
    if (argc != 5 || cdmcf_model_load(argv[1], &model) != CDMCF_OK)
        return 1;
    const int64_t n_videos = atoll(argv[3]), length = atoll(argv[4]);
    const int32_t width = cdmcf_model_concept_count(model);
    const size_t n_cells = (size_t)(n_videos * length * width);
    float *cells = malloc(n_cells * sizeof *cells);
    double *refined = malloc(n_cells * sizeof *refined);
    int64_t *starts = malloc((size_t)(n_videos + 1) * sizeof *starts);
    FILE *file = fopen(argv[2], "rb");
    if (!cells || !refined || !starts || !file ||
        fread(cells, sizeof *cells, n_cells, file) != n_cells)
        return 1;
    for (int64_t video = 0; video <= n_videos; video++)
        starts[video] = video * length;

    const cdmcf_table scores = {cells, n_videos * length, width, CDMCF_FLOAT32};
    const cdmcf_videos videos = {starts, n_videos};
    return cdmcf_model_apply(model, &scores, &videos, NULL, refined, NULL);
}
