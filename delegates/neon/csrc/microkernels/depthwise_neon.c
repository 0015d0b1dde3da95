// Depthwise windows of any size. A tile of several pixels shares each load of weights.
#include "microkernels/finish_neon.h"
#include "microkernels/multiply_add_neon.h"
#include "microkernels/table.h"

#define EACH_PIXEL UNROLLED(i, pixels)

TEMPLATE void s8_tile(const depthwise_arguments *a, int32_t x, int pixels, int32_t kind) {
    const s8_depthwise_group *group = (const s8_depthwise_group *)a->group;
    const int32_t stride = a->input_stride, offset = a->offset + x * stride;
    int32x4_t low[4], high[4];
    EACH_PIXEL low[i] = vld1q_s32(group->bias), high[i] = vld1q_s32(group->bias + 4);
    const s8_tap_pair *pair = (const s8_tap_pair *)(group + 1), *end = pair + group->pairs;
    do {
        const int8_t *first = (const int8_t *)a->taps[pair->taps[0]] + offset;
        const int8_t *second = (const int8_t *)a->taps[pair->taps[1]] + offset;
        int8x16_t weights = vld1q_s8(pair->weights[0]);
        int16x8_t products[4];
        EACH_PIXEL products[i] = vmull_s8(vld1_s8(first + i * stride), vget_low_s8(weights));
        EACH_PIXEL products[i] = vmlal_s8(products[i], vld1_s8(second + i * stride), vget_high_s8(weights));
        EACH_PIXEL {
            low[i] = vaddw_s16(low[i], vget_low_s16(products[i]));
            high[i] = vaddw_s16(high[i], vget_high_s16(products[i]));
        }
    } while (++pair < end);
    int8x8_t outputs[4];
    const s8_lanes first = s8_lanes_of(&group->scaling, 0), second = s8_lanes_of(&group->scaling, 4);
    EACH_PIXEL outputs[i] = s8_narrow(s8_scale(low[i], first, kind), s8_scale(high[i], second, kind), &a->finish, kind);
    int8_t *output = (int8_t *)a->output + x * a->output_stride;
    const int32_t output_stride = a->output_stride;
    EACH_PIXEL vst1_s8(output + i * output_stride, outputs[i]);
}

TEMPLATE void s8_row(const depthwise_arguments *a, int32_t kind) {
    int32_t x = 0;
    for (; x + 4 <= a->pixels; x += 4) s8_tile(a, x, 4, kind);
    if (x + 2 <= a->pixels) s8_tile(a, x, 2, kind), x += 2;
    if (x < a->pixels) s8_tile(a, x, 1, kind);
}

void s8_depthwise_neon(const depthwise_arguments *a) {
    int32_t kind = ((const s8_depthwise_group *)a->group)->kind;
    if (kind == S8_RELU) {
        s8_row(a, S8_RELU);
    } else if (kind == S8_LINEAR) {
        s8_row(a, S8_LINEAR);
    } else {
        s8_row(a, S8_GENERAL);
    }
}

TEMPLATE void f32_tile(const depthwise_arguments *a, int32_t x, int pixels) {
    const float *weights = (const float *)a->group;
    const int32_t stride = a->input_stride, offset = a->offset + x * stride, output_stride = a->output_stride;
    float32x4_t sums[8];
    EACH_PIXEL sums[i] = vld1q_f32(weights);
    const char *const *tap = a->taps, *const *end = tap + a->tap_count;
    do {
        const char *input = *tap + offset;
        float32x4_t weight = vld1q_f32(weights += F32_GROUP_CHANNELS);
        EACH_PIXEL sums[i] = f32_multiply_add(sums[i], vld1q_f32((const float *)(input + i * stride)), weight);
    } while (++tap < end);
    f32_bound(sums, pixels, &a->finish);
    char *output = a->output + x * output_stride;
    EACH_PIXEL vst1q_f32((float *)(output + i * output_stride), sums[i]);
}

void f32_depthwise_neon(const depthwise_arguments *a) {
    int32_t x = 0;
    for (; x + 8 <= a->pixels; x += 8) f32_tile(a, x, 8);
    if (x + 4 <= a->pixels) f32_tile(a, x, 4), x += 4;
    if (x + 2 <= a->pixels) f32_tile(a, x, 2), x += 2;
    if (x < a->pixels) f32_tile(a, x, 1);
}
