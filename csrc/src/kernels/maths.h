/* exp and log with no branch or call, so that loops over them vectorise, and give the same bits on
 * every CPU. Each splits off a power of two and sums a series for the rest. */

#define LN2 0.693147180559945309
#define LOGIT_KNEE 14

static inline int64_t bits_of(double value) {
    int64_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

static inline double double_of(uint64_t bits) {
    double value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

static inline uint32_t bits_of_float(float value) {
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

static inline float float_of(uint32_t bits) {
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

/* For x within 700 of zero. Adding `rounder` leaves the nearest integer in the low bits. */
static inline double exp_double(double x) {
    const double rounder = 0x1.8p52, shifted = x * (1 / LN2) + rounder;
    const double r = x - (shifted - rounder) * LN2, r2 = r * r;
    /* The Pade approximant of order 5. */
    const double odd_part = r * (15120 + r2 * (420 + r2)),
                 even_part = 30240 + r2 * (3360 + r2 * 30);
    return (even_part + odd_part) / (even_part - odd_part) *
           double_of(((uint64_t)bits_of(shifted) + 1023) << 52);
}

/* For positive, normal x: 2 atanh((m - 1) / (m + 1)), where m is within a root of two of 1. */
static inline double log_double(double x) {
    const uint64_t root_half = UINT64_C(0x3fe6a09e667f3bcd), one = UINT64_C(0x3ff) << 52;
    const uint64_t bits = (uint64_t)bits_of(x) + (one - root_half);
    const double power = double_of(bits >> 52 | UINT64_C(0x433) << 52) - (0x1p52 + 1023);
    const double m = double_of((bits & ((UINT64_C(1) << 52) - 1)) + root_half);
    const double s = (m - 1) / (m + 1), s2 = s * s, s4 = s2 * s2;
    const double low = 2 + s4 * (2.0 / 5 + s4 * (2.0 / 9 + s4 * (2.0 / 13 + s4 * (2.0 / 17))));
    const double high = 2.0 / 3 + s4 * (2.0 / 7 + s4 * (2.0 / 11 + s4 * (2.0 / 15)));
    return power * LN2 + s * (low + s2 * high);
}

static inline float exp_float(float x) {
    x = CDMCF_MAX(x, -80.0f);
    const float rounder = 0x1.8p23f, shifted = x * (float)(1 / LN2) + rounder;
    const float r = x - (shifted - rounder) * (float)LN2;
    const float tail = 1.0f / 6 + r * (1.0f / 24 + r * (1.0f / 120 + r * (1.0f / 720)));
    return (1 + r * (1 + r * (0.5f + r * tail))) * float_of((bits_of_float(shifted) + 127) << 23);
}

static inline float log_float(float x) {
    const uint32_t root_half = 0x3f3504f3, bits = bits_of_float(x) + (0x3f800000 - root_half);
    const float power = (float)((int32_t)(bits >> 23) - 127);
    const float m = float_of((bits & 0x7fffff) + root_half), s = (m - 1) / (m + 1), s2 = s * s;
    return power * (float)LN2 + s * (2 + s2 * (2.0f / 3 + s2 * (2.0f / 5 + s2 * (2.0f / 7))));
}

static inline double expit_double(double logit) { return 1 / (1 + exp_double(-logit)); }

static inline float expit_float(float logit) { return 1 / (1 + exp_float(-logit)); }

static inline float logit_float(float p) {
    return log_float((p + 1e-7f) / (CDMCF_MAX(1 - p, 0.0f) + 1e-7f));
}

/* Logits beyond the knee grow only logarithmically, so that their probabilities stay distinct. */
static inline void squash(double *logits, int64_t count) {
    for (int64_t first = 0; first < count; first += CDMCF_LINE_FLOATS) {
        double *line = logits + first;
        int64_t far = 0;
        for (int k = 0; k < CDMCF_LINE_FLOATS; k++)
            far |= fabs(line[k]) > LOGIT_KNEE;
        if (!far)
            continue;
        for (int k = 0; k < CDMCF_LINE_FLOATS; k++) {
            const double size = CDMCF_MIN(fabs(line[k]), 1e250),
                         within = CDMCF_MIN(size, LOGIT_KNEE);
            line[k] = copysign(within + log_double(1 + (size - within)), line[k]);
        }
    }
}
