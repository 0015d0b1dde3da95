// Microkernels that go once along their operands. They touch no byte outside them.
#ifndef ARMLET_MICROKERNELS_VECTORS_H
#define ARMLET_MICROKERNELS_VECTORS_H

#include <stddef.h>
#include <stdint.h>

// flip_sign_bits: turns uint8 into int8 by subtracting 128, or back. It may work in place.
#define VECTOR_MICROKERNELS(X) X(void, flip_sign_bits, (uint8_t *output, const uint8_t *input, int32_t count))

#endif
