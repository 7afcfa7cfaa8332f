/* The first and last steps of both of the Refiner's models. They work in doubles, so that no two
 * different scores become a tie. */

static bool take_margins(const cdmcf_refiner *model, double *restrict x, int64_t count,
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

static bool to_probabilities(double *restrict logits, int64_t count, double *restrict results) {
    squash(logits, count);
    /* The check is on bits so that it vectorises: from an exponent of all ones, the sum carries
     * into the sign. */
    uint64_t not_finite = 0;
    for (int64_t i = 0; i < count; i++) {
        results[i] = expit_double(logits[i]);
        not_finite |= (uint64_t)(bits_of(results[i]) & INT64_MAX) + (UINT64_C(1) << 52);
    }
    return !(not_finite >> 63);
}

/* Where a step's cue goes, or NULL if the caller did not ask for it. */
static inline float *cue_row(const cdmcf_refiner *model, const cdmcf_page *page, int64_t step,
                             int64_t cue) {
    return cue < page->n_cues ? page->cues + (step * page->n_cues + cue) * model->n_concepts : NULL;
}
