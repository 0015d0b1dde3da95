// The numbers and structures of Android's Neural Networks API that the simulator uses, without their long prefix.
#pragma once

#include <stdint.h>

#define EXPORT __attribute__((visibility("default")))

enum result { NO_ERROR = 0, OUT_OF_MEMORY = 1, UNEXPECTED_NULL = 3, BAD_DATA = 4, OP_FAILED = 5, BAD_STATE = 6 };

enum operand_type {
    FLOAT32 = 0,
    INT32 = 1,
    TENSOR_FLOAT32 = 3,
    TENSOR_INT32 = 4,
    TENSOR_QUANT8_ASYMM = 5,
    BOOL = 6,
    TENSOR_QUANT8_SYMM_PER_CHANNEL = 11,
    TENSOR_QUANT8_ASYMM_SIGNED = 14,
};

enum operation_type {
    ADD = 0,
    AVERAGE_POOL_2D = 1,
    CONCATENATION = 2,
    CONV_2D = 3,
    DEPTHWISE_CONV_2D = 4,
    DEPTH_TO_SPACE = 5,
    DEQUANTIZE = 6,
    FLOOR = 8,
    FULLY_CONNECTED = 9,
    LOGISTIC = 14,
    MAX_POOL_2D = 17,
    MUL = 18,
    RELU = 19,
    RELU1 = 20,
    RELU6 = 21,
    RESHAPE = 22,
    RESIZE_BILINEAR = 23,
    SOFTMAX = 25,
    SPACE_TO_DEPTH = 26,
    TANH = 28,
    DIV = 30,
    MEAN = 31,
    PAD = 32,
    SQUEEZE = 34,
    STRIDED_SLICE = 35,
    SUB = 36,
    TRANSPOSE = 37,
    ABS = 38,
    ARGMAX = 39,
    ARGMIN = 40,
    EXP = 49,
    GATHER = 51,
    GROUPED_CONV_2D = 55,
    LOG = 60,
    LOG_SOFTMAX = 64,
    MAXIMUM = 65,
    MINIMUM = 66,
    NEG = 67,
    PAD_V2 = 69,
    PRELU = 71,
    QUANTIZE = 72,
    REDUCE_MAX = 77,
    REDUCE_MIN = 78,
    REDUCE_PROD = 79,
    REDUCE_SUM = 80,
    RSQRT = 83,
    SIN = 85,
    SLICE = 86,
    SPLIT = 87,
    SQRT = 88,
    TRANSPOSE_CONV_2D = 91,
    RESIZE_NEAREST_NEIGHBOR = 94,
    ELU = 98,
    HARD_SWISH = 99,
    BATCH_MATMUL = 102,
    PACK = 103,
    OPERATION_TYPES,
};

enum { FUSED_NONE, FUSED_RELU, FUSED_RELU1, FUSED_RELU6 };
enum { PADDING_SAME = 1, PADDING_VALID = 2 };
enum { PREFER_LOW_POWER, PREFER_FAST_SINGLE_ANSWER, PREFER_SUSTAINED_SPEED };
enum { DEVICE_CPU = 2, DEVICE_ACCELERATOR = 4 };
enum { FEATURE_LEVEL_6 = 1000006 };  // levels 1 to 5 are written as Android's API levels, 27 to 31
enum { MAX_SIZE_OF_IMMEDIATELY_COPIED_VALUES = 128, BYTE_SIZE_OF_CACHE_TOKEN = 32 };

typedef struct {
    int32_t type;
    uint32_t dimension_count;
    const uint32_t *dimensions;
    float scale;
    int32_t zero_point;
} ANeuralNetworksOperandType;

typedef struct {
    uint32_t channel_dim;
    uint32_t scale_count;
    const float *scales;
} ANeuralNetworksSymmPerChannelQuantParams;
