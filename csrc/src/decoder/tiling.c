#include "tiling.h"

cdmcf_status cdmcf_tiling_init(cdmcf_tiling *tiling, int64_t steps, int64_t n_classes) {
    tiling->evidence = cdmcf_allocate(steps * n_classes, sizeof *tiling->evidence);
    tiling->probabilities = cdmcf_allocate(steps * n_classes, sizeof *tiling->probabilities);
    tiling->came_from = cdmcf_allocate(steps * n_classes, sizeof *tiling->came_from);
    tiling->totals = cdmcf_allocate(n_classes, sizeof *tiling->totals);
    tiling->next_totals = cdmcf_allocate(n_classes, sizeof *tiling->next_totals);
    tiling->path = cdmcf_allocate(steps, sizeof *tiling->path);
    const bool whole = tiling->evidence && tiling->probabilities && tiling->came_from &&
                       tiling->totals && tiling->next_totals && tiling->path;
    return whole ? CDMCF_OK : CDMCF_ERROR_MEMORY;
}

void cdmcf_tiling_free(cdmcf_tiling *tiling) {
    void *blocks[] = {tiling->evidence, tiling->probabilities, tiling->came_from,
                      tiling->totals,   tiling->next_totals,   tiling->path};
    for (size_t k = 0; k < sizeof blocks / sizeof *blocks; k++)
        cdmcf_release(blocks[k]);
}

void cdmcf_tiling_add(cdmcf_tiling *tiling, const cdmcf_decoder *decoder, const cdmcf_track *track,
                      int32_t class_index) {
    const int64_t width = decoder->n_concepts;
    const float half_power = (float)decoder->settings->power / 2;
    float *evidence = tiling->evidence + class_index;
    for (int64_t t = 0; t < track->length; t++) {
        const float refined = track->probabilities[t], raw = track->raw_probabilities[t];
        evidence[t * width] = half_power * (cdmcf_soft_log(refined) + cdmcf_soft_log(raw));
        tiling->probabilities[t * width + class_index] = refined;
    }
    for (int64_t k = 0; k < track->n_candidates; k++) {
        const cdmcf_candidate *c = &track->candidates[k];
        const double bonus = decoder->settings->bonus * c->confidence / (c->last - c->first);
        for (int64_t t = c->first; c->chosen && t < c->last; t++)
            evidence[t * width] += (float)bonus;
    }
}

static int32_t best_class(const cdmcf_tiling *tiling, const cdmcf_decoder *decoder, bool to_leave) {
    int32_t best = 0;
    double most = -INFINITY;
    for (int32_t c = 0; c < decoder->n_concepts; c++) {
        const double total = tiling->totals[c] - (to_leave ? decoder->rules[c].leaving : 0);
        best = total > most ? c : best;
        most = CDMCF_MAX(most, total);
    }
    return best;
}

static void advance(cdmcf_tiling *tiling, const cdmcf_decoder *decoder, int64_t step) {
    const int32_t width = decoder->n_concepts;
    int32_t *came_from = tiling->came_from + step * width;
    double *next = tiling->next_totals;
    for (int32_t c = 0; c < width; c++) {
        next[c] = tiling->totals[c];
        came_from[c] = c;
    }
    /* Where any class may follow any other alike, only the best is worth leaving. */
    const int32_t first = decoder->transitions ? 0 : best_class(tiling, decoder, true);
    const int32_t last = decoder->transitions ? width : first + 1;
    for (int32_t from = first; from < last; from++)
        for (int32_t to = 0; to < width; to++) {
            const double total = tiling->totals[from] - cdmcf_switch_cost(decoder, from, to);
            came_from[to] = total > next[to] ? from : came_from[to];
            next[to] = CDMCF_MAX(total, next[to]);
        }
    for (int32_t c = 0; c < width; c++)
        tiling->totals[c] = next[c] + tiling->evidence[step * width + c];
}

void cdmcf_tiling_solve(cdmcf_tiling *tiling, const cdmcf_decoder *decoder, int64_t length) {
    for (int32_t c = 0; c < decoder->n_concepts; c++)
        tiling->totals[c] = tiling->evidence[c];
    for (int64_t t = 1; t < length; t++)
        advance(tiling, decoder, t);
    tiling->path[length - 1] = best_class(tiling, decoder, false);
    for (int64_t t = length - 1; t > 0; t--)
        tiling->path[t - 1] = tiling->came_from[t * decoder->n_concepts + tiling->path[t]];
}
