#include "linalg/gpu/factor.h"

/* The most rows that cuSOLVER's gesvdjBatched accepts. */
enum { LARGEST_BATCHED_SVD = 32 };
#define LOWER CUBLAS_FILL_MODE_LOWER

/* The arguments of a factorization, as they are passed to the task of each stream. */
typedef struct {
    const bsv_routines *routines;
    const bsv_packed *a;
    const bsv_decomposition *svd;
} call;

#define WORKSPACE(slot)                                                                            \
    (slot)->workspace, (slot)->device_bytes, (slot)->host_workspace, (slot)->host_bytes

bsv_code bsv_lu_lay_out(bsv_routines *routines, const bsv_packed *a, bsv_arena *arena,
                        bsv_error *error) {
    const bsv_vendor *vendor = bsv_vendor_of(routines);
    const cudaDataType data = bsv_cuda_type(a->matrices.type);
    const int n = a->matrices.rows;
    routines->matrices = a->matrices.count;
    routines->pivots = bsv_arena_take(arena, a->matrices.count * n, sizeof(int64_t));
    if (!bsv_factors_by_streams(routines))
        return BSV_SUCCESS;
    size_t device_bytes = 0, host_bytes = 0;
    CUSOLVER_TRY(vendor, cusolverDnXgetrf_bufferSize, vendor->solver, vendor->params, n, n, data,
                 a->matrices.data, n, data, &device_bytes, &host_bytes);
    return bsv_streams_lay_out(&routines->streams, a->matrices.count, device_bytes, host_bytes,
                               arena, error);
}

static bsv_code factor_one_lu(const void *context, const bsv_stream *slot, int64_t item,
                              bsv_error *error) {
    const call *c = context;
    const bsv_vendor *vendor = &slot->vendor;
    const cudaDataType data = bsv_cuda_type(c->a->matrices.type);
    const int n = c->a->matrices.rows;
    CUSOLVER_TRY(vendor, cusolverDnXgetrf, vendor->solver, vendor->params, n, n, data,
                 bsv_matrix_address(&c->a->matrices, item), n,
                 (int64_t *)c->routines->pivots + item * n, data, WORKSPACE(slot),
                 c->a->info + item);
    return BSV_SUCCESS;
}

bsv_code bsv_factor_lu(const bsv_routines *routines, const bsv_packed *a, int32_t *places,
                       bsv_error *error) {
    const bsv_vendor *vendor = bsv_vendor_of(routines);
    const bsv_matrices *matrices = &a->matrices;
    cudaStream_t stream = routines->context.stream;
    if (bsv_factors_by_own_kernels(routines)) {
        CUDA_TRY(bsv_launch_block_lu, a, places, stream);
        return BSV_SUCCESS;
    }
    if (bsv_factors_by_streams(routines)) {
        BSV_TRY(bsv_streams_run(&routines->streams, matrices->count, factor_one_lu,
                                &(call){routines, a, NULL}, error));
    } else {
        void *addresses = routines->addresses[0];
        CUDA_TRY(bsv_launch_list_addresses, matrices, matrices->count, addresses, stream);
        CUBLAS_TRY_TYPED(vendor, matrices->type, cublas, getrfBatched, vendor->blas, matrices->rows,
                         addresses, matrices->rows, routines->pivots, a->info,
                         (int)matrices->count);
    }
    CUDA_TRY(bsv_launch_place_rows, matrices->rows, matrices->count, routines->pivots,
             bsv_factors_by_streams(routines) ? sizeof(int64_t) : sizeof(int32_t), places, stream);
    return BSV_SUCCESS;
}

bsv_code bsv_cholesky_lay_out(bsv_routines *routines, const bsv_packed *a, bsv_arena *arena,
                              bsv_error *error) {
    const bsv_vendor *vendor = bsv_vendor_of(routines);
    const cudaDataType data = bsv_cuda_type(a->matrices.type);
    const int n = a->matrices.rows;
    routines->matrices = a->matrices.count;
    if (!bsv_factors_by_streams(routines))
        return BSV_SUCCESS;
    size_t device_bytes = 0, host_bytes = 0;
    CUSOLVER_TRY(vendor, cusolverDnXpotrf_bufferSize, vendor->solver, vendor->params, LOWER, n,
                 data, a->matrices.data, n, data, &device_bytes, &host_bytes);
    return bsv_streams_lay_out(&routines->streams, a->matrices.count, device_bytes, host_bytes,
                               arena, error);
}

static bsv_code factor_one_cholesky(const void *context, const bsv_stream *slot, int64_t item,
                                    bsv_error *error) {
    const call *c = context;
    const bsv_vendor *vendor = &slot->vendor;
    const cudaDataType data = bsv_cuda_type(c->a->matrices.type);
    const int n = c->a->matrices.rows;
    CUSOLVER_TRY(vendor, cusolverDnXpotrf, vendor->solver, vendor->params, LOWER, n, data,
                 bsv_matrix_address(&c->a->matrices, item), n, data, WORKSPACE(slot),
                 c->a->info + item);
    return BSV_SUCCESS;
}

bsv_code bsv_factor_cholesky(const bsv_routines *routines, const bsv_packed *a, bsv_error *error) {
    const bsv_vendor *vendor = bsv_vendor_of(routines);
    const bsv_matrices *matrices = &a->matrices;
    cudaStream_t stream = routines->context.stream;
    if (bsv_factors_by_streams(routines))
        return bsv_streams_run(&routines->streams, matrices->count, factor_one_cholesky,
                               &(call){routines, a, NULL}, error);
    if (bsv_factors_by_own_kernels(routines)) {
        CUDA_TRY(bsv_launch_block_cholesky, a, stream);
        return BSV_SUCCESS;
    }
    void *addresses = routines->addresses[0];
    CUDA_TRY(bsv_launch_list_addresses, matrices, matrices->count, addresses, stream);
    CUSOLVER_TRY_TYPED(vendor, matrices->type, cusolverDn, potrfBatched, vendor->solver, LOWER,
                       matrices->rows, addresses, matrices->rows, a->info, (int)matrices->count);
    return BSV_SUCCESS;
}

static void *values_address(const call *c, int64_t item) {
    const bsv_matrices *a = &c->a->matrices;
    return (char *)c->svd->values + item * a->columns * bsv_type_size(bsv_type_real(a->type));
}

/* The arguments that Xgesvd shares with its size query. They use the caller's `a`, `job` and
 * `data`. */
#define ONE_SVD(c, vendor, item)                                                                   \
    (vendor)->solver, (vendor)->params, job, job, a->rows, a->columns, data,                       \
        bsv_matrix_address(a, item), a->rows, bsv_cuda_type(bsv_type_real(a->type)),               \
        values_address(c, item), data, bsv_matrix_address(&(c)->svd->u, item), a->rows, data,      \
        bsv_matrix_address(&(c)->svd->v, item), a->columns, data
/* The arguments that gesvdjBatched shares with its size query. They use the caller's `a`. */
#define BATCHED_SVD(c, vendor)                                                                     \
    (vendor)->solver, wants_vectors(c) ? CUSOLVER_EIG_MODE_VECTOR : CUSOLVER_EIG_MODE_NOVECTOR,    \
        a->rows, a->columns, a->data, a->rows, (c)->svd->values, (c)->svd->u.data, a->rows,        \
        (c)->svd->v.data, a->columns

static bool wants_vectors(const call *c) {
    return !c->routines->context.problem->options.values_only;
}

static bsv_code query_svd(bsv_routines *routines, const call *c, size_t *device_bytes,
                          size_t *host_bytes, bsv_error *error) {
    const bsv_vendor *vendor = bsv_vendor_of(routines);
    const bsv_matrices *a = &c->a->matrices;
    if (a->rows > LARGEST_BATCHED_SVD) {
        const cudaDataType data = bsv_cuda_type(a->type);
        const signed char job = wants_vectors(c) ? 'S' : 'N';
        CUSOLVER_TRY(vendor, cusolverDnXgesvd_bufferSize, ONE_SVD(c, vendor, 0), device_bytes,
                     host_bytes);
        return BSV_SUCCESS;
    }
    int length = 0;
    if (!routines->jacobi)
        CUSOLVER_TRY(vendor, cusolverDnCreateGesvdjInfo, &routines->jacobi);
    CUSOLVER_TRY_TYPED(vendor, a->type, cusolverDn, gesvdjBatched_bufferSize,
                       BATCHED_SVD(c, vendor), &length, routines->jacobi, (int)a->count);
    *device_bytes = (size_t)(length * bsv_type_size(a->type));
    return BSV_SUCCESS;
}

bsv_code bsv_svd_lay_out(bsv_routines *routines, const bsv_packed *a, bool vectors,
                         bsv_decomposition *svd, bsv_arena *arena, bsv_error *error) {
    const bsv_type type = a->matrices.type;
    const int64_t rows = a->matrices.rows, columns = a->matrices.columns, count = a->matrices.count;
    const bool is_batched = rows <= LARGEST_BATCHED_SVD;
    *svd = (bsv_decomposition){.values = bsv_take_reals(type, count * columns, arena),
                               .u = a->matrices,
                               .v = {type, (int)columns, (int)columns, .count = count}};
    if (vectors || !bsv_factors_by_own_kernels(routines))
        svd->v = bsv_take_matrices(type, columns, columns, count, arena);
    if (bsv_factors_by_own_kernels(routines))
        return BSV_SUCCESS;
    svd->u = bsv_take_matrices(type, rows, is_batched ? rows : columns, count, arena);
    svd->v_is_adjoint = !is_batched;
    size_t device_bytes = 0, host_bytes = 0;
    BSV_TRY(query_svd(routines, &(call){routines, a, svd}, &device_bytes, &host_bytes, error));
    return bsv_streams_lay_out(&routines->streams, is_batched ? 1 : count, device_bytes, host_bytes,
                               arena, error);
}

static bsv_code factor_one_svd(const void *context, const bsv_stream *slot, int64_t item,
                               bsv_error *error) {
    const call *c = context;
    const bsv_matrices *a = &c->a->matrices;
    const cudaDataType data = bsv_cuda_type(a->type);
    const signed char job = wants_vectors(c) ? 'S' : 'N';
    CUSOLVER_TRY(&slot->vendor, cusolverDnXgesvd, ONE_SVD(c, &slot->vendor, item), WORKSPACE(slot),
                 c->a->info + item);
    return BSV_SUCCESS;
}

bsv_code bsv_factor_svd(const bsv_routines *routines, const bsv_packed *packed,
                        const bsv_decomposition *svd, const uint8_t *settled, bsv_error *error) {
    const call *c = &(call){routines, packed, svd};
    const bsv_matrices *a = &packed->matrices;
    const bsv_stream *slot = &routines->streams.slot[0];
    if (bsv_factors_by_own_kernels(routines))
        CUDA_TRY(bsv_launch_block_svd, packed, svd, settled, routines->context.stream);
    else if (a->rows > LARGEST_BATCHED_SVD)
        return bsv_streams_run(&routines->streams, a->count, factor_one_svd, c, error);
    else
        CUSOLVER_TRY_TYPED(&slot->vendor, a->type, cusolverDn, gesvdjBatched,
                           BATCHED_SVD(c, &slot->vendor), slot->workspace,
                           (int)((int64_t)slot->device_bytes / bsv_type_size(a->type)),
                           packed->info, routines->jacobi, (int)a->count);
    return BSV_SUCCESS;
}

bool bsv_is_wide(const bsv_problem *problem) {
    return problem->operands[0].rows < problem->operands[0].columns;
}

bsv_packed bsv_take_tall(const bsv_problem *problem, int64_t count, bool with_copy,
                         bsv_arena *arena) {
    const int64_t m = problem->operands[0].rows, n = problem->operands[0].columns;
    return bsv_take_packed(problem->type, bsv_max(m, n), bsv_min(m, n), count, BSV_SCALE_WHOLE,
                           with_copy, arena);
}

bsv_code bsv_pack_tall(const bsv_gpu_context *context, const bsv_batch *items, bsv_packed *packed,
                       bsv_error *error) {
    bsv_stored a = bsv_stored_operand(context->problem, items, 0, false);
    a.form = bsv_is_wide(context->problem) ? BSV_FORM_ADJOINT : BSV_FORM_GENERAL;
    packed->matrices.count = a.matrices.count;
    CUDA_TRY(bsv_launch_pack, &a, packed, NULL, context->stream);
    return BSV_SUCCESS;
}
