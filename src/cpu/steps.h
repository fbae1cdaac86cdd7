/* Carries out the steps of the stages (stages/step.h) on the CPU. */
#pragma once

#include "stages/queue.h"

/* Carries out a step in the calling thread. For a multiplication, that thread must have entered
 * BLAS. `unused` makes this function fit a bsv_queue. */
bsv_code bsv_cpu_run_step(void *unused, const bsv_step *step, bsv_error *error);

/* Returns a queue that divides each step among up to `*threads` threads. It cannot multiply. */
bsv_queue bsv_threaded_queue(const int *threads, bsv_error *error);
