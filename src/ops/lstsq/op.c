/* The operation lstsq: its results, its options and its methods. It finds the x of least norm that
 * minimizes ‖A x − b‖, for dense or sparse A. */

#include "core/bounds.h"
#include "cpu/implementation.h"
#include "linalg/svd.h"
#include "linalg/system.h"

BSV_PICK_BY_TYPE(lapack, bsv_lstsq_lapack)
BSV_PICK_REAL_OR_COMPLEX(dense_retry, bsv_lstsq_retry)
BSV_PICK_REAL_OR_COMPLEX(sparse_qr, bsv_lstsq_sparse_qr)
BSV_PICK_REAL_OR_COMPLEX(sparse_retry, bsv_lstsq_large_retry)
BSV_PICK_REAL_OR_COMPLEX(verifier, bsv_lstsq_verifier)

static bsv_code define(bsv_problem *problem, const bsv_shape *stored, bsv_shape *batch,
                       bsv_error *error) {
    BSV_TRY(bsv_define_matrices(problem, stored, batch, error));
    BSV_TRY(bsv_define_system(problem, stored, batch, error));
    bsv_define_rank(problem, 1);
    return BSV_SUCCESS;
}

/* Beyond this, an expanded matrix overflows the 32-bit indices of LAPACK's workspace. */
enum { LARGEST_EXPANDED_SIZE = 16384 };

/* The retry expands a sparse item, unless that would have more entries than this. */
enum { MOST_RETRIED_ENTRIES = 1 << 22 };

static bool is_too_large_to_retry_dense(const bsv_pattern *pattern) {
    return (int64_t)pattern->rows * pattern->columns > MOST_RETRIED_ENTRIES;
}

static const bsv_cpu_implementation *retry(const bsv_problem *problem) {
    if (problem->pattern && is_too_large_to_retry_dense(problem->pattern))
        return sparse_retry(problem);
    return dense_retry(problem);
}

/* cuSOLVER's QR would factor a shared matrix again for every item. It also stores Q, which for a
 * tall band grows with the square of its size. */
static bool suits_gpu_qr(const bsv_problem *problem) {
    enum { MOST_ENTRIES_PER_ENTRY_OF_R = 16 };
    const bsv_analysis *analysis = problem->analysis;
    return !problem->operands[0].is_shared &&
           (!is_too_large_to_retry_dense(problem->pattern) ||
            (bsv_has_full_column_rank(analysis) &&
             analysis->qr_entries <= MOST_ENTRIES_PER_ENTRY_OF_R * analysis->factor_entries));
}

/* If the pattern lacks full column rank, `auto` starts with the SVD as long as that is affordable.
 * It also copes with singular values that fall smoothly through the cut-off. */
static bool qr_is_worth_trying(const bsv_problem *problem) {
    enum { MOST_AFFORDABLE_ENTRIES = 1 << 24 };
    const bsv_pattern *pattern = problem->pattern;
    return bsv_has_full_column_rank(problem->analysis) ||
           bsv_size_of(problem) > LARGEST_EXPANDED_SIZE ||
           (int64_t)pattern->rows * pattern->columns > MOST_AFFORDABLE_ENTRIES;
}

static const char *why_not_fused(const bsv_problem *problem) {
    const bsv_operand *a = &problem->operands[0];
    if (bsv_type_is_double(problem->type))
        return "takes only single precision";
    if (a->columns > BSV_FUSED_MOST_UNKNOWNS || a->columns > a->rows)
        return "takes at most 8 columns, and no fewer rows";
    return NULL;
}

/* The methods that are one kernel have few threads for an item's right-hand sides. */
static bool has_few_rhs(const bsv_problem *problem) {
    enum { MOST_RHS = 8 };
    return problem->operands[1].columns <= MOST_RHS;
}

/* A nearly square matrix is too often beyond the condition that `fused` solves. */
static bool is_usual_fit(const bsv_problem *problem) {
    return problem->operands[0].rows >= 2 * problem->operands[0].columns && has_few_rhs(problem);
}

static const bsv_method methods[] = {
    {"qr", "cuSOLVER's batched sparse QR", BSV_DEVICE_GPU, .is_sparse = true, .suits = suits_gpu_qr,
     .why_not = bsv_why_not_gpu_sparse_qr, .gpu_bytes = bsv_sparse_qr_bytes,
     .analyze = bsv_analyze_for_qr},
    {"qr", "our own sparse QR, threaded over items", BSV_DEVICE_CPU, .is_sparse = true,
     .suits = qr_is_worth_trying, .cpu = sparse_qr},
    {"dense", "expanded, for LAPACK's SVD", BSV_DEVICE_CPU, .is_sparse = true,
     .max_size = LARGEST_EXPANDED_SIZE, .cpu = dense_retry},
    {"fused", "our own kernel, for tall fits in single precision", BSV_DEVICE_GPU,
     .max_size = BSV_LARGEST_PACKED_SIZE, .why_not = why_not_fused, .suits = is_usual_fit},
    {"jacobi", "our own SVD in one kernel, for dense matrices up to 8", BSV_DEVICE_GPU,
     .max_size = BSV_JACOBI_FIT_MAX_SIZE, .suits = has_few_rhs},
    {"block", "our own QR and SVD, for dense matrices", BSV_DEVICE_GPU,
     .max_size = BSV_LARGEST_PACKED_SIZE, .suits = bsv_jacobi_svd_is_faster},
    {"cusolver", "cuSOLVER's SVD, for dense matrices", BSV_DEVICE_GPU,
     .max_size = BSV_LARGEST_PACKED_SIZE},
    {"lapack", "LAPACK's SVD, for dense matrices", BSV_DEVICE_CPU, .cpu = lapack},
    {0},
};

const bsv_operation bsv_lstsq_operation = {
    .name = "lstsq",
    .summary = "least squares, of minimum norm, for dense or sparse matrices",
    .examples = "  batchsolve lstsq in.h5 out.h5\n"
                "  batchsolve lstsq in.h5 out.h5 --b /measured --rcond 1e-8\n",
    .own_options =
        (const char *const[]){"b", "b-items", "rcond", "row-weights", "rss", "rows", NULL},
    .operands = {{"A", .option = "a"}, {"b", .option = "b", .is_rhs = true}},
    .factorization = BSV_SPARSE_QR,
    .inverted = "A",
    .define = define,
    .methods = methods,
    .retry = retry,
    .verifier = verifier,
};
