/* An operation is a descriptor. The layers above read it, and never ask which operation it is. */
#pragma once

#include "core/method.h"

/* One input of an operation. */
typedef struct {
    const char *name;   /* for bsv_plan_bind; it is also the default dataset */
    const char *option; /* the program's flag that names another dataset */
    bool is_rhs;        /* it holds right-hand sides, and not a matrix like A */
    bool is_optional;
} bsv_operand_description;

struct bsv_operation {
    const char *name;
    const char *summary, *examples; /* for the help */
    /* The options that it takes beside those of all operations, closed by NULL. */
    const char *const *own_options;
    /* The matrix A comes first, and optional ones last. Those after the last have no name. */
    bsv_operand_description operands[BSV_MAX_OPERANDS];
    bool needs_square;               /* A must be square */
    bool is_hermitian;               /* its matrices must be Hermitian, whatever the options */
    bsv_factorization factorization; /* for sparse input; without one, that is expanded */
    /* The name of the operand whose condition or rank decides the results, or NULL. */
    const char *inverted;
    /* How many results the list of bsv_plan_execute has at most, or 0 if it has all. */
    int listed_results;

    /* Gets the stored shapes of the operands, and a problem with its type and options. It fills in
     * the operands and the results, and finds the shape of the batch. */
    bsv_code (*define)(bsv_problem *problem, const bsv_shape *stored, bsv_shape *batch,
                       bsv_error *error);

    /* In the order that `auto` prefers them, and closed by one without a name. */
    const bsv_method *methods;
    /* Solves again, in double precision, an item that a method has left in doubt. */
    bsv_cpu_picker *retry;
    /* Finds the residual of stored results, for a problem in double precision. */
    bsv_cpu_picker *verifier;
};

/* How many operands the operation cannot do without. */
int bsv_required_operands(const bsv_operation *operation);

/* Whether a sparse A is solved as that, and not expanded. */
bool bsv_stays_sparse(const bsv_operation *operation, const bsv_options *options);

/* The part of a sparse pattern that --uplo says is stored. */
bsv_stored_part bsv_stored_part_of(bsv_uplo uplo);

/* Whether an item must be Hermitian in both its triangles. */
bool bsv_screens_hermitian(const bsv_problem *problem);

/* The index of the descriptor's `inverted`, or −1 if this problem has no such operand. */
int bsv_inverted_operand(const bsv_problem *problem);

/* A first try leaves an item to the retry if the rcond of its inverted operand is below this. */
double bsv_retry_rcond(const bsv_problem *problem);

/* The same for a sweep, once that is divided by how much its terms cancel. Where rcond is no result
 * it counts as 1, and the limit is higher. */
double bsv_retry_sweep_rcond(const bsv_problem *problem);

/* The largest componentwise error that a sparse first try may leave. */
double bsv_sparse_componentwise_limit(const bsv_problem *problem);

/* Whether that is one of its own options. */
bool bsv_operation_takes(const bsv_operation *operation, const char *option);

/* Completes a problem that has only its operation, type, options, any pattern, and any
 * operand_count beyond the least. The `stored`
 * shape of a sparse operand is that of its dense form. */
bsv_code bsv_problem_define(bsv_problem *problem, const bsv_shape *stored, bsv_shape *batch,
                            bsv_error *error);

/* Whether that operand holds right-hand sides. */
bool bsv_is_rhs(const bsv_operation *operation, int operand);

/* Which triangle of an operand counts, or BSV_UPLO_BOTH. */
bsv_uplo bsv_triangle_read(const bsv_problem *problem, int operand);

/* For descriptors: the matrices in the last two axes of `stored`. */
bsv_operand bsv_matrix_operand(const bsv_problem *problem, const bsv_shape *stored);

/* For descriptors: read `stored` as a batch of matrices, which become operand 0. */
bsv_code bsv_define_matrices(bsv_problem *problem, const bsv_shape *stored, bsv_shape *batch,
                             bsv_error *error);

/* The batch shape of two operands together. An axis of length 1, or none at all, stands for any
 * length. */
bool bsv_broadcast(const bsv_shape *a, const bsv_shape *b, bsv_shape *batch);

/* The n of "n·eps": the larger side, but in single precision a long one counts as 1,024, or a tall
 * fit would lose its check. */
double bsv_rounding_size(const bsv_problem *problem);

/* For descriptors: fills in the limit on the condition. The second also adds the result rcond. */
void bsv_define_least_rcond(bsv_problem *problem);
bsv_code bsv_define_condition(bsv_problem *problem, bsv_error *error);

/* Sets the flops, for about `per_cube`·n³ real multiplications and additions. */
void bsv_define_work(bsv_problem *problem, double per_cube);

/* For descriptors: each adds a result to the problem and returns it. An item of that is one number,
 * a vector, or a matrix of the problem's type. */
bsv_result *bsv_define_scalar_result(bsv_problem *problem, const char *name, bsv_type type);
bsv_result *bsv_define_vector_result(bsv_problem *problem, const char *name, bsv_type type,
                                     int64_t length);
bsv_result *bsv_define_matrix_result(bsv_problem *problem, const char *name, int64_t rows,
                                     int64_t columns);
