/* The operation eigh: its results, its options and its methods. It solves A v = λ v for Hermitian
 * A, or A v = λ B v with B Hermitian positive definite. */
#include <inttypes.h>
#include <math.h>

#include "core/bounds.h"
#include "cpu/instruction_set.h"
#include "linalg/eigh.h"
#include "linalg/sparse_lu.h"
#include "linalg/system.h"
#include "ops/eigh/op.h"
#include "sparse/front_pivots.h"

BSV_PICK_BY_INSTRUCTION_SET(simd, bsv_eigh_simd)
BSV_PICK_BY_TYPE(lapack, bsv_eigh_lapack)
BSV_PICK_REAL_OR_COMPLEX(dense_retry, bsv_eigh_retry)
BSV_PICK_REAL_OR_COMPLEX(dense_verifier, bsv_eigh_verifier)
BSV_PICK_REAL_OR_COMPLEX(lanczos, bsv_eigh_lanczos)
BSV_PICK_REAL_OR_COMPLEX(lanczos_verifier, bsv_eigh_lanczos_verifier)

static const bsv_cpu_implementation *retry(const bsv_problem *problem) {
    return problem->pattern ? lanczos(problem) : dense_retry(problem);
}

static const bsv_cpu_implementation *verifier(const bsv_problem *problem) {
    return problem->pattern ? lanczos_verifier(problem) : dense_verifier(problem);
}

/* Lanczos is faster for a few of the lowest pairs of a large matrix. Only it takes --near, or a B
 * with empty rows. */
static bool prefers_sparse(const bsv_options *options, const bsv_sparse_facts *facts) {
    enum { MOST_DENSE_ROWS = 256, LEAST_ROWS_PER_PAIR = 12 };
    const bsv_range subset = options->subset;
    if (options->near != 0)
        return true;
    if (!subset.given || subset.start < 0 || subset.stop <= 0 || subset.stop > facts->rows)
        return false;
    return facts->b_lacks_diagonal ||
           (facts->rows > MOST_DENSE_ROWS && subset.stop <= facts->rows / LEAST_ROWS_PER_PAIR);
}

/* Checks the options that concern the method lanczos, and sets its default tolerance. The rounding
 * error of an inner product grows with the root of its length. */
static bsv_code define_lanczos(bsv_problem *problem, bsv_error *error) {
    bsv_options *options = &problem->options;
    const char *asked = options->near != 0 ? "--near" : "--method lanczos";
    if (!problem->pattern && (options->near != 0 || options->storage == BSV_WISH_SPARSE))
        return BSV_FAIL(error, BSV_INVALID,
                        "%s needs a sparse A, and a B that is sparse or absent; it does "
                        "not go with another method, --gram, --offset, --project or --derivatives",
                        asked);
    if (!problem->pattern)
        return BSV_SUCCESS;
    if (!options->subset.given || options->subset.start < 0 || options->subset.stop < 0 ||
        (options->near != 0 && options->subset.start != 0))
        return BSV_FAIL(error, BSV_INVALID,
                        "%s needs --subset 0:K, for the K eigenvalues that are %s", asked,
                        options->near != 0 ? "nearest" : "lowest");
    if (options->tolerance == 0)
        options->tolerance =
            bsv_type_epsilon(problem->type) *
            fmax(bsv_sparse_epsilons(problem->pattern), 2 * sqrt(problem->pattern->rows));
    return BSV_SUCCESS;
}

/* Defines the operand B, which must have A's size, and broadcasts the batch shapes of A and B into
 * `batch`. */
static bsv_code define_b(bsv_problem *problem, const bsv_shape *stored, bsv_shape *batch,
                         bsv_error *error) {
    const bsv_operand *a = &problem->operands[0];
    bsv_operand *b = &problem->operands[1];
    if (stored[1].rank >= 2)
        *b = bsv_matrix_operand(problem, &stored[1]);
    if (b->rows == a->rows && b->columns == a->rows && bsv_broadcast(&a->batch, &b->batch, batch))
        return BSV_SUCCESS;
    return BSV_FAIL(error, BSV_INVALID,
                    "A has shape %s and B has shape %s; B may have A's shape or be (%" PRId64
                    ", %" PRId64 "), and a batch axis of length 1 is shared",
                    bsv_shape_text(&stored[0]).text, bsv_shape_text(&stored[1]).text, a->rows,
                    a->rows);
}

static bsv_code define(bsv_problem *problem, const bsv_shape *stored, bsv_shape *batch,
                       bsv_error *error) {
    BSV_TRY(bsv_define_matrices(problem, stored, batch, error));
    if (problem->operand_count > 1)
        BSV_TRY(define_b(problem, stored, batch, error));
    BSV_TRY(define_lanczos(problem, error));
    const int64_t n = problem->operands[0].rows;
    bsv_range *subset = &problem->options.subset;
    if (!bsv_range_resolve(subset, n) || subset->start == subset->stop)
        return BSV_FAIL(error, BSV_INVALID,
                        "each matrix has %" PRId64 " eigenvalue%s; --subset LO:HI expects "
                        "0 <= LO < HI <= %" PRId64 ", where a negative end counts back from there",
                        n, bsv_plural(n), n);
    const int64_t k = subset->stop - subset->start;
    bsv_define_vector_result(problem, "eigenvalues", bsv_type_real(problem->type), k)->role =
        BSV_VALUES;
    if (!problem->options.values_only) {
        bsv_result *vectors = bsv_define_matrix_result(problem, "eigenvectors", n, k);
        vectors->role = BSV_VECTORS_IN_COLUMNS;
        vectors->has_rows = true;
    }
    bsv_define_least_rcond(problem);
    bsv_define_work(problem, problem->options.values_only ? 2 : 10);
    return BSV_SUCCESS;
}

static const char *why_not_plain_eigh(const bsv_problem *problem) {
    return problem->operand_count > 1 ? "takes no B" : NULL;
}

static const char *why_not_lowest(const bsv_problem *problem) {
    return problem->options.near != 0 ? "finds only the lowest pairs, so --near needs the cpu"
                                      : NULL;
}

/* The GPU's basis is wide, and one thread block decomposes the matrix of its size. */
static bool has_few_modes(const bsv_problem *problem) {
    enum { MOST_PAIRS = 128, ROWS_PER_VECTOR = 16 };
    const int64_t wanted = problem->options.subset.stop;
    return wanted <= MOST_PAIRS &&
           bsv_size_of(problem) >= ROWS_PER_VECTOR * bsv_basis_vectors(wanted);
}

/* The factors, the basis and its products with any B, the vectors of the solves, and the matrices.
 */
static int64_t lanczos_bytes(const bsv_problem *problem, int64_t matrices) {
    const int64_t size = bsv_type_is_complex(problem->type) ? 16 : 8, n = bsv_size_of(problem);
    const int64_t basis =
        bsv_mul(bsv_basis_vectors(problem->options.subset.stop) + BSV_MODE_BLOCK, n);
    const int64_t numbers =
        bsv_add(bsv_mul(problem->operand_count, bsv_add(basis, problem->pattern->count)),
                BSV_MODE_BLOCK * (n + problem->analysis->tree.below_count));
    return bsv_add(bsv_front_bytes(problem->analysis, 1, size, matrices),
                   bsv_mul(bsv_mul(numbers, size), matrices));
}

static bsv_code analyze_for_fronts(bsv_analysis *analysis, const bsv_analysis_input *input,
                                   bsv_error *error) {
    BSV_TRY(bsv_analyze_for_supernodes(analysis, input, error));
    return bsv_analyze_for_fronts(analysis, input, error);
}

static const bsv_method methods[] = {
    {"lanczos", "shift-and-invert Lanczos, for the lowest pairs of sparse matrices", BSV_DEVICE_GPU,
     .is_sparse = true, .why_not = why_not_lowest, .suits = has_few_modes,
     .gpu_bytes = lanczos_bytes, .analyze = analyze_for_fronts},
    {"lanczos", "shift-and-invert Lanczos, for a few pairs of sparse matrices", BSV_DEVICE_CPU,
     .is_sparse = true, .supernodes = BSV_SUPERNODAL, .analyze = bsv_analyze_for_supernodes,
     .cpu = retry},
    {"fused", "our own kernel, for n up to 32, or 40 in float32", BSV_DEVICE_GPU,
     .max_size_for = bsv_fused_eigh_max_size},
    {"block", "our own kernels, for n up to 512", BSV_DEVICE_GPU,
     .max_size = BSV_BLOCK_EIGH_MAX_SIZE, .shared_memory = bsv_block_eigh_shared_memory},
    {"syevd", "cuSOLVER's divide and conquer", BSV_DEVICE_GPU, .max_size = 0},
    {"syevj", "cuSOLVER's batched Jacobi", BSV_DEVICE_GPU, .max_size = 0},
    {"simd", "one small dense matrix for each vector lane", BSV_DEVICE_CPU,
     .max_size = BSV_SIMD_MAX_SIZE, .cpu = simd, .why_not = why_not_plain_eigh},
    {"lapack", "LAPACK, threaded over items", BSV_DEVICE_CPU, .cpu = lapack},
    {0},
};

const bsv_operation bsv_eigh_operation = {
    .name = "eigh",
    .summary = "eigenvalues and eigenvectors of Hermitian or real symmetric matrices",
    .examples =
        "  batchsolve eigh in.h5 out.h5\n"
        "  mpirun -n 4 batchsolve eigh in.h5 out.h5 --a /hamiltonian --subset 0:4\n"
        "  batchsolve eigh in.h5 out.h5 --a /H --b /overlap\n"
        "  batchsolve eigh model.h5 modes.h5 --a /K --b /M --subset 0:10\n"
        "  batchsolve eigh in.h5 bands.h5 --values-only --precision single --json\n"
        "  batchsolve eigh si.h5 dos.h5 --grid 64x64x64 --project basis --histogram -7:17:1200\n",
    .own_options =
        (const char *const[]){"values-only", "subset", "near", "uplo", "phase", "b", "rows",
                              "project", "derivatives", "histogram", "broadening", NULL},
    .operands = {{"A", .option = "a"}, {"B", .option = "b", .is_optional = true}},
    .needs_square = true,
    .is_hermitian = true,
    .solves_subsets = true,
    .factorization = BSV_SPARSE_LDL,
    .prefers_sparse = prefers_sparse,
    .inverted = "B",
    .define = define,
    .methods = methods,
    .retry = retry,
    .verifier = verifier,
};
