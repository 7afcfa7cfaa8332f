/* Products with a packed matrix. A row's sum has the same order however many rows there are. */

static inline void multiply_rows(const float *inputs, int64_t depth, const float *panel,
                                 float *sums, int64_t stride, const int n_rows) {
    vec total[6][LINE_VECTORS];
    for (int r = 0; r < n_rows; r++)
        for (int u = 0; u < LINE_VECTORS; u++)
            total[r][u] = v_load(sums + r * stride + u * LANES);
    for (int64_t k = 0; k < depth; k++, panel += CDMCF_LINE_FLOATS)
        for (int r = 0; r < n_rows; r++)
            EACH_OF_LINE (u)
                total[r][u] =
                    v_fma(v_set(inputs[r * depth + k]), v_load(panel + u * LANES), total[r][u]);
    for (int r = 0; r < n_rows; r++)
        for (int u = 0; u < LINE_VECTORS; u++)
            v_store(sums + r * stride + u * LANES, total[r][u]);
}

static void add_product(const float *inputs, int64_t n_rows, int64_t depth, const float *packed,
                        int64_t stride, float *sums) {
    for (int64_t column = 0; column < stride; column += CDMCF_LINE_FLOATS) {
        const float *panel = packed + column * depth;
        int64_t r = 0;
        /* Six rows keep the multipliers busiest, but two fours beat a six and two ones. */
        for (; r + 6 <= n_rows && r + 8 != n_rows; r += 6)
            multiply_rows(inputs + r * depth, depth, panel, sums + r * stride + column, stride, 6);
        for (; r + 4 <= n_rows; r += 4)
            multiply_rows(inputs + r * depth, depth, panel, sums + r * stride + column, stride, 4);
        for (; r < n_rows; r++)
            multiply_rows(inputs + r * depth, depth, panel, sums + r * stride + column, stride, 1);
    }
}
