/* Lays a matrix out for the kernels' products. */
#ifndef CDMCF_PACKING_H
#define CDMCF_PACKING_H

#include "common.h"

/* Panels of a cache line's columns, or NULL if there is no memory. Entry (r, c) of the matrix is at
 * r * row_step + c * column_step. */
static inline float *cdmcf_pack(const float *matrix, int64_t rows, int64_t columns,
                                int64_t row_step, int64_t column_step) {
    const int64_t line = CDMCF_LINE_FLOATS;
    float *packed = cdmcf_allocate(rows * cdmcf_round_up(columns, line), sizeof *packed);
    for (int64_t r = 0; packed && r < rows; r++)
        for (int64_t c = 0; c < columns; c++)
            packed[(c / line * rows + r) * line + c % line] =
                matrix[r * row_step + c * column_step];
    return packed;
}

#endif
