#include "operand.h"

#include <math.h>
#include <string.h>

bool is_quantized(const Operand *x) { return x->type == TENSOR_QUANT8_ASYMM || x->type == TENSOR_QUANT8_ASYMM_SIGNED; }

size_t element_bytes(const Operand *x) {
    return is_quantized(x) || x->type == TENSOR_QUANT8_SYMM_PER_CHANNEL || x->type == BOOL ? 1 : 4;
}

size_t total_bytes(const Operand *x) { return element_bytes(x) * (size_t)x->count; }

bool has_shape(const Operand *x, int32_t rank, const int64_t *dims) {
    if (rank == 0) return x->rank == 1 && x->count == 1;  // the API has no tensor of rank 0
    if (x->rank != rank) return false;
    for (int32_t axis = 0; axis < rank; axis++)
        if (x->dims[axis] != dims[axis]) return false;
    return true;
}

bool same_shape(const Operand *a, const Operand *b) {
    return a->rank == b->rank && memcmp(a->dims, b->dims, sizeof a->dims) == 0;
}

bool same_quantization(const Operand *a, const Operand *b) {
    return a->type == b->type && a->scale == b->scale && a->zero_point == b->zero_point;
}

int32_t elements_between(const Operand *x, int32_t first_axis, int32_t end_axis) {
    int32_t count = 1;
    for (int32_t axis = first_axis; axis < end_axis; axis++) count *= x->dims[axis];
    return count;
}

void coordinates_of(const Operand *x, int32_t index, int32_t *at) {
    for (int32_t axis = MAX_RANK - 1; axis >= 0; axis--) {
        at[axis] = index % x->dims[axis];
        index /= x->dims[axis];
    }
}

int32_t index_of(const Operand *x, const int32_t *at) {
    int32_t index = 0;
    for (int32_t axis = 0; axis < MAX_RANK; axis++) index = index * x->dims[axis] + at[axis];
    return index;
}

static bool is_float(const Operand *x) { return x->type == TENSOR_FLOAT32 || x->type == FLOAT32; }

static void *address_of(const Operand *x, int32_t index) { return (char *)x->data + element_bytes(x) * (size_t)index; }

int32_t integer_at(const Operand *x, int32_t index) {
    if (x->type == TENSOR_QUANT8_ASYMM || x->type == BOOL) return *(const uint8_t *)address_of(x, index);
    if (element_bytes(x) == 1) return *(const int8_t *)address_of(x, index);
    int32_t value;
    memcpy(&value, address_of(x, index), sizeof value);
    return value;
}

double stored_at(const Operand *x, int32_t index) {
    if (!is_float(x)) return integer_at(x, index);
    float value;
    memcpy(&value, address_of(x, index), sizeof value);
    return value;
}

double real_at(const Operand *x, int32_t index) {
    return is_quantized(x) ? (stored_at(x, index) - x->zero_point) * x->scale : stored_at(x, index);
}

void store(Operand *x, int32_t index, double stored) {
    if (is_float(x)) {
        float value = (float)stored;
        memcpy(address_of(x, index), &value, sizeof value);
        return;
    }
    Bounds range = !is_quantized(x)                 ? (Bounds){INT32_MIN, INT32_MAX}
                   : x->type == TENSOR_QUANT8_ASYMM ? (Bounds){0, UINT8_MAX}
                                                    : (Bounds){INT8_MIN, INT8_MAX};
    int32_t value = isnan(stored) ? x->zero_point : (int32_t)bounded(round(stored), range);
    if (is_quantized(x))
        *(uint8_t *)address_of(x, index) = (uint8_t)value;
    else
        memcpy(address_of(x, index), &value, sizeof value);
}

void store_real(Operand *x, int32_t index, double real) {
    store(x, index, is_quantized(x) ? roundf((float)real / x->scale) + (double)x->zero_point : real);
}

void copy_element(Operand *to, int32_t to_index, const Operand *from, int32_t from_index) {
    memcpy(address_of(to, to_index), address_of(from, from_index), element_bytes(to));
}

Bounds activation_bounds(int32_t activation, const Operand *output) {
    static const Bounds reals[] = {[FUSED_NONE] = {-INFINITY, INFINITY},
                                   [FUSED_RELU] = {0, INFINITY},
                                   [FUSED_RELU1] = {-1, 1},
                                   [FUSED_RELU6] = {0, 6}};
    Bounds real = reals[activation];
    if (!is_quantized(output)) return real;
    double zero = output->zero_point;
    return (Bounds){zero + roundf((float)real.low / output->scale), zero + roundf((float)real.high / output->scale)};
}

double bounded(double value, Bounds bounds) {
    return value < bounds.low ? bounds.low : value > bounds.high ? bounds.high : value;
}

Multiplier multiplier_of(double real) {
    if (!(real < 0x1p29)) return (Multiplier){INT32_MAX, 30};
    int shift;
    int64_t fraction = llround(frexp(real, &shift) * 0x1p31);
    if (fraction > INT32_MAX) fraction /= 2, shift++;
    return shift < -31 ? (Multiplier){0, 0} : (Multiplier){(int32_t)fraction, shift};
}

// Android's own CPU driver rounds twice: after the high multiply with ties upward, then with ties away from zero.
int32_t rescale(int32_t value, Multiplier multiplier) {
    int32_t left = multiplier.shift > 0 ? multiplier.shift : 0, right = left - multiplier.shift;
    int64_t high = ((int64_t)(int32_t)((uint32_t)value << left) * multiplier.fraction + (1 << 30)) >> 31;
    return (int32_t)(right ? (high + (INT64_C(1) << (right - 1)) - (high < 0)) >> right : high);
}
