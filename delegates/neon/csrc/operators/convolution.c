// Convolution, and with a 1x1 window the dense layer, on top of the GEMM microkernels.
#include "operators/window.h"

enum {
    STAGED_PIXELS = 64,             // at a time, where they go through the workspace
    BLOCK_WEIGHT_BYTES = 64 * 1024  // what stays in the L2 cache while every pixel meets it
};

typedef struct {
    gemm_arguments gemm;
    void (*multiply)(const gemm_arguments *);
    const char **segments;  // for the first pixel of the row
    const char **shifted;   // the same for the first pixel in hand
    char *patches, *staged;
} product;

// `item_bytes` tells int8, int16 and float32 inputs apart. `weights` begin with the offset of each tile and of their
// end. Each row of the window is `row_segments` segments of `segment_bytes`. With `patch_bytes`, segments are too short
// to be worth a loop each, as an image's three colours are, and each pixel's are gathered into one. With `joins_rows`,
// the rows are one long row.
OPERATOR(convolution, source input, weights, padding; destination output; axis vertical, horizontal; row_layout layout;
         int32_t item_bytes, row_segments, segment_bytes, patch_bytes, joins_rows, channels, output_stride;
         finish finish;);

static int32_t output_item_bytes(const convolution_parameters *p) {
    return p->item_bytes > 1 || p->finish.kind == INT32_SUMS ? 4 : 1;
}

static void gather(const convolution_parameters *p, const task *t, product *m, int32_t count, int32_t input_stride) {
    // Rounding up makes each copy one load and one store; the next segment overwrites the excess.
    runs r = {m->gemm.pixels, round_up(p->segment_bytes, p->segment_bytes <= 8 ? 8 : 16), p->patch_bytes, input_stride};
    for (int32_t i = 0; i < count; i++) t->kernels->copy_runs(m->patches + i * p->segment_bytes, m->shifted[i], &r);
    m->shifted[0] = m->patches;
}

static void multiply_row(const convolution_parameters *p, const task *t, product *m, span pixels, char *output) {
    const int32_t count = p->vertical.taps * p->row_segments, item_bytes = output_item_bytes(p);
    const int32_t input_stride = p->horizontal.stride * window_pixel_stride(&p->layout);
    const bool is_narrow = p->channels < TILE_CHANNELS;
    for (int32_t x = pixels.begin; x < pixels.end; x += m->gemm.pixels) {
        m->gemm.pixels = p->patch_bytes || is_narrow ? min_of(pixels.end - x, STAGED_PIXELS) : pixels.end - x;
        for (int32_t i = 0; i < count; i++) m->shifted[i] = m->segments[i] + x * input_stride;
        if (p->patch_bytes) gather(p, t, m, count, input_stride);
        m->gemm.output = is_narrow ? m->staged : output + x * p->output_stride;
        m->multiply(&m->gemm);
        if (is_narrow) {
            runs r = {m->gemm.pixels, p->channels * item_bytes, p->output_stride, m->gemm.output_stride};
            t->kernels->copy_runs(output + x * p->output_stride, m->staged, &r);
        }
    }
}

static void multiply_pixels(const convolution_parameters *p, const task *t, product *m, window *w, span pixels,
                            int32_t channel) {
    const int32_t width = p->horizontal.count * (p->joins_rows ? t->last - t->first : 1);
    const int32_t tap_stride = p->horizontal.dilation * window_pixel_stride(&p->layout);
    int32_t row = pixels.begin ? pixels.begin / width : 0;
    for (int32_t start = row * width; start < pixels.end; start += width, row++) {
        move_window(w, t->first + row);
        const char **segment = m->segments;
        for (int32_t tap = 0; tap < p->vertical.taps; tap++) {
            for (int32_t i = 0; i < p->row_segments; i++) *segment++ = w->rows[tap] + i * tap_stride;
        }
        char *output = (char *)row_of(t, p->output, t->first + row) + channel * output_item_bytes(p);
        multiply_row(p, t, m, (span){max_of(pixels.begin - start, 0), min_of(pixels.end - start, width)}, output);
    }
}

// The part of the work that the busiest thread gets when `count` items are shared.
static float largest_share(const task *t, int32_t count) {
    return (float)((count - 1) / t->threads + 1) / (float)count;
}

OPERATOR_BODY(convolution) {
    char *workspace = t->workspace;
    const int32_t segments = p->vertical.taps * p->row_segments;
    const int32_t image = p->padding.row_bytes ? t->first / p->vertical.count : 0;
    const char padding = is_present(p->padding) ? *(const char *)row_of(t, p->padding, image) : 0;
    window w = open_window(t, p->input, &p->vertical, &p->horizontal, &p->layout, padding, &workspace);
    product m;
    m.multiply = p->item_bytes == 4   ? t->kernels->f32_gemm_4x8
                 : p->item_bytes == 2 ? t->kernels->s16_gemm_4x8
                                      : t->kernels->s8_gemm_4x8;
    m.segments = take_pointers(&workspace, segments);
    m.shifted = take_pointers(&workspace, segments);
    m.patches = workspace;
    m.staged = workspace + STAGED_PIXELS * p->patch_bytes;
    m.gemm.segments = m.shifted;
    m.gemm.segments_end = m.shifted + (p->patch_bytes ? 1 : segments);
    m.gemm.input_stride = p->patch_bytes ? p->patch_bytes : p->horizontal.stride * window_pixel_stride(&p->layout);
    m.gemm.output_stride = p->channels < TILE_CHANNELS ? TILE_CHANNELS * output_item_bytes(p) : p->output_stride;
    m.gemm.depth = p->segment_bytes >> p->item_bytes / 2;
    m.gemm.finish = p->finish;

    const int32_t channels = max_of(p->channels, TILE_CHANNELS);
    span pixels = {0, (t->last - t->first) * p->horizontal.count};
    span tiles = {0, (channels + TILE_CHANNELS - 1) / TILE_CHANNELS};
    if (t->threads > 1) {  // threads that share pixels write to cache lines of their own, so that is preferred
        if (largest_share(t, tiles.end) < 0.95f * largest_share(t, (pixels.end + TILE_PIXELS - 1) / TILE_PIXELS)) {
            tiles = share_of(t, tiles.end, 1);
        } else {
            pixels = share_of(t, pixels.end, TILE_PIXELS);
        }
    }
    const int32_t *offsets = start_of(t, p->weights);
    for (int32_t tile = tiles.begin, end; tile < tiles.end; tile = end) {
        end = tiles.end;
        if (pixels.end - pixels.begin > TILE_PIXELS) {
            while (end > tile + 1 && offsets[end] - offsets[tile] > BLOCK_WEIGHT_BYTES) end = (tile + end + 1) / 2;
        }
        m.gemm.weights = (const char *)offsets + offsets[tile];
        m.gemm.channels = min_of(end * TILE_CHANNELS, channels) - tile * TILE_CHANNELS;
        multiply_pixels(p, t, &m, &w, pixels, tile * TILE_CHANNELS);
    }
}
