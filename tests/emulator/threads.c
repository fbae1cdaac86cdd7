#include "threads.h"

#include <setjmp.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <ucontext.h>

enum { WARP = 32, MOST_THREADS = 1024, STACK_BYTES = 128 * 1024 };

typedef enum { READY, AT_EXCHANGE, AT_BARRIER, ENDED } thread_state;

typedef struct {
    jmp_buf resume;
    void *stack;
    thread_state state;
    uint64_t value;
} thread;

typedef struct {
    thread threads[MOST_THREADS];
    uint64_t exchanged[MOST_THREADS / WARP][WARP];
    jmp_buf scheduler;
    void (*kernel)(void *);
    void *context;
    int predicate;
} thread_block;

__thread emulated_place emulated;
static __thread thread_block *running; /* it is kept with its stacks for the next thread block */

static _Noreturn void fail(const char *reason) {
    fprintf(stderr, "emulator: %s, in thread block %u\n", reason, emulated.block);
    abort();
}

static void yield(thread_state state, uint64_t value) {
    thread *own = &running->threads[emulated.thread];
    own->state = state;
    own->value = value;
    if (!_setjmp(own->resume))
        _longjmp(running->scheduler, 1);
}

const uint64_t *emulate_exchange(uint64_t value) {
    yield(AT_EXCHANGE, value);
    return running->exchanged[emulated.thread / WARP];
}

int emulate_barrier(int predicate) {
    yield(AT_BARRIER, predicate != 0);
    return running->predicate;
}

static void thread_main(void) {
    for (;;) {
        running->kernel(running->context);
        yield(ENDED, 0);
    }
}

/* setcontext only starts a thread, because it makes a system call each time. */
static void give_turn(unsigned index) {
    thread *own = &running->threads[index];
    emulated.thread = index;
    if (_setjmp(running->scheduler))
        return;
    if (own->stack)
        _longjmp(own->resume, 1);
    ucontext_t start;
    own->stack = malloc(STACK_BYTES);
    if (!own->stack || getcontext(&start) != 0)
        fail("cannot start a thread");
    start.uc_stack = (stack_t){.ss_sp = own->stack, .ss_size = STACK_BYTES};
    makecontext(&start, thread_main, 0);
    setcontext(&start);
    fail("cannot start a thread");
}

/* Runs a warp until each of its lanes has ended or is at a barrier. */
static void run_warp(unsigned warp, bool backwards) {
    const unsigned first = warp * WARP;
    const unsigned lanes = emulated.threads - first < WARP ? emulated.threads - first : WARP;
    thread *own = running->threads + first;
    for (;;) {
        unsigned in_state[ENDED + 1] = {0};
        for (unsigned turn = 0; turn < lanes; turn++) {
            const unsigned lane = backwards ? lanes - 1 - turn : turn;
            if (own[lane].state != ENDED)
                give_turn(first + lane);
            in_state[own[lane].state]++;
        }
        if (in_state[AT_EXCHANGE] == 0)
            return;
        if (in_state[AT_BARRIER] > 0)
            fail("some lanes wait for their warp, and others for their thread block");
        for (unsigned lane = 0; lane < WARP; lane++)
            running->exchanged[warp][lane] = lane < lanes ? own[lane].value : 0;
    }
}

void emulate_block(unsigned block, unsigned threads, void (*kernel)(void *), void *context) {
    if (!running && !(running = calloc(1, sizeof *running)))
        fail("out of memory");
    if (threads == 0 || threads > MOST_THREADS)
        fail("the number of threads is out of range");
    const bool backwards = getenv("EMULATOR_BACKWARDS") != NULL;
    const unsigned warps = (threads + WARP - 1) / WARP;
    emulated = (emulated_place){0, threads, block};
    running->kernel = kernel;
    running->context = context;
    for (unsigned i = 0; i < threads; i++)
        running->threads[i].state = READY;
    for (bool is_waiting = true; is_waiting;) {
        for (unsigned turn = 0; turn < warps; turn++)
            run_warp(backwards ? warps - 1 - turn : turn, backwards);
        is_waiting = false;
        running->predicate = 0;
        for (unsigned i = 0; i < threads; i++) {
            is_waiting |= running->threads[i].state == AT_BARRIER;
            running->predicate |= running->threads[i].value != 0;
        }
    }
}
