// Arithmetic on two operands that broadcast.
#include <math.h>

#include "operators/broadcast.h"

#define FLOAT_OPERATOR(name) \
    PAIR_OPERATOR(name, float, float, float_bounds bounds;, t->kernels->name(output, x, y, count, &p->bounds))
#define SCALED_OPERATOR(name, type) \
    PAIR_OPERATOR(name, type, type, pair_scaling scaling;, t->kernels->name(output, x, y, count, &p->scaling))
#define UNSCALED_OPERATOR(name, type) \
    PAIR_OPERATOR(name, type, type, , t->kernels->name(output, x, y, count, &(pair_scaling){0}))

FLOAT_OPERATOR(f32_add)
FLOAT_OPERATOR(f32_subtract)
FLOAT_OPERATOR(f32_multiply)
FLOAT_OPERATOR(f32_maximum)
FLOAT_OPERATOR(f32_minimum)
FLOAT_OPERATOR(f32_squared_difference)
FLOAT_OPERATOR(f32_prelu)
SCALED_OPERATOR(s8_add, int8_t)
SCALED_OPERATOR(s8_multiply, int8_t)
SCALED_OPERATOR(s8_squared_difference, int8_t)
SCALED_OPERATOR(s8_prelu, int8_t)
SCALED_OPERATOR(s16_add, int16_t)
SCALED_OPERATOR(s16_multiply, int16_t)
UNSCALED_OPERATOR(s8_maximum, int8_t)
UNSCALED_OPERATOR(s8_minimum, int8_t)
SCALAR_PAIR_OPERATOR(s16_maximum, int16_t, int16_t, , a > b ? a : b)
SCALAR_PAIR_OPERATOR(s16_minimum, int16_t, int16_t, , a < b ? a : b)

// Quotients are correctly rounded, since a QUANTIZE often follows and must give the same integers on every CPU.
#define SCALAR_FLOAT_OPERATOR(name, result)                                                    \
    PAIR_OPERATOR(name, float, float, float_bounds bounds;, {                                  \
        int32_t at = 0;                                                                        \
        for (; at + 4 <= count; at += 4) {                                                     \
            float results[4];                                                                  \
            UNROLLED(i, 4) results[i] = result(x[at + i], y[at + i]);                          \
            UNROLLED(i, 4) output[at + i] = results[i];                                        \
        }                                                                                      \
        for (; at < count; at++) output[at] = result(x[at], y[at]);                            \
        if (isfinite(p->bounds.low)) t->kernels->f32_clamp(output, output, count, &p->bounds); \
    })

static inline float quotient(float x, float y) { return x / y; }

SCALAR_FLOAT_OPERATOR(f32_divide, quotient)
SCALAR_FLOAT_OPERATOR(f32_power, powf)

static inline int32_t faulted(const task *t) {
    report_fault(t, 0, 0);
    return 0;
}

// Plain integers wrap, which C allows only of unsigned ones. A division by 0 is a fault, and one by -1 could trap.
#define INTEGER_OPERATORS(prefix, type, bits)                                                                    \
    static inline bool prefix##_rounds_up(type a, type b) { return a % b && (a < 0) != (b < 0); }                \
    SCALAR_PAIR_OPERATOR(prefix##_add, type, type, , (bits)a + (bits)b)                                          \
    SCALAR_PAIR_OPERATOR(prefix##_subtract, type, type, , (bits)a - (bits)b)                                     \
    SCALAR_PAIR_OPERATOR(prefix##_multiply, type, type, , (bits)a *(bits)b)                                      \
    SCALAR_PAIR_OPERATOR(prefix##_maximum, type, type, , a > b ? a : b)                                          \
    SCALAR_PAIR_OPERATOR(prefix##_minimum, type, type, , a < b ? a : b)                                          \
    SCALAR_PAIR_OPERATOR(prefix##_squared_difference, type, type, , ((bits)a - (bits)b) * ((bits)a - (bits)b))   \
    SCALAR_PAIR_OPERATOR(prefix##_divide, type, type, , !b ? faulted(t) : b == -1 ? (type)(0 - (bits)a) : a / b) \
    SCALAR_PAIR_OPERATOR(prefix##_floor_divide, type, type, ,                                                    \
                         !b        ? faulted(t)                                                                  \
                         : b == -1 ? (type)(0 - (bits)a)                                                         \
                                   : a / b - prefix##_rounds_up(a, b))                                           \
    SCALAR_PAIR_OPERATOR(prefix##_floor_modulo, type, type, ,                                                    \
                         !b        ? faulted(t)                                                                  \
                         : b == -1 ? 0                                                                           \
                                   : a % b + (prefix##_rounds_up(a, b) ? b : 0))

INTEGER_OPERATORS(s32, int32_t, uint32_t)
INTEGER_OPERATORS(s64, int64_t, uint64_t)
