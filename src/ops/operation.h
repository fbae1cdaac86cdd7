/* An operation is data. The layers above read its descriptor and never switch on it. */
#pragma once

#include "ops/problem.h"

struct bsv_operation {
    const char *name;
    const char *summary;
    const char *examples;
    const char *const *own_options; /* names, closed by NULL */
    int operand_count; /* that it needs; one more that has a name is read if the user gives it */
    const char *operand_names[BSV_MAX_OPERANDS]; /* the default dataset of each */
    bsv_factorization factorization; /* for sparse input; without one, that is expanded */
    bool needs_square;               /* of A */
    /* The name of the operand whose condition or rank decides the results, or NULL. */
    const char *inverted;

    /* Given the operands' stored shapes and a problem with its type and options, fills in the
     * rest and finds the batch shape. */
    bsv_code (*define)(bsv_problem *problem, const bsv_shape *stored, bsv_shape *batch,
                       bsv_error *error);
};

/* Closed by NULL. */
extern const bsv_operation *const bsv_operations[];

/* NULL if there is none. */
const bsv_operation *bsv_operation_named(const char *name);

/* Whether a sparse A is solved as that, and not expanded. */
bool bsv_stays_sparse(const bsv_operation *operation, const bsv_options *options);
bsv_stored_part bsv_stored_part_of(bsv_uplo uplo);

/* Whether an item must be Hermitian in both its triangles. */
bool bsv_screens_hermitian(const bsv_problem *problem);

/* The index of the descriptor's `inverted`, or −1 if this problem has no such operand. */
int bsv_inverted_operand(const bsv_problem *problem);

bool bsv_operation_takes(const bsv_operation *operation, const char *option);

/* Completes a problem that has only its operation, type, options, any pattern, and any
 * operand_count beyond the least. The `stored`
 * shape of a sparse operand is that of its dense form. */
bsv_code bsv_problem_define(bsv_problem *problem, const bsv_shape *stored, bsv_shape *batch,
                            bsv_error *error);

/* Right-hand sides are named in lower case, and matrices in upper case. */
bool bsv_is_right_side(const bsv_operation *operation, int operand);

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

void bsv_define_real_result(bsv_problem *problem, const char *name);
void bsv_define_vector_result(bsv_problem *problem, const char *name, bsv_type type,
                              int64_t length);
void bsv_define_matrix_result(bsv_problem *problem, const char *name, int64_t rows,
                              int64_t columns);
