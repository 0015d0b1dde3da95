// Packs weights for the GEMM microkernels; gemm.h has the format. In front goes the offset of each tile.
#include <stdlib.h>
#include <string.h>

#include "packing/packing.h"

enum {
    HALF_CHANNELS = 4,
    LANES = 2 * HALF_CHANNELS,
    PAIRS = BLOCK_INPUTS / 2,
    CYCLES_SAVED_BY_FOURS = 16,  // modelled, for a block and four pixels
    CYCLES_OF_CORRECTION = 28,
    MARKS = 1024
};

typedef struct {
    char *start;
    int32_t used, capacity;
} stream;

// Null once the stream has overflowed; it goes on counting.
static void *reserve(stream *s, int32_t bytes) {
    s->used += bytes;
    return s->used <= s->capacity ? s->start + s->used - bytes : NULL;
}

static void append(stream *s, const void *data, int32_t bytes) {
    void *place = reserve(s, bytes);
    if (place) memcpy(place, data, bytes);
}

static int32_t offsets_bytes(const weight_layout *layout) { return round_up(4 * (tile_count(layout) + 1), 8); }

// One tile's part of one segment.
typedef struct {
    const microkernels *kernels;
    const weight_layout *layout;
    const uint8_t *weights;
    int32_t channels, blocks;
    int8_t *packed;
    uint8_t marks[MARKS][2];  // by block and half. In a longer segment, blocks share them
} segment;

// With its zero point taken away. Past the last channel or input, it is 0.
static int32_t weight_at(const segment *s, int32_t channel, int32_t k) {
    const weight_layout *layout = s->layout;
    if (channel >= s->channels || k >= layout->depth) return 0;
    return s8_weight(layout, s->weights + channel * layout->channel_stride + k * layout->depth_stride);
}

// Writes every weight as if it fitted, and counts the halves of blocks that have each mark.
static void write_blocks(segment *s, uint32_t *sums, int32_t *marked) {
    const weight_layout *layout = s->layout;
    const int32_t whole_blocks = s->channels == TILE_CHANNELS ? layout->depth / BLOCK_INPUTS : 0;
    s8_block_source source = {.zero_point = layout->weight_zero_point - 128 * layout->is_unsigned,
                              .sign_flip = layout->is_unsigned ? 0x80 : 0};
    for (int32_t block = 0; block < s->blocks; block++) {
        uint8_t gathered[BLOCK_BYTES], marks[2];
        const uint8_t *first = s->weights + block * BLOCK_INPUTS * layout->depth_stride;
        source.weights = gathered;
        source.channel_stride = BLOCK_INPUTS;
        if (block >= whole_blocks) {
            for (int i = 0; i < BLOCK_BYTES; i++) {
                int32_t weight = weight_at(s, i / BLOCK_INPUTS, block * BLOCK_INPUTS + i % BLOCK_INPUTS);
                gathered[i] = (uint8_t)(weight + layout->weight_zero_point);
            }
        } else if (layout->depth_stride == 1) {
            source.weights = first;
            source.channel_stride = layout->channel_stride;
        } else {
            const int32_t channel_stride = layout->channel_stride;
            for (int k = 0; k < BLOCK_INPUTS; k++, first += layout->depth_stride) {
                UNROLLED(channel, TILE_CHANNELS) gathered[channel * BLOCK_INPUTS + k] = first[channel * channel_stride];
            }
        }
        int32_t block_sums[TILE_CHANNELS] = {0};
        s->kernels->s8_pack_block(s->packed + block * BLOCK_BYTES, &source, block_sums, marks);
        UNROLLED(channel, TILE_CHANNELS) sums[channel] += (uint32_t)block_sums[channel];
        UNROLLED(half, 2) {
            s->marks[block % MARKS][half] = marks[half] | (block < MARKS ? 0 : s->marks[block % MARKS][half]);
            marked[marks[half]]++;
        }
    }
}

static s8_correction correction_at(const segment *s, int32_t block, int pair) {
    return (s8_correction){.offset = (block - s->blocks) * BLOCK_INPUTS + 2 * pair};
}

// Lists what saturating to int8 cut off the weights of half a block.
static void restore_saturated(const segment *s, stream *out, int32_t block, int half) {
    for (int pair = 0; pair < PAIRS; pair++) {
        s8_correction correction = correction_at(s, block, pair), again = correction;
        bool is_cut = false, is_cut_again = false;
        for (int lane = 0; lane < LANES; lane++) {
            int32_t weight = weight_at(s, half * HALF_CHANNELS + lane / 2, block * BLOCK_INPUTS + 2 * pair + lane % 2);
            int32_t rest = weight - nearest_s8(weight);
            is_cut |= (correction.weights[lane / 2][lane % 2] = nearest_s8(rest)) != 0;
            is_cut_again |= (again.weights[lane / 2][lane % 2] = (int8_t)(rest - nearest_s8(rest))) != 0;
        }
        if (is_cut) append(out, &correction, sizeof correction);
        if (is_cut_again) append(out, &again, sizeof again);
    }
}

// While a 16-bit sum over these pairs of inputs could overflow, moves to the list the pair whose going helps most.
static void thin_out(const segment *s, stream *out, int32_t block, int half, span pairs) {
    int8_t (*weights)[2][LANES] = (int8_t (*)[2][LANES])(s->packed + block * BLOCK_BYTES);
    for (;;) {
        int32_t relief[PAIRS] = {0};
        int best = -1;
        for (int lane = 0; lane < LANES; lane++) {
            int32_t excess = -MOST_MAGNITUDE_IN_16_BITS;
            for (int pair = pairs.begin; pair < pairs.end; pair++) excess += abs(weights[pair][half][lane]);
            for (int pair = pairs.begin; pair < pairs.end && excess > 0; pair++) {
                relief[pair] += min_of(excess, abs(weights[pair][half][lane]));
                if (best < 0 || relief[pair] > relief[best]) best = pair;
            }
        }
        if (best < 0) return;
        s8_correction correction = correction_at(s, block, best);
        memcpy(correction.weights, weights[best][half], LANES);
        memset(weights[best][half], 0, LANES);
        append(out, &correction, sizeof correction);
    }
}

static void pack_segment(segment *s, stream *out, uint32_t *sums) {
    s8_segment *header = reserve(out, sizeof *header + s->blocks * BLOCK_BYTES);
    if (!header) return;
    s->packed = (int8_t *)(header + 1);
    int32_t marked[4] = {0};
    write_blocks(s, sums, marked);
    const bool by_fours = marked[TOO_LARGE_BY_FOURS] * CYCLES_OF_CORRECTION < s->blocks * CYCLES_SAVED_BY_FOURS;
    const bool corrected = marked[TOO_LARGE_BY_FOURS | TOO_LARGE_ALONE] || (by_fours && marked[TOO_LARGE_BY_FOURS]);
    *header = (s8_segment){by_fours ? s->blocks : -s->blocks, corrected};
    int32_t *counts = corrected ? reserve(out, 2 * sizeof *counts) : NULL;
    for (int half = 0; half < 2 && counts; half++) {
        const int32_t before = out->used;
        for (int32_t block = 0; block < s->blocks; block++) {
            const uint8_t mark = s->marks[block % MARKS][half];
            if (mark & TOO_LARGE_ALONE) restore_saturated(s, out, block, half);
            if (mark && by_fours) {
                thin_out(s, out, block, half, (span){0, PAIRS});
            } else if (mark & TOO_LARGE_ALONE) {
                thin_out(s, out, block, half, (span){0, 2});
                thin_out(s, out, block, half, (span){2, PAIRS});
            }
        }
        counts[half] = (out->used - before) / (int32_t)sizeof(s8_correction);
    }
}

int32_t armlet_pack_s8_gemm(char *packed, int32_t capacity, const weight_layout *layout, const void *weights,
                            const void *bias, const int32_t *scaling) {
    stream out = {packed, 0, capacity};
    int32_t *offsets = reserve(&out, offsets_bytes(layout));
    segment s;
    s.kernels = best_microkernels();
    s.layout = layout;
    s.channels = min_of(layout->channels, TILE_CHANNELS);
    s.blocks = (layout->depth + BLOCK_INPUTS - 1) / BLOCK_INPUTS;
    for (int32_t tile = 0; tile < tile_count(layout); tile++) {
        if (offsets) offsets[tile] = out.used;
        int32_t first = first_lane(tile, TILE_CHANNELS, layout->channels);
        int32_t *biases = reserve(&out, TILE_CHANNELS * sizeof *biases);
        uint32_t sums[TILE_CHANNELS] = {0};
        for (int32_t i = 0; i < layout->segments; i++) {
            s.weights = (const uint8_t *)weights + first * layout->channel_stride + i * layout->segment_stride;
            pack_segment(&s, &out, sums);
        }
        for (int i = 0; i < TILE_CHANNELS && biases; i++) biases[i] = s8_bias(layout, bias, first + i, sums[i]);
        if (layout->finish.kind != INT32_SUMS) {
            s8_scaling split = s8_scaling_of(layout, scaling, first);
            append(&out, &split, s8_scaling_bytes(layout->finish.kind));
        }
    }
    if (offsets) offsets[tile_count(layout)] = out.used;
    return out.used;
}

// Each input's 8 weights together: floats as they are, or int8 widened to int16.
TEMPLATE int32_t pack_by_input(char *packed, int32_t capacity, const weight_layout *layout, const void *weights,
                               const void *bias, bool is_float) {
    const int32_t tiles = tile_count(layout), lanes = min_of(layout->channels, TILE_CHANNELS);
    const int32_t bias_bytes = TILE_CHANNELS * 4, input_bytes = TILE_CHANNELS * (is_float ? 4 : 2);
    const int32_t tile_bytes = bias_bytes + layout->segments * layout->depth * input_bytes;
    const int32_t bytes = offsets_bytes(layout) + tiles * tile_bytes;
    if (bytes > capacity) return bytes;
    int32_t *offsets = (int32_t *)packed;
    for (int32_t tile = 0; tile <= tiles; tile++) offsets[tile] = offsets_bytes(layout) + tile * tile_bytes;
    for (int32_t tile = 0; tile < tiles; tile++) {
        const int32_t first = first_lane(tile, TILE_CHANNELS, layout->channels);
        char *out = memset(packed + offsets[tile], 0, bias_bytes);
        if (bias) memcpy(out, (const char *)bias + 4 * first, 4 * lanes);
        out += bias_bytes;
        int32_t at[TILE_CHANNELS];  // lanes past the last channel repeat it
        UNROLLED(lane, TILE_CHANNELS) at[lane] = (first + min_of(lane, lanes - 1)) * layout->channel_stride;
        for (int32_t i = 0; i < layout->segments; i++) {
            for (int32_t k = 0, w = i * layout->segment_stride; k < layout->depth; k++, w += layout->depth_stride) {
                UNROLLED(lane, TILE_CHANNELS) {
                    if (is_float) ((int32_t *)out)[lane] = ((const int32_t *)weights + w)[at[lane]];
                    if (!is_float) ((int16_t *)out)[lane] = ((const int8_t *)weights + w)[at[lane]];
                }
                out += input_bytes;
            }
        }
    }
    return bytes;
}

int32_t armlet_pack_f32_gemm(char *packed, int32_t capacity, const weight_layout *layout, const void *weights,
                             const void *bias, const int32_t *scaling) {
    (void)scaling;
    return pack_by_input(packed, capacity, layout, weights, bias, true);
}

int32_t armlet_pack_s16_gemm(char *packed, int32_t capacity, const weight_layout *layout, const void *weights,
                             const void *bias, const int32_t *scaling) {
    (void)scaling;
    return pack_by_input(packed, capacity, layout, weights, bias, false);
}
