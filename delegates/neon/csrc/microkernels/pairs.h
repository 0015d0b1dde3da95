// Microkernels that combine two vectors value by value. The output may be either input.
#ifndef ARMLET_MICROKERNELS_PAIRS_H
#define ARMLET_MICROKERNELS_PAIRS_H

#include "microkernels/scaling.h"

// Each input, less its zero point, is shifted left and multiplied by its factor. A product uses the zero points only.
typedef struct {
    int32_t x_zero_point, y_zero_point, left_shift;
    int32_t x_sign;  // 1 or -1, for sums
    factor x, y;
    rescaling output;
} pair_scaling;

#define FLOAT_PAIR (float *output, const float *x, const float *y, int32_t count, const float_bounds *)
#define S8_PAIR (int8_t *output, const int8_t *x, const int8_t *y, int32_t count, const pair_scaling *)
#define S16_PAIR (int16_t *output, const int16_t *x, const int16_t *y, int32_t count, const pair_scaling *)

// Of the floats, only sums, differences and products keep to their bounds. Extremes of integers are not scaled.
// s8_add: the left shift is 20, x's factor is a half, and the other two factors' shifts are below 0.
// s16_add: the same with a left shift of 15, or else there is no left shift.
// s8_squared_difference: the left shift is 7, x's factor is a half and its sign -1, and y's shift is below 0.
// s8_prelu: y holds slopes. x's factor serves values from 0 up, and the output's serves the products below that.
// spread: for each of `count` values of `size` bytes, `stride` bytes apart, writes a run of `run_bytes` that repeats
// it. The size is 1, 2, 4 or 8. It may write up to SPREAD_EXCESS bytes beyond the last run.
enum { SPREAD_EXCESS = 32 };
#define PAIR_MICROKERNELS(X)                    \
    X(void, f32_add, FLOAT_PAIR)                \
    X(void, f32_subtract, FLOAT_PAIR)           \
    X(void, f32_multiply, FLOAT_PAIR)           \
    X(void, f32_maximum, FLOAT_PAIR)            \
    X(void, f32_minimum, FLOAT_PAIR)            \
    X(void, f32_squared_difference, FLOAT_PAIR) \
    X(void, f32_prelu, FLOAT_PAIR)              \
    X(void, s8_add, S8_PAIR)                    \
    X(void, s8_multiply, S8_PAIR)               \
    X(void, s8_maximum, S8_PAIR)                \
    X(void, s8_minimum, S8_PAIR)                \
    X(void, s8_squared_difference, S8_PAIR)     \
    X(void, s8_prelu, S8_PAIR)                  \
    X(void, s16_add, S16_PAIR)                  \
    X(void, s16_multiply, S16_PAIR)             \
    X(void, spread, (char *output, const char *input, int32_t count, int32_t stride, int32_t size, int32_t run_bytes))

// s8_add_neon by the reference's own steps, which it keeps for the values that need them.
void s8_add_exactly_neon S8_PAIR;

#endif
