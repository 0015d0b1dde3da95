// What int16x8 layers need beside the int16 product: their depthwise sums, and the step from sums to outputs.
#include <string.h>

#include "operators/window.h"

// `weights` are int16 [tap][channel], each tap's repeated for `run` pixels, so that one call covers that many.
OPERATOR(s16_depthwise, source input, weights; destination output; axis vertical, horizontal; row_layout layout;
         int32_t channels, run;) {
    const axis *h = &p->horizontal;
    char *workspace = t->workspace;
    window w = open_window(t, p->input, &p->vertical, h, &p->layout, 0, &workspace);
    span rows = share_of_rows(t);
    for (int32_t row = rows.begin; row < rows.end; row++) {
        move_window(&w, row);
        int32_t *sums = memset(row_of(t, p->output, row), 0, p->output.row_bytes);
        for (int32_t x = 0; x < h->count; x += p->run) {
            const int16_t *weights = start_of(t, p->weights);
            for (int32_t y = 0; y < p->vertical.taps; y++) {
                for (int32_t tap = 0; tap < h->taps; tap++, weights += p->run * p->channels) {
                    const int16_t *input =
                        (const int16_t *)w.rows[y] + (x * h->stride + tap * h->dilation) * p->channels;
                    t->kernels->s16_multiply_add(sums + x * p->channels, input, weights,
                                                 min_of(p->run, h->count - x) * p->channels);
                }
            }
        }
    }
}

typedef struct {
    int64_t bias, multiplier, shift;
} channel_scaling;

// Where the bias is 64 bits wide the reference rounds once, with a 16-bit multiplier that `scaling` already holds, and
// a right shift. Otherwise it rounds twice, as for int8.
static inline int64_t scaled(int64_t sum, channel_scaling s, bool is_wide) {
    if (is_wide) return times_short_factor(sum, (uint32_t)s.multiplier, (int)s.shift);
    int32_t raised = s.shift > 31 ? 0 : (int32_t)((uint32_t)sum << (s.shift > 0 ? s.shift : 0));
    int64_t product = ((int64_t)raised * (int32_t)s.multiplier + (1 << 30)) >> 31;
    return s.shift >= 0 ? product : (product + ((int64_t)1 << (-s.shift - 1)) - (product < 0)) >> -s.shift;
}

// A layer whose sums could overflow int32 makes them in `parts`, which lie `part_bytes` apart.
OPERATOR(s16_finish, source sums, scaling; destination output;
         int32_t parts, part_bytes, channels, is_wide, low, high;) {
    const channel_scaling *scaling = start_of(t, p->scaling);
    const int32_t channels = p->channels, low = p->low, high = p->high;
    const span pixels = share_of(t, (t->last - t->first) * (p->output.row_bytes / 2 / channels), 16);
    const int32_t *sums = row_of(t, p->sums, t->first);
    int16_t *output = row_of(t, p->output, t->first);
    for (int32_t channel = 0; channel < channels; channel++) {
        const channel_scaling s = scaling[channel];
        for (int32_t i = pixels.begin * channels + channel; i < pixels.end * channels; i += channels) {
            int64_t sum = s.bias + sums[i];
            for (int32_t part = 1; part < p->parts; part++) sum += sums[part * (p->part_bytes / 4) + i];
            int64_t value = scaled(sum, s, p->is_wide);
            output[i] = (int16_t)(value < low ? low : value > high ? high : value);
        }
    }
}
