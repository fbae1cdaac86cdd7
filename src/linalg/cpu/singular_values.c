#include "linalg/cpu/singular_values.h"

#include <limits.h>

#include "cpu/typed/entries.h"
#include "cpu/typed/lapack.h"

static bsv_svd_workspace lay_out(int64_t m, int64_t n, bool vectors, bool by_qr_iteration,
                                 bsv_arena *arena) {
    const int64_t least = bsv_min(m, n);
    /* LAPACK's minimum lengths, plus room for its blocked algorithms as far as its 32-bit counts
     * allow. Only divide and conquer needs the part `merging`. */
    const int64_t linear = bsv_min(m + n + 200 * least, INT_MAX);
    const int64_t merging = vectors ? bsv_mul(BSV_COMPLEX ? 2 : 4, bsv_mul(least, least)) : 0;
    bsv_svd_workspace svd = {(int)m, (int)n, (int)least, vectors,
                             .by_qr_iteration =
                                 by_qr_iteration || bsv_add(merging, linear) > INT_MAX};
    svd.work_length = (int)(svd.by_qr_iteration ? linear : merging + linear);
    int64_t reals = 0;
    if (BSV_COMPLEX && (svd.by_qr_iteration || !vectors))
        reals = 7 * least;
    else if (BSV_COMPLEX)
        reals = bsv_mul(least, bsv_max(5 * least + 7, 2 * (m + n) + 1));
    svd.matrix = bsv_arena_take(arena, bsv_mul(m, n), sizeof(scalar));
    svd.values = bsv_arena_take(arena, least, sizeof(real));
    svd.u = bsv_arena_take(arena, vectors ? bsv_mul(m, least) : 1, sizeof(scalar));
    svd.vh = bsv_arena_take(arena, vectors ? bsv_mul(least, n) : 1, sizeof(scalar));
    svd.work = bsv_arena_take(arena, svd.work_length, sizeof(scalar));
    svd.real_work = bsv_arena_take(arena, reals, sizeof(real));
    svd.integer_work = bsv_arena_take(arena, 8 * least, sizeof(lapack_int));
    return svd;
}

static bool decompose(const bsv_svd_workspace *svd) {
    const char job = svd->vectors ? 'S' : 'N';
#define ARGUMENTS                                                                                  \
    svd->m, svd->n, svd->matrix, svd->m, svd->values, svd->u, svd->m, svd->vh, svd->least,         \
        svd->work, svd->work_length IF_COMPLEX(, svd->real_work)
    if (svd->by_qr_iteration)
        return LAPACK(gesvd)(LAPACK_COL_MAJOR, job, job, ARGUMENTS) == 0;
    return LAPACK(gesdd)(LAPACK_COL_MAJOR, job, ARGUMENTS, svd->integer_work) == 0;
#undef ARGUMENTS
}

static int rank_of(const bsv_svd_workspace *svd, double rcond) {
    const real *values = svd->values;
    int rank = 0;
    while (rank < svd->least && values[rank] > rcond * values[0])
        rank++;
    return rank;
}

static void apply_inverse(const bsv_svd_workspace *svd, int rank, int rhs_count, const void *b,
                          void *x, void *scratch) {
    scalar *inner = scratch;
    const int leading = rank > 0 ? rank : 1;
    BLAS(gemm)
    (CblasColMajor, CblasConjTrans, CblasNoTrans, rank, rhs_count, svd->m, BLAS_FACTOR(1), svd->u,
     svd->m, b, svd->m, BLAS_FACTOR(0), inner, leading);
    for (int64_t at = 0; at < (int64_t)rank * rhs_count; at++)
        inner[at] /= ((const real *)svd->values)[at % rank];
    BLAS(gemm)
    (CblasColMajor, CblasConjTrans, CblasNoTrans, svd->n, rhs_count, rank, BLAS_FACTOR(1), svd->vh,
     svd->least, inner, leading, BLAS_FACTOR(0), x, svd->n);
}

const bsv_svd_steps TYPED(bsv_svd_steps) = {lay_out, decompose, rank_of, apply_inverse};
