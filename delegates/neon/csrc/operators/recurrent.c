// Recurrent cells over whole sequences. What the input adds to each gate has been worked out for every time at once.
// An LSTM's gates lie side by side in the order input, forget, output, candidate.
#include <math.h>
#include <string.h>

#include "microkernels/scaling.h"
#include "operators/matrix.h"

typedef struct {
    int32_t times, batch, units;
    int32_t time_stride, batch_stride;  // in vectors, of the projected input and of the output
} sequence;

// tanh, or else a clamp.
typedef struct {
    int32_t is_tanh;
    float_bounds bounds;
} activation;

static const float_bounds unbounded = {-INFINITY, INFINITY};

static void activate(const task *t, float *output, const float *input, int32_t count, const activation *a) {
    if (a->is_tanh) {
        t->kernels->f32_tanh(output, input, count);
    } else {
        t->kernels->f32_clamp(output, input, count, &a->bounds);
    }
}

// With no `memory` it is the plain cell, which has one gate.
OPERATOR(float_cell, source projected, matrix; destination output, hidden, memory; sequence sequence;
         activation activation; float_bounds memory_bounds;) {
    const sequence s = p->sequence;
    const matrix *m = start_of(t, p->matrix);
    const microkernels *k = t->kernels;
    float *sums = (float *)t->workspace;
    for (int32_t time = 0; time < s.times; time++) {
        multiply_by_matrix(t, m, start_of(t, p->hidden), s.batch, sums, (char *)(sums + s.batch * m->channels));
        for (int32_t b = 0; b < s.batch; b++) {
            const int32_t vector = time * s.time_stride + b * s.batch_stride;
            float *gates = sums + b * m->channels, *hidden = (float *)start_of(t, p->hidden) + b * s.units;
            k->f32_add(gates, gates, (const float *)start_of(t, p->projected) + vector * m->channels, m->channels,
                       &unbounded);
            if (is_present(p->memory)) {
                float *memory = (float *)start_of(t, p->memory) + b * s.units, *candidate = gates + 3 * s.units;
                k->f32_logistic(gates, gates, 3 * s.units);
                activate(t, candidate, candidate, s.units, &p->activation);
                k->f32_multiply(candidate, candidate, gates, s.units, &unbounded);
                k->f32_multiply(memory, memory, gates + s.units, s.units, &unbounded);
                k->f32_add(memory, memory, candidate, s.units, &p->memory_bounds);
                activate(t, candidate, memory, s.units, &p->activation);
                k->f32_multiply(hidden, candidate, gates + 2 * s.units, s.units, &unbounded);
            } else {
                activate(t, hidden, gates, s.units, &p->activation);
            }
            memcpy((float *)start_of(t, p->output) + vector * s.units, hidden, s.units * sizeof *hidden);
        }
    }
}

static inline int32_t within_int16(int32_t x) { return within(x, INT16_MIN, INT16_MAX); }

// The tables have the result for each int16, indexed by its bits.
OPERATOR(integer_lstm, source projected, matrix, logistic, tanh, memory_tanh; destination output, hidden, memory;
         sequence sequence; factor of_input[4], of_hidden[4]; int32_t memory_bits, memory_limit; rescaling to_hidden;) {
    const sequence s = p->sequence;
    const matrix *m = start_of(t, p->matrix);
    const int16_t *memory_tanh = start_of(t, p->memory_tanh);
    const int32_t low = p->memory_limit ? -p->memory_limit : INT16_MIN,
                  high = p->memory_limit ? p->memory_limit : INT16_MAX;
    int32_t *sums = (int32_t *)t->workspace;
    for (int32_t time = 0; time < s.times; time++) {
        multiply_by_matrix(t, m, start_of(t, p->hidden), s.batch, sums, (char *)(sums + s.batch * m->channels));
        for (int32_t b = 0; b < s.batch; b++) {
            const int32_t vector = time * s.time_stride + b * s.batch_stride;
            const int32_t *projected = (const int32_t *)start_of(t, p->projected) + vector * m->channels;
            int32_t *gates = sums + b * m->channels;
            for (int gate = 0; gate < 4; gate++) {
                const int16_t *table = start_of(t, gate == 3 ? p->tanh : p->logistic);
                const factor of_input = p->of_input[gate], of_hidden = p->of_hidden[gate];
                for (int32_t i = gate * s.units; i < (gate + 1) * s.units; i++) {
                    int32_t total = within_int16(times_factor(projected[i], of_input));
                    total += within(times_factor(gates[i], of_hidden), -65536, 65536);
                    gates[i] = table[(uint16_t)within_int16(total)];
                }
            }
            int16_t *memory = (int16_t *)start_of(t, p->memory) + b * s.units;
            int8_t *hidden = (int8_t *)start_of(t, p->hidden) + b * s.units;
            for (int32_t i = 0; i < s.units; i++) {
                int32_t added = rounded_shift(gates[i] * gates[3 * s.units + i], 15 + p->memory_bits);
                memory[i] = (int16_t)within(rounded_shift(gates[s.units + i] * memory[i], 15) + added, low, high);
                hidden[i] = (int8_t)rescaled(gates[2 * s.units + i] * memory_tanh[(uint16_t)memory[i]], p->to_hidden);
            }
            memcpy((int8_t *)start_of(t, p->output) + vector * s.units, hidden, s.units);
        }
    }
}

// Each filter's newest response goes in at the end of its memory, which its time weights then sum.
// Moving the whole state along by one leaves in each last place only what is about to be overwritten.
OPERATOR(svdf, source responses, times, bias; destination output, state;
         int32_t batch, units, rank, length, response_stride, is_float; activation activation; factor to_state;
         rescaling to_output;) {
    const int32_t filters = p->units * p->rank, taps = p->rank * p->length, item_bytes = p->is_float ? 4 : 2;
    char *state = start_of(t, p->state);
    memmove(state, state + item_bytes, (p->batch * filters * p->length - 1) * item_bytes);
    for (int32_t b = 0; b < p->batch && p->is_float; b++) {
        const float *responses = (const float *)start_of(t, p->responses) + b * p->response_stride;
        const float *weights = start_of(t, p->times), *bias = start_of(t, p->bias);
        float *memory = (float *)state + b * filters * p->length,
              *output = (float *)start_of(t, p->output) + b * p->units;
        for (int32_t i = 0; i < filters; i++) memory[(i + 1) * p->length - 1] = responses[i];
        for (int32_t unit = 0; unit < p->units; unit++) {
            float sum = bias ? bias[unit] : 0;
#pragma GCC unroll 4
            for (int32_t i = 0; i < taps; i++) sum += *memory++ * *weights++;
            output[unit] = sum;
        }
        activate(t, output, output, p->units, &p->activation);
    }
    for (int32_t b = 0; b < p->batch && !p->is_float; b++) {
        const int32_t *responses = (const int32_t *)start_of(t, p->responses) + b * p->response_stride,
                      *bias = start_of(t, p->bias);
        const int16_t *weights = start_of(t, p->times);
        int16_t *memory = (int16_t *)state + b * filters * p->length;
        int8_t *output = (int8_t *)start_of(t, p->output) + b * p->units;
        for (int32_t i = 0; i < filters; i++)
            memory[(i + 1) * p->length - 1] = (int16_t)within_int16(times_factor(responses[i], p->to_state));
        for (int32_t unit = 0; unit < p->units; unit++) {
            uint32_t sum = bias ? (uint32_t)bias[unit] : 0;
#pragma GCC unroll 4
            for (int32_t i = 0; i < taps; i++) sum += (uint32_t)(*memory++ * *weights++);
            output[unit] = (int8_t)rescaled((int32_t)sum, p->to_output);
        }
    }
}
