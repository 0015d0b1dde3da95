// Every microkernel exists twice, as `name_portable` and `name_neon`, and the two give the same integers.
// Each list calls X(result type, name, parameters) once for each of its microkernels.
#ifndef ARMLET_MICROKERNELS_TABLE_H
#define ARMLET_MICROKERNELS_TABLE_H

#include "microkernels/layers.h"
#include "microkernels/vectors.h"

#define MICROKERNELS(X) LAYER_MICROKERNELS(X) RESCALING_MICROKERNELS(X) VECTOR_MICROKERNELS(X)

#define DECLARE_TWINS(result, name, parameters) \
    result name##_portable parameters;          \
    result name##_neon parameters;
MICROKERNELS(DECLARE_TWINS)

#define DECLARE_ENTRY(result, name, parameters) result(*name) parameters;
typedef struct {
    MICROKERNELS(DECLARE_ENTRY)
} microkernels;

// For work whose result is the same either way, such as packing.
const microkernels *best_microkernels(void);

#endif
