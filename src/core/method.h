/* A method is one way to solve an operation's problems on one kind of device. Its description needs
 * no GPU, so a job can be planned anywhere. */
#pragma once

#include "core/problem.h"
#include "sparse/pivots.h"

/* The code that runs on the CPU is declared in cpu/implementation.h. It is compiled for each type,
 * and a function of this kind picks the copy for a problem. */
typedef struct bsv_cpu_implementation bsv_cpu_implementation;
typedef const bsv_cpu_implementation *bsv_cpu_picker(const bsv_problem *problem);

/* What the analysis of a sparse pattern may look at, and may take. */
typedef struct {
    int64_t items;
    bsv_sample_reader read; /* gives the values of any of the items */
    void *context;          /* for `read` */
    int64_t most_bytes;
} bsv_analysis_input;

/* Every function may be NULL, except that a method for the CPU needs `cpu`. */
typedef struct {
    const char *name;    /* as --method takes it */
    const char *summary; /* for the help */
    bsv_device device;
    bool is_sparse; /* it takes sparse problems, and no others */

    /* What it can serve. */
    int64_t max_size; /* the most rows or columns, or 0 for no limit */
    /* The reason why it cannot serve the problem, such as "takes no B", or NULL if it can. */
    const char *(*why_not)(const bsv_problem *problem);
    /* Whether `auto` should prefer it to the methods that are listed after it. */
    bool (*suits)(const bsv_problem *problem);

    /* What memory it needs. A GPU with less shared memory for a thread block cannot run it. On the
     * CPU, the implementation gives the size of its workspace. */
    int64_t (*shared_memory)(const bsv_problem *problem);
    int64_t (*gpu_bytes)(const bsv_problem *problem, int64_t matrices); /* beside the items */

    /* Adds what it needs to the analysis of a pattern of full structural rank. */
    bsv_code (*analyze)(bsv_analysis *analysis, const bsv_analysis_input *input, bsv_error *error);

    /* Its code. The CUDA module finds that of a GPU method by name. */
    bsv_cpu_picker *cpu;
} bsv_method;

/* Our GPU kernels add to 32-bit row numbers. */
enum { BSV_LARGEST_PACKED_SIZE = 1 << 30 };

/* The larger of A's rows and columns. */
static inline int64_t bsv_size_of(const bsv_problem *problem) {
    return bsv_max(problem->operands[0].rows, problem->operands[0].columns);
}
