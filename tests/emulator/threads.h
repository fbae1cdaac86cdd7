/* Runs the threads of a kernel on one thread of the CPU. Each has a stack of its own, and runs
 * until it must wait for its warp or its thread block. Thread blocks run one after another. */
#pragma once

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* The place of the running thread. */
typedef struct {
    unsigned thread, threads, block;
} emulated_place;
extern __thread emulated_place emulated;

/* Calls kernel(context) for each of the `threads` of one thread block. With EMULATOR_BACKWARDS set,
 * they take their turns in reverse order, which shows other missing barriers. */
void emulate_block(unsigned block, unsigned threads, void (*kernel)(void *), void *context);

/* Waits for the warp, and returns the `value` of each of its lanes. A lane that has ended gives 0.
 */
const uint64_t *emulate_exchange(uint64_t value);

/* Waits for the thread block, and returns whether the `predicate` of any thread is not 0. */
int emulate_barrier(int predicate);

#ifdef __cplusplus
}
#endif
