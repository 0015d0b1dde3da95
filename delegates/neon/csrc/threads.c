#define _POSIX_C_SOURCE 200809L
#include "threads.h"

#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdbool.h>
#include <stdlib.h>

enum { MOST_WORKERS = 63, WORKER_STACK_BYTES = 256 * 1024 };

typedef struct {
    thread_pool *pool;
    sem_t wake;
} worker;

struct thread_pool {
    thread_pool *next_idle;
    void (*work)(void *, int);
    void *context;
    sem_t done;
    int started;
    worker workers[MOST_WORKERS];
};

static pthread_mutex_t idle_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_once_t fork_handlers = PTHREAD_ONCE_INIT;
static thread_pool *idle_pools;

static void lock_idle(void) { pthread_mutex_lock(&idle_lock); }
static void unlock_idle(void) { pthread_mutex_unlock(&idle_lock); }

// A child has none of its parent's workers, so it starts its own.
static void forget_workers(void) {
    while (idle_pools) {
        thread_pool *pool = idle_pools;
        idle_pools = pool->next_idle;
        free(pool);
    }
    unlock_idle();
}

static void register_fork_handlers(void) { pthread_atfork(lock_idle, unlock_idle, forget_workers); }

static void wait_for(sem_t *semaphore) {
    while (sem_wait(semaphore) != 0) {  // a signal handler ran
    }
}

static void *serve(void *argument) {
    worker *self = argument;
    thread_pool *pool = self->pool;
    for (;;) {
        wait_for(&self->wake);
        pool->work(pool->context, (int)(self - pool->workers) + 1);
        sem_post(&pool->done);
    }
    return NULL;
}

// Workers block every signal, so that Ctrl-C reaches the application's own threads.
static bool start_worker(thread_pool *pool) {
    worker *next = &pool->workers[pool->started];
    next->pool = pool;
    sem_init(&next->wake, 0, 0);
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
    pthread_attr_setstacksize(&attributes, WORKER_STACK_BYTES);
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    pthread_t thread;
    bool started = pthread_create(&thread, &attributes, serve, next) == 0;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    pthread_attr_destroy(&attributes);
    pool->started += started;
    return started;
}

static thread_pool *acquire(void) {
    pthread_once(&fork_handlers, register_fork_handlers);
    lock_idle();
    thread_pool *pool = idle_pools;
    if (pool) idle_pools = pool->next_idle;
    unlock_idle();
    if (!pool && (pool = calloc(1, sizeof *pool))) sem_init(&pool->done, 0, 0);
    return pool;
}

void pool_release(thread_pool *pool) {
    lock_idle();
    pool->next_idle = idle_pools;
    idle_pools = pool;
    unlock_idle();
}

void pool_run(thread_pool **held, int shares, void (*work)(void *, int), void *context) {
    thread_pool *pool = *held ? *held : (*held = acquire());
    int helpers = 0;
    if (pool) {
        pool->work = work;
        pool->context = context;
        while (helpers < shares - 1 && helpers < MOST_WORKERS && (helpers < pool->started || start_worker(pool))) {
            sem_post(&pool->workers[helpers++].wake);
        }
    }
    work(context, 0);
    for (int share = helpers + 1; share < shares; share++) work(context, share);  // those that found no thread
    while (helpers--) wait_for(&pool->done);
}
