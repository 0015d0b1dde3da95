// Functions of one quantised value, read from tables. ARMv7's `vtbl` reaches only 32 bytes, so a table of 256 is
// quicker to read with scalar loads than with a chain of eight.
#include "operators/maps.h"

// Loading a whole block first hides the loads' latency, and lets the output be the input.
#define LOOKUP_OPERATOR(name, type)                                                                 \
    MAP_OPERATOR(name, type, uint8_t, source table;, {                                              \
        const type *table = start_of(t, p->table);                                                  \
        for (const uint8_t *end = input + (count & -32); input != end; input += 32, output += 32) { \
            __builtin_prefetch(input + 128);                                                        \
            _Pragma("GCC unroll 8") for (int i = 0; i < 32; i += 4) {                               \
                uint8_t a = input[i], b = input[i + 1], c = input[i + 2], d = input[i + 3];         \
                type w = table[a], x = table[b], y = table[c], z = table[d];                        \
                output[i] = w, output[i + 1] = x, output[i + 2] = y, output[i + 3] = z;             \
            }                                                                                       \
        }                                                                                           \
        for (int32_t i = 0; i < (count & 31); i++) output[i] = table[input[i]];                     \
    })

LOOKUP_OPERATOR(look_up_1, uint8_t)
LOOKUP_OPERATOR(look_up_2, uint16_t)
LOOKUP_OPERATOR(look_up_4, uint32_t)
LOOKUP_OPERATOR(look_up_8, uint64_t)

// The table has 513 samples, as in runtime/ops/lookup.py.
MAP_OPERATOR(s16_interpolate, int16_t, int16_t, source table;, {
    const int16_t *table = start_of(t, p->table);
    for (int32_t i = 0; i < count; i++)
        output[i] = (int16_t)within(interpolated(table, input[i]), INT16_MIN, INT16_MAX);
})

// These follow runtime/ops/sigmoid.py. The table has the logistic function from 0 on, at steps of 2^bits.
static inline int32_t sigmoid_of(const uint16_t *table, int32_t x, int bits, int32_t beyond) {
    uint32_t magnitude = x < 0 ? -(uint32_t)x : (uint32_t)x, index = magnitude >> bits;
    if (index > 254) return beyond;
    return (table[index] << bits) + (int32_t)(magnitude & ((1u << bits) - 1)) * (table[index + 1] - table[index]);
}

static inline int32_t logistic_of(const uint16_t *table, int32_t x) {
    int32_t value = sigmoid_of(table, x, 9, 0x7fff << 10);
    return (x >= 0 ? value + 512 : (1 << 25) - value + 511) >> 10;
}

static inline int32_t tanh_of(const uint16_t *table, int32_t x) {
    int32_t value = sigmoid_of(table, x, 8, 0xffff << 8) - (1 << 23);
    return (x >= 0 ? value + 128 : 127 - value) >> 8;
}

#define SIGMOID_OPERATOR(name, function)                                                                         \
    MAP_OPERATOR(name, int16_t, int16_t, source table; int32_t multiplier; int32_t shift;, {                     \
        const uint16_t *table = start_of(t, p->table);                                                           \
        const int32_t multiplier = p->multiplier, shift = p->shift, half = (int32_t)(1u << shift >> 1);          \
        for (int32_t i = 0; i < count; i++) {                                                                    \
            output[i] =                                                                                          \
                (int16_t)within(function(table, (input[i] * multiplier + half) >> shift), INT16_MIN, INT16_MAX); \
        }                                                                                                        \
    })

SIGMOID_OPERATOR(s16_logistic, logistic_of)
SIGMOID_OPERATOR(s16_tanh, tanh_of)
