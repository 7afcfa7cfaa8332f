#include "batch.h"

/* Rows that are transposed together: a cache line of each concept. */
enum { STRIP = CDMCF_LINE_FLOATS };

/* Moves on to the next videos and gives them room; `count` is zero after the last. */
static cdmcf_status lay_out_next(cdmcf_batch *batch) {
    const int64_t width = batch->table->n_concepts;
    if (!batch->members) {
        batch->members = cdmcf_allocate(CDMCF_BATCH_STEPS, sizeof *batch->members);
        batch->rows = cdmcf_allocate(STRIP * width, sizeof *batch->rows);
        if (!batch->members || !batch->rows)
            return CDMCF_ERROR_MEMORY;
    }
    batch->first += batch->count;
    batch->count = 0;
    const int64_t *starts = batch->videos->starts + batch->first;
    const int64_t n_edges = cdmcf_round_up(2 * width, CDMCF_LINE_FLOATS);
    int64_t needed = 0;
    while (batch->first + batch->count < batch->videos->count &&
           starts[batch->count] - starts[0] < CDMCF_BATCH_STEPS) {
        cdmcf_batch_member *video = &batch->members[batch->count];
        video->first_row = starts[batch->count++];
        video->n_steps = starts[batch->count] - video->first_row;
        video->size = cdmcf_round_up(video->n_steps * width, CDMCF_LINE_FLOATS);
        needed += n_edges + batch->n_vectors * video->size;
    }
    if (needed > batch->capacity) {
        cdmcf_release(batch->floats);
        batch->floats = cdmcf_allocate(needed, sizeof(float));
        if (!batch->floats)
            return CDMCF_ERROR_MEMORY;
        batch->capacity = needed;
    } else if (needed > 0) {
        memset(batch->floats, 0, (size_t)needed * sizeof(float));
    }
    float *next = batch->floats;
    for (cdmcf_batch_member *video = batch->members; video < batch->members + batch->count;
         video++) {
        video->edges = next;
        video->vectors = next + n_edges;
        next = cdmcf_batch_vector(video, batch->n_vectors);
    }
    return CDMCF_OK;
}

static float first_observed(const float *values, int64_t count, int64_t stride, float otherwise) {
    for (int64_t k = 0; k < count; k++)
        if (!isnan(values[k * stride]))
            return values[k * stride];
    return otherwise;
}

static cdmcf_status read_video(const cdmcf_batch *batch, const cdmcf_batch_member *video) {
    float *values = cdmcf_batch_vector(video, 0);
    const int64_t width = batch->table->n_concepts, n_steps = video->n_steps;
    for (int64_t first = 0; first < n_steps; first += STRIP) {
        const int64_t height = CDMCF_MIN(STRIP, n_steps - first);
        if (!cdmcf_table_read_probabilities(batch->table, batch->scale,
                                            (video->first_row + first) * width, height * width,
                                            batch->rows))
            return CDMCF_ERROR_SCORE;
        for (int64_t c = 0; c < width; c++)
            for (int64_t t = 0; t < height; t++)
                values[c * n_steps + first + t] = (float)batch->rows[t * width + c];
    }
    for (int64_t c = 0; c < width; c++) {
        const float *column = values + c * n_steps, prior = batch->priors[c];
        video->edges[2 * c] = first_observed(column, n_steps, 1, prior);
        video->edges[2 * c + 1] = first_observed(column + n_steps - 1, n_steps, -1, prior);
    }
    return CDMCF_OK;
}

bool cdmcf_batch_next(cdmcf_batch *batch, cdmcf_status *status) {
    if (*status == CDMCF_OK)
        *status = lay_out_next(batch);
    for (int64_t k = 0; k < batch->count && *status == CDMCF_OK; k++)
        *status = read_video(batch, &batch->members[k]);
    return *status == CDMCF_OK && batch->count > 0;
}

void cdmcf_batch_free(cdmcf_batch *batch) {
    cdmcf_release(batch->members);
    cdmcf_release(batch->floats);
    cdmcf_release(batch->rows);
}

double cdmcf_batch_done(const cdmcf_batch *batch) {
    const int64_t *starts = batch->videos->starts;
    return (double)(starts[batch->first] - starts[0]) /
           (double)(starts[batch->videos->count] - starts[0]);
}

void cdmcf_batch_write(const cdmcf_batch *batch, const cdmcf_batch_member *video,
                       const float *values, const float *shares, bool add, double *table) {
    const int64_t width = batch->table->n_concepts, n_steps = video->n_steps;
    for (int64_t t = 0; t < n_steps; t++) {
        double *row = table + (video->first_row - batch->videos->starts[0] + t) * width;
        for (int64_t c = 0; c < width; c++)
            row[c] =
                (shares ? (double)shares[c] : 1) * values[c * n_steps + t] + (add ? row[c] : 0);
    }
}
