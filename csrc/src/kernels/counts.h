/* Kernels that count. Mining works in integers and doubles, so every build picks the same cue. */

static void count_flags(const uint8_t *flags, int32_t n_planes, const int32_t *steps,
                        int32_t n_steps, int32_t *counts) {
    const int64_t stride = cdmcf_flag_bytes(n_planes);
    for (int64_t first = 0; first < n_steps; first += UINT8_MAX) {
        const int64_t last = CDMCF_MIN(n_steps, first + UINT8_MAX);
        for (int32_t plane = 0; plane < n_planes; plane += 8) {
            uint8_t totals[8 * CDMCF_LINE];
            for (int32_t part = 0; part < CDMCF_LINE; part += (int32_t)sizeof(bytes)) {
                const uint8_t *column = flags + 8 * plane + part;
                bytes sums[8];
                for (int b = 0; b < 8; b++)
                    sums[b] = b_set(0);
                for (int64_t i = first; i < last; i++) {
                    bytes row = b_load(column + steps[i] * stride);
                    for (int b = 0; b < 8; b++) {
                        sums[b] = b_add(sums[b], b_and(row, b_set(1)));
                        row = b_halve(row);
                    }
                }
                for (int b = 0; b < 8; b++)
                    b_store(totals + b * CDMCF_LINE + part, sums[b]);
            }
            int32_t *sink = counts + plane * CDMCF_LINE;
            const int32_t used = CDMCF_MIN(8, n_planes - plane) * CDMCF_LINE;
            for (int32_t k = 0; k < used; k++)
                sink[k] += totals[k];
        }
    }
}

/* A kernel because compilers count bits with one instruction where the CPU is known to have it. */
static cdmcf_overlap count_overlap(const cdmcf_step_set *set, const uint64_t *column,
                                   const uint64_t *target) {
    cdmcf_overlap found = {0, 0};
    for (int32_t k = 0; column && k < set->count; k++) {
        const uint64_t bits = set->bits[k] & column[set->index[k]];
        found.steps += cdmcf_count_bits(bits);
        found.positives += cdmcf_count_bits(bits & target[set->index[k]]);
    }
    return found;
}

static int32_t best_cue(const cdmcf_tallies *tallies, int32_t count, int32_t target, double *chi) {
    const cdmcf_tallies t = *tallies;
    if (t.unknown_negative) {
        for (int32_t j = 0; j < count; j++)
            chi[j] = cdmcf_chi_square(t.steps - t.unknown_negative[j] - t.unknown_positive[j],
                                      t.positives - t.unknown_positive[j],
                                      t.negative[j] + t.positive[j], t.positive[j]);
    } else {
        for (int32_t j = 0; j < count; j++)
            chi[j] = cdmcf_chi_square(t.steps, t.positives, t.negative[j] + t.positive[j],
                                      t.positive[j]);
    }
    chi[target] = 0;

    /* Non-negative doubles order like their bits, and integer reductions vectorise. */
    int64_t highest = 0, first = count;
    for (int64_t j = 0; j < count; j++)
        highest = CDMCF_MAX(highest, bits_of(chi[j]));
    for (int64_t j = 0; j < count; j++) {
        int64_t candidate = bits_of(chi[j]) == highest ? j : count;
        first = CDMCF_MIN(first, candidate);
    }
    return (int32_t)first;
}

static void find_buckets(const cdmcf_bucket_maps *maps, const float *scores, int32_t count,
                         int32_t *restrict buckets) {
    for (int32_t i = 0; i < count; i++) {
        const cdmcf_bucket_map map = {maps->least_magnitude[i], maps->lowest_key[i],
                                      maps->last_bucket[i], maps->buckets_per_key[i]};
        buckets[i] = maps->first_bucket[i] + cdmcf_bucket_of(scores[i], map);
    }
}
