// The integer forms follow runtime/ops/families/softmax.py step by step.
#include <math.h>

#include "operators/lines.h"

LINE_OPERATOR(f32_softmax, float, float, float beta;, {
    float largest;
    t->kernels->f32_max_of_rows(&largest, input, 1, length);
    const float sum = t->kernels->f32_exp_sum(output, input, length, largest, p->beta);
    t->kernels->f32_scale(output, output, length, 1 / sum);
})

// The workspace has a line.
LINE_OPERATOR(f32_log_softmax, float, float, , {
    float largest;
    t->kernels->f32_max_of_rows(&largest, input, 1, length);
    const float log_sum = logf(t->kernels->f32_exp_sum((float *)t->workspace, input, length, largest, 1));
    for (int32_t i = 0; i < length; i++) output[i] = input[i] - largest - log_sum;
})

// What turns a power, in Q0, into its share of a sum, in Q12, as a fraction of `bits` bits. By Newton's method.
static factor share_factor(int32_t sum, int bits) {
    const int headroom = __builtin_clz((uint32_t)sum);
    const int32_t half = (int32_t)((uint32_t)sum << headroom >> 1);
    int32_t estimate = 1515870810 + high_product(half, -1010580540);  // 48/17 and -32/17, in Q2
    for (int step = 0; step < 3; step++) {
        estimate += saturating_shift_left(high_product(estimate, (1 << 29) - high_product(half, estimate)), 2);
    }
    return (factor){saturating_shift_left(estimate, 1), -(12 - headroom + 31 - bits)};
}

// Puts a line's powers in the workspace. The table has them by the distance below the line's largest value.
static factor find_powers(const task *t, const int8_t *input, int32_t length, const int32_t *table, int bits) {
    int32_t *powers = (int32_t *)t->workspace;
    int8_t largest;
    t->kernels->s8_max_of_rows(&largest, input, 1, length);
    table += largest;
    uint64_t sum = 0;
    for (int32_t start = 0; start < length; start += 4096) {
        uint32_t part = 0;
#pragma GCC unroll 4
        for (int32_t i = start, end = min_of(start + 4096, length); i < end; i++) {
            part += ((uint32_t)(powers[i] = table[-input[i]]) + 2048) >> 12;
        }
        sum += part;
    }
    return share_factor(sum > INT32_MAX ? INT32_MAX : max_of((int32_t)sum, 1), bits);
}

LINE_OPERATOR(s8_softmax_s8, int8_t, int8_t, source table;, {
    const rescaling how = {find_powers(t, input, length, start_of(t, p->table), 8), INT8_MIN, INT8_MIN, INT8_MAX};
    t->kernels->s32_rescale_s8(output, (int32_t *)t->workspace, length, 0, &how);
})

LINE_OPERATOR(s8_softmax_s16, int16_t, int8_t, source table;, {
    const rescaling how = {find_powers(t, input, length, start_of(t, p->table), 16), INT16_MIN, INT16_MIN, INT16_MAX};
    t->kernels->s32_rescale_s16(output, (int32_t *)t->workspace, length, 0, &how);
})

// A line has at most 65,536 values, so that its sum fits.
LINE_OPERATOR(s16_softmax, int16_t, int16_t, source exponentials; source reciprocals; factor by;, {
    const int16_t *exponentials = start_of(t, p->exponentials);
    const factor by = p->by;
    int32_t largest = INT16_MIN, sum = 0;
    for (int32_t i = 0; i < length; i++) largest = max_of(largest, input[i]);
    for (int32_t i = 0; i < length; i++) {
        const int32_t argument = within(times_factor(input[i] - largest, by), -65535, 0) + INT16_MAX;
        sum += output[i] = (int16_t)interpolated(exponentials, argument);
    }
    const int bits = 32 - __builtin_clz((uint32_t)max_of(sum, 2));
    const int32_t fraction = (int32_t)((((int64_t)sum << 17 >> (bits - 1)) + 1) >> 1) - 98304;
    const int32_t scale = interpolated(start_of(t, p->reciprocals), within(fraction, INT16_MIN, INT16_MAX));
    for (int32_t i = 0; i < length; i++) {
        output[i] = (int16_t)within(((output[i] * scale >> (bits - 2)) + 1) >> 1, 0, INT16_MAX);
    }
})
