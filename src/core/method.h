/* A method is one way to solve an operation's problems on one kind of device. Its description needs
 * no GPU, so a job can be planned anywhere. */
#pragma once

#include "core/problem.h"
#include "sparse/pivots.h"

/* The code of a CPU method, which is defined in cpu/implementation.h. */
typedef struct bsv_cpu_implementation bsv_cpu_implementation;

/* The code of a CPU method is compiled once for each type. A picker returns the copy that serves
 * `problem`. */
typedef const bsv_cpu_implementation *bsv_cpu_picker(const bsv_problem *problem);

/* What a method may read, and how much memory it may use, when it analyzes a sparse pattern. */
typedef struct {
    int64_t items;          /* how many items `read` can give */
    bsv_sample_reader read; /* gives the values of any of the items */
    void *context;          /* passed to `read` */
    int64_t most_bytes;     /* the most host memory that the analysis may take */
} bsv_analysis_input;

/* Whether a sparse method has supernodal factors, which follow the `ordering` of the analysis. */
typedef enum { BSV_NEVER_SUPERNODAL, BSV_SUPERNODAL, BSV_SUPERNODAL_IF_LARGE } bsv_supernodes;

/* The description of a method. Every function may be NULL, except that a method for the CPU needs
 * `cpu`. */
typedef struct {
    const char *name;    /* as --method takes it */
    const char *summary; /* for the help */
    bsv_device device;
    bool is_sparse; /* it takes sparse problems only; otherwise dense problems only */
    bsv_supernodes supernodes;
    bool needs_cudss; /* which is optional */

    /* The most rows or columns that the method serves, or 0 for no limit. */
    int64_t max_size;
    /* Returns that limit in its place, if it depends on the problem. */
    int64_t (*max_size_for)(const bsv_problem *problem);
    /* Returns why the method cannot serve the problem, such as "takes no B", or NULL if it can. */
    const char *(*why_not)(const bsv_problem *problem);
    /* Returns whether `auto` should prefer the method to those that are listed after it. */
    bool (*suits)(const bsv_problem *problem);

    /* Returns the bytes of shared memory that a thread block needs. A GPU with less cannot run the
     * method. */
    int64_t (*shared_memory)(const bsv_problem *problem);
    /* Returns the GPU memory that the method needs for that many `matrices`, beside the arrays of
     * the batch. The workspace of a CPU method is given by its implementation instead. */
    int64_t (*gpu_bytes)(const bsv_problem *problem, int64_t matrices);

    /* Adds what the method needs to `analysis`, whose pattern has full structural rank. */
    bsv_code (*analyze)(bsv_analysis *analysis, const bsv_analysis_input *input, bsv_error *error);

    /* Picks the code of a CPU method. The CUDA module finds the code of a GPU method by its
     * name. */
    bsv_cpu_picker *cpu;
} bsv_method;

/* Returns whether a method, which may be NULL, has supernodal factors for an analyzed pattern. */
static inline bool bsv_is_supernodal(const bsv_method *method, const bsv_analysis *analysis) {
    return method &&
           (method->supernodes == BSV_SUPERNODAL ||
            (method->supernodes == BSV_SUPERNODAL_IF_LARGE && analysis->prefers_supernodes));
}

/* The most rows or columns of a dense matrix on a GPU. Our kernels hold row numbers in 32 bits, and
 * need room to add to them. */
enum { BSV_LARGEST_PACKED_SIZE = 1 << 30 };

/* The `why_not` of a GPU method that gives each m×n matrix one thread block at most. */
static inline const char *bsv_why_not_one_crew(const bsv_problem *problem) {
    const bsv_operand *a = &problem->operands[0];
    return bsv_min(a->rows, a->columns) > BSV_CREW_MAX_SIZE || a->elements > 1 << 20
               ? "serves min(m, n) up to 512, and up to 1,048,576 entries"
               : NULL;
}

/* Returns max(m, n) for the problem's m×n matrix A. */
static inline int64_t bsv_size_of(const bsv_problem *problem) {
    return bsv_max(problem->operands[0].rows, problem->operands[0].columns);
}
