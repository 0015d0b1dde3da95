// Chooses the microkernels at run time, so that one armhf binary serves cores with NEON and without.
#include "operator.h"

#define PORTABLE_ENTRY(result, name, parameters) .name = name##_portable,
static const microkernels portable = {MICROKERNELS(PORTABLE_ENTRY)};

EXPORT const microkernels *armlet_portable_microkernels(void) { return &portable; }

#ifdef __arm__
#include <sys/auxv.h>

enum { HAS_NEON = 1 << 12 };  // HWCAP_NEON in the kernel's ABI

#define NEON_ENTRY(result, name, parameters) .name = name##_neon,
static const microkernels neon = {MICROKERNELS(NEON_ENTRY)};

EXPORT const microkernels *armlet_neon_microkernels(void) { return getauxval(AT_HWCAP) & HAS_NEON ? &neon : NULL; }
#else
EXPORT const microkernels *armlet_neon_microkernels(void) { return NULL; }
#endif

const microkernels *best_microkernels(void) {
    const microkernels *best = armlet_neon_microkernels();
    return best ? best : &portable;
}
