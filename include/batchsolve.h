/* batchsolve: checked solutions of large batches of matrix problems, on CPUs and NVIDIA GPUs.
 *
 * A batch is `count` items one after another, with no gaps. Matrices are row by row unless the
 * options say "order=column", which holds for the results too. Inputs are only read, and no result
 * may overlap another array. Every item gets a status; the results of one that fails are NaN, and
 * no other item is affected. A call that returns BSV_SUCCESS has only given every item a status.
 *
 * `options` is NULL, or words separated by spaces, as on the command line but without the dashes:
 *
 *     order=row|column  no-check  tolerance=X  method=NAME  threads=N
 *     device=auto|cpu|gpu  gpu=N    where arrays in host memory are solved; gpu=N means device=gpu
 *     shared-a  shared-b            that operand is one item, which serves the whole batch
 *     values-only  subset=LO:HI  uplo=lower|upper  phase=largest|first|last
 *     assume=general|spd|lower|upper  rcond=X  keep-ill-conditioned
 *     adjoint  transpose    solve Aᴴ x = b or Aᵀ x = b
 *     near=X            with subset=0:K and a sparse A, the K eigenvalues nearest to X
 *     made-in-single    the matrices were made in single precision, and are judged by its eps
 *     scale=X  shift=X  solve scale·A + shift·I; X may be complex, such as 1-0.1j
 *
 * These options change the shapes of the arrays, so they are for plans with named arrays:
 *
 *     grid=AxBxC  gram=rows|columns  rows=3,17,40  diagonal  quadratic  project=basis  derivatives
 *     packed=lower-by-rows|upper-by-rows  b-items=vectors|matrices  rss
 *     mean-over=AXES  sum-over=AXES  histogram=LO:HI:BINS  broadening=W  skip-failed
 *
 * The library never prints or exits. A plan may be used by one thread at a time, and separate plans
 * by separate threads. While items are solved on the CPU, OpenBLAS is held to one thread. */
#ifndef BATCHSOLVE_H
#define BATCHSOLVE_H

#include <stdint.h>

#define BSV_API __attribute__((visibility("default")))

#ifdef __cplusplus
extern "C" {
#endif

/* Complex numbers are pairs of reals, the real part first. On a GPU an array must be aligned to the
 * size of its elements. */
typedef enum {
    BSV_FLOAT32,
    BSV_FLOAT64,
    BSV_COMPLEX64,
    BSV_COMPLEX128,
    /* These are for rank, status and count, and any of them may serve a mask or sizes. */
    BSV_INT32,
    BSV_UINT8,
    BSV_INT64
} bsv_type;

/* The most axes of an array. */
enum { BSV_MAX_AXES = 32 };

/* The outcome of a call. */
typedef enum {
    BSV_SUCCESS = 0,
    BSV_FAILED = 1,  /* a device, a library or the system failed */
    BSV_INVALID = 2, /* the request cannot be served as it stands */
    BSV_NO_MEMORY = 3
} bsv_code;

/* Set by a call that fails, and left alone by others. Every function takes NULL for it. */
typedef struct {
    bsv_code code;
    char message[2048];
} bsv_error;

/* The outcome for one item of a batch, as stored in an output's /status. */
typedef enum {
    BSV_OK = 0,
    BSV_NONFINITE = 1,
    BSV_NOT_HERMITIAN = 2,
    BSV_NOT_POSITIVE_DEFINITE = 3,
    BSV_SINGULAR = 4,
    BSV_ILL_CONDITIONED = 5, /* its rcond is kept */
    BSV_NO_CONVERGENCE = 6,
    BSV_INACCURATE = 7,
    BSV_SKIPPED = 8,   /* by the mask; this is no failure */
    BSV_UNDEFINED = 9, /* the matrix has no such function in its type */
    BSV_PENDING = 255
} bsv_status;

/* The library's version, such as "1.2.3". */
BSV_API const char *bsv_version(void);

/* The name of a status, such as "not_hermitian"; "unknown" for any other number. */
BSV_API const char *bsv_status_name(unsigned status);

/* `where` all arrays of a call lie: BSV_HOST, or for GPU memory a cudaStream_t of that GPU, with
 * NULL for the default stream. The call follows the work that is queued on the stream, and returns
 * when its results are complete. */
#define BSV_HOST ((void *)-1)

/* ---- One call. `status` and `residual` have an entry for each item. With no-check, `residual` and
 * `rcond` may be NULL, and with values-only so may the vectors. Values, rcond and logdet are real.
 */

/* A v = λ v for Hermitian n × n matrices, or A v = λ B v if `b` is not NULL. Each item has k
 * ascending values and n × k vectors, where k is n or the length of the subset. */
BSV_API bsv_code bsv_eigh(void *where, bsv_type type, int64_t count, int64_t n, const void *a,
                          const void *b, void *values, void *vectors, uint8_t *status,
                          float *residual, const char *options, bsv_error *error);

/* A X = B, where B and X are n × sides. */
BSV_API bsv_code bsv_solve(void *where, bsv_type type, int64_t count, int64_t n, int64_t sides,
                           const void *a, const void *b, void *x, void *rcond, uint8_t *status,
                           float *residual, const char *options, bsv_error *error);

/* The inverse of n × n matrices. */
BSV_API bsv_code bsv_inv(void *where, bsv_type type, int64_t count, int64_t n, const void *a,
                         void *inverse, void *rcond, uint8_t *status, float *residual,
                         const char *options, bsv_error *error);

/* det A = sign · exp(logabsdet). `sign` has the type of A, and `logabsdet` is real. */
BSV_API bsv_code bsv_slogdet(void *where, bsv_type type, int64_t count, int64_t n, const void *a,
                             void *sign, void *logabsdet, void *rcond, uint8_t *status,
                             float *residual, const char *options, bsv_error *error);

/* A = L Lᴴ, with zeros above L's diagonal, and the logarithm of det A. */
BSV_API bsv_code bsv_cholesky(void *where, bsv_type type, int64_t count, int64_t n, const void *a,
                              void *l, void *logdet, uint8_t *status, float *residual,
                              const char *options, bsv_error *error);

/* The n × sides X of least norm that minimizes ‖A X − B‖, for m × n matrices, and their ranks. */
BSV_API bsv_code bsv_lstsq(void *where, bsv_type type, int64_t count, int64_t m, int64_t n,
                           int64_t sides, const void *a, const void *b, void *x, int32_t *rank,
                           uint8_t *status, float *residual, const char *options, bsv_error *error);

/* A = U S Vh for m × n matrices. With k = min(m, n), U is m × k, S has k descending values, and Vh
 * is k × n. With a subset, k is its length. */
BSV_API bsv_code bsv_svd(void *where, bsv_type type, int64_t count, int64_t m, int64_t n,
                         const void *a, void *u, void *s, void *vh, uint8_t *status,
                         float *residual, const char *options, bsv_error *error);

/* A V = V Λ for general n × n matrices. `values` and `vectors` are complex, in the precision of A.
 * With values-only, the other two results may be NULL. */
BSV_API bsv_code bsv_eig(void *where, bsv_type type, int64_t count, int64_t n, const void *a,
                         void *values, void *vectors, void *rcond, uint8_t *status, float *residual,
                         const char *options, bsv_error *error);

/* Functions of n × n matrices. bsv_powm needs the option power, as in "power=-0.5". */
BSV_API bsv_code bsv_expm(void *where, bsv_type type, int64_t count, int64_t n, const void *a,
                          void *exponential, uint8_t *status, float *residual, const char *options,
                          bsv_error *error);
BSV_API bsv_code bsv_logm(void *where, bsv_type type, int64_t count, int64_t n, const void *a,
                          void *logarithm, uint8_t *status, float *residual, const char *options,
                          bsv_error *error);
BSV_API bsv_code bsv_sqrtm(void *where, bsv_type type, int64_t count, int64_t n, const void *a,
                           void *root, uint8_t *status, float *residual, const char *options,
                           bsv_error *error);
BSV_API bsv_code bsv_powm(void *where, bsv_type type, int64_t count, int64_t n, const void *a,
                          void *power, uint8_t *status, float *residual, const char *options,
                          bsv_error *error);

/* A = Q R for m × n matrices. With k = min(m, n), Q is m × k and R is k × n. */
BSV_API bsv_code bsv_qr(void *where, bsv_type type, int64_t count, int64_t m, int64_t n,
                        const void *a, void *q, void *r, uint8_t *status, float *residual,
                        const char *options, bsv_error *error);

/* The n × m pseudoinverse of m × n matrices, and their ranks. */
BSV_API bsv_code bsv_pinv(void *where, bsv_type type, int64_t count, int64_t m, int64_t n,
                          const void *a, void *pseudoinverse, int32_t *rank, uint8_t *status,
                          float *residual, const char *options, bsv_error *error);

/* bsv_solve and bsv_lstsq for sparse matrices of one pattern, which is as for bsv_plan_sparse. An
 * item of `values` has an entry for each index. B and X are dense. */
BSV_API bsv_code bsv_solve_csr(void *where, bsv_type type, int64_t count, int64_t n, int64_t sides,
                               const int32_t *indptr, const int32_t *indices, const void *values,
                               const void *b, void *x, void *rcond, uint8_t *status,
                               float *residual, const char *options, bsv_error *error);
BSV_API bsv_code bsv_lstsq_csr(void *where, bsv_type type, int64_t count, int64_t m, int64_t n,
                               int64_t sides, const int32_t *indptr, const int32_t *indices,
                               const void *values, const void *b, void *x, int32_t *rank,
                               uint8_t *status, float *residual, const char *options,
                               bsv_error *error);

/* ---- Factors that are kept for many solves, such as those of a Newton loop. They are computed on
 * the CPU, all arrays are in host memory, and one thread at a time may use them. */

typedef struct bsv_factors bsv_factors;

/* Factors `count` n × n matrices, and gives each a status, and an rcond unless that is NULL. They
 * are dense if `indptr` and `indices` are NULL, and else as for bsv_solve_csr. Nothing of the
 * caller's is needed afterwards. The options are assume, uplo, rcond, keep-ill-conditioned,
 * tolerance, order and threads. On failure `*factors` is NULL. */
BSV_API bsv_code bsv_factor(bsv_factors **factors, bsv_type type, int64_t count, int64_t n,
                            const int32_t *indptr, const int32_t *indices, const void *a,
                            void *rcond, uint8_t *status, const char *options, bsv_error *error);

/* A X = B, or Aᴴ X = B if `adjoint` is not 0, for `count` items of n × sides. That is the number of
 * the matrices, or any number if there is one. An item whose matrix has failed gets its status. */
BSV_API bsv_code bsv_factors_solve(bsv_factors *factors, int adjoint, int64_t count, int64_t sides,
                                   const void *b, void *x, uint8_t *status, float *residual,
                                   bsv_error *error);

/* Frees factors. It takes NULL too. */
BSV_API void bsv_factors_destroy(bsv_factors *factors);

/* ---- Plans keep workspace, and a pattern's analysis and pivots, from call to call. */

typedef struct bsv_plan bsv_plan;

/* Makes a plan for an `operation` such as "eigh". Its types and sizes come from the arrays that are
 * bound to it. On failure `*plan` is NULL. */
BSV_API bsv_code bsv_plan_create(bsv_plan **plan, const char *operation, const char *options,
                                 bsv_error *error);

/* Gives the plan one input or result by its name, in place of any earlier array of that name. The
 * inputs are "A", and "b" or eigh's "B". The results are named as an output's datasets, and include
 * "status" and "residual". The array is not touched before bsv_plan_run.
 *
 * `shape` has the batch's axes, if any, and then those of one item, up to BSV_MAX_AXES in all, with
 * rows before columns whatever the option order. An input's batch axis of length 1 is broadcast. A
 * b has A's batch axes first, or is one vector. `strides` are in elements and may be negative, and
 * in an input 0. NULL stands for a packed array by rows. All inputs have one type.
 *
 * A sweep takes the place of "A": its terms "basis" (T, m, n), with either "coefficients" (..., T),
 * or "lattice" (T, d) and "points" (..., d), both in float64. The option grid gives the points
 * instead. With a pattern, "basis" is (T, entries). The basis and the lattice are always in host
 * memory, and each run reads them anew. The parts of eigh's B are "B/basis" and so on.
 *
 * The further inputs "scale", "shift", "offset", "project" and "weights" mean what the program's
 * options of those names do. Each may have any floating-point type, but the first three may be
 * complex only if A is. Their batch axes broadcast as in NumPy. With a sum, a mean or a histogram,
 * the results have only the batch axes that remain, and "edges" has none.
 *
 * The same holds for "row-weights" of lstsq, and for "mask" and "sizes", which may also be
 * integers. With one of the last two, a plan cannot be enqueued. */
BSV_API bsv_code bsv_plan_bind(bsv_plan *plan, const char *name, const void *data, bsv_type type,
                               int rank, const int64_t *shape, const int64_t *strides,
                               bsv_error *error);

/* Forgets the array of that name, if there is one. */
BSV_API void bsv_plan_unbind(bsv_plan *plan, const char *name);

/* Makes A sparse, once for a plan. The last axis of "A" then holds the values of this m × n
 * pattern, which is as for bsv_plan_sparse. */
BSV_API bsv_code bsv_plan_bind_pattern(bsv_plan *plan, int64_t m, int64_t n, const int32_t *indptr,
                                       const int32_t *indices, bsv_error *error);

/* The same for the n × n B of eigh, whose pattern may differ from that of A. Binding it before A's
 * saves an analysis. */
BSV_API bsv_code bsv_plan_bind_b_pattern(bsv_plan *plan, int64_t n, const int32_t *indptr,
                                         const int32_t *indices, bsv_error *error);

/* The type and the shape that the result `name` must have for the inputs that are bound. */
BSV_API bsv_code bsv_plan_describe(bsv_plan *plan, const char *name, bsv_type *type, int *rank,
                                   int64_t shape[BSV_MAX_AXES], bsv_error *error);

/* The names of the results for the inputs that are bound, closed by NULL and valid until the next
 * call on the plan. The first `*main_count` are the answer. The others, such as rcond, tell about
 * it. */
BSV_API bsv_code bsv_plan_list_results(bsv_plan *plan, const char *const **names, int *main_count,
                                       bsv_error *error);

/* The name of an input, from index 0, or NULL after the last. `is_optional` may be NULL. */
BSV_API const char *bsv_plan_input(const bsv_plan *plan, int index, int *is_optional);

/* Solves what is bound, and waits. The main results and "status" must be bound, and any other is
 * dropped if it is not. Packed arrays, and an input that is one item, are used where they lie.
 * Other arrays pass through a buffer of at most 32 MiB on the host or 256 MiB on a GPU, or of as
 * many items as there are threads. Sums take up to three times that, whatever the number of their
 * items. The arrays stay bound for the next run. */
BSV_API bsv_code bsv_plan_run(bsv_plan *plan, void *where, bsv_error *error);

/* Sets `*bytes` to the GPU memory that bsv_plan_enqueue needs for the arrays that are bound, which
 * must all be on one GPU. It may be 0. This call also chooses the method and loads what that needs,
 * so make it before the capture of a graph begins.
 *
 * A method that uses NVIDIA's solvers must wait, and is refused. A sparse plan needs one
 * bsv_plan_run first, which chooses its pivots. */
BSV_API bsv_code bsv_plan_workspace(bsv_plan *plan, int64_t *bytes, bsv_error *error);

/* Queues the work of bsv_plan_run on `stream`, a cudaStream_t, and returns. After
 * bsv_plan_workspace it neither waits nor allocates, so a CUDA graph can capture it.
 *
 * `workspace` is `bytes` of the caller's GPU memory. It and the arrays must stay valid until the
 * work is done, or as long as the graph is replayed. The plan may be used again or destroyed at
 * once, and calls that may run at the same time need a workspace each. A sparse pattern or a
 * sweep's terms that a graph has captured stay on the GPU until the process ends.
 *
 * No item is retried on the CPU. An item that would need that is BSV_INACCURATE or
 * BSV_NO_CONVERGENCE, with NaN as its results. Every other item has the bits of bsv_plan_run. */
BSV_API bsv_code bsv_plan_enqueue(bsv_plan *plan, void *stream, void *workspace, int64_t bytes,
                                  bsv_error *error);

/* For bindings: the name of an option that does not follow from the arrays, from index 0, or NULL
 * after the last. `*is_flag` says that it takes no value. */
BSV_API const char *bsv_option_name(int index, int *is_flag);

/* ---- The short way to use a plan, for packed arrays with one batch axis. */

/* For the `operation`, such as "eigh", on m × n matrices.
 * `sides` is the columns of the second operand: at least 1 for solve and lstsq, n for an eigh with
 * a B, and else 0. On failure `*plan` is NULL. */
BSV_API bsv_code bsv_plan_dense(bsv_plan **plan, const char *operation, bsv_type type, int64_t m,
                                int64_t n, int64_t sides, const char *options, bsv_error *error);

/* The same where an item of A is the values of one CSR pattern, which is copied from host memory.
 * `indptr` has m + 1 entries and starts with the index base, 0 or 1. Indices may be unsorted, and
 * duplicates are summed. With uplo, one triangle stands for the Hermitian whole. The order is that
 * of B and the results, and does not turn the pattern. */
BSV_API bsv_code bsv_plan_sparse(bsv_plan **plan, const char *operation, bsv_type type, int64_t m,
                                 int64_t n, const int32_t *indptr, const int32_t *indices,
                                 int64_t sides, const char *options, bsv_error *error);

/* Solves `count` items. `b` is NULL without a second operand. `results` has an array for each
 * result, in the order of the calls above, less those that values-only or no-check leave out. It
 * binds them and runs the plan. The first call, and one with more items or in another place, sets
 * up the workspace. */
BSV_API bsv_code bsv_plan_execute(bsv_plan *plan, void *where, int64_t count, const void *a,
                                  const void *b, void *const *results, uint8_t *status,
                                  float *residual, bsv_error *error);

/* The name of `results[index]`, such as "eigenvalues", or NULL after the last. `bytes` may be NULL,
 * and gets the size of one item. */
BSV_API const char *bsv_plan_result(const bsv_plan *plan, int index, int64_t *bytes);

/* ---- For any plan. */

/* The method and the device ("cpu" or "gpu") of the last call, or "" before the first. */
BSV_API const char *bsv_plan_method(const bsv_plan *plan);
BSV_API const char *bsv_plan_device(const bsv_plan *plan);

/* How many items of all calls so far were solved again, on the CPU in double precision. */
BSV_API int64_t bsv_plan_retries(const bsv_plan *plan);

/* For another thread or a signal handler, while a call runs. Work on the CPU stops after the items
 * in hand, and the call then fails with BSV_FAILED, with its results unfinished. Work on a GPU runs
 * to its end. Every later call of the plan fails too, so destroy it once the call has returned. */
BSV_API void bsv_plan_interrupt(bsv_plan *plan);

/* Frees a plan, with its workspace on the host and the GPU. It takes NULL too. */
BSV_API void bsv_plan_destroy(bsv_plan *plan);

#ifdef __cplusplus
}
#endif
#endif
