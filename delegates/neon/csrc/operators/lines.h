// Operators that work on each line of a tensor, which is a run along its last axis.
#ifndef ARMLET_OPERATORS_LINES_H
#define ARMLET_OPERATORS_LINES_H

#include "operator.h"

// The block sees each of this thread's lines as `output`, `input` and `length`. `fields` are further parameters.
#define LINE_OPERATOR(name, output_type, input_type, fields, ...)                                    \
    OPERATOR(name, source input; destination output; int32_t row_lines, length; fields) {            \
        const span part = share_of(t, (t->last - t->first) * p->row_lines, 1);                       \
        const int32_t length = p->length, lines = part.end - part.begin;                             \
        output_type *output = (output_type *)row_of(t, p->output, t->first) + part.begin * length;   \
        const input_type *input = (input_type *)row_of(t, p->input, t->first) + part.begin * length; \
        for (int32_t line = 0; line < lines; line++, output += length, input += length) __VA_ARGS__  \
    }

#endif
