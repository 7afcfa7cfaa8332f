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

/* For a logit within 700 of zero. Adding `rounder` leaves the nearest integer in the low bits. */
static inline double expit_double(double logit) {
    const double rounder = 0x1.8p52, shifted = logit * (1 / LN2) + rounder;
    const double r = logit - (shifted - rounder) * LN2, r2 = r * r;
    /* exp(r) is the Pade approximant of order 5: the sum of these parts over their difference. */
    const double odd = r * (15120 + r2 * (420 + r2)), even = 30240 + r2 * (3360 + r2 * 30);
    const double rising = (even + odd) * double_of(((uint64_t)bits_of(shifted) + 1023) << 52);
    return rising / (rising + (even - odd));
}

/* log(a / b) of positive, normal numbers, with one division. The difference of their bits gives the
 * power of two that brings b within a factor of 1.5 of a; the rest is 2 atanh((a - b) / (a + b)).
 */
static inline double log_ratio(double a, double b) {
    const uint64_t bias = UINT64_C(2048) << 52, half = UINT64_C(1) << 51;
    const uint64_t biased = ((uint64_t)bits_of(a) - (uint64_t)bits_of(b) + bias + half) >> 52;
    const double power = double_of(biased | UINT64_C(0x433) << 52) - (0x1p52 + 2048);
    b = double_of((uint64_t)bits_of(b) + (biased << 52) - bias);
    const double s = (a - b) / (a + b), s2 = s * s, s4 = s2 * s2;
    const double low = 2 + s4 * (2.0 / 5 + s4 * (2.0 / 9 + s4 * (2.0 / 13 + s4 * (2.0 / 17))));
    const double high =
        2.0 / 3 + s4 * (2.0 / 7 + s4 * (2.0 / 11 + s4 * (2.0 / 15 + s4 * (2.0 / 19))));
    return power * LN2 + s * (low + s2 * high);
}

static inline float exp_float(float x) {
    x = CDMCF_MAX(x, -80.0f);
    const float rounder = 0x1.8p23f, shifted = x * (float)(1 / LN2) + rounder;
    const float r = x - (shifted - rounder) * (float)LN2;
    const float tail = 1.0f / 6 + r * (1.0f / 24 + r * (1.0f / 120 + r * (1.0f / 720)));
    return (1 + r * (1 + r * (0.5f + r * tail))) * float_of((bits_of_float(shifted) + 127) << 23);
}

static inline float log_ratio_float(float a, float b) {
    const uint32_t bias = UINT32_C(256) << 23, half = UINT32_C(1) << 22;
    const uint32_t biased = (bits_of_float(a) - bits_of_float(b) + bias + half) >> 23;
    b = float_of(bits_of_float(b) + (biased << 23) - bias);
    const float s = (a - b) / (a + b), s2 = s * s;
    return (float)((int32_t)biased - 256) * (float)LN2 +
           s * (2 + s2 * (2.0f / 3 + s2 * (2.0f / 5 + s2 * (2.0f / 7))));
}

static inline float expit_float(float logit) { return 1 / (1 + exp_float(-logit)); }

static inline float logit_float(float p) {
    return log_ratio_float(p + 1e-7f, CDMCF_MAX(1 - p, 0.0f) + 1e-7f);
}

/* Logits beyond the knee grow only logarithmically, so that their probabilities stay distinct. */
static inline void squash(double *logits, int64_t count) {
    int64_t far = 0;
    for (int64_t i = 0; i < count; i++)
        far |= fabs(logits[i]) > LOGIT_KNEE;
    for (int64_t i = 0; far && i < count; i++) {
        /* In this order, a NaN stays one. */
        const double size = CDMCF_MIN(1e250, fabs(logits[i])), within = CDMCF_MIN(LOGIT_KNEE, size);
        logits[i] = copysign(within + log_ratio(1 + (size - within), 1), logits[i]);
    }
}
