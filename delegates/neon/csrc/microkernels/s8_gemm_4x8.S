// The int8 product. gemm.h has the format, and gemm_loops.inc the loops and most of the register map.
//
// d0-d7 one block of weights    d8-d11 one pixel's four input pairs, each repeated    q6, q7 16-bit sums
//
// A register of weights is 4 channels by 2 inputs, so vpadal both widens and finishes a channel's sum.
#include "microkernels/gemm.h"
#include "microkernels/assembly.inc"
#include "microkernels/gemm_loops.inc"

.macro load_pairs pixel, pixels
    load_pixel \pixel, \pixels, vld4.16 {d8[], d9[], d10[], d11[]}
.endm

.macro block_pixel pixel, low, high, half0, half1, pixels, summed
    vmull.s8 q6, d0, d8
    vmull.s8 q7, d1, d8
    vmlal.s8 q6, d2, d9
    vmlal.s8 q7, d3, d9
    .if \summed == 2
    vpadal.s16 \low, q6
    vpadal.s16 \high, q7
    vmull.s8 q6, d4, d10
    vmull.s8 q7, d5, d10
    .else
    vmlal.s8 q6, d4, d10
    vmlal.s8 q7, d5, d10
    .endif
    vmlal.s8 q6, d6, d11
    vmlal.s8 q7, d7, d11
    .if \pixel + 1 < \pixels
    load_pairs (\pixel+1), \pixels
    .endif
    vpadal.s16 \low, q6
    vpadal.s16 \high, q7
.endm

.macro block pixels, summed
    vld1.8 {d0-d3}, [r1:64]!
    load_pairs 0, \pixels
    vld1.8 {d4-d7}, [r1:64]!
    pld [r1, #320]
    each_pixel \pixels, block_pixel, \pixels, \summed
.endm

.macro if_pixel pixel, pixels, instruction:vararg
    .if \pixel < \pixels
    \instruction
    .endif
.endm

// `count` corrections for one half of the channels, whose sums are the four registers given.
.macro corrections pixels, count, sum0, sum1, sum2, sum3
    cmp \count, #0
    beq 25f
24: ldr r12, [r1], #8
    vld1.8 {d8}, [r1:64]!
    add r12, r12, r4
    if_pixel 0, \pixels, vld1.16 {d0[]}, [r12], r5
    if_pixel 1, \pixels, vld1.16 {d2[]}, [r12], r5
    if_pixel 2, \pixels, vld1.16 {d4[]}, [r12], r5
    if_pixel 3, \pixels, vld1.16 {d6[]}, [r12], r5
    subs \count, \count, #1
    if_pixel 0, \pixels, vmull.s8 q0, d8, d0
    if_pixel 1, \pixels, vmull.s8 q1, d8, d2
    if_pixel 2, \pixels, vmull.s8 q2, d8, d4
    if_pixel 3, \pixels, vmull.s8 q3, d8, d6
    if_pixel 0, \pixels, vpadal.s16 \sum0, q0
    if_pixel 1, \pixels, vpadal.s16 \sum1, q1
    if_pixel 2, \pixels, vpadal.s16 \sum2, q2
    if_pixel 3, \pixels, vpadal.s16 \sum3, q3
    bne 24b
25:
.endm

.macro add_segment pixels
    ldrd r2, r3, [r1], #8
    cmp r2, #0
    bgt 21f
20: adds r2, r2, #1
    block \pixels, 2
    bne 20b
    b 22f
21: subs r2, r2, #1
    block \pixels, 4
    bne 21b
22: cmp r3, #0
    beq 23f
    ldrd r2, r3, [r1], #8
    corrections \pixels, r2, q8, q10, q12, q14
    corrections \pixels, r3, q9, q11, q13, q15
23:
.endm

.macro on_sums pixel, low, high, half0, half1, instruction, with_low, with_high
    \instruction \low, \low, \with_low
    \instruction \high, \high, \with_high
.endm

// vrshl rounds ties up, so a negative value that is to be shifted first loses 1.
.macro break_ties pixel, low, high, half0, half1, kind
    .if \kind == S8_LINEAR
    vsra.s32 \low, \low, #31
    vsra.s32 \high, \high, #31
    .else
    vand q4, \low, q2               // the sign bit of a right shift is set, unless it is 0
    vand q5, \high, q3
    vsra.s32 \low, q4, #31
    vsra.s32 \high, q5, #31
    .endif
.endm

.macro narrow pixel, low, high, half0, half1, unused
    vqmovn.s32 \half0, \low
    vqmovn.s32 \half1, \high
.endm

.macro add_zero_point pixel, low, high, half0, half1, unused
    vqadd.s16 \low, \low, q4
.endm

.macro to_bytes pixel, low, high, half0, half1, instruction
    \instruction d\pixel, \low
.endm

.macro store_bytes pixel, low, high, half0, half1, unused
    vst1.8 {d\pixel}, [r12], r10
.endm

.macro on_bytes pixels, instruction, with
    \instruction q0, q0, \with
    if_pixel 2, \pixels, \instruction q1, q1, \with
.endm

// Leaves the flags alone.
.macro finish_tile pixels, kind
    .if \kind == INT32_SUMS
    each_pixel \pixels, store_words
    .else
    vld1.32 {q0, q1}, [r1:64]!
    vld1.32 {q2, q3}, [r1:64]!
    .if \kind == S8_GENERAL
    vld1.32 {q4, q5}, [r1:64]!
    each_pixel \pixels, on_sums, vshl.s32, q4, q5
    .endif
    each_pixel \pixels, on_sums, vqrdmulh.s32, q0, q1
    .if \kind != S8_RELU            // which clamps every negative value anyway
    each_pixel \pixels, break_ties, \kind
    .endif
    each_pixel \pixels, on_sums, vrshl.s32, q2, q3
    .if \kind == S8_RELU
    vmov.i8 q4, #0x80
    each_pixel \pixels, narrow
    each_pixel \pixels, to_bytes, vqmovun.s16
    on_bytes \pixels, veor, q4
    .else
    ldrd r2, r3, [r0, #GEMM_LOW]
    vdup.8 q5, r2
    ldr r2, [r0, #GEMM_ZERO_POINT]
    vdup.8 q6, r3
    vdup.16 q4, r2
    each_pixel \pixels, narrow
    each_pixel \pixels, add_zero_point
    each_pixel \pixels, to_bytes, vqmovn.s16
    on_bytes \pixels, vmax.s8, q5
    on_bytes \pixels, vmin.s8, q6
    .endif
    each_pixel \pixels, store_bytes
    .endif
.endm

gemm_function s8_gemm_4x8_neon
    branch_by r2
    b .Lrelu
    b .Llinear
    b .Lgeneral
    all_pixels INT32_SUMS, 2, 8
.Lrelu:
    all_pixels S8_RELU, 0, 8
.Llinear:
    all_pixels S8_LINEAR, 0, 8
.Lgeneral:
    all_pixels S8_GENERAL, 0, 8
