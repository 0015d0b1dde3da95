// Changes of type and of quantisation. Those from an 8-bit type are lookups.
#include "operators/maps.h"

MAP_OPERATOR(f32_quantize_s8, int8_t, float, float scale; int32_t zero_point;
             , t->kernels->f32_quantize_s8(output, input, count, p->scale, p->zero_point))
SCALAR_MAP_OPERATOR(f32_quantize_s16, int16_t, float, float scale; int32_t zero_point;
                    , within(steps_of(x, own.scale) + own.zero_point, INT16_MIN, INT16_MAX))
SCALAR_MAP_OPERATOR(s16_dequantize, float, int16_t, float scale; int32_t zero_point;
                    , (float)(x - own.zero_point) * own.scale)

MAP_OPERATOR(s32_rescale_s8, int8_t, int32_t, int32_t offset; rescaling how;
             , t->kernels->s32_rescale_s8(output, input, count, p->offset, &p->how))
MAP_OPERATOR(s32_rescale_s16, int16_t, int32_t, int32_t offset; rescaling how;
             , t->kernels->s32_rescale_s16(output, input, count, p->offset, &p->how))
SCALAR_MAP_OPERATOR(s32_rescale_s32, int32_t, int32_t, int32_t offset; rescaling how;
                    , times_factor((int32_t)((uint32_t)x + (uint32_t)own.offset), own.how.by))

SCALAR_MAP_OPERATOR(s16_leaky_relu, int16_t, int16_t, int32_t zero_point; rescaling above; rescaling below;
                    , rescaled(x - own.zero_point, x >= own.zero_point ? own.above : own.below))

// C leaves a float outside the range undefined. This is what ARM does with it.
static inline int32_t saturated(float x) {
    return x >= 0x1p31f ? INT32_MAX : x > -0x1p31f ? (int32_t)x : x == x ? INT32_MIN : 0;
}

SCALAR_MAP_OPERATOR(f32_to_s32, int32_t, float, , saturated(x))
SCALAR_MAP_OPERATOR(f32_to_bool, uint8_t, float, , x != 0)
SCALAR_MAP_OPERATOR(s16_to_s32, int32_t, int16_t, , x)
SCALAR_MAP_OPERATOR(s32_to_f32, float, int32_t, , x)
SCALAR_MAP_OPERATOR(s32_to_s8, uint8_t, int32_t, , x)
SCALAR_MAP_OPERATOR(s32_to_u8, uint8_t, int32_t, , x ^ 0x80)
SCALAR_MAP_OPERATOR(s32_to_s16, uint16_t, int32_t, , x)
SCALAR_MAP_OPERATOR(s32_to_s64, int64_t, int32_t, , x)
SCALAR_MAP_OPERATOR(s32_to_bool, uint8_t, int32_t, , x != 0)
SCALAR_MAP_OPERATOR(s64_to_f32, float, int64_t, , x)
SCALAR_MAP_OPERATOR(s64_to_s32, uint32_t, int64_t, , x)
SCALAR_MAP_OPERATOR(s64_to_bool, uint8_t, int64_t, , x != 0)
