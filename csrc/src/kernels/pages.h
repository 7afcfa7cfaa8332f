/* The first and last steps of both of the Refiner's models. They work in doubles, so that no two
 * different scores become a tie. */

static bool take_margins(const cdmcf_format1 *model, double *restrict x, int64_t count,
                         uint8_t *restrict missing, bool *any_missing) {
    const bool logits = model->scale == CDMCF_SCALE_LOGIT;
    const double least = logits ? -DBL_MAX : 0, most = logits ? DBL_MAX : 1, offset = model->offset;
    int64_t refused = 0, unobserved = 0;
    for (int64_t i = 0; i < count; i++) {
        refused |= (x[i] < least) | (x[i] > most);
        unobserved |= x[i] != x[i];
    }
    for (int64_t i = 0; i < count; i++)
        missing[i] = 0;
    for (int64_t i = 0; unobserved && i < count; i++)
        missing[i] = x[i] != x[i];
    *any_missing |= unobserved != 0;
    if (logits) {
        /* The fit takes margins as floats, and sums their squares. */
        for (int64_t i = 0; i < count; i++)
            x[i] = CDMCF_MAX(CDMCF_MIN(x[i], 1e15), -1e15);
    } else {
        for (int64_t i = 0; i < count; i++)
            x[i] = log_ratio(x[i] + offset, 1 - x[i] + 1e-8);
        squash(x, count);
    }
    return !refused;
}

/* Where a step's cue goes, or NULL if the caller did not ask for it. */
static inline float *cue_row(const cdmcf_format1 *model, const cdmcf_page *page, int64_t step,
                             int64_t cue) {
    return cue < page->n_cues ? page->cues + (step * page->n_cues + cue) * model->n_concepts : NULL;
}
