// The Fourier transform of real lines, by way of a complex one of half the length.
#include <math.h>
#include <string.h>

#include "operators/maps.h"

typedef struct {
    float real, imaginary;
} complex_float;

static inline complex_float sum_of(complex_float a, complex_float b) {
    return (complex_float){a.real + b.real, a.imaginary + b.imaginary};
}

static inline complex_float difference_of(complex_float a, complex_float b) {
    return (complex_float){a.real - b.real, a.imaginary - b.imaginary};
}

static inline complex_float product_of(complex_float a, complex_float b) {
    return (complex_float){a.real * b.real - a.imaginary * b.imaginary, a.real * b.imaginary + a.imaginary * b.real};
}

static inline complex_float conjugate_of(complex_float a) { return (complex_float){a.real, -a.imaginary}; }
static inline complex_float times_minus_i(complex_float a) { return (complex_float){a.imaginary, -a.real}; }

// In place, from values in bit-reversed order. Two stages go together, which halves the loads and stores.
static void transform(complex_float *z, int32_t count, const complex_float *turns) {
    int32_t size = 1;
    if (__builtin_ctz((uint32_t)count) % 2) {
        for (complex_float *at = z; at < z + count; at += 2) {
            const complex_float a = at[0], b = at[1];
            at[0] = sum_of(a, b), at[1] = difference_of(a, b);
        }
        size = 2;
    }
    for (; size < count; size *= 4) {
        const int32_t step = count >> (__builtin_ctz((uint32_t)size) + 1);
        for (int32_t k = 0; k < size; k++) {
            const complex_float once = turns[k * step], twice = turns[2 * k * step], thrice = turns[3 * k * step];
            for (complex_float *at = z + k; at < z + count; at += 4 * size) {
                const complex_float a = at[0], b = product_of(at[size], twice);
                const complex_float c = product_of(at[2 * size], once), d = product_of(at[3 * size], thrice);
                const complex_float even = sum_of(a, b), odd = difference_of(a, b);
                const complex_float far = sum_of(c, d), turned = times_minus_i(difference_of(c, d));
                at[0] = sum_of(even, far), at[2 * size] = difference_of(even, far);
                at[size] = sum_of(odd, turned), at[3 * size] = difference_of(odd, turned);
            }
        }
    }
}

// Each line of `length` values is cut or padded to twice `half`, a power of two. `turns` has the roots of unity of that
// order, clockwise, and `order` the numbers below `half` with their bits reversed.
OPERATOR(real_fourier_transform, source input, turns, order; destination output; int32_t lines, length, half;) {
    const complex_float *turns = start_of(t, p->turns);
    const int32_t *order = start_of(t, p->order), half = p->half, length = p->length;
    const span part = share_of(t, p->lines, 1);
    for (int32_t line = part.begin; line < part.end; line++) {
        const float *input = (float *)start_of(t, p->input) + line * length;
        complex_float *z = (complex_float *)start_of(t, p->output) + line * (half + 1);
        int32_t i = 0;
        for (; i < min_of(half, length / 2); i++) z[order[i]] = (complex_float){input[2 * i], input[2 * i + 1]};
        for (; i < half; i++) z[order[i]] = (complex_float){2 * i < length ? input[2 * i] : 0, 0};
        transform(z, half, turns);
        z[half] = z[0];
        for (int32_t k = 0; k <= half / 2; k++) {
            const complex_float a = z[k], b = conjugate_of(z[half - k]);
            const complex_float even = sum_of(a, b), odd = product_of(times_minus_i(difference_of(a, b)), turns[k]);
            const complex_float low = sum_of(even, odd), high = difference_of(even, odd);
            z[k] = (complex_float){0.5f * low.real, 0.5f * low.imaginary};
            z[half - k] = (complex_float){0.5f * high.real, -0.5f * high.imaginary};
        }
    }
}

// Whether a sum of squares is far from underflow and has not overflowed. Comparing floats would stall the pipeline.
static inline bool is_ordinary(float square) {
    uint32_t bits;
    memcpy(&bits, &square, sizeof bits);
    return (bits >> 23) - 32 < 255 - 32;
}

MAP_OPERATOR(complex_abs, float, complex_float, , {
    for (int32_t i = 0; i < count; i++) {
        const complex_float z = input[i];
        const float square = z.real * z.real + z.imaginary * z.imaginary;
        output[i] = is_ordinary(square) ? sqrtf(square) : hypotf(z.real, z.imaginary);
    }
})
