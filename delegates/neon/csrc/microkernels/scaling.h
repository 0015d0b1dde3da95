// How a result is brought into its output's range, one value at a time. runtime/ops/fixed_point.py is the definition.
#ifndef ARMLET_MICROKERNELS_SCALING_H
#define ARMLET_MICROKERNELS_SCALING_H

#include <stdint.h>

#include "microkernels/templates.h"

typedef struct {
    float low, high;
} float_bounds;

// Stands for multiplier * 2^(shift - 31). The multiplier is above INT32_MIN, and the shift from -62 to 30.
typedef struct {
    int32_t multiplier, shift;
} factor;

// The zero point and the bounds are values of the output's type.
typedef struct {
    factor by;
    int32_t zero_point, low, high;
} rescaling;

// A NaN stays one.
static inline float within_bounds(float x, float_bounds b) { return x < b.low ? b.low : x > b.high ? b.high : x; }

static inline int32_t within(int32_t x, int32_t low, int32_t high) { return x < low ? low : x > high ? high : x; }

// x * y / 2^31, with ties upward.
static inline int32_t high_product(int32_t x, int32_t y) { return (int32_t)(((int64_t)x * y + (1 << 30)) >> 31); }

// x / 2^shift, with ties away from zero.
static inline int32_t rounded_shift(int32_t x, int32_t shift) {
    if (shift > 31) return 0;
    int32_t mask = (int32_t)((1u << shift) - 1);
    return (x >> shift) + ((x & mask) > (mask >> 1) + (x < 0));
}

static inline int32_t saturating_shift_left(int32_t x, int shift) {
    return x > INT32_MAX >> shift ? INT32_MAX : x < INT32_MIN >> shift ? INT32_MIN : x * (1 << shift);
}

static inline int32_t times_factor(int32_t x, factor f) {
    if (f.shift > 0) return high_product((int32_t)((uint32_t)x << f.shift), f.multiplier);
    return rounded_shift(high_product(x, f.multiplier), -f.shift);
}

static inline int32_t rescaled(int32_t x, rescaling r) {
    return within(times_factor(x, r.by), r.low - r.zero_point, r.high - r.zero_point) + r.zero_point;
}

// The one rounding of 64-bit sums, by a 16-bit multiplier: `multiply_wide` in runtime/ops/fixed_point.py.
static inline int64_t times_short_factor(int64_t x, uint32_t multiplier, int right_shift) {
    return (((int64_t)((uint64_t)x * multiplier) >> (right_shift - 1)) + 1) >> 1;
}

// An int16 value's result in a table of 513 samples: `interpolate` in runtime/ops/lookup.py.
static inline int32_t interpolated(const int16_t *table, int32_t x) {
    const int16_t *below = table + 256 + (x >> 7);
    return below[0] + (((int16_t)(below[1] - below[0]) * (x & 127) + 64) >> 7);
}

#endif
