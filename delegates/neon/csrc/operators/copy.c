// Operators that only move bytes.
#include "operator.h"

enum { COPY_AXES = 5 };

static void copy_axes(const task *t, char *output, const char *input, const runs *axes, int32_t depth) {
    if (depth == 1) {
        t->kernels->copy_runs(output, input, axes);
        return;
    }
    for (int32_t i = 0; i < axes->count; i++, output += axes->output_stride, input += axes->input_stride) {
        copy_axes(t, output, input, axes + 1, depth - 1);
    }
}

// For each row, a nest of `depth` strided loops, outermost first, round a run of bytes.
OPERATOR(copy, source input; destination output; int32_t depth; runs axes[COPY_AXES];) {
    span rows = share_of_rows(t);
    for (int32_t row = rows.begin; row < rows.end; row++) {
        copy_axes(t, row_of(t, p->output, row), row_of(t, p->input, row), p->axes, p->depth);
    }
}

OPERATOR(flip_sign_bits, source input; destination output;) {
    span part = share_of(t, (t->last - t->first) * p->output.row_bytes, 64);
    const uint8_t *input = row_of(t, p->input, t->first);
    uint8_t *output = row_of(t, p->output, t->first);
    t->kernels->flip_sign_bits(output + part.begin, input + part.begin, part.end - part.begin);
}
