// The body of both gather_runs microkernels.
#ifndef ARMLET_MICROKERNELS_GATHER_RUNS_H
#define ARMLET_MICROKERNELS_GATHER_RUNS_H

#include "microkernels/copy_runs.h"
#include "microkernels/templates.h"

TEMPLATE void gather_in_pieces(char *output, const char *input, const int32_t *indices, int32_t count, int32_t bytes,
                               int piece) {
    for (; count > 0; count--, output += bytes) {
        copy_in_pieces(output, input + *indices++ * bytes, (runs){1, bytes, 0, 0}, piece);
    }
}

static inline void gather_each_run(char *output, const char *input, const int32_t *indices, int32_t count,
                                   int32_t bytes) {
    if (bytes >= 256) {
        for (; count > 0; count--, output += bytes) memcpy(output, input + *indices++ * bytes, bytes);
    } else if (bytes >= 16) {
        gather_in_pieces(output, input, indices, count, bytes, 16);
    } else if (bytes >= 8) {
        gather_in_pieces(output, input, indices, count, bytes, 8);
    } else if (bytes >= 4) {
        gather_in_pieces(output, input, indices, count, bytes, 4);
    } else if (bytes >= 2) {
        gather_in_pieces(output, input, indices, count, bytes, 2);
    } else {
        gather_in_pieces(output, input, indices, count, 1, 1);
    }
}

#endif
