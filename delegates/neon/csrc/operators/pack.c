// Packs the right-hand side of a matrix product that is known only at run time.
#include "packing/packing.h"

OPERATOR(pack, source input, scaling; destination output; int32_t is_float, capacity; weight_layout layout;) {
    packer *pack = p->is_float ? armlet_pack_f32_gemm : armlet_pack_s8_gemm;
    pack(start_of(t, p->output), p->capacity, &p->layout, start_of(t, p->input), NULL, start_of(t, p->scaling));
}
