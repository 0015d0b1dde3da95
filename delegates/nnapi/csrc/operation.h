// An operation, and the kernels that check and compute one.
#pragma once

#include "operand.h"

typedef struct {
    int32_t type;
    int32_t input_count, output_count;
    uint32_t *operands;  // the inputs' indices, then the outputs'
    int32_t level;       // the lowest feature level that allows these operands; known once the model is finished
} Operation;

// An operation with its operands at hand. Their types fit its signature, and its parameters are constants.
typedef struct {
    int32_t type;
    Operand **in, **out;
    int32_t input_count, output_count;
    int32_t level;   // which the kernel raises with `needs`
    bool computing;  // if not, only constants have data, and the kernel stops after its checks
} Step;

// A kernel checks its operands against the specification and then computes, so one can trust what the other saw.
typedef enum result Kernel(Step *step);

#define REQUIRE(...)                                                         \
    do {                                                                     \
        if (!(__VA_ARGS__)) return reject(__func__, #__VA_ARGS__, BAD_DATA); \
    } while (0)

// Says on stderr which rule was broken, as Android does in its log, and returns `result`.
enum result reject(const char *place, const char *rule, enum result result);

static inline void needs(Step *step, int32_t level) { step->level = level > step->level ? level : step->level; }

static inline int32_t parameter(const Step *step, int32_t input) { return integer_at(step->in[input], 0); }

static inline int32_t parameter_or(const Step *step, int32_t input, int32_t absent) {
    return input < step->input_count ? parameter(step, input) : absent;
}

static inline bool is_activation(int32_t code) { return code >= FUSED_NONE && code <= FUSED_RELU6; }

// An axis that may be counted from the end, or -1 where there is no such axis.
static inline int32_t axis_in(int32_t axis, int32_t rank) {
    return axis < -rank || axis >= rank ? -1 : (axis + rank) % rank;
}

enum result check_types(const Operation *operation, const Operand *operands);
enum result check_values(Operation *operation, Operand *operands);  // also sets its level
enum result compute(const Operation *operation, Operand *operands);

Kernel convolution, fully_connected, batch_matmul;
Kernel pool, resize;
Kernel unary, binary;
Kernel softmax, reduction, arg_extreme;
Kernel reshape, squeeze, transpose, move_blocks, pad, slice, gather;
Kernel concatenation, pack, split;
