// The polynomials are minimax fits, with their highest power first.
#include "microkernels/lanes_neon.h"
#include "microkernels/multiply_add_neon.h"

typedef float32x4_t floats;

#define EACH_FLOAT(vectors, result)                             \
    IN_STEPS(4 * (vectors), output, input, count, {             \
        floats results[vectors];                                \
        UNROLLED(i, vectors) {                                  \
            floats x = vld1q_f32(a + 4 * i);                    \
            results[i] = (result);                              \
        }                                                       \
        UNROLLED(i, vectors) vst1q_f32(to + 4 * i, results[i]); \
    })

// Two vectors at a time fill each other's latency; more of the long functions would not fit in the registers.
#define FUNCTION(name, vectors, result) \
    void name##_neon(float *output, const float *input, int32_t count) { EACH_FLOAT(vectors, result); }

static const float LOG2_E = 1.44269504f, LN2_HIGH = 0.693359375f, LN2_LOW = -2.12194440e-4f;
static const float LEAST_EXPONENT = -88.0f;  // its power of two has the bits of 0

TEMPLATE floats all(float x) { return vdupq_n_f32(x); }
TEMPLATE int32x4_t bits_of(floats x) { return vreinterpretq_s32_f32(x); }
TEMPLATE floats from_bits(int32x4_t x) { return vreinterpretq_f32_s32(x); }
TEMPLATE uint32x4_t is_negative(floats x) { return vreinterpretq_u32_s32(vshrq_n_s32(bits_of(x), 31)); }
TEMPLATE floats minus_magnitude(floats x) { return from_bits(vorrq_s32(bits_of(x), vdupq_n_s32(INT32_MIN))); }

TEMPLATE floats polynomial(floats x, const float *coefficients, int terms) {
    floats sum = f32_multiply_add(all(coefficients[1]), x, all(coefficients[0]));
    UNROLLED(i, terms - 2) sum = f32_multiply_add(all(coefficients[i + 2]), sum, x);
    return sum;
}

TEMPLATE floats reciprocal(floats x) {
    floats estimate = vrecpeq_f32(x);
    estimate = vmulq_f32(estimate, vrecpsq_f32(estimate, x));
    return vmulq_f32(estimate, vrecpsq_f32(estimate, x));
}

// exp(x) = power * (1 + excess).
typedef struct {
    floats power, excess;
} exponential;

// For x from LEAST_EXPONENT to 88. With `far` false, the error grows with |x|, which suits a result that shrinks.
TEMPLATE exponential split_exponential(floats x, bool far) {
    static const float series[] = {0.00831252545f, 0.0418901151f, 0.166671145f, 0.499992318f};
    const floats rounder = all(0x1.8p23f + 127);  // a sum with it has an integer and the exponent's bias as low bits
    floats biased = f32_multiply_add(rounder, x, all(LOG2_E)), twos = vsubq_f32(biased, rounder);
    floats rest = far ? f32_multiply_add(f32_multiply_add(x, twos, all(-LN2_HIGH)), twos, all(-LN2_LOW))
                      : f32_multiply_add(x, twos, all(-LN2_HIGH - LN2_LOW));
    floats excess = f32_multiply_add(rest, vmulq_f32(rest, rest), polynomial(rest, series, 4));
    return (exponential){from_bits(vshlq_n_s32(bits_of(biased), 23)), excess};
}

TEMPLATE floats exp_of_negative(floats x) {
    exponential e = split_exponential(vmaxq_f32(x, all(LEAST_EXPONENT)), false);
    return f32_multiply_add(e.power, e.power, e.excess);
}

TEMPLATE floats expm1_of_negative(floats x) {
    exponential e = split_exponential(vmaxq_f32(x, all(LEAST_EXPONENT)), false);
    return f32_multiply_add(vsubq_f32(e.power, all(1)), e.power, e.excess);
}

// The power is applied as two factors, so that the result overflows where the true one does.
TEMPLATE floats exp_of(floats x) {
    x = lanes_within(x, (float_bounds){LEAST_EXPONENT, 89});
    exponential e = split_exponential(x, true);
    floats first = from_bits(vminq_s32(bits_of(e.power), bits_of(all(0x1p127f))));
    floats second = from_bits(vaddq_s32(vsubq_s32(bits_of(e.power), bits_of(first)), bits_of(all(1))));
    return vmulq_f32(f32_multiply_add(first, first, e.excess), second);
}

TEMPLATE floats logistic_of(floats x) {
    floats e = exp_of_negative(minus_magnitude(x));
    return vmulq_f32(vbslq_f32(is_negative(x), e, all(1)), reciprocal(vaddq_f32(e, all(1))));
}

TEMPLATE floats tanh_of(floats x) {
    floats e = expm1_of_negative(minus_magnitude(vaddq_f32(x, x)));
    floats ratio = vmulq_f32(e, reciprocal(vaddq_f32(e, all(2))));
    return vbslq_f32(vdupq_n_u32(0x80000000), x, vmaxq_f32(ratio, all(-1)));
}

// x is 2^twos * (1 + rest), with 1 + rest between the square roots of a half and of two.
TEMPLATE floats log_of(floats x) {
    static const float series[] = {-0.100823822f, 0.161805151f, -0.17243229f, 0.199068818f,
                                   -0.249712281f, 0.333347149f, -0.500003234f};
    int32x4_t twos = vshrq_n_s32(vsubq_s32(bits_of(x), bits_of(all(0.707106781f))), 23);
    floats rest = vsubq_f32(from_bits(vsubq_s32(bits_of(x), vshlq_n_s32(twos, 23))), all(1));
    floats result = f32_multiply_add(rest, vmulq_f32(rest, rest), polynomial(rest, series, 7));
    result = f32_multiply_add(result, vcvtq_f32_s32(twos), all(LN2_HIGH + LN2_LOW));
    // The estimate of 1 / sqrt(x) is infinite at 0, NaN below that, and 0 at infinity.
    floats root = vrsqrteq_f32(x), infinity = all(__builtin_inff());
    uint32x4_t ordinary =
        vcltq_u32(vreinterpretq_u32_s32(vsubq_s32(bits_of(root), vdupq_n_s32(1))), vdupq_n_u32(0x7f7fffff));
    return vbslq_f32(ordinary, result, vbslq_f32(vceqq_f32(x, infinity), infinity, minus_magnitude(root)));
}

// x less |x| times the normal distribution's tail beyond |x|, whose logarithm is nearly a parabola.
TEMPLATE floats gelu_of(floats x) {
    static const float log_tail[] = {0.00034672195f, 0.00504759098f, 0.0362812701f,
                                     -0.318441774f,  0.797848439f,   -0.693148468f};
    floats below = vmaxq_f32(minus_magnitude(x), all(-16));
    return f32_multiply_add(rectified_result(x), below, exp_of_negative(polynomial(below, log_tail, 6)));
}

TEMPLATE floats approximate_gelu_of(floats x) {
    return vmulq_f32(x,
                     logistic_of(vmulq_f32(x, f32_multiply_add(all(GELU_LINEAR), vmulq_f32(x, x), all(GELU_CUBIC)))));
}

// A NaN comes through the last product, so the ramp may be clamped by its bits.
TEMPLATE floats hard_swish_of(floats x) {
    floats ramp = rectified_result(f32_multiply_add(all(0.5f), x, all(1.0f / 6)));
    return vmulq_f32(x, from_bits(vminq_s32(bits_of(ramp), bits_of(all(1)))));
}

FUNCTION(f32_logistic, 2, logistic_of(x))
FUNCTION(f32_tanh, 2, tanh_of(x))
FUNCTION(f32_exp, 2, exp_of(x))
FUNCTION(f32_log, 2, log_of(x))
FUNCTION(f32_elu, 2, vbslq_f32(is_negative(x), expm1_of_negative(x), x))
FUNCTION(f32_gelu, 2, gelu_of(x))
FUNCTION(f32_approximate_gelu, 2, approximate_gelu_of(x))
FUNCTION(f32_hard_swish, 4, hard_swish_of(x))
FUNCTION(f32_abs, 4, from_bits(vandq_s32(bits_of(x), vdupq_n_s32(INT32_MAX))))

void f32_clamp_neon(float *output, const float *input, int32_t count, const float_bounds *bounds) {
    const float_bounds limits = *bounds;
    if (limits.high == __builtin_inff()) {
        EACH_FLOAT(4, vmaxq_f32(x, all(limits.low)));
    } else {
        EACH_FLOAT(4, lanes_within(x, limits));
    }
}

void f32_scale_neon(float *output, const float *input, int32_t count, float by) {
    EACH_FLOAT(4, vmulq_f32(x, all(by)));
}

TEMPLATE floats power_of(floats x, float offset, float beta) {
    return exp_of_negative(vmulq_f32(vsubq_f32(x, all(offset)), all(beta)));
}

// Rows are often short, so the values left over go by lanes and not through copies.
float f32_exp_sum_neon(float *output, const float *input, int32_t count, float offset, float beta) {
    floats sums = all(0);
    for (; count >= 8; count -= 8, input += 8, output += 8) {
        floats first = power_of(vld1q_f32(input), offset, beta), second = power_of(vld1q_f32(input + 4), offset, beta);
        vst1q_f32(output, first);
        vst1q_f32(output + 4, second);
        sums = vaddq_f32(sums, vaddq_f32(first, second));
    }
    for (; count > 0; count -= 4, input += 4, output += 4) {
        static const uint32_t ones_then_zeros[] = {~0u, ~0u, ~0u, ~0u, 0, 0, 0};
        floats x = vld1q_dup_f32(input);
        if (count > 1) x = vld1q_lane_f32(input + 1, x, 1);
        if (count > 2) x = vld1q_lane_f32(input + 2, x, 2);
        if (count > 3) x = vld1q_lane_f32(input + 3, x, 3);
        floats powers = power_of(x, offset, beta);
        vst1q_lane_f32(output, powers, 0);
        if (count > 1) vst1q_lane_f32(output + 1, powers, 1);
        if (count > 2) vst1q_lane_f32(output + 2, powers, 2);
        if (count > 3) vst1q_lane_f32(output + 3, powers, 3);
        uint32x4_t present = vld1q_u32(ones_then_zeros + (count < 4 ? 4 - count : 0));
        sums = vaddq_f32(sums, from_bits(vandq_s32(bits_of(powers), vreinterpretq_s32_u32(present))));
    }
    float32x2_t pair = vadd_f32(vget_low_f32(sums), vget_high_f32(sums));
    return vget_lane_f32(vpadd_f32(pair, pair), 0);
}
