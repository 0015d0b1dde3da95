// How a layer's sums become its outputs. Assembly includes this too.
#ifndef ARMLET_MICROKERNELS_FINISH_H
#define ARMLET_MICROKERNELS_FINISH_H

// For int8. Each is a cheaper special case of the next, with the same result where it applies.
#define S8_RELU 0     // also: the zero point is the lower bound -128, and the upper bound is 127
#define S8_LINEAR 1   // every channel shifts right by at least one bit
#define S8_GENERAL 2  // any multiplier
#define INT32_SUMS 3  // the int32 sums themselves

// For float32.
#define F32_UNBOUNDED 0
#define F32_RELU 1          // from 0 up
#define F32_BOUNDED_RELU 2  // from 0 to a bound
#define F32_BOUNDED 3

#ifndef __ASSEMBLER__
#include <stdint.h>

typedef struct {
    int32_t kind;
    union {
        struct {
            int32_t low, high, zero_point;
        } s8;
        struct {
            float low, high;
        } f32;
    };
} finish;

// Eight channels' multipliers, with each shift split in two as NEON wants it: `right` <= 0 <= `left`.
typedef struct {
    int32_t multiplier[8], right[8], left[8];
} s8_scaling;

// The reference's two roundings: ties go up in the multiply, and away from zero in the shift.
static inline int8_t s8_finish(int32_t sum, const s8_scaling *scaling, int lane, const finish *f) {
    int32_t raised = f->kind == S8_GENERAL ? (int32_t)((uint32_t)sum << scaling->left[lane]) : sum;
    int64_t scaled = ((int64_t)raised * scaling->multiplier[lane] + (1 << 30)) >> 31;
    int right = -scaling->right[lane];
    if (right) scaled = (scaled + ((int64_t)1 << (right - 1)) - (scaled < 0)) >> right;
    scaled += f->s8.zero_point;
    return (int8_t)(scaled < f->s8.low ? f->s8.low : scaled > f->s8.high ? f->s8.high : scaled);
}

static inline float f32_finish(float sum, const finish *f) {
    return sum < f->f32.low ? f->f32.low : sum > f->f32.high ? f->f32.high : sum;
}
#endif

#endif
