// The body of both copy_runs microkernels. Fixed-size copies become loads and stores of the widest registers at hand.
#ifndef ARMLET_MICROKERNELS_COPY_RUNS_H
#define ARMLET_MICROKERNELS_COPY_RUNS_H

#include <string.h>

#include "microkernels/layers.h"

// Copies each run as pieces of `piece` bytes, of which the last overlaps the one before where it must.
static inline __attribute__((always_inline)) void copy_in_pieces(char *output, const char *input, runs r, int piece) {
    int32_t last = r.bytes - piece;
    if (last == 0) {
#pragma GCC unroll 4
        for (; r.count > 0; r.count--, output += r.output_stride, input += r.input_stride) memcpy(output, input, piece);
        return;
    }
    for (; r.count > 0; r.count--, output += r.output_stride, input += r.input_stride) {
        int32_t at = 0;
        do {
            memcpy(output + at, input + at, piece);
        } while ((at += piece) < last);
        memcpy(output + last, input + last, piece);
    }
}

static inline void copy_each_run(char *output, const char *input, runs r) {
    if (r.bytes >= 256) {
        for (; r.count > 0; r.count--, output += r.output_stride, input += r.input_stride)
            memcpy(output, input, r.bytes);
    } else if (r.bytes >= 32) {
        copy_in_pieces(output, input, r, 32);
    } else if (r.bytes >= 16) {
        copy_in_pieces(output, input, r, 16);
    } else if (r.bytes >= 8) {
        copy_in_pieces(output, input, r, 8);
    } else if (r.bytes >= 4) {
        copy_in_pieces(output, input, r, 4);
    } else if (r.bytes >= 2) {
        copy_in_pieces(output, input, r, 2);
    } else {
        copy_in_pieces(output, input, r, 1);
    }
}

#endif
