/* An operation, such as eigh or solve, is described by one struct, its descriptor. The layers above
 * read the descriptor, and never test which operation they have. */
#pragma once

#include "core/method.h"

/* One input of an operation. */
typedef struct {
    const char *name;   /* for bsv_plan_bind; it is also the default dataset */
    const char *option; /* the program's flag that names another dataset */
    bool is_rhs;        /* it holds right-hand sides, and not a matrix like A */
    bool is_optional;   /* it may be left out, as the B of eigh may */
} bsv_operand_description;

/* What is known of a problem with a sparse A before it is defined. */
typedef struct {
    int64_t rows, entries;
    bool has_dense_b;      /* its second operand is a matrix like A, and is not sparse */
    bool b_lacks_diagonal; /* or it is sparse, and its pattern lacks a diagonal entry */
} bsv_sparse_facts;

/* The descriptor of an operation. */
struct bsv_operation {
    const char *name;
    const char *summary, *examples; /* for the help */
    /* The names of the options that it takes beside those of all operations, followed by NULL. */
    const char *const *own_options;
    /* The matrix A comes first, and optional operands come last. Unused places have no name. */
    bsv_operand_description operands[BSV_MAX_OPERANDS];
    bool needs_square;   /* A must be square */
    bool is_hermitian;   /* its matrices must be Hermitian, whatever the options */
    bool solves_subsets; /* its methods apply --subset; otherwise the keeping stage does */
    /* How a sparse A is factored. With BSV_NO_FACTORIZATION it is expanded to a dense matrix. */
    bsv_factorization factorization;
    /* If the dense methods also serve a sparse A, returns whether `auto` keeps it sparse. */
    bool (*prefers_sparse)(const bsv_options *options, const bsv_sparse_facts *facts);
    /* The name of the operand whose condition or rank decides the results, or NULL. */
    const char *inverted;
    /* The most results in the list that bsv_plan_execute takes, or 0 if that list has them all. */
    int listed_results;

    /* Fills in the operands and results of `problem`, whose type and options are set, and writes
     * the shape of the batch to `*batch`. `stored` holds the shape of each operand as it is
     * stored. */
    bsv_code (*define)(bsv_problem *problem, const bsv_shape *stored, bsv_shape *batch,
                       bsv_error *error);

    /* The methods in the order that `auto` prefers them, followed by one without a name. */
    const bsv_method *methods;
    /* Picks the code that solves an item again in double precision, if it needs the retry. */
    bsv_cpu_picker *retry;
    /* Picks the code that finds the residual of stored results, for a problem in double
     * precision. */
    bsv_cpu_picker *verifier;
};

/* Returns how many of the operation's operands are not optional. */
int bsv_required_operands(const bsv_operation *operation);

/* Returns the part of a sparse pattern that is stored, according to --uplo. */
bsv_stored_part bsv_stored_part_of(bsv_uplo uplo);

/* Returns whether the operation or --assume requires Hermitian matrices. */
bool bsv_must_be_hermitian(const bsv_problem *problem);

/* Returns how the problem's A is factored if it stays sparse. */
bsv_factorization bsv_factorization_of(const bsv_problem *problem);

/* Returns whether screening must compare the two triangles of each matrix, to check that it is
 * Hermitian. */
bool bsv_screens_hermitian(const bsv_problem *problem);

/* Returns the index of the operand that the descriptor names as `inverted`, or −1 if this problem
 * has no such operand. */
int bsv_inverted_operand(const bsv_problem *problem);

/* Returns the rcond of the inverted operand below which a first try leaves an item to the retry. */
double bsv_retry_rcond(const bsv_problem *problem);

/* Returns the limit below which an item of a sweep is left to the retry. It applies to the item's
 * rcond divided by how much its terms cancel. If rcond is not one of the results, it is taken as 1,
 * and the limit is higher to make up for that. */
double bsv_retry_sweep_rcond(const bsv_problem *problem);

/* Returns the default tolerance of a sparse system, in units of eps. The rounding error in the
 * residual of a row grows with the number of its entries. */
double bsv_sparse_epsilons(const bsv_pattern *pattern);

/* Returns the largest componentwise error that is accepted from a sparse first try. */
double bsv_sparse_componentwise_limit(const bsv_problem *problem);

/* Returns whether `option` is the name of one of the operation's own options. */
bool bsv_operation_takes(const bsv_operation *operation, const char *option);

/* Completes `problem`, and writes the shape of the batch to `*batch`. The caller has set the
 * operation, the type, the options and any pattern, and also operand_count if optional operands are
 * given. `stored` holds the shape of each operand as it is stored; for a sparse operand it is the
 * shape of the dense form. */
bsv_code bsv_problem_define(bsv_problem *problem, const bsv_shape *stored, bsv_shape *batch,
                            bsv_error *error);

/* Returns whether the operand with that index holds right-hand sides. */
bool bsv_is_rhs(const bsv_operation *operation, int operand);

/* Returns whether an item of that input is a list of entries, as a sparse or a packed matrix is. */
static inline bool bsv_is_list(const bsv_problem *problem, int input) {
    if (problem->pattern)
        return input < problem->operand_count && !bsv_is_rhs(problem->operation, input);
    return input == 0 && problem->stages.asked.packed;
}

/* Returns which triangle of an operand is read, or BSV_UPLO_BOTH if all of it is. */
bsv_uplo bsv_triangle_read(const bsv_problem *problem, int operand);

/* ---- Helpers for the `define` function of a descriptor. */

/* Returns an operand whose matrices are in the last two axes of the shape `stored`. */
bsv_operand bsv_matrix_operand(const bsv_problem *problem, const bsv_shape *stored);

/* Makes the matrices in the last two axes of `stored` the problem's operand 0, and writes the other
 * axes to `*batch`. It refuses a shape that the operation cannot take. */
bsv_code bsv_define_matrices(bsv_problem *problem, const bsv_shape *stored, bsv_shape *batch,
                             bsv_error *error);

/* Combines the batch shapes `a` and `b` of two operands into `*batch`. An axis of length 1 matches
 * any length, and a shape without axes matches any shape. Returns false if they do not match. */
bool bsv_broadcast(const bsv_shape *a, const bsv_shape *b, bsv_shape *batch);

/* Returns the s of error bounds of the form s·eps, which is max(m, n). In single precision it is
 * capped at 1,024, or at min(m, n) if that is larger. Without the cap, the tolerance of a tall
 * least-squares fit would be too wide to check anything. */
double bsv_rounding_size(const bsv_problem *problem);

/* Sets the option rcond to its default, unless it was given. */
void bsv_define_least_rcond(bsv_problem *problem);

/* Calls bsv_define_least_rcond, and adds the result "rcond" unless the options leave it out. It
 * refuses --rcond together with --no-check. */
bsv_code bsv_define_condition(bsv_problem *problem, bsv_error *error);

/* Estimates the problem's `flops`, for a method that takes about `per_cube`·n³ real multiplications
 * and additions on an n×n matrix. */
void bsv_define_work(bsv_problem *problem, double per_cube);

/* Adds a result that has one number for each item, and returns it. `name` is copied. */
bsv_result *bsv_define_scalar_result(bsv_problem *problem, const char *name, bsv_type type);

/* Adds a result that has a vector of `length` numbers for each item, and returns it. */
bsv_result *bsv_define_vector_result(bsv_problem *problem, const char *name, bsv_type type,
                                     int64_t length);

/* Adds a result that has a matrix of the problem's type for each item, and returns it. */
bsv_result *bsv_define_matrix_result(bsv_problem *problem, const char *name, int64_t rows,
                                     int64_t columns);
