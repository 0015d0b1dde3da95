// Packs weights for the GEMM microkernels; gemm.h has the format. In front goes the offset of each tile.
#include <stdlib.h>
#include <string.h>

#include "packing/packing.h"

enum {
    HALF_CHANNELS = 4,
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
    const weight_layout *layout;
    const uint8_t *weights;
    int32_t channels, blocks;
    int8_t *packed;
    // By half of the channels and block, modulo MARKS: whether to look there for weights that are too large.
    bool too_large_for[2][2][MARKS];
    int32_t marked[2];
} segment;

enum { BY_PAIRS, BY_FOURS };

static inline void load_block_row(const segment *s, int32_t channel, int32_t block, int32_t *row) {
    const weight_layout *layout = s->layout;
    const uint8_t *stored = s->weights + channel * layout->channel_stride + block * BLOCK_INPUTS * layout->depth_stride;
    int32_t present = channel < s->channels ? layout->depth - block * BLOCK_INPUTS : 0;
    if (present >= BLOCK_INPUTS && layout->depth_stride == 1 && !layout->is_unsigned) {
#pragma GCC unroll 8
        for (int k = 0; k < BLOCK_INPUTS; k++) row[k] = (int8_t)stored[k] - layout->weight_zero_point;
    } else {
#pragma GCC unroll 8
        for (int k = 0; k < BLOCK_INPUTS; k++)
            row[k] = k < present ? s8_weight(layout, stored + k * layout->depth_stride) : 0;
    }
}

static inline int8_t *packed_weight(const segment *s, int32_t block, int32_t channel, int k) {
    return s->packed + block * BLOCK_BYTES + k / 2 * 2 * TILE_CHANNELS + 2 * channel + k % 2;
}

// Writes every weight as if it fitted, adds to each channel's sum, and marks where some may not fit.
static void write_blocks(segment *s, uint32_t *sums) {
    for (int32_t block = 0; block < s->blocks; block++) {
        for (int half = 0; half < 2; half++) {
            int32_t any_of_one = 0, any_of_four = 0;
            for (int channel = half * HALF_CHANNELS; channel < (half + 1) * HALF_CHANNELS; channel++) {
                int32_t row[BLOCK_INPUTS], magnitudes[2] = {0, 0}, sum = 0;
                load_block_row(s, channel, block, row);
                int8_t *packed = packed_weight(s, block, channel, 0);
#pragma GCC unroll 8
                for (int k = 0; k < BLOCK_INPUTS; k++) {
                    packed[k / 2 * 2 * TILE_CHANNELS + k % 2] = (int8_t)row[k];
                    sum += row[k];
                    magnitudes[k % 2] += abs(row[k]);
                    any_of_one |= abs(row[k]);
                }
                sums[channel] += (uint32_t)sum;
                any_of_four |= magnitudes[0] | magnitudes[1];
            }
            bool too_large[2] = {any_of_one > 127, any_of_one > 127 || any_of_four > MOST_MAGNITUDE_IN_16_BITS};
            for (int summing = BY_PAIRS; summing <= BY_FOURS; summing++) {
                bool *mark = &s->too_large_for[summing][half][block % MARKS];
                *mark = too_large[summing] || (block >= MARKS && *mark);
                s->marked[summing] += too_large[summing];
            }
        }
    }
}

typedef int32_t half_block[HALF_CHANNELS][BLOCK_INPUTS];

// By how much the 16-bit sum that holds input k of a channel is too large.
static int32_t excess(const int32_t *row, int k, int summing) {
    int32_t magnitude = abs(row[k]) + abs(row[k ^ 2]);
    if (summing == BY_FOURS) magnitude += abs(row[k ^ 4]) + abs(row[k ^ 6]);
    return max_of(magnitude - MOST_MAGNITUDE_IN_16_BITS, 0);
}

// Takes weights out until every sum fits. A correction covers one pair of inputs, so it picks the pair that helps most.
static void thin_out(half_block kept, int summing) {
    for (;;) {
        int32_t relief[PAIRS] = {0}, best = 0;
        for (int channel = 0; channel < HALF_CHANNELS; channel++) {
            for (int k = 0; k < BLOCK_INPUTS; k++) {
                relief[k / 2] += min_of(excess(kept[channel], k, summing), abs(kept[channel][k]));
            }
        }
        for (int pair = 1; pair < PAIRS; pair++) best = relief[pair] > relief[best] ? pair : best;
        if (!relief[best]) return;
        for (int channel = 0; channel < HALF_CHANNELS; channel++) {
            for (int k = 2 * best; k < 2 * best + 2; k++) {
                if (excess(kept[channel], k, summing)) kept[channel][k] = 0;
            }
        }
    }
}

// Rewrites half a block with what fits, and lists the rest. Returns how many corrections that took.
static int32_t correct(const segment *s, stream *out, int32_t block, int half, int summing) {
    half_block rest, kept;
    for (int channel = 0; channel < HALF_CHANNELS; channel++) {
        load_block_row(s, half * HALF_CHANNELS + channel, block, rest[channel]);
        for (int k = 0; k < BLOCK_INPUTS; k++) kept[channel][k] = nearest_s8(rest[channel][k]);
    }
    thin_out(kept, summing);
    unsigned unfinished_pairs = 0;
    for (int channel = 0; channel < HALF_CHANNELS; channel++) {
        for (int k = 0; k < BLOCK_INPUTS; k++) {
            *packed_weight(s, block, half * HALF_CHANNELS + channel, k) = (int8_t)kept[channel][k];
            if (rest[channel][k] -= kept[channel][k]) unfinished_pairs |= 1u << k / 2;
        }
    }
    int32_t count = 0;
    for (int pair = 0; pair < PAIRS; pair++) {
        for (bool more = unfinished_pairs >> pair & 1; more; count++) {
            s8_correction correction = {.offset = (block - s->blocks) * BLOCK_INPUTS + 2 * pair};
            more = false;
            for (int i = 0; i < 2 * HALF_CHANNELS; i++) {
                int32_t *weight = &rest[i / 2][2 * pair + i % 2];
                more |= (*weight -= correction.weights[i / 2][i % 2] = nearest_s8(*weight)) != 0;
            }
            append(out, &correction, sizeof correction);
        }
    }
    return count;
}

static void pack_segment(segment *s, stream *out, uint32_t *sums) {
    s8_segment *header = reserve(out, sizeof *header + s->blocks * BLOCK_BYTES);
    if (!header) return;
    s->packed = (int8_t *)(header + 1);
    s->marked[BY_PAIRS] = s->marked[BY_FOURS] = 0;
    write_blocks(s, sums);
    int32_t more_corrections = s->marked[BY_FOURS] - s->marked[BY_PAIRS];
    int summing = more_corrections * CYCLES_OF_CORRECTION < s->blocks * CYCLES_SAVED_BY_FOURS ? BY_FOURS : BY_PAIRS;
    *header = (s8_segment){summing == BY_FOURS ? s->blocks : -s->blocks, s->marked[summing] > 0};
    int32_t *counts = header->corrected ? reserve(out, 2 * sizeof *counts) : NULL;
    for (int half = 0; half < 2 && counts; half++) {
        counts[half] = 0;
        for (int32_t block = 0; block < s->blocks; block++) {
            if (s->too_large_for[summing][half][block % MARKS]) counts[half] += correct(s, out, block, half, summing);
        }
    }
}

int32_t armlet_pack_s8_gemm(char *packed, int32_t capacity, const weight_layout *layout, const void *weights,
                            const void *bias, const int32_t *scaling) {
    stream out = {packed, 0, capacity};
    int32_t *offsets = reserve(&out, offsets_bytes(layout));
    segment s;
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
