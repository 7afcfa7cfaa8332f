/* The first and last steps of refining. They work in doubles, so that no two different scores
 * become a tie. */

static bool to_logits(int32_t scale, double zero_offset, double one_offset, double *restrict x,
                      int64_t count, bool *any_missing) {
    const bool logits = scale == CDMCF_SCALE_LOGIT;
    const double least = logits ? -DBL_MAX : 0, most = logits ? DBL_MAX : 1;
    int64_t refused = 0, unobserved = 0;
    for (int64_t i = 0; i < count; i++) {
        refused |= (x[i] < least) | (x[i] > most);
        unobserved |= x[i] != x[i];
    }
    *any_missing |= unobserved != 0;
    for (int64_t i = 0; !logits && i < count; i++)
        x[i] = log_ratio(x[i] + zero_offset, 1 - x[i] + one_offset);
    squash(x, count);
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
