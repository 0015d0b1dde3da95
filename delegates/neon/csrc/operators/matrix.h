// A constant matrix that an operator multiplies vectors by in the middle of its own work, as a recurrent cell does.
#ifndef ARMLET_OPERATORS_MATRIX_H
#define ARMLET_OPERATORS_MATRIX_H

#include "operator.h"

enum { FLOAT_MATRIX, INT8_MATRIX, SYMMETRIC_MATRIX, ASYMMETRIC_MATRIX };  // the last two are dynamic-range

// The head of what matrices.py packs. The last four are offsets from it; all but the first are for dynamic range.
typedef struct {
    int32_t kind, channels, depth;  // at least 8 channels
    int32_t tiles, weight_sums, weight_scales, bias;
} matrix;

// For each of `rows` vectors, `channels` sums: float, or int32 for an int8 matrix. `spare` holds a vector and 8 bytes.
void multiply_by_matrix(const task *t, const matrix *m, const void *input, int32_t rows, void *output, char *spare);

#endif
