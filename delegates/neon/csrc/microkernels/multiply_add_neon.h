// vmla.f32, spelled out: compilers make its intrinsic a multiply and an add, which takes a Cortex-A7 twice as long.
#ifndef ARMLET_MICROKERNELS_MULTIPLY_ADD_NEON_H
#define ARMLET_MICROKERNELS_MULTIPLY_ADD_NEON_H

#include <arm_neon.h>

static inline float32x4_t f32_multiply_add(float32x4_t sum, float32x4_t a, float32x4_t b) {
    __asm__("vmla.f32 %q0, %q1, %q2" : "+w"(sum) : "w"(a), "w"(b));
    return sum;
}

#endif
