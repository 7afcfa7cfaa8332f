/* The optimiser's passes over whole vectors. Sums run in floats for a stretch, then in a double. */

enum { LINE_VECTORS = CDMCF_LINE_FLOATS / LANES, STRETCH = 1024 };

typedef struct {
    vec part[LINE_VECTORS];
} line_sum;

#if defined(__GNUC__) && !defined(__clang__)
/* Left alone, GCC unrolls the portable kernel's 16 lanes, and then fails to vectorise them. */
#define EACH_OF_LINE(u) _Pragma("GCC unroll 4") for (int u = 0; u < LINE_VECTORS; u++)
#else
#define EACH_OF_LINE(u) for (int u = 0; u < LINE_VECTORS; u++)
#endif

#define EACH_STRETCH(first, size) for (int64_t first = 0; first < (size); first += STRETCH)
#define EACH_PART(u, at, first, size)                                                              \
    for (int64_t line = (first), end = CDMCF_MIN(size, line + STRETCH); line < end;                \
         line += CDMCF_LINE_FLOATS)                                                                \
        for (int64_t u = 0, at = line; u < LINE_VECTORS; u++, at += LANES)

static inline line_sum empty_sum(void) {
    line_sum sum;
    for (int u = 0; u < LINE_VECTORS; u++)
        sum.part[u] = v_set(0.0f);
    return sum;
}

static inline void unpack(line_sum sum, float *lanes) {
    for (int u = 0; u < LINE_VECTORS; u++)
        v_store(lanes + u * LANES, sum.part[u]);
}

static inline double total(line_sum sum) {
    float lanes[CDMCF_LINE_FLOATS];
    unpack(sum, lanes);
    double quarters[4];
    for (int k = 0; k < 4; k++)
        quarters[k] = ((double)lanes[k] + lanes[k + 4]) + ((double)lanes[k + 8] + lanes[k + 12]);
    return (quarters[0] + quarters[2]) + (quarters[1] + quarters[3]);
}

static double squared_error(const float *x, const float *target, const float *weight, int64_t size,
                            float *restrict gradient) {
    double result = 0;
    EACH_STRETCH (first, size) {
        line_sum sum = empty_sum();
        EACH_PART (u, at, first, size) {
            vec miss = v_sub(v_load(x + at), v_load(target + at));
            vec pull = v_mul(v_load(weight + at), miss);
            sum.part[u] = v_fma(pull, miss, sum.part[u]);
            v_store(gradient + at, v_add(pull, pull));
        }
        result += total(sum);
    }
    return result;
}

static double dot(const float *a, const float *b, int64_t size) {
    double result = 0;
    EACH_STRETCH (first, size) {
        line_sum sum = empty_sum();
        EACH_PART (u, at, first, size)
            sum.part[u] = v_fma(v_load(a + at), v_load(b + at), sum.part[u]);
        result += total(sum);
    }
    return result;
}

static void move(float *restrict x, const float *direction, float step, int64_t size) {
    for (int64_t at = 0; at < size; at += LANES)
        v_store(x + at, v_fma(v_set(step), v_load(direction + at), v_load(x + at)));
}

static cdmcf_gradient_norms measure(const float *gradient, const float *previous,
                                    const float *scale, int64_t size, float *restrict result) {
    cdmcf_gradient_norms norms = {0, 0, 0};
    line_sum largest = empty_sum();
    EACH_STRETCH (first, size) {
        line_sum along = empty_sum(), against = empty_sum();
        EACH_PART (u, at, first, size) {
            vec plain = v_load(gradient + at), scaled = v_mul(plain, v_load(scale + at));
            v_store(result + at, scaled);
            along.part[u] = v_fma(scaled, plain, along.part[u]);
            against.part[u] = v_fma(scaled, v_load(previous + at), against.part[u]);
            largest.part[u] = v_max(largest.part[u], v_max(v_abs(plain), v_abs(scaled)));
        }
        norms.along += total(along);
        norms.against_previous += total(against);
    }
    float lanes[CDMCF_LINE_FLOATS];
    unpack(largest, lanes);
    for (int k = 0; k < CDMCF_LINE_FLOATS; k++)
        norms.largest = CDMCF_MAX(norms.largest, lanes[k]);
    return norms;
}

static double turn(float *restrict direction, const float *scaled, const float *gradient,
                   float keep, int64_t size) {
    double result = 0;
    EACH_STRETCH (first, size) {
        line_sum sum = empty_sum();
        EACH_PART (u, at, first, size) {
            vec turned = v_sub(v_mul(v_set(keep), v_load(direction + at)), v_load(scaled + at));
            sum.part[u] = v_fma(turned, v_load(gradient + at), sum.part[u]);
            v_store(direction + at, turned);
        }
        result += total(sum);
    }
    return result;
}

static void sparse_product(const cdmcf_sparse *matrix, const float *tile, float *restrict product) {
    for (int32_t row = 0; row < matrix->n_rows; row++, product += BLOCK) {
        vec sum[UNROLL];
        EACH_VECTOR (u, at)
            sum[u] = v_set(0.0f);
        for (int32_t e = matrix->starts[row]; e < matrix->starts[row + 1]; e++) {
            const float *values = tile + (ptrdiff_t)matrix->entries[e].column * BLOCK;
            const vec weight = v_set(matrix->entries[e].value);
            EACH_VECTOR (u, at)
                sum[u] = v_fma(weight, v_load(values + at), sum[u]);
        }
        EACH_VECTOR (u, at)
            v_store(product + at, sum[u]);
    }
}

static void times_root(const float *values, const float *scale, int64_t count,
                       float *restrict result) {
    for (int64_t i = 0; i < count; i++)
        result[i] = values[i] * sqrtf(scale[i]);
}
