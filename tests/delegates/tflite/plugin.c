// A TensorFlow Lite plugin like a vendor's. It takes float NEG, and the custom op "vendor-scale", which multiplies by
// its option `factor`. The structures repeat the layout of TensorFlow Lite's C API, as far as the plugin reads them.
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

enum { BUILTIN_NEG = 59, TYPE_FLOAT32 = 1 };
enum { ALLOW_DYNAMIC_TENSORS = 1 };  // without it, TensorFlow Lite refuses the custom op before asking the plugin

typedef struct {
    int size;
    int data[];
} Indices;

typedef struct {
    int type;
    float *data;
    Indices *dims;
    float scale;
    int32_t zero_point;
    int allocation_type;
    size_t bytes;
    void *allocation, *name, *delegate;
    int buffer_handle;
    bool data_is_stale, is_variable;
    int quantization_type;
    void *quantization, *sparsity, *dims_signature;
} Tensor;

typedef struct {
    Indices *inputs, *outputs, *intermediates, *temporaries;
    void *user_data;
} Node;

typedef struct Context Context;

typedef struct {
    void *(*init)(Context *, const char *, size_t);
    void *free, *prepare;
    int (*invoke)(Context *, Node *);
    void *profiling_string;
    int32_t builtin_code;
    const char *custom_name;
    int version;
    void *registration_external, *async_kernel;
    uint64_t inplace_operator;
} Registration;

typedef struct Delegate {
    void *data;
    int (*prepare)(Context *, struct Delegate *);
    void *copy_from_buffer, *copy_to_buffer, *free_buffer;
    int64_t flags;
    void *opaque_builder;
    float factor;  // the plugin's own
} Delegate;

struct Context {
    size_t tensor_count;
    int (*execution_plan)(Context *, Indices **);
    Tensor *tensors;
    void *implementation, *resize_tensor, *report_error, *add_tensors;
    int (*node_and_registration)(Context *, int, Node **, Registration **);
    int (*replace_nodes)(Context *, Registration, const Indices *, Delegate *);
};

// A kernel's buffer starts with its delegate.
static void *keep_delegate(Context *context, const char *buffer, size_t length) {
    (void)context, (void)length;
    return *(Delegate *const *)buffer;
}

static int multiply(Context *context, Node *node, float factor) {
    Tensor *x = &context->tensors[node->inputs->data[0]], *y = &context->tensors[node->outputs->data[0]];
    for (size_t i = 0; i < y->bytes / sizeof(float); i++) y->data[i] = x->data[i] * factor;
    return 0;
}

static int negate(Context *context, Node *node) { return multiply(context, node, -1); }

static int scale(Context *context, Node *node) {
    return multiply(context, node, ((Delegate *)node->user_data)->factor);
}

static int take_nodes(Context *context, Delegate *delegate) {
    Indices *plan, *one = malloc(sizeof(Indices) + sizeof(int));
    int status = context->execution_plan(context, &plan);
    for (int index = 0, count = plan->size; index < count && !status; index++) {
        Node *node;
        Registration *op;
        context->node_and_registration(context, index, &node, &op);
        bool scales = op->custom_name && strcmp(op->custom_name, "vendor-scale") == 0;
        if (!scales &&
            (op->builtin_code != BUILTIN_NEG || context->tensors[node->inputs->data[0]].type != TYPE_FLOAT32))
            continue;
        Registration kernel = {.init = keep_delegate, .invoke = scales ? scale : negate, .custom_name = "vendor"};
        one->size = 1, one->data[0] = index;
        status = context->replace_nodes(context, kernel, one, delegate);
    }
    free(one);
    return status;
}

Delegate *tflite_plugin_create_delegate(char **keys, char **values, size_t count, void (*report)(const char *)) {
    if (count != 1 || strcmp(keys[0], "factor") != 0) {
        report("the plugin's one option is factor");
        return NULL;
    }
    Delegate *delegate = malloc(sizeof *delegate);
    *delegate = (Delegate){.prepare = take_nodes, .flags = ALLOW_DYNAMIC_TENSORS, .factor = strtof(values[0], NULL)};
    return delegate;
}

void tflite_plugin_destroy_delegate(Delegate *delegate) { free(delegate); }
