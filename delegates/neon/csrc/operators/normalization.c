#include <math.h>

#include "operators/lines.h"

// The workspace has a line.
LINE_OPERATOR(f32_l2_normalize, float, float, , {
    float *squares = (float *)t->workspace, sum;
    t->kernels->f32_multiply(squares, input, input, length, &(float_bounds){-INFINITY, INFINITY});
    t->kernels->f32_sum_of_rows(&sum, squares, 1, length, 1);
    t->kernels->f32_scale(output, input, length, 1 / within_bounds(sqrtf(sum), (float_bounds){1e-6f, INFINITY}));
})

// As in runtime/ops/fixed_functions.py: Newton's method, in Q3.
static factor inverse_square_root(int32_t x) {
    if (x <= 1) return (factor){INT32_MAX, 0};
    const int32_t pairs = (__builtin_clz((uint32_t)x) - 3) >> 1;
    const int32_t half = rounded_shift((pairs < 0 ? x >> -2 * pairs : x << 2 * pairs) >> 1, 1);
    int32_t estimate = 1 << 28;
    for (int step = 0; step < 5; step++) {
        const int32_t cube = saturating_shift_left(high_product(high_product(estimate, estimate), estimate), 6);
        estimate = saturating_shift_left(high_product(3 << 27, estimate) - high_product(half, cube), 3);
    }
    const int32_t root_of_half = 1518500250;
    return (factor){high_product(estimate, root_of_half) << max_of(pairs - 11, 0), min_of(pairs - 11, 0)};
}

// The output is in steps of 1/128. `early_bits` of those 7 go in before the product, as they do for uint8.
// The workspace has a line of int32 values, and a line is short enough that its squares fit in 32 bits when added.
LINE_OPERATOR(s8_l2_normalize, int8_t, int8_t, int32_t zero_point; int32_t early_bits;, {
    int32_t *steps = (int32_t *)t->workspace, sum = 0;
    for (int32_t i = 0, zero_point = p->zero_point, early = 1 << p->early_bits; i < length; i++) {
        const int32_t x = input[i] - zero_point;
        sum += x * x;
        steps[i] = x * early;
    }
    rescaling how = {inverse_square_root(sum), 0, INT8_MIN, INT8_MAX};
    how.by.shift += 7 - p->early_bits;
    t->kernels->s32_rescale_s8(output, steps, length, 0, &how);
})
