#include <math.h>

#include "operators/lines.h"

// The workspace has a line.
LINE_OPERATOR(
    f32_l2_normalize, float, float, , EACH_LINE {
        float *squares = (float *)t->workspace, sum;
        t->kernels->f32_multiply(squares, input, input, length, &(float_bounds){-INFINITY, INFINITY});
        t->kernels->f32_sum_of_rows(&sum, squares, 1, length, 1);
        t->kernels->f32_scale(output, input, length, 1 / within_bounds(sqrtf(sum), (float_bounds){1e-6f, INFINITY}));
    })
