// For microkernels that are written once and compiled for several constant sizes.
#ifndef ARMLET_MICROKERNELS_TEMPLATES_H
#define ARMLET_MICROKERNELS_TEMPLATES_H

#define TEMPLATE static inline __attribute__((always_inline))
#define UNROLLED(i, count) _Pragma("GCC unroll 36") for (int i = 0; i < (count); i++)
#define ROLLED(i, count) _Pragma("GCC unroll 1") for (int i = 0; i < (count); i++)

// Hides where a NEON value came from. Otherwise Clang takes a widened load through the stack, and multiplies out sums.
#define OPAQUE(vector) __asm__("" : "+w"(vector))

#endif
