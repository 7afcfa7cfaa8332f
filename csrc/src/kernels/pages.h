/* The first and last steps of both of the Refiner's models. They work in doubles, so that no two
 * different scores become a tie. */

static bool take_margins(const cdmcf_refiner *model, cdmcf_page *page) {
    const int64_t count = page->n_steps * model->stride;
    const bool logits = model->scale == CDMCF_SCALE_LOGIT;
    const double least = logits ? -DBL_MAX : 0, most = logits ? DBL_MAX : 1, offset = model->offset;
    double *restrict x = page->logits;
    int64_t refused = 0, unobserved = 0;
    for (int64_t i = 0; i < count; i++) {
        refused |= (x[i] < least) | (x[i] > most);
        unobserved |= x[i] != x[i];
    }
    uint8_t *restrict missing = page->missing = unobserved ? page->missing : NULL;
    for (int64_t i = 0; missing && i < count; i++)
        missing[i] = x[i] != x[i];
    if (logits) {
        /* The fit takes margins as floats, and sums their squares. */
        for (int64_t i = 0; i < count; i++)
            x[i] = CDMCF_MAX(CDMCF_MIN(x[i], 1e15), -1e15);
    } else {
        for (int64_t i = 0; i < count; i++)
            x[i] = log_double((x[i] + offset) / (1 - x[i] + 1e-8));
        squash(x, count);
    }
    return !refused;
}

static void calibrate(const cdmcf_refiner *model, const cdmcf_page *page) {
    const int64_t stride = model->stride;
    const double *slope = model->slope, *bias = model->bias;
    for (double *restrict row = page->logits; row < page->logits + page->n_steps * stride;
         row += stride)
        for (int64_t c = 0; c < stride; c++)
            row[c] = slope[c] * row[c] + bias[c];
    squash(page->logits, page->n_steps * stride);
}

static void to_probabilities(double *logits, int64_t count) {
    for (int64_t i = 0; i < count; i++)
        logits[i] = expit_double(logits[i]);
}

/* Where a step's cue goes, or NULL if the caller did not ask for it. */
static inline float *cue_row(const cdmcf_refiner *model, const cdmcf_page *page, int64_t step,
                             int64_t cue) {
    return cue < page->n_cues ? page->cues + (step * page->n_cues + cue) * model->n_concepts : NULL;
}
