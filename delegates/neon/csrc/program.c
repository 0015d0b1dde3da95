// Runs a program: groups of commands, each group in rounds that advance every command by a band of rows.
// program.py writes this layout.
#define _POSIX_C_SOURCE 200809L
#include <string.h>
#include <time.h>

#include "operator.h"
#include "threads.h"

typedef struct {
    int32_t groups, workspace_region, workspace_bytes;
} program_header;

typedef struct {
    int32_t commands, rounds;
} group_header;

// Followed by `periods` words, by the rows that are done before each round and after the last, and by the parameters.
typedef struct {
    int32_t words;           // to the next command
    int32_t operator_index;  // in the table that the program is bound to
    int32_t threads;
    int32_t periods;  // a call never crosses a multiple of one: there a ring wraps, or a new image begins
} command_header;

typedef struct {
    const operator_entry *operator;
    const void *parameters;
    task task;
    int32_t workspace_bytes;
} job;

static void run_share(void *context, int thread) {
    const job *j = context;
    task own = j->task;
    own.thread = thread;
    own.workspace += (ptrdiff_t)thread * j->workspace_bytes;
    j->operator->run(j->parameters, &own);
}

static void run_band(job *j, const command_header *command, int32_t round, int32_t rounds, thread_pool **pool) {
    const int32_t *periods = (const int32_t *)(command + 1), *marks = periods + command->periods;
    j->operator = (const operator_entry *)j->task.regions[command->operator_index];
    j->parameters = marks + rounds + 1;
    j->task.threads = command->threads;
    for (int32_t row = marks[round]; row < marks[round + 1]; row = j->task.last) {
        j->task.first = row;
        j->task.last = marks[round + 1];
        for (int32_t i = 0; i < command->periods; i++) {
            j->task.last = min_of(j->task.last, row - row % periods[i] + periods[i]);
        }
        if (command->threads == 1) {
            j->operator->run(j->parameters, &j->task);
        } else {
            pool_run(pool, command->threads, run_share, j);
        }
    }
}

static int64_t now_ns(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (int64_t)now.tv_sec * 1000000000 + now.tv_nsec;
}

// `table` has the address of each region and operator. `clock`, unless null, gets the time before the first band and
// after each one. Returns 0, or the number, from 1, of a command that met a fault, whose figures then begin the
// workspace.
EXPORT int32_t armlet_run(const int32_t *code, char *const *table, const microkernels *kernels, int64_t *clock) {
    const program_header *program = (const program_header *)code;
    fault trouble = {0};
    job j = {.task = {.kernels = kernels,
                      .regions = table,
                      .workspace = table[program->workspace_region],
                      .fault = &trouble},
             .workspace_bytes = program->workspace_bytes};
    thread_pool *pool = NULL;
    int32_t commands_before = 0, faulty = 0;
    code = (const int32_t *)(program + 1);
    if (clock) *clock++ = now_ns();
    for (int32_t g = 0; g < program->groups && !faulty; g++) {
        const group_header *group = (const group_header *)code;
        for (int32_t round = 0; round < group->rounds && !faulty; round++) {
            code = (const int32_t *)(group + 1);
            for (int32_t c = 0; c < group->commands && !faulty; c++) {
                const command_header *command = (const command_header *)code;
                run_band(&j, command, round, group->rounds, &pool);
                if (clock) *clock++ = now_ns();
                if (atomic_load_explicit(&trouble.met, memory_order_relaxed)) faulty = commands_before + c + 1;
                code += command->words;
            }
        }
        commands_before += group->commands;
    }
    if (pool) pool_release(pool);
    if (faulty) memcpy(j.task.workspace, trouble.figures, sizeof trouble.figures);
    return faulty;
}
