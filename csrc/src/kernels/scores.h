/* The first and last steps of refining. They work in doubles, so that no two different scores
 * become a tie. */

/* The sum of exp(value - shift) over those that are not NaN. */
static inline double sum_of_exps(const double *values, int64_t count, double shift) {
    enum { AT_ONCE = 64 };
    double sum = 0, terms[AT_ONCE];
    for (int64_t first = 0; first < count; first += AT_ONCE) {
        const int64_t size = CDMCF_MIN(AT_ONCE, count - first);
        for (int64_t i = 0; i < size; i++) {
            const double term = exp_double(values[first + i] - shift);
            terms[i] = term == term ? term : 0;
        }
        for (int64_t i = 0; i < size; i++)
            sum += terms[i];
    }
    return sum;
}

static void log_odds_of_softmax(double *cells, int64_t n_steps, int64_t n_concepts,
                                double sharpness) {
    for (int64_t i = 0; sharpness != 1 && i < n_steps * n_concepts; i++)
        cells[i] *= fabs(cells[i]) < DBL_MAX / (2 * sharpness) ? sharpness : 1;
    for (double *row = cells; row < cells + n_steps * n_concepts; row += n_concepts) {
        int64_t best = 0;
        double highest = -HUGE_VAL, second = -HUGE_VAL;
        for (int64_t c = 0; c < n_concepts; c++) {
            const double lower = CDMCF_MIN(highest, row[c]); /* a NaN stays one */
            second = CDMCF_MAX(lower, second);
            best = row[c] > highest ? c : best;
            highest = CDMCF_MAX(row[c], highest);
        }
        if (!isfinite(second) || !isfinite(highest - second))
            continue;
        /* The best class is left out of the sum, so that its own odds need no subtraction. */
        row[best] = NAN;
        const double others = sum_of_exps(row, n_concepts, second),
                     lead = exp_double(second - highest);
        for (int64_t c = 0; c < n_concepts; c++) {
            const double rest = lead * (others - exp_double(row[c] - second));
            const double odds = row[c] - highest - log_ratio(1 + rest, 1);
            /* Only an infinite logit may stay one, to be refused. */
            row[c] = row[c] < -DBL_MAX ? row[c] : CDMCF_MAX(-DBL_MAX, odds);
        }
        row[best] = highest - second - log_ratio(others, 1);
    }
}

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
