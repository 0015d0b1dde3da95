// Microkernels that go once along their operands. They touch no byte outside them, and a value's result does not
// depend on where it stands, so that no cut between threads or bands can change it.
#ifndef ARMLET_MICROKERNELS_VECTORS_H
#define ARMLET_MICROKERNELS_VECTORS_H

#include <stddef.h>
#include <stdint.h>

#include "microkernels/blends.h"
#include "microkernels/conversions.h"
#include "microkernels/folds.h"
#include "microkernels/functions.h"
#include "microkernels/moves.h"
#include "microkernels/pairs.h"

// flip_sign_bits: turns uint8 into int8 by subtracting 128, or back. It may work in place.
#define VECTOR_MICROKERNELS(X)                                                      \
    X(void, flip_sign_bits, (uint8_t *output, const uint8_t *input, int32_t count)) \
    BLEND_MICROKERNELS(X)                                                           \
    MOVE_MICROKERNELS(X) CONVERSION_MICROKERNELS(X) FOLD_MICROKERNELS(X) FUNCTION_MICROKERNELS(X) PAIR_MICROKERNELS(X)

#endif
