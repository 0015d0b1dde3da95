// Worker threads that sleep when idle. A pool serves one running program at a time, and is then kept for the next,
// so a process has as many pools as it has ever had programs running at once.
#ifndef ARMLET_THREADS_H
#define ARMLET_THREADS_H

typedef struct thread_pool thread_pool;

// Calls `work(context, i)` for each i below `shares`, at once where threads can be had, and waits for all of them.
// Takes a pool first if `*pool` is null.
void pool_run(thread_pool **pool, int shares, void (*work)(void *context, int share), void *context);

void pool_release(thread_pool *pool);

#endif
