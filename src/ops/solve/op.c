/* The operation solve: its results, its options and its methods. It solves A x = b for square A,
 * dense or sparse. */

#include "core/bounds.h"
#include "cpu/instruction_set.h"
#include "linalg/cudss_memory.h"
#include "linalg/sparse_lu.h"
#include "linalg/system.h"
#include "sparse/front_pivots.h"

BSV_PICK_BY_INSTRUCTION_SET(simd, bsv_solve_simd)
BSV_PICK_BY_TYPE(lapack, bsv_system_lapack)
BSV_PICK_REAL_OR_COMPLEX(retry, bsv_system_retry)
BSV_PICK_BY_TYPE(klu, bsv_solve_klu)
BSV_PICK_BY_TYPE(general_superlu, bsv_solve_superlu)
BSV_PICK_BY_TYPE(expanded, bsv_solve_expanded)
BSV_PICK_REAL_OR_COMPLEX(verifier, bsv_solve_verifier)

static bsv_code define(bsv_problem *problem, const bsv_shape *stored, bsv_shape *batch,
                       bsv_error *error) {
    BSV_TRY(bsv_define_matrices(problem, stored, batch, error));
    BSV_TRY(bsv_define_system(problem, stored, batch, error));
    if (problem->options.with_logdet)
        bsv_define_scalar_result(problem, "logdet", bsv_type_real(problem->type));
    return bsv_define_square_system(problem, error);
}

/* Beyond this, an expanded matrix overflows the 32-bit indices of LAPACK's workspace and ours. */
enum { LARGEST_EXPANDED_SIZE = 32768 };

/* Whether the pattern is small, and its sparse LU takes more than half the n³/3 multiply-adds of a
 * dense one. Expanding the matrix then wastes little, and spares the retries that pivots shared by
 * the batch can cause. */
static bool fills_in(const bsv_problem *problem) {
    const double n = (double)bsv_size_of(problem);
    return n <= 1024 && problem->analysis->multiply_adds > 0.5 * (n * n * n / 3);
}

static bool has_large_factors(const bsv_problem *problem) {
    return problem->analysis->prefers_supernodes;
}

static bool never(const bsv_problem *problem) {
    (void)problem;
    return false;
}

static int64_t expanded_bytes(const bsv_problem *problem, int64_t matrices) {
    const int64_t n = bsv_size_of(problem);
    return bsv_mul(bsv_mul(n * n, matrices), bsv_type_size(problem->type));
}

static bsv_code analyze_for_cudss(bsv_analysis *analysis, const bsv_analysis_input *input,
                                  bsv_error *error) {
    analysis->depends_on_sample = true;
    return analysis->moved_rows ? BSV_SUCCESS
                                : bsv_match_sample(analysis->pattern, input->items, input->read,
                                                   input->context, &analysis->moved_rows, error);
}

static const char *why_not_general(const bsv_problem *problem) {
    return problem->options.assume != BSV_ASSUME_GENERAL ? "takes no --assume" : NULL;
}

static const char *why_not_qr(const bsv_problem *problem) {
    return why_not_general(problem) ? why_not_general(problem) : bsv_why_not_gpu_sparse_qr(problem);
}

/* A positive definite matrix needs no other pivots than those of the retry. */
static const bsv_cpu_implementation *superlu(const bsv_problem *problem) {
    return problem->options.assume == BSV_ASSUME_SPD ? retry(problem) : general_superlu(problem);
}

static const char *why_not_fused(const bsv_problem *problem) {
    return problem->options.with_logdet ? "gives no logdet" : bsv_why_not_shared(problem);
}

static const bsv_method methods[] = {
    {"dense", "expanded, for cuBLAS's pivoted LU", BSV_DEVICE_GPU, .is_sparse = true,
     .max_size = LARGEST_EXPANDED_SIZE, .why_not = why_not_general, .suits = fills_in,
     .gpu_bytes = expanded_bytes},
    {"qr", "cuSOLVER's batched sparse QR", BSV_DEVICE_GPU, .is_sparse = true, .why_not = why_not_qr,
     .suits = never, .gpu_bytes = bsv_sparse_qr_bytes, .analyze = bsv_analyze_for_qr},
    {"cudss", "NVIDIA's cuDSS, if it is installed", BSV_DEVICE_GPU, .is_sparse = true,
     .needs_cudss = true, .why_not = why_not_general, .suits = never, .gpu_bytes = bsv_cudss_bytes,
     .analyze = analyze_for_cudss},
    BSV_FRONTAL_METHOD,
    BSV_SPARSE_LU_METHOD,
    {"dense", "expanded, for LAPACK's pivoted LU", BSV_DEVICE_CPU, .is_sparse = true,
     .max_size = LARGEST_EXPANDED_SIZE, .why_not = why_not_general, .suits = fills_in,
     .cpu = expanded},
    {"superlu", "SuperLU's supernodes, for large sparse matrices", BSV_DEVICE_CPU,
     .is_sparse = true, .supernodes = BSV_SUPERNODAL, .why_not = bsv_why_not_triangular,
     .suits = has_large_factors, .analyze = bsv_analyze_for_supernodes, .cpu = superlu},
    {"klu", "SuiteSparse's KLU, threaded over items", BSV_DEVICE_CPU, .is_sparse = true,
     .why_not = bsv_why_not_definite, .cpu = klu},
    {"fused", "our own kernel, for dense matrices up to 32", BSV_DEVICE_GPU,
     .max_size = BSV_FUSED_MAX_SIZE, .why_not = why_not_fused},
    {"block", "our own kernels, a block of threads for each dense matrix", BSV_DEVICE_GPU,
     .max_size = BSV_BLOCK_MAX_SIZE},
    {"cusolver", "cuSOLVER and cuBLAS, for dense matrices", BSV_DEVICE_GPU,
     .max_size = BSV_LARGEST_PACKED_SIZE},
    {"simd", "one small dense matrix for each vector lane", BSV_DEVICE_CPU,
     .max_size = BSV_SIMD_MAX_SIZE, .cpu = simd, .why_not = bsv_why_not_plain_lu},
    {"lapack", "LAPACK, for dense matrices", BSV_DEVICE_CPU, .cpu = lapack},
    {0},
};

const bsv_operation bsv_solve_operation = {
    .name = "solve",
    .summary = "A x = b, for square matrices, dense or sparse",
    .examples = "  batchsolve solve in.h5 out.h5\n"
                "  mpirun -n 4 batchsolve solve in.h5 out.h5 --a /K --b loads.h5:/f --uplo lower\n"
                "  batchsolve solve in.h5 out.h5 --assume spd --dry-run\n",
    .own_options =
        (const char *const[]){"b", "b-items", "assume", "uplo", "rcond", "keep-ill-conditioned",
                              "rows", "quadratic", "adjoint", "transpose", NULL},
    .operands = {{"A", .option = "a"}, {"b", .option = "b", .is_rhs = true}},
    .needs_square = true,
    .factorization = BSV_SPARSE_LU,
    .inverted = "A",
    .define = define,
    .methods = methods,
    .retry = retry,
    .verifier = verifier,
};
