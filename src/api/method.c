#include "api/method.h"

#include <inttypes.h>
#include <string.h>

#include "cpu/solver.h"
#include "ops/eigh.h"
#include "ops/factors.h"
#include "ops/system.h"

enum { LARGEST_PACKED_SIZE = 1 << 30 }; /* our kernels add to 32-bit row numbers */
/* Beyond these, expanded matrices overflow the 32-bit indices of LAPACK's workspace and ours. */
enum { LARGEST_DENSE_LU = 32768, LARGEST_DENSE_SVD = 16384 };

static int64_t size_of(const bsv_problem *problem) {
    return bsv_max(problem->operands[0].rows, problem->operands[0].columns);
}

/* Expanding then wastes little, and spares the retries that shared pivots can cause. */
static bool fills_in(const bsv_problem *problem) {
    const double n = (double)size_of(problem);
    return n <= 1024 && problem->analysis->multiply_adds > 0.5 * (n * n * n / 3);
}

/* cuSOLVER has no batched SVD here, so ours wins well beyond shared memory. Its plain sums
 * would lose digits over longer columns. */
static bool jacobi_svd_is_faster(const bsv_problem *problem) {
    const bsv_operand *a = &problem->operands[0];
    return bsv_min(a->rows, a->columns) <= 256 && size_of(problem) <= 4096;
}

static const char *why_not_each(const bsv_problem *problem) {
    return problem->operands[0].is_shared ? "needs a matrix for each item" : NULL;
}

static const char *why_not_plain_eigh(const bsv_problem *problem) {
    return problem->operand_count > 1 ? "takes no B" : NULL;
}

static const char *why_not_plain_lu(const bsv_problem *problem) {
    return problem->options.assume != BSV_ASSUME_GENERAL || problem->options.uplo != BSV_UPLO_BOTH
               ? "takes no --assume or --uplo"
               : why_not_each(problem);
}

static const char *why_not_qr(const bsv_problem *problem) {
    return problem->operands[0].rows < problem->operands[0].columns
               ? "needs at least as many rows as columns"
               : NULL;
}

static const char *why_not_gpu_qr(const bsv_problem *problem) {
    return BSV_WITH_CSRQR ? why_not_qr(problem)
                          : "needs cuSOLVER's csrqrsvBatched, which this build lacks";
}

/* cuSOLVER's QR would factor it again for every item. */
static bool has_a_matrix_each(const bsv_problem *problem) {
    return !problem->operands[0].is_shared;
}

/* Without full rank every item would go on to the SVD, so `auto` starts there if that can serve. */
static bool qr_is_worth_trying(const bsv_problem *problem) {
    return bsv_has_full_column_rank(problem->analysis) || size_of(problem) > LARGEST_DENSE_SVD;
}

/* The matrix, or the reflectors that give its vectors, whose columns are padded. */
static int64_t block_eigh_shared_memory(const bsv_problem *problem) {
    const int64_t n = size_of(problem);
    const int64_t padded =
        n <= BSV_BLOCK_EIGH_SMALL_SIZE ? BSV_BLOCK_EIGH_SMALL_SIZE : BSV_BLOCK_EIGH_MAX_SIZE;
    return n * (problem->options.values_only ? n : padded) * bsv_type_size(problem->type) +
           BSV_STATIC_SHARED_BYTES;
}

const bsv_method bsv_methods[] = {
    {&bsv_eigh_operation, "fused", "our own kernel, for n up to 32", BSV_DEVICE_GPU, BSV_EIGH_FUSED,
     .retry = BSV_EIGH_RETRY, .max_size = BSV_FUSED_MAX_SIZE},
    {&bsv_eigh_operation, "block", "our own kernels, for n up to 64", BSV_DEVICE_GPU,
     BSV_EIGH_BLOCK, .retry = BSV_EIGH_RETRY, .max_size = BSV_BLOCK_EIGH_MAX_SIZE,
     .shared_memory = block_eigh_shared_memory},
    {&bsv_eigh_operation, "syevd", "cuSOLVER's divide and conquer", BSV_DEVICE_GPU, BSV_EIGH_SYEVD,
     .retry = BSV_EIGH_RETRY},
    {&bsv_eigh_operation, "syevj", "cuSOLVER's batched Jacobi", BSV_DEVICE_GPU, BSV_EIGH_SYEVJ,
     .retry = BSV_EIGH_RETRY},
    {&bsv_eigh_operation, "simd", "one small dense matrix for each vector lane", BSV_DEVICE_CPU,
     BSV_EIGH_SIMD, .retry = BSV_EIGH_RETRY, .max_size = BSV_SIMD_MAX_SIZE,
     .why_not = why_not_plain_eigh},
    {&bsv_eigh_operation, "lapack", "LAPACK, threaded over items", BSV_DEVICE_CPU, BSV_EIGH_LAPACK,
     .retry = BSV_EIGH_RETRY},

    {&bsv_solve_operation, "dense", "expanded, for cuBLAS's pivoted LU", BSV_DEVICE_GPU,
     BSV_SOLVE_DENSE, .retry = BSV_SOLVE_RETRY, .is_sparse = true, .max_size = LARGEST_DENSE_LU,
     .suits = fills_in},
    {&bsv_solve_operation, "lu", "our own sparse LU, with pivots that the batch shares",
     BSV_DEVICE_GPU, BSV_SOLVE_LU, .retry = BSV_SOLVE_RETRY, .is_sparse = true},
    {&bsv_solve_operation, "qr", "cuSOLVER's batched sparse QR", BSV_DEVICE_GPU,
     BSV_SPARSE_QR_METHOD, .retry = BSV_SOLVE_RETRY, .is_sparse = true, .why_not = why_not_gpu_qr},
    {&bsv_solve_operation, "dense", "expanded, for LAPACK's pivoted LU", BSV_DEVICE_CPU,
     BSV_SOLVE_DENSE, .retry = BSV_SOLVE_RETRY, .is_sparse = true, .max_size = LARGEST_DENSE_LU,
     .suits = fills_in},
    {&bsv_solve_operation, "klu", "SuiteSparse's KLU, threaded over items", BSV_DEVICE_CPU,
     BSV_SOLVE_KLU, .retry = BSV_SOLVE_RETRY, .is_sparse = true},

    {&bsv_lstsq_operation, "qr", "cuSOLVER's batched sparse QR", BSV_DEVICE_GPU,
     BSV_SPARSE_QR_METHOD, .retry = BSV_LSTSQ_RETRY, .is_sparse = true, .why_not = why_not_gpu_qr,
     .suits = has_a_matrix_each},
    {&bsv_lstsq_operation, "qr", "CXSparse's QR, threaded over items", BSV_DEVICE_CPU,
     BSV_SPARSE_QR_METHOD, .retry = BSV_LSTSQ_RETRY, .is_sparse = true, .why_not = why_not_qr,
     .suits = qr_is_worth_trying},
    {&bsv_lstsq_operation, "dense", "expanded, for LAPACK's SVD", BSV_DEVICE_CPU, BSV_LSTSQ_DENSE,
     .retry = BSV_LSTSQ_RETRY, .is_sparse = true, .max_size = LARGEST_DENSE_SVD},

    {&bsv_solve_operation, "fused", "our own kernel, for dense matrices up to 32", BSV_DEVICE_GPU,
     BSV_DENSE_SOLVE_FUSED, .retry = BSV_SOLVE_RETRY, .max_size = BSV_FUSED_MAX_SIZE,
     .why_not = why_not_each},
    {&bsv_solve_operation, "block", "our own kernels, a block of threads for each dense matrix",
     BSV_DEVICE_GPU, BSV_DENSE_SOLVE_BLOCK, .retry = BSV_SOLVE_RETRY,
     .max_size = BSV_BLOCK_MAX_SIZE},
    {&bsv_solve_operation, "cusolver", "cuSOLVER and cuBLAS, for dense matrices", BSV_DEVICE_GPU,
     BSV_DENSE_SOLVE_CUSOLVER, .retry = BSV_SOLVE_RETRY, .max_size = LARGEST_PACKED_SIZE},
    {&bsv_solve_operation, "simd", "one small dense matrix for each vector lane", BSV_DEVICE_CPU,
     BSV_DENSE_SOLVE_SIMD, .retry = BSV_SOLVE_RETRY, .max_size = BSV_SIMD_MAX_SIZE,
     .why_not = why_not_plain_lu},
    {&bsv_solve_operation, "lapack", "LAPACK, for dense matrices", BSV_DEVICE_CPU,
     BSV_DENSE_SOLVE_LAPACK, .retry = BSV_SOLVE_RETRY},

    {&bsv_inv_operation, "fused", "our own kernel, for dense matrices up to 32", BSV_DEVICE_GPU,
     BSV_DENSE_SOLVE_FUSED, .retry = BSV_SOLVE_RETRY, .max_size = BSV_FUSED_MAX_SIZE},
    {&bsv_inv_operation, "block", "our own kernels, a block of threads for each dense matrix",
     BSV_DEVICE_GPU, BSV_DENSE_SOLVE_BLOCK, .retry = BSV_SOLVE_RETRY,
     .max_size = BSV_BLOCK_MAX_SIZE},
    {&bsv_inv_operation, "cusolver", "cuSOLVER and cuBLAS", BSV_DEVICE_GPU,
     BSV_DENSE_SOLVE_CUSOLVER, .retry = BSV_SOLVE_RETRY, .max_size = LARGEST_PACKED_SIZE},
    {&bsv_inv_operation, "lapack", "LAPACK, threaded over items", BSV_DEVICE_CPU,
     BSV_DENSE_SOLVE_LAPACK, .retry = BSV_SOLVE_RETRY},

    {&bsv_lstsq_operation, "block", "our own QR and SVD, for dense matrices", BSV_DEVICE_GPU,
     BSV_DENSE_LSTSQ_BLOCK, .retry = BSV_LSTSQ_RETRY, .max_size = LARGEST_PACKED_SIZE,
     .suits = jacobi_svd_is_faster},
    {&bsv_lstsq_operation, "cusolver", "cuSOLVER's SVD, for dense matrices", BSV_DEVICE_GPU,
     BSV_DENSE_LSTSQ_CUSOLVER, .retry = BSV_LSTSQ_RETRY, .max_size = LARGEST_PACKED_SIZE},
    {&bsv_lstsq_operation, "lapack", "LAPACK's SVD, for dense matrices", BSV_DEVICE_CPU,
     BSV_DENSE_LSTSQ_LAPACK, .retry = BSV_LSTSQ_RETRY},

    {&bsv_cholesky_operation, "fused", "our own kernel, for dense matrices up to 32",
     BSV_DEVICE_GPU, BSV_CHOLESKY_FUSED, .retry = BSV_CHOLESKY_RETRY,
     .max_size = BSV_FUSED_MAX_SIZE},
    {&bsv_cholesky_operation, "block", "our own kernels, a block of threads for each dense matrix",
     BSV_DEVICE_GPU, BSV_CHOLESKY_BLOCK, .retry = BSV_CHOLESKY_RETRY,
     .max_size = BSV_BLOCK_MAX_SIZE},
    {&bsv_cholesky_operation, "cusolver", "cuSOLVER", BSV_DEVICE_GPU, BSV_CHOLESKY_CUSOLVER,
     .retry = BSV_CHOLESKY_RETRY, .max_size = LARGEST_PACKED_SIZE},
    {&bsv_cholesky_operation, "simd", "one small dense matrix for each vector lane", BSV_DEVICE_CPU,
     BSV_CHOLESKY_SIMD, .retry = BSV_CHOLESKY_RETRY, .max_size = BSV_SIMD_MAX_SIZE},
    {&bsv_cholesky_operation, "lapack", "LAPACK, threaded over items", BSV_DEVICE_CPU,
     BSV_CHOLESKY_LAPACK, .retry = BSV_CHOLESKY_RETRY},

    {&bsv_svd_operation, "fused", "our own kernel, for dense matrices up to 32", BSV_DEVICE_GPU,
     BSV_SVD_FUSED, .retry = BSV_SVD_RETRY, .max_size = BSV_FUSED_MAX_SIZE},
    {&bsv_svd_operation, "block", "our own kernels, a block of threads for each dense matrix",
     BSV_DEVICE_GPU, BSV_SVD_BLOCK, .retry = BSV_SVD_RETRY, .max_size = LARGEST_PACKED_SIZE,
     .suits = jacobi_svd_is_faster},
    {&bsv_svd_operation, "cusolver", "cuSOLVER", BSV_DEVICE_GPU, BSV_SVD_CUSOLVER,
     .retry = BSV_SVD_RETRY, .max_size = LARGEST_PACKED_SIZE},
    {&bsv_svd_operation, "lapack", "LAPACK, threaded over items", BSV_DEVICE_CPU, BSV_SVD_LAPACK,
     .retry = BSV_SVD_RETRY},
    {0},
};

const char *const bsv_device_names[] = {"auto", "cpu", "gpu", NULL};

const char *bsv_device_name(bsv_device device) {
    return bsv_device_names[device];
}

bsv_code bsv_method_complete_analysis(const bsv_method *method, bsv_analysis *analysis,
                                      int64_t items, bsv_sample_reader read, void *context,
                                      int64_t limit, bsv_error *error) {
    if (!bsv_has_full_column_rank(analysis))
        return BSV_SUCCESS;
    if (method->id == BSV_SPARSE_QR_METHOD)
        return bsv_analyze_qr(analysis, error);
    if (method->id != BSV_SOLVE_LU || analysis->program.slot)
        return BSV_SUCCESS;
    return bsv_choose_pivots(analysis, items, read, context, limit, error);
}

static bool is_named(const bsv_method *method, const bsv_operation *operation, const char *name) {
    return method->operation == operation && (!strcmp(name, "auto") || !strcmp(method->name, name));
}

bsv_code bsv_method_device(const bsv_operation *operation, const char *name, bsv_device *device,
                           bsv_error *error) {
    if (strcmp(name, "auto") == 0)
        return BSV_SUCCESS;
    bsv_text known = {"auto,"};
    bool runs_on[BSV_DEVICE_GPU + 1] = {false};
    for (const bsv_method *method = bsv_methods; method->operation; method++) {
        bsv_text listed = {""};
        bsv_append(listed.text, sizeof listed.text, " %s,", method->name);
        if (method->operation == operation && !strstr(known.text, listed.text))
            bsv_append(known.text, sizeof known.text, "%s", listed.text);
        runs_on[method->device] |= is_named(method, operation, name);
    }
    if (runs_on[BSV_DEVICE_CPU] && runs_on[BSV_DEVICE_GPU])
        return BSV_SUCCESS;
    if (!runs_on[BSV_DEVICE_CPU] && !runs_on[BSV_DEVICE_GPU])
        return BSV_FAIL(error, BSV_INVALID, "%s has no method '%s'; --method expects one of: %.*s",
                        operation->name, name, (int)strlen(known.text) - 1, known.text);
    const bsv_device only = runs_on[BSV_DEVICE_CPU] ? BSV_DEVICE_CPU : BSV_DEVICE_GPU;
    if (*device != BSV_DEVICE_AUTO && *device != only)
        return BSV_FAIL(error, BSV_INVALID, "--method %s runs on the %s, but --device is %s", name,
                        bsv_device_name(only), bsv_device_name(*device));
    *device = only;
    return BSV_SUCCESS;
}

static bsv_code check_serves(const bsv_method *method, const bsv_problem *problem,
                             int64_t shared_memory, bsv_error *error) {
    const char *reason = method->why_not ? method->why_not(problem) : NULL;
    if (reason)
        return BSV_FAIL(error, BSV_INVALID, "method %s on the %s %s", method->name,
                        bsv_device_name(method->device), reason);
    if (method->max_size > 0 && size_of(problem) > method->max_size)
        return BSV_FAIL(error, BSV_INVALID,
                        "method %s serves n up to %" PRId64 ", and here n = %" PRId64, method->name,
                        method->max_size, size_of(problem));
    if (shared_memory > 0 && method->shared_memory &&
        method->shared_memory(problem) > shared_memory)
        return BSV_FAIL(
            error, BSV_INVALID,
            "method %s needs %s of shared memory for this size and type, and this GPU has %s",
            method->name, bsv_bytes_text(method->shared_memory(problem)).text,
            bsv_bytes_text(shared_memory).text);
    return BSV_SUCCESS;
}

bool bsv_method_suits(const bsv_method *method, const bsv_problem *problem) {
    return !method->suits || method->suits(problem);
}

bsv_code bsv_method_choose(const bsv_problem *problem, const char *name, bsv_device device,
                           const bsv_method **method, bsv_error *error) {
    return bsv_method_choose_within(problem, name, device, 0, method, error);
}

bsv_code bsv_method_choose_within(const bsv_problem *problem, const char *name, bsv_device device,
                                  int64_t shared_memory, const bsv_method **method,
                                  bsv_error *error) {
    *method = NULL;
    bsv_text reasons = {""};
    bsv_error_set(error, BSV_INVALID, "%s has no method%s%s for %s matrices on the %s",
                  problem->operation->name, strcmp(name, "auto") ? " " : "",
                  strcmp(name, "auto") ? name : "", problem->pattern ? "sparse" : "dense",
                  bsv_device_name(device));
    for (const bsv_method *entry = bsv_methods; entry->operation; entry++) {
        if (entry->device != device || entry->is_sparse != (problem->pattern != NULL) ||
            !is_named(entry, problem->operation, name))
            continue;
        if (check_serves(entry, problem, shared_memory, error)) {
            bsv_append(reasons.text, sizeof reasons.text, "%s%s", *reasons.text ? "; " : "",
                       error->message);
            continue;
        }
        *method = entry;
        if (bsv_method_suits(entry, problem))
            break;
    }
    if (*method)
        return BSV_SUCCESS;
    return *reasons.text ? BSV_FAIL(error, BSV_INVALID, "%s", reasons.text) : BSV_INVALID;
}
