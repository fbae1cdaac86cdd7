/* A problem is what all items of a batch share: the operation, type, sizes and options. A batch
 * holds the arrays of the items themselves. */
#pragma once

#include "base/arena.h"
#include "base/error.h"
#include "base/shape.h"
#include "base/types.h"
#include "core/bounds.h"
#include "core/options.h"
#include "core/stage_options.h"
#include "core/sweep.h"
#include "sparse/analysis.h"

typedef struct bsv_operation bsv_operation;

/* The inputs of a problem are its operation's operands, from index 0, and the arrays that its
 * stages take, which have these indices. */
enum {
    BSV_FIRST_STAGE_INPUT = BSV_MAX_OPERANDS,
    BSV_SCALE = BSV_FIRST_STAGE_INPUT,
    BSV_SHIFT,
    BSV_OFFSET,
    BSV_PROJECT,
    BSV_WEIGHTS,
    BSV_ROW_WEIGHTS,
    BSV_MASK,
    BSV_SIZES,
    BSV_MAX_INPUTS
};

/* Returns whether A is built from this input of a stage. Only such an input may add batch axes. */
static inline bool bsv_goes_into_a(int input) {
    return (input >= BSV_SCALE && input <= BSV_OFFSET) || input == BSV_ROW_WEIGHTS;
}

/* The most results of a problem, with those that its stages make. */
enum { BSV_MAX_RESULTS = 16 };

typedef struct {
    int64_t rows, columns;
} bsv_matrix_size;

/* The description of one input. Its sizes are those of one item. */
typedef struct {
    int64_t rows, columns; /* as the user sees them, whatever the storage order */
    int64_t elements;      /* rows·columns, or the entries of a sparse pattern */
    bsv_shape batch;       /* its own batch axes; an axis of length 1 is broadcast */
    bool is_shared;        /* one item serves the whole batch */
    /* If this is not NULL, a batch holds coefficients or points from which the items are built. */
    const bsv_sweep *sweep;
    /* Whether its condition is judged against the size of its terms (see core/sweep_sizes.h). That
     * holds for an inverted operand that is a sweep, or whose items were built from one. */
    bool has_term_sizes;
    /* An operand has the type and the order of its problem. The input of a stage has these. */
    bool is_given, column_major;
    bsv_type type;
} bsv_operand;

/* How a result is made. */
typedef enum {
    BSV_BY_METHOD,
    /* By the keeping stage, from the method's results. */
    BSV_AS_SELECTION, /* of rows, and of values or vectors */
    BSV_AS_DIAGONAL,
    BSV_AS_QUADRATIC,
    BSV_AS_PROJECTIONS,
    BSV_AS_GRADIENT,
    BSV_AS_CURVATURE,
    BSV_AS_RSS,
    /* By the summing stage, from the kept results. */
    BSV_AS_TOTAL,
    BSV_AS_BINS,
    BSV_AS_BELOW,
    BSV_AS_ABOVE,
    BSV_AS_EDGES,
    BSV_AS_COUNT,
    BSV_AS_LEAST_RCOND
} bsv_derivation;

/* What a result is in a decomposition into values and vectors. */
typedef enum {
    BSV_NO_ROLE,
    BSV_VALUES,
    BSV_VECTORS_IN_COLUMNS,
    BSV_VECTORS_IN_ROWS
} bsv_result_role;

enum { BSV_NAME_BYTES = 32 };

/* The description of one result. */
typedef struct {
    char name[BSV_NAME_BYTES];
    bsv_type type;   /* a failed item has NaN, or −1 in BSV_INT32 */
    bsv_shape shape; /* of one item, as stored */
    int place;       /* its index in the order that callers see; the main results come first */
    bool is_extra;   /* it describes the answer, as rcond does, and is not part of it */

    /* What a descriptor tells the stages. */
    bsv_result_role role;
    bool has_rows;        /* --rows selects from it */
    bool is_like_a;       /* its rows and columns are those of A, and not those of A⁻¹ */
    bool may_be_infinite; /* in an item that is ok */

    bsv_derivation derivation;
    int source; /* the index of the result that it is made from, in the stage before */
} bsv_result;

/* Returns whether a result holds eigenvectors or singular vectors, or parts or sums of them. */
static inline bool bsv_holds_vectors(const bsv_result *result) {
    return result->role == BSV_VECTORS_IN_COLUMNS || result->role == BSV_VECTORS_IN_ROWS;
}

/* How the items of a batch form sums. The items of one sum are its *terms*, in the batch's
 * order. */
typedef struct {
    uint32_t axes;       /* has a bit for each batch axis that is summed over */
    bool is_mean;        /* a sum is divided by the weights of its terms */
    bool ends_in_terms;  /* neighbouring items of the batch are terms of the same sum */
    int64_t sums, terms; /* the number of sums, and of terms in each */
} bsv_summation;

/* The stages of a problem. The caller of bsv_staged_problem_define sets the first five members. */
typedef struct {
    bsv_stage_options asked;
    const int64_t *rows; /* what --rows lists; it must outlive the problem */
    int64_t row_count;
    int coordinates;     /* of a point, if A is a sweep with a lattice */
    bool has_size_pairs; /* the sizes are known to be rows and columns */

    bool groups, builds, keeps, sums; /* which stages there are */
    int64_t packed_size; /* with --packed, the n of the matrix whose triangle is stored */
    bool inverts_a;      /* the condition of the built A is judged */
    bsv_range subset;    /* the method's values that are kept */
    bsv_summation summation;
    bsv_options given_options; /* without the defaults, which may depend on the size */
    /* If there is any stage, how the problem of the method differs. See bsv_as_solved. */
    struct {
        bsv_options options;
        int64_t rows, columns; /* of A */
        int result_count, rcond_result, rank_result;
        bsv_result results[BSV_MAX_SOLVED_RESULTS];
    } solved;
} bsv_stages;

/* A problem, as bsv_problem_define completes it. Its inputs are described as they are stored, and
 * its results as they are kept for each item. */
typedef struct {
    const bsv_operation *operation;
    bsv_type type;
    bsv_options options;          /* with the defaults filled in */
    const bsv_pattern *pattern;   /* if A is sparse: an item of A, or of B, holds its values */
    const bsv_analysis *analysis; /* of that pattern; needed to solve, but not to define */
    int operand_count, result_count;
    bsv_operand operands[BSV_MAX_INPUTS];
    bsv_result results[BSV_MAX_RESULTS];
    int rcond_result, rank_result; /* indices into `results`; 0 if there is no such result */
    double flops;                  /* a rough count for one item, used to size the blocks */
    bsv_stages stages;
} bsv_problem;

/* Returns the index of the problem's next input after `input`, or BSV_MAX_INPUTS after the last. */
static inline int bsv_next_input(const bsv_problem *problem, int input) {
    do
        input++;
    while (input < BSV_MAX_INPUTS && input >= problem->operand_count &&
           !problem->operands[input].is_given);
    return input;
}

/* The head of a loop in which `i` is the index of each input of a problem in turn. */
#define BSV_EACH_INPUT(i, problem)                                                                 \
    int i = 0;                                                                                     \
    (i) < BSV_MAX_INPUTS;                                                                          \
    (i) = bsv_next_input(problem, i)

/* The arrays of `count` consecutive items, all on the host or all on one GPU. */
typedef struct {
    int64_t count;
    void *operands[BSV_MAX_INPUTS]; /* solvers only read them */
    void *results[BSV_MAX_RESULTS];
    uint8_t *status; /* a bsv_status for each item */
    float *residual; /* NULL with no_check */
    /* In the retry of one item of a sweep, the matrix from bsv_sweep_term_sizes. Otherwise NULL. */
    const void *term_sizes;
} bsv_batch;

/* Returns whether the problem has any of the stages. */
static inline bool bsv_has_stages(const bsv_problem *problem) {
    return problem->stages.groups || problem->stages.builds || problem->stages.keeps ||
           problem->stages.sums;
}

/* Returns whether the items are blocks of different sizes, with padding around them. */
static inline bool bsv_has_padding(const bsv_problem *problem) {
    return problem->operands[BSV_SIZES].is_given;
}

/* Returns whether the building stage multiplies A by a scale. */
bool bsv_scales_a(const bsv_problem *problem);

/* Returns whether the building stage adds a shift or an offset to A. */
bool bsv_adds_to_a(const bsv_problem *problem);

/* Returns whether the building stage ends by transposing A, with or without conjugation. */
static inline bool bsv_transposes_a(const bsv_problem *problem) {
    return problem->stages.asked.adjoint || problem->stages.asked.transpose;
}

/* Returns the problem as its method sees it. Its items have been built, it has all the results
 * that the method computes, and it has neither sweeps nor stages. */
bsv_problem bsv_as_solved(const bsv_problem *problem);

/* Returns the bytes that a batch holds for one item of an operand. For a sweep, those are the bytes
 * of the item's coefficients or point. */
int64_t bsv_operand_bytes(const bsv_problem *problem, int operand);

/* Returns the bytes of one item of a result. */
int64_t bsv_result_bytes(const bsv_problem *problem, int result);

/* Returns the bytes of an operand's array in a batch of `count` items. The array of a shared
 * operand holds only one item. */
int64_t bsv_operand_span(const bsv_problem *problem, int operand, int64_t count);

/* Returns the bytes of all the arrays of a batch of `count` items. */
int64_t bsv_batch_bytes(const bsv_problem *problem, int64_t count);

/* Returns the bytes that each further item adds to a batch. This leaves out shared operands, which
 * do not grow. */
int64_t bsv_item_bytes(const bsv_problem *problem);

/* Returns a rough count of the operations that build one item from the problem's sweeps. */
double bsv_building_flops(const bsv_problem *problem);

/* Returns a rough count of the operations that build and solve one item. */
double bsv_item_flops(const bsv_problem *problem);

/* Returns the largest accepted |aᵢⱼ − conj(aⱼᵢ)|, as a fraction of the item's largest entry. */
double bsv_hermitian_tolerance(const bsv_problem *problem);

/* Returns the batch's array of rcond values, or NULL if rcond is not one of the results. */
void *bsv_batch_rcond(const bsv_problem *problem, const bsv_batch *batch);

/* Returns whether the results include the rank of each matrix, as those of least squares do. */
static inline bool bsv_has_rank(const bsv_problem *problem) {
    return problem->rank_result > 0;
}

/* Lays out the arrays of `count` items in the arena, and returns them as a batch. */
bsv_batch bsv_batch_lay_out(const bsv_problem *problem, int64_t count, bsv_arena *arena);

/* The two halves of that: the inputs, and the results with the statuses and residuals. */
void bsv_inputs_lay_out(const bsv_problem *problem, int64_t count, bsv_batch *batch,
                        bsv_arena *arena);
void bsv_outcome_lay_out(const bsv_problem *problem, int64_t count, bsv_batch *batch,
                         bsv_arena *arena);

/* Returns the `count` items of `batch` from the index `first` on. Nothing is copied. */
bsv_batch bsv_batch_slice(const bsv_problem *problem, const bsv_batch *batch, int64_t first,
                          int64_t count);

/* Fills in the ends of `*range` that were left out or count from the end, for a sequence of
 * `length` elements. Returns false if the range does not lie within the sequence. */
bool bsv_range_resolve(bsv_range *range, int64_t length);
