#ifndef ARMLET_OPERATORS_DYNAMIC_RANGE_H
#define ARMLET_OPERATORS_DYNAMIC_RANGE_H

#include "operator.h"

// Quantises `count` floats to the range that they and 0 span.
dynamic_quantization quantize_batch(const task *t, int8_t *steps, const float *input, int32_t count, bool asymmetric);

#endif
