/* A CPU method solves one item at a time, in a workspace that belongs to one thread. */
#pragma once

#include "ops/problem.h"

typedef struct {
    int64_t (*workspace_bytes)(const bsv_problem *problem);
    /* Sets every result, the status and the residual of the one item in `item`. */
    void (*solve)(const bsv_problem *problem, const bsv_batch *item, void *workspace);
} bsv_cpu_method;

/* A method is compiled once for each type. These list the copies in the order of bsv_type. */
#define BSV_EACH_TYPE(name) name##_s, name##_d, name##_c, name##_z
#define BSV_ADDRESS_OF_EACH_TYPE(name) &name##_s, &name##_d, &name##_c, &name##_z

extern const bsv_cpu_method BSV_EACH_TYPE(bsv_cpu_eigh_lapack);
extern const bsv_cpu_method BSV_EACH_TYPE(bsv_cpu_eigh_sturdy);
