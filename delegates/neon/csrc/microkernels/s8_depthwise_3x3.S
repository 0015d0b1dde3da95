// int8 3x3 depthwise: the weights stay in registers, and the window slides, so each input is loaded once for a row.
// depthwise.h has the format, and depthwise_rows.inc most of the register map.
//
// d0-d8 weights, column by column       d9 sign bits, or the lower bound       q8, q9 16-bit sums
// d10-d12 and d13-d15 two input columns; the third replaces the first once that has been multiplied
// q10, q11 sums, which hold the bias between pixels       q12, q13 multipliers       q14, q15 right shifts
// r12 the second half of the bias       lr the padding       r11 free
#include "microkernels/depthwise.h"
#include "microkernels/assembly.inc"
#include "microkernels/depthwise_rows.inc"

.macro load_column top, middle, bottom, padded=0
    .if \padded
    vld1.8 {\top}, [lr]
    vld1.8 {\middle}, [lr]
    vld1.8 {\bottom}, [lr]
    .else
    vld1.8 {\top}, [r4], r7
    vld1.8 {\middle}, [r5], r7
    vld1.8 {\bottom}, [r6], r7
    .endif
.endm

.macro sum_by_halves a0, a1, a2, b0, b1, b2, padded
    vmull.s8 q8, \a0, d0
    vmull.s8 q9, \a1, d1
    vmlal.s8 q8, \a2, d2
    load_column \a0, \a1, \a2, \padded
    vmlal.s8 q9, \b0, d3
    vmlal.s8 q8, \b1, d4
    vmlal.s8 q9, \b2, d5
    vmlal.s8 q8, \a0, d6
    vmlal.s8 q9, \a1, d7
    vmlal.s8 q8, \a2, d8
    vaddw.s16 q10, q10, d18
    vaddw.s16 q11, q11, d19
    vaddw.s16 q10, q10, d16
    vaddw.s16 q11, q11, d17
.endm

.macro sum_by_pairs a0, a1, a2, b0, b1, b2, padded
    vmull.s8 q8, \a0, d0
    vmull.s8 q9, \a2, d2
    vmlal.s8 q8, \a1, d1
    vmlal.s8 q9, \b0, d3
    load_column \a0, \a1, \a2, \padded
    vaddw.s16 q10, q10, d16
    vaddw.s16 q11, q11, d17
    vmull.s8 q8, \b1, d4
    vaddw.s16 q10, q10, d18
    vmlal.s8 q8, \b2, d5
    vaddw.s16 q11, q11, d19
    vmull.s8 q9, \a0, d6
    vaddw.s16 q10, q10, d16
    vmlal.s8 q9, \a1, d7
    vaddw.s16 q11, q11, d17
    vmull.s8 q8, \a2, d8
    vaddw.s16 q10, q10, d18
    vaddw.s16 q11, q11, d19
    vaddw.s16 q10, q10, d16
    vaddw.s16 q11, q11, d17
.endm

// int16 weights do not fit in registers, so they pass through q0-q2.
.macro wide_column top, middle, bottom
    vld1.16 {q0, q1}, [r11:64]!
    vmovl.s8 q8, \top
    vmovl.s8 q9, \middle
    vmovl.s8 q3, \bottom
    vld1.16 {q2}, [r11:64]!
    vmlal.s16 q10, d16, d0
    vmlal.s16 q11, d17, d1
    vmlal.s16 q10, d18, d2
    vmlal.s16 q11, d19, d3
    vmlal.s16 q10, d6, d4
    vmlal.s16 q11, d7, d5
.endm

.macro sum_wide a0, a1, a2, b0, b1, b2, padded
    add r11, r1, #GROUP_WEIGHTS
    wide_column \a0, \a1, \a2
    load_column \a0, \a1, \a2, \padded
    wide_column \b0, \b1, \b2
    wide_column \a0, \a1, \a2
.endm

// Requantises and stores a pixel, and counts it. The next bias is loaded in the gaps of this chain.
.macro finish_pixel kind
    .if \kind == S8_GENERAL
    add r11, r1, #GROUP_LEFT
    vld1.32 {q8, q9}, [r11:64]
    vshl.s32 q10, q10, q8
    vshl.s32 q11, q11, q9
    .endif
    vqrdmulh.s32 q10, q10, q12
    vqrdmulh.s32 q11, q11, q13
    .if \kind == S8_GENERAL         // vrshl rounds ties up, so a negative value that is to be shifted first loses 1
    vand q8, q10, q14
    vand q9, q11, q15
    vsra.s32 q10, q8, #31
    vsra.s32 q11, q9, #31
    .elseif \kind == S8_LINEAR
    vsra.s32 q10, q10, #31
    vsra.s32 q11, q11, #31
    .endif
    vrshl.s32 q10, q10, q14
    vrshl.s32 q11, q11, q15
    vqmovn.s32 d18, q10
    .if \kind == S8_RELU
    vqmovn.s32 d19, q11
    vld1.32 {q10}, [r1:64]
    vqmovun.s16 d18, q9
    vld1.32 {q11}, [r12:64]
    veor d18, d18, d9
    .else
    vldr d16, [r1, #GROUP_ZERO_POINT]
    vldr d17, [r1, #GROUP_ZERO_POINT]
    vqmovn.s32 d19, q11
    vld1.32 {q10}, [r1:64]
    vqadd.s16 q9, q9, q8
    vld1.32 {q11}, [r12:64]
    vqmovn.s16 d18, q9
    vldr d16, [r1, #GROUP_HIGH]
    vmax.s8 d18, d18, d9
    vmin.s8 d18, d18, d16
    .endif
    subs r10, r10, #1
    pld [r6, r7, lsl #2]
    vst1.8 {d18}, [r9], r7
.endm

.macro pixel summing, kind, padded, columns:vararg
    sum_\summing \columns, \padded
    finish_pixel \kind
.endm

.macro all_rows stride, summing, kind
.Ls8_\stride\()_\summing\()_\kind:
    .if \kind == S8_RELU
    vmov.i8 d9, #0x80
    .endif
1:  begin_row \stride
    beq 2f
    load_column d10, d11, d12, 1
    b 3f
2:  load_column d10, d11, d12
3:  cmp r10, #0
    .if \stride == 1
    load_column d13, d14, d15
    beq 6f
4:  pixel \summing, \kind, 0, d10, d11, d12, d13, d14, d15
    beq 5f
    pixel \summing, \kind, 0, d13, d14, d15, d10, d11, d12
    bne 4b
    b 6f
5:  vswp d10, d13
    vswp d11, d14
    vswp d12, d15
6:  unless_padded_right 7f
    .else
    beq 6f
4:  load_column d13, d14, d15
    pixel \summing, \kind, 0, d10, d11, d12, d13, d14, d15
    bne 4b
6:  unless_padded_right 7f
    load_column d13, d14, d15
    .endif
    pixel \summing, \kind, 1, d10, d11, d12, d13, d14, d15
7:  end_row 1b
.endm

.macro each_variant action
    .irp stride, 1, 2
    .irp summing, by_halves, by_pairs, wide
    .irp kind, S8_RELU, S8_LINEAR, S8_GENERAL
    \action \stride, \summing, \kind
    .endr
    .endr
    .endr
.endm

.macro branch_to stride, summing, kind
    b .Ls8_\stride\()_\summing\()_\kind
.endm

depthwise_function s8_depthwise_3x3_neon
    vldm r1, {d20-d31}              // the bias, the multipliers and the right shifts
    add r11, r1, #GROUP_WEIGHTS
    vldm r11, {d0-d8}
    vldr d9, [r1, #GROUP_LOW]
    add r12, r1, #16
    add lr, r1, #GROUP_PADDING
    ldr r4, [r0, #DEPTHWISE_STRIDE]
    ldr r5, [r1, #GROUP_SUMMING]
    ldr r6, [r1, #GROUP_KIND]
    sub r4, r4, #1
    add r4, r4, r4, lsl #1
    add r4, r4, r5
    add r4, r4, r4, lsl #1
    add r4, r4, r6
    branch_by r4
    each_variant branch_to
    each_variant all_rows
