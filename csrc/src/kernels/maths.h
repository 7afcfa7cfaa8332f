/* exp and log with no branch or call, so that loops over them vectorise. Each splits off a power of
 * two and sums a series for the rest. */

#define LN2 0.693147180559945309
#define LOGIT_KNEE 14

/* a * b + c, fused where that takes one instruction. A compiler that chose for itself might round
 * the end of a loop differently from the rest, and results would depend on how work is cut up. */
#if defined(__GNUC__) && defined(HAS_FMA)
enum { FUSES = 1 };
#else
enum { FUSES = 0 };
#endif

static inline double mul_add(double a, double b, double c) {
    return FUSES ? fma(a, b, c) : a * b + c;
}

static inline float mul_add_float(float a, float b, float c) {
    return FUSES ? fmaf(a, b, c) : a * b + c;
}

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

typedef struct {
    double above, below;
} fraction;

/* exp(x), within 700 of zero. Adding `rounder` leaves the nearest integer in the low bits. */
static inline fraction exp_fraction(double x) {
    const double rounder = 0x1.8p52, shifted = mul_add(x, 1 / LN2, rounder);
    const double r = mul_add(shifted - rounder, -LN2, x), r2 = r * r;
    /* exp(r) is the Pade approximant of order 5: the sum of these parts over their difference. */
    const double odd = r * mul_add(r2, 420 + r2, 15120);
    const double even = mul_add(r2, mul_add(r2, 30, 3360), 30240);
    const double power = double_of(((uint64_t)bits_of(shifted) + 1023) << 52);
    return (fraction){(even + odd) * power, even - odd};
}

static inline double exp_double(double x) {
    const fraction result = exp_fraction(CDMCF_MAX(-700, x));
    return result.above / result.below;
}

static inline double expit_double(double logit) {
    const fraction odds = exp_fraction(logit);
    return odds.above / (odds.above + odds.below);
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
    double low = 2.0 / 17, high = 2.0 / 19;
    for (int k = 13; k > 0; k -= 4) {
        low = mul_add(s4, low, 2.0 / k);
        high = mul_add(s4, high, 2.0 / (k + 2));
    }
    return mul_add(s, mul_add(s2, high, low), power * LN2);
}

static inline float exp_float(float x) {
    x = CDMCF_MAX(x, -80.0f);
    const float rounder = 0x1.8p23f, shifted = mul_add_float(x, (float)(1 / LN2), rounder);
    const float r = mul_add_float(shifted - rounder, (float)-LN2, x), r2 = r * r;
    const float high = mul_add_float(r2, 1.0f / 720, mul_add_float(r, 1.0f / 120, 1.0f / 24));
    const float tail = mul_add_float(r2, high, mul_add_float(r, 1.0f / 6, 0.5f));
    return mul_add_float(r2, tail, 1 + r) * float_of((bits_of_float(shifted) + 127) << 23);
}

static inline float log_ratio_float(float a, float b) {
    const uint32_t half = UINT32_C(1) << 22, exponent = UINT32_MAX << 23;
    const uint32_t power = (bits_of_float(a) - bits_of_float(b) + half) & exponent;
    b = float_of(bits_of_float(b) + power);
    const float s = (a - b) / (a + b), s2 = s * s;
    const float tail = mul_add_float(s2, mul_add_float(s2, 2.0f / 7, 2.0f / 5), 2.0f / 3);
    return mul_add_float(s, mul_add_float(s2, tail, 2),
                         (float)(int32_t)power * (float)(LN2 / 0x1p23));
}

static inline float expit_float(float logit) { return 1 / (1 + exp_float(-logit)); }

static inline float logit_float(float p) {
    /* Half of x + |x| is max(x, 0), which GCC would turn into a slow choice between two logs. */
    return log_ratio_float(p + 1e-7f, mul_add_float(0.5f, (1 - p) + fabsf(1 - p), 1e-7f));
}

static inline bool any_beyond_knee(const double *logits, int64_t count) {
    int64_t far = 0;
    for (int64_t i = 0; i < count; i++)
        far |= fabs(logits[i]) > LOGIT_KNEE;
    return far != 0;
}

/* Logits beyond the knee grow only logarithmically, so that their probabilities stay distinct. They
 * are rare, so stretches with none are passed over. */
static inline void squash(double *logits, int64_t count) {
    enum { AT_ONCE = 16 };
    if (!any_beyond_knee(logits, count))
        return;
    for (int64_t first = 0; first < count; first += AT_ONCE) {
        const int64_t end = CDMCF_MIN(first + AT_ONCE, count);
        if (end < count && !any_beyond_knee(logits + first, AT_ONCE))
            continue;
        for (int64_t i = first; i < end; i++) {
            /* In this order, a NaN stays one. */
            const double size = CDMCF_MIN(1e250, fabs(logits[i]));
            const double within = CDMCF_MIN(LOGIT_KNEE, size);
            logits[i] = copysign(within + log_ratio(1 + (size - within), 1), logits[i]);
        }
    }
}
