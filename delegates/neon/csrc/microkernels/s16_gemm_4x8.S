// The int16 product, which gives int32 sums. gemm.h has the format, and gemm_loops.inc the loops and most registers.
//
// q0-q3 eight inputs of each pixel    q4-q7 the weights of four inputs
#include "microkernels/gemm.h"
#include "microkernels/assembly.inc"
#include "microkernels/gemm_loops.inc"

.macro load_eight pixel, low, high, half0, half1, pixels
    load_pixel \pixel, \pixels, vld1.16 {q\pixel}
.endm

.macro load_one pixel, low, high, half0, half1, unused
    vld1.16 {d\pixel[0]}, [r12], r5
.endm

.macro add_segment pixels
    ldr r2, [r0, #GEMM_DEPTH]
    subs r2, r2, #8
    blt 21f
20: vld1.16 {q4, q5}, [r1:64]!
    each_pixel \pixels, load_eight, \pixels
    vld1.16 {q6, q7}, [r1:64]!
    pld [r1, #384]
    by_lane vmlal.s16, \pixels, d8, d9, d0[0], d2[0], d4[0], d6[0]
    by_lane vmlal.s16, \pixels, d10, d11, d0[1], d2[1], d4[1], d6[1]
    vld1.16 {q4, q5}, [r1:64]!
    by_lane vmlal.s16, \pixels, d12, d13, d0[2], d2[2], d4[2], d6[2]
    by_lane vmlal.s16, \pixels, d14, d15, d0[3], d2[3], d4[3], d6[3]
    vld1.16 {q6, q7}, [r1:64]!
    pld [r1, #384]
    subs r2, r2, #8
    by_lane vmlal.s16, \pixels, d8, d9, d1[0], d3[0], d5[0], d7[0]
    by_lane vmlal.s16, \pixels, d10, d11, d1[1], d3[1], d5[1], d7[1]
    by_lane vmlal.s16, \pixels, d12, d13, d1[2], d3[2], d5[2], d7[2]
    by_lane vmlal.s16, \pixels, d14, d15, d1[3], d3[3], d5[3], d7[3]
    bge 20b
21: adds r2, r2, #8
    beq 23f
22: vld1.16 {q4}, [r1:64]!
    mov r12, r4
    each_pixel \pixels, load_one
    add r4, r4, #2
    subs r2, r2, #1
    by_lane vmlal.s16, \pixels, d8, d9, d0[0], d1[0], d2[0], d3[0]
    bne 22b
23:
.endm

.macro finish_tile pixels, kind
    each_pixel \pixels, store_words
.endm

gemm_function s16_gemm_4x8_neon
    all_pixels INT32_SUMS, 2, 16
