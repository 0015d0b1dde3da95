// Functions of one float.
#include <math.h>

#include "operators/maps.h"

#define FUNCTION_OPERATOR(name) MAP_OPERATOR(name, float, float, , t->kernels->name(output, input, count))

FUNCTION_OPERATOR(f32_logistic)
FUNCTION_OPERATOR(f32_tanh)
FUNCTION_OPERATOR(f32_exp)
FUNCTION_OPERATOR(f32_log)
FUNCTION_OPERATOR(f32_elu)
FUNCTION_OPERATOR(f32_gelu)
FUNCTION_OPERATOR(f32_approximate_gelu)
FUNCTION_OPERATOR(f32_hard_swish)
FUNCTION_OPERATOR(f32_abs)

MAP_OPERATOR(f32_clamp, float, float, float_bounds bounds;, t->kernels->f32_clamp(output, input, count, &p->bounds))
MAP_OPERATOR(f32_scale, float, float, float by;, t->kernels->f32_scale(output, input, count, p->by))

// Roots are correctly rounded, since a QUANTIZE often follows and must give the same integers on every CPU.
SCALAR_MAP_OPERATOR(f32_sqrt, float, float, , sqrtf(x))
SCALAR_MAP_OPERATOR(f32_rsqrt, float, float, , 1 / sqrtf(x))
SCALAR_MAP_OPERATOR(f32_sin, float, float, , sinf(x))
SCALAR_MAP_OPERATOR(f32_cos, float, float, , cosf(x))
SCALAR_MAP_OPERATOR(f32_floor, float, float, , floorf(x))
SCALAR_MAP_OPERATOR(f32_ceil, float, float, , ceilf(x))
SCALAR_MAP_OPERATOR(f32_round, float, float, , rintf(x))
SCALAR_MAP_OPERATOR(f32_sign, float, float, , (x > 0) - (x < 0))
