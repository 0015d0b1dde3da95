// Microkernels for the layers that have weights, and for moving their operands about.
#ifndef ARMLET_MICROKERNELS_LAYERS_H
#define ARMLET_MICROKERNELS_LAYERS_H

#include <stdint.h>

// `count` runs of `bytes` bytes each. A stride may be negative, and the input's may be 0.
typedef struct {
    int32_t count, bytes, output_stride, input_stride;
} runs;

#define LAYER_MICROKERNELS(X) X(void, copy_runs, (char *output, const char *input, const runs *))

#endif
