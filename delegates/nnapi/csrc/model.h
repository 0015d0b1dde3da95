// The objects behind the API's opaque model and device handles.
#pragma once

#include "operation.h"

#define REQUIRE_STATE(condition)                                          \
    do {                                                                  \
        if (!(condition)) return reject(__func__, #condition, BAD_STATE); \
    } while (0)

typedef struct {
    Operand *operands;
    Operation *operations;
    uint32_t operand_count, operation_count;
    uint32_t *ends;  // the operands that are its inputs, then those that are its outputs
    uint32_t input_count, output_count;
    uint32_t *order;  // of the operations, in which they can run; set when the model is finished
    bool allows_fp16;
} Model;

typedef enum { FAILS_NEVER, FAILS_TO_COMPILE, FAILS_TO_EXECUTE } Failure;

typedef struct Device {
    const char *name;
    int64_t level;
    bool lacks[OPERATION_TYPES];
    uint32_t lacked_types;  // a bit for each operand type
    Failure failure;
    // It adds `error` to each result of a model's `faulty_occurrence`-th operation of this type, counting from 1.
    int32_t faulty_type, faulty_occurrence;
    double error;
    struct Device *earlier;
} Device;

Device *listed_device(uint32_t index);  // or NULL past the last
bool supports(const Device *device, const Model *model, const Operation *operation);
