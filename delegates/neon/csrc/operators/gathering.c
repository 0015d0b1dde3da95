// Operators that go where a tensor of indices says. An index is an int32_t or an int64_t.
#include "operator.h"

enum { MOST_COORDINATES = 6, INDICES_AT_ONCE = 256 };

static inline int64_t index_at(const void *indices, int32_t size, int32_t i) {
    return size == 8 ? ((const int64_t *)indices)[i] : ((const int32_t *)indices)[i];
}

// Each of `count` entries has `depth` coordinates, along axes of `sizes`.
typedef struct {
    int32_t index_size, count, depth, sizes[MOST_COORDINATES];
} coordinates;

// Turns entries into positions among all that the axes span. Returns false, as a fault, where one is out of range.
static bool locate(const task *t, int32_t *positions, const void *indices, const coordinates *c, span entries) {
    for (int32_t i = entries.begin * c->depth; entries.begin < entries.end; entries.begin++) {
        int32_t position = 0;
        for (int32_t axis = 0; axis < c->depth; axis++) {
            const int64_t index = index_at(indices, c->index_size, i++);
            if (index < 0 || index >= c->sizes[axis]) {
                report_fault(t, index, c->sizes[axis] - 1);
                return false;
            }
            position = position * c->sizes[axis] + (int32_t)index;
        }
        *positions++ = position;
    }
    return true;
}

// Each of `batches` has indices of its own, which serve `outer` tables of `table_bytes`.
OPERATOR(gather, source input, indices; destination output; coordinates entries;
         int32_t batches, outer, table_bytes, run_bytes;) {
    const span part = share_of(t, p->entries.count, 1);
    int32_t positions[INDICES_AT_ONCE];
    for (int32_t batch = 0; batch < p->batches; batch++) {
        for (int32_t at = part.begin; at < part.end; at += INDICES_AT_ONCE) {
            const int32_t count = min_of(part.end - at, INDICES_AT_ONCE), first = batch * p->entries.count + at;
            if (!locate(t, positions, start_of(t, p->indices), &p->entries, (span){first, first + count})) return;
            for (int32_t table = batch * p->outer; table < (batch + 1) * p->outer; table++) {
                char *output = (char *)start_of(t, p->output) + (table * p->entries.count + at) * p->run_bytes;
                const char *input = (char *)start_of(t, p->input) + table * p->table_bytes;
                t->kernels->gather_runs(output, input, positions, count, p->run_bytes);
            }
        }
    }
}

// Takes rows of `length` int8 values as floats. Each row's scale is `scale_step` floats after the one before.
OPERATOR(gather_scaled, source input, scales, indices; destination output; coordinates entries;
         int32_t length, scale_step;) {
    const span part = share_of(t, p->entries.count, 1);
    for (int32_t at = part.begin, row; at < part.end; at++) {
        if (!locate(t, &row, start_of(t, p->indices), &p->entries, (span){at, at + 1})) return;
        const int8_t *input = (int8_t *)start_of(t, p->input) + row * p->length;
        const float scale = ((const float *)start_of(t, p->scales))[row * p->scale_step];
        float *output = (float *)start_of(t, p->output) + at * p->length;
        for (int32_t i = 0, length = p->length; i < length; i++) output[i] = input[i] * scale;
    }
}

// An axis of a block inside a larger tensor. Strides are in bytes.
typedef struct {
    int32_t count, last_start, output_stride, input_stride;
} block_axis;

static void copy_block(const task *t, char *output, const char *input, const block_axis *axis, int32_t depth,
                       int32_t bytes) {
    if (depth <= 1) {
        t->kernels->copy_runs(output, input,
                              &(runs){depth ? axis->count : 1, bytes, axis->output_stride, axis->input_stride});
        return;
    }
    for (int32_t i = 0; i < axis->count; i++, output += axis->output_stride, input += axis->input_stride) {
        copy_block(t, output, input, axis + 1, depth - 1, bytes);
    }
}

// Copies a block to the place that `start` names, moved so that it fits. Its runs span the axes from `depth` on.
OPERATOR(update_block, source input, start; destination output; int32_t index_size, rank, depth, run_bytes;
         block_axis axes[MOST_COORDINATES];) {
    char *output = start_of(t, p->output);
    for (int32_t axis = 0; axis < p->rank; axis++) {
        const int64_t wanted = index_at(start_of(t, p->start), p->index_size, axis), last = p->axes[axis].last_start;
        output += (int32_t)(wanted < 0 ? 0 : wanted > last ? last : wanted) * p->axes[axis].output_stride;
    }
    copy_block(t, output, start_of(t, p->input), p->axes, p->depth, p->run_bytes);
}
