#include "cuda/routines.h"

#include <limits.h>

enum { LARGEST_BATCHED_SVD = 32, MAX_BATCHED_ITEMS = 32768 };
#define LOWER CUBLAS_FILL_MODE_LOWER

static const bsv_vendor *vendor_of(const bsv_routines *routines) {
    return &routines->lanes.lane[0].vendor;
}

static bool is_own(const bsv_routines *routines) {
    return !(routines->libraries & BSV_CUSOLVER);
}

bsv_libraries bsv_libraries_for(const bsv_gpu_context *context, bool multiplies) {
    const bsv_operand *a = &context->problem->operands[0];
    if (context->variant == BSV_BY_VENDOR)
        return BSV_CUBLAS | BSV_CUSOLVER;
    return multiplies && bsv_max(a->rows, a->columns) > BSV_FUSED_MAX_SIZE ? BSV_CUBLAS : 0;
}

bsv_code bsv_routines_open(bsv_routines *routines, bsv_libraries libraries, bsv_error *error) {
    bsv_gpu_context *context = &routines->context;
    const bsv_operand *operands = context->problem->operands;
    /* A launch, like a library call, counts the columns of all items in 32 bits. */
    const int64_t columns = bsv_max(operands[0].columns, operands[1].columns);
    context->max_items = bsv_clamp(
        INT_MAX / columns, 1, bsv_min(context->max_items, libraries ? MAX_BATCHED_ITEMS : INT_MAX));
    routines->libraries = libraries;
    return libraries ? bsv_lanes_open(&routines->lanes, libraries, context->stream, error)
                     : BSV_SUCCESS;
}

bsv_code bsv_routines_open_for_check(bsv_gpu_context *context, bsv_error *error) {
    const bsv_options *options = &context->problem->options;
    return bsv_routines_open(
        (bsv_routines *)context,
        bsv_libraries_for(context, !options->no_check && !options->values_only), error);
}

void bsv_routines_close(bsv_gpu_context *context) {
    bsv_routines *routines = (bsv_routines *)context;
    if (routines->jacobi)
        vendor_of(routines)->cusolverDnDestroyGesvdjInfo(routines->jacobi);
    bsv_lanes_close(&routines->lanes);
}

void bsv_addresses_carve(bsv_routines *routines, int64_t items, bsv_arena *arena) {
    for (int i = 0; routines->libraries && i < 2; i++)
        routines->addresses[i] = bsv_arena_take(arena, items, sizeof(void *));
}

typedef struct {
    const bsv_routines *routines;
    const bsv_packed *a;
    const bsv_decomposition *svd;
} call;

/* The batched routines need many matrices to fill the GPU, and the more the larger these are. */
static bool is_streamed(const bsv_routines *routines) {
    const int64_t n = routines->context.problem->operands[0].rows;
    return !is_own(routines) && n > BSV_BLOCK_MAX_SIZE && routines->matrices <= n * n / 8192;
}

#define WORKSPACE(lane)                                                                            \
    (lane)->workspace, (lane)->device_bytes, (lane)->host_workspace, (lane)->host_bytes

bsv_code bsv_lu_carve(bsv_routines *routines, const bsv_packed *a, bsv_arena *arena,
                      bsv_error *error) {
    const bsv_vendor *vendor = vendor_of(routines);
    const cudaDataType data = bsv_cuda_type(a->matrices.type);
    const int n = a->matrices.rows;
    routines->matrices = a->matrices.count;
    routines->pivots = bsv_arena_take(arena, a->matrices.count * n, sizeof(int64_t));
    if (!is_streamed(routines))
        return BSV_SUCCESS;
    size_t device_bytes = 0, host_bytes = 0;
    CUSOLVER_TRY(vendor, cusolverDnXgetrf_bufferSize, vendor->solver, vendor->params, n, n, data,
                 a->matrices.data, n, data, &device_bytes, &host_bytes);
    return bsv_lanes_carve(&routines->lanes, a->matrices.count, device_bytes, host_bytes, arena,
                           error);
}

static bsv_code factor_one_lu(const void *context, const bsv_lane *lane, int64_t item,
                              bsv_error *error) {
    const call *c = context;
    const bsv_vendor *vendor = &lane->vendor;
    const cudaDataType data = bsv_cuda_type(c->a->matrices.type);
    const int n = c->a->matrices.rows;
    CUSOLVER_TRY(vendor, cusolverDnXgetrf, vendor->solver, vendor->params, n, n, data,
                 bsv_matrix_address(&c->a->matrices, item), n,
                 (int64_t *)c->routines->pivots + item * n, data, WORKSPACE(lane),
                 c->a->info + item);
    return BSV_SUCCESS;
}

bsv_code bsv_factor_lu(const bsv_routines *routines, const bsv_packed *a, int32_t *places,
                       bsv_error *error) {
    const bsv_vendor *vendor = vendor_of(routines);
    const bsv_matrices *matrices = &a->matrices;
    cudaStream_t stream = routines->context.stream;
    if (is_own(routines)) {
        CUDA_TRY(bsv_launch_block_lu, a, places, stream);
        return BSV_SUCCESS;
    }
    if (is_streamed(routines)) {
        BSV_TRY(bsv_lanes_run(&routines->lanes, matrices->count, factor_one_lu,
                              &(call){routines, a, NULL}, error));
    } else {
        void *addresses = routines->addresses[0];
        CUDA_TRY(bsv_launch_list_addresses, matrices, matrices->count, addresses, stream);
        CUBLAS_TRY_TYPED(vendor, matrices->type, cublas, getrfBatched, vendor->blas, matrices->rows,
                         addresses, matrices->rows, routines->pivots, a->info,
                         (int)matrices->count);
    }
    CUDA_TRY(bsv_launch_place_rows, matrices->rows, matrices->count, routines->pivots,
             is_streamed(routines) ? sizeof(int64_t) : sizeof(int32_t), places, stream);
    return BSV_SUCCESS;
}

bsv_code bsv_cholesky_carve(bsv_routines *routines, const bsv_packed *a, bsv_arena *arena,
                            bsv_error *error) {
    const bsv_vendor *vendor = vendor_of(routines);
    const cudaDataType data = bsv_cuda_type(a->matrices.type);
    const int n = a->matrices.rows;
    routines->matrices = a->matrices.count;
    if (!is_streamed(routines))
        return BSV_SUCCESS;
    size_t device_bytes = 0, host_bytes = 0;
    CUSOLVER_TRY(vendor, cusolverDnXpotrf_bufferSize, vendor->solver, vendor->params, LOWER, n,
                 data, a->matrices.data, n, data, &device_bytes, &host_bytes);
    return bsv_lanes_carve(&routines->lanes, a->matrices.count, device_bytes, host_bytes, arena,
                           error);
}

static bsv_code factor_one_cholesky(const void *context, const bsv_lane *lane, int64_t item,
                                    bsv_error *error) {
    const call *c = context;
    const bsv_vendor *vendor = &lane->vendor;
    const cudaDataType data = bsv_cuda_type(c->a->matrices.type);
    const int n = c->a->matrices.rows;
    CUSOLVER_TRY(vendor, cusolverDnXpotrf, vendor->solver, vendor->params, LOWER, n, data,
                 bsv_matrix_address(&c->a->matrices, item), n, data, WORKSPACE(lane),
                 c->a->info + item);
    return BSV_SUCCESS;
}

bsv_code bsv_factor_cholesky(const bsv_routines *routines, const bsv_packed *a, bsv_error *error) {
    const bsv_vendor *vendor = vendor_of(routines);
    const bsv_matrices *matrices = &a->matrices;
    cudaStream_t stream = routines->context.stream;
    if (is_streamed(routines))
        return bsv_lanes_run(&routines->lanes, matrices->count, factor_one_cholesky,
                             &(call){routines, a, NULL}, error);
    if (is_own(routines)) {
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

/* The arguments that Xgesvd shares with its query. */
#define ONE_SVD(c, vendor, item)                                                                   \
    (vendor)->solver, (vendor)->params, job, job, a->rows, a->columns, data,                       \
        bsv_matrix_address(a, item), a->rows, bsv_cuda_type(bsv_type_real(a->type)),               \
        values_address(c, item), data, bsv_matrix_address(&(c)->svd->u, item), a->rows, data,      \
        bsv_matrix_address(&(c)->svd->v, item), a->columns, data
#define BATCHED_SVD(c, vendor)                                                                     \
    (vendor)->solver, wants_vectors(c) ? CUSOLVER_EIG_MODE_VECTOR : CUSOLVER_EIG_MODE_NOVECTOR,    \
        a->rows, a->columns, a->data, a->rows, (c)->svd->values, (c)->svd->u.data, a->rows,        \
        (c)->svd->v.data, a->columns

static bool wants_vectors(const call *c) {
    return !c->routines->context.problem->options.values_only;
}

static bsv_code query_svd(bsv_routines *routines, const call *c, size_t *device_bytes,
                          size_t *host_bytes, bsv_error *error) {
    const bsv_vendor *vendor = vendor_of(routines);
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

bsv_code bsv_svd_carve(bsv_routines *routines, const bsv_packed *a, bool vectors,
                       bsv_decomposition *svd, bsv_arena *arena, bsv_error *error) {
    const bsv_type type = a->matrices.type;
    const int64_t rows = a->matrices.rows, columns = a->matrices.columns, count = a->matrices.count;
    const bool is_batched = rows <= LARGEST_BATCHED_SVD;
    *svd = (bsv_decomposition){.values = bsv_take_reals(type, count * columns, arena),
                               .u = a->matrices,
                               .v = {type, (int)columns, (int)columns, .count = count}};
    if (vectors || !is_own(routines))
        svd->v = bsv_take_matrices(type, columns, columns, count, arena);
    if (is_own(routines))
        return BSV_SUCCESS;
    svd->u = bsv_take_matrices(type, rows, is_batched ? rows : columns, count, arena);
    svd->v_is_adjoint = !is_batched;
    size_t device_bytes = 0, host_bytes = 0;
    BSV_TRY(query_svd(routines, &(call){routines, a, svd}, &device_bytes, &host_bytes, error));
    return bsv_lanes_carve(&routines->lanes, is_batched ? 1 : count, device_bytes, host_bytes,
                           arena, error);
}

static bsv_code factor_one_svd(const void *context, const bsv_lane *lane, int64_t item,
                               bsv_error *error) {
    const call *c = context;
    const bsv_matrices *a = &c->a->matrices;
    const cudaDataType data = bsv_cuda_type(a->type);
    const signed char job = wants_vectors(c) ? 'S' : 'N';
    CUSOLVER_TRY(&lane->vendor, cusolverDnXgesvd, ONE_SVD(c, &lane->vendor, item), WORKSPACE(lane),
                 c->a->info + item);
    return BSV_SUCCESS;
}

bsv_code bsv_factor_svd(const bsv_routines *routines, const bsv_packed *packed,
                        const bsv_decomposition *svd, const uint8_t *settled, bsv_error *error) {
    const call *c = &(call){routines, packed, svd};
    const bsv_matrices *a = &packed->matrices;
    const bsv_lane *lane = &routines->lanes.lane[0];
    if (is_own(routines))
        CUDA_TRY(bsv_launch_block_svd, packed, svd, settled, routines->context.stream);
    else if (a->rows > LARGEST_BATCHED_SVD)
        return bsv_lanes_run(&routines->lanes, a->count, factor_one_svd, c, error);
    else
        CUSOLVER_TRY_TYPED(&lane->vendor, a->type, cusolverDn, gesvdjBatched,
                           BATCHED_SVD(c, &lane->vendor), lane->workspace,
                           (int)((int64_t)lane->device_bytes / bsv_type_size(a->type)),
                           packed->info, routines->jacobi, (int)a->count);
    return BSV_SUCCESS;
}

static const void *one_of(bsv_type type) {
    _Alignas(16) static const double wide[2] = {1, 0};
    _Alignas(16) static const float narrow[2] = {1, 0};
    return bsv_type_is_double(type) ? (const void *)wide : narrow;
}

bsv_code bsv_divide(const bsv_routines *routines, bsv_triangular how, const bsv_matrices *a,
                    const bsv_matrices *b, bsv_error *error) {
    const bsv_vendor *vendor = vendor_of(routines);
    /* Under one matrix, the items side by side are one wide matrix. */
    const bool as_one = a->count == 1 && how.side == CUBLAS_SIDE_LEFT;
    if (as_one || (is_streamed(routines) && b->count <= a->rows / 32)) {
        for (int64_t item = 0; item < (as_one ? 1 : b->count); item++)
            CUBLAS_TRY_TYPED(
                vendor, a->type, cublas, trsm_v2, vendor->blas, how.side, how.fill, how.operation,
                how.diagonal, b->rows, b->columns * (as_one ? (int)b->count : 1), one_of(a->type),
                bsv_matrix_address(a, item), a->rows, bsv_matrix_address(b, item), b->rows);
        return BSV_SUCCESS;
    }
    void *triangles = routines->addresses[0], *sides = routines->addresses[1];
    CUDA_TRY(bsv_launch_list_addresses, a, b->count, triangles, vendor->stream);
    /* trsmBatched is reported to fail above 524,280 right-hand sides, so they go in parts. */
    const int64_t most = how.side == CUBLAS_SIDE_LEFT ? 1 << 18 : b->columns;
    for (int64_t first = 0; first < b->columns; first += most) {
        bsv_matrices rest = *b;
        rest.data = (char *)b->data + first * b->rows * bsv_type_size(b->type);
        CUDA_TRY(bsv_launch_list_addresses, &rest, b->count, sides, vendor->stream);
        CUBLAS_TRY_TYPED(vendor, a->type, cublas, trsmBatched, vendor->blas, how.side, how.fill,
                         how.operation, how.diagonal, b->rows,
                         (int)bsv_min(most, b->columns - first), one_of(a->type), triangles,
                         a->rows, sides, b->rows, (int)b->count);
    }
    return BSV_SUCCESS;
}

static long long stride_of(const bsv_matrices *matrices) {
    return matrices->count == 1 ? 0 : (long long)matrices->rows * matrices->columns;
}

bsv_code bsv_multiply(const bsv_routines *routines, bsv_matrices left, bsv_form left_form,
                      bsv_matrices right, bsv_form right_form, const bsv_matrices *products,
                      bsv_error *error) {
    if (!routines->libraries) {
        CUDA_TRY(bsv_launch_multiply, &((bsv_stored){left, .form = left_form}),
                 &((bsv_stored){right, .form = right_form}), products, routines->context.stream);
        return BSV_SUCCESS;
    }
    _Alignas(16) static const double zero[2] = {0, 0};
    const bsv_vendor *vendor = vendor_of(routines);
    const bsv_type type = products->type;
    const cudaDataType data = bsv_cuda_type(type);
    const bool left_adjoint = left_form == BSV_FORM_ADJOINT;
    CUBLAS_TRY(
        vendor, cublasGemmStridedBatchedEx, vendor->blas, left_adjoint ? CUBLAS_OP_C : CUBLAS_OP_N,
        right_form == BSV_FORM_ADJOINT ? CUBLAS_OP_C : CUBLAS_OP_N, products->rows,
        products->columns, left_adjoint ? left.rows : left.columns, one_of(type), left.data, data,
        left.rows, stride_of(&left), right.data, data, right.rows, stride_of(&right), zero,
        products->data, data, products->rows, stride_of(products), (int)products->count,
        bsv_type_is_double(type) ? CUBLAS_COMPUTE_64F : CUBLAS_COMPUTE_32F, CUBLAS_GEMM_DEFAULT);
    return BSV_SUCCESS;
}
