/* Factors the scaled matrix of system.h, and solves with its factors: P A = L U, A = L Lᴴ or A = Q
 * R. Dense matrices go to LAPACK, and sparse QR to CXSparse (Davis, Direct Methods for Sparse
 * Linear Systems, 2006).
 *
 * QR is for matrices whose LU factors grow exponentially, such as Wilkinson's. These are rare, so
 * the ordering for sparse QR is computed only when it is needed. */
#include <cs.h>
#include <string.h>

#include "linalg/cpu/cholesky.h"
#include "linalg/wide/system.h"

#if BSV_COMPLEX
#define CS(name) cs_ci##name
#else
#define CS(name) cs_di##name
#endif

/* The memory budget does not count sparse QR factors, so an item whose factors would have more
 * entries than this is left inaccurate. */
#define MOST_QR_ENTRIES 0x1p26

void TYPED(bsv_system_release)(void *workspace) {
    bsv_system_properties *properties = workspace;
    bsv_lu_free(&properties->lu);
    properties->qr_ordering = CS(_sfree)(properties->qr_ordering);
    properties->qr = CS(_nfree)(properties->qr);
}

int64_t TYPED(bsv_system_heap_bytes)(const bsv_problem *problem) {
    const bsv_analysis *analysis = problem->analysis;
    return problem->pattern ? bsv_lu_bytes(analysis, analysis->prefers_supernodes, BSV_COMPLEX) : 0;
}

static bsv_code factor_sparse_qr(const bsv_system *system, bsv_error *error) {
    enum { ORDER_BY_AMD_OF_ATA = 3, COMPRESSED = -1 };
    const bsv_pattern *pattern = system->columns.pattern;
    bsv_system_properties *properties = system->properties;
    const CS() matrix = {pattern->count, pattern->rows,  pattern->columns, pattern->column_start,
                         pattern->row,   system->matrix, COMPRESSED};
    const CS(s) *ordering = properties->qr_ordering = CS(_sqr)(ORDER_BY_AMD_OF_ATA, &matrix, 1);
    if (!ordering)
        return BSV_OUT_OF_MEMORY(error);
    properties->status = BSV_INACCURATE;
    if (ordering->lnz + ordering->unz > MOST_QR_ENTRIES)
        return BSV_SUCCESS;
    properties->qr = CS(_qr)(&matrix, ordering);
    properties->status = BSV_OK;
    return properties->qr ? BSV_SUCCESS : BSV_OUT_OF_MEMORY(error);
}

/* With its pivots on the diagonal, LU is Cholesky's factorization in another form. */
static bsv_code factor_definite(const bsv_system *system, bsv_error *error) {
    bsv_system_properties *properties = system->properties;
    properties->status = BSV_NOT_POSITIVE_DEFINITE;
    for (int32_t i = 0; i < system->columns.n; i++)
        if (!(real_part(system->matrix[bsv_diagonal_at(system->columns, i)]) > 0))
            return BSV_SUCCESS;
    if (!(largest_of(system->matrix, entry_count(system)) < 8)) /* the diagonal is below that */
        return BSV_SUCCESS;
    const bsv_lu_kind kind = {true, BSV_COMPLEX, BSV_DIAGONAL_PIVOTING};
    BSV_TRY(bsv_lu_factor(system->problem->analysis, kind, system->matrix, &properties->lu, error));
    if (bsv_supernodal_negative_pivots(properties->lu.numeric) == 0)
        properties->status = BSV_OK;
    return BSV_SUCCESS;
}

static bsv_code factor_sparse(const bsv_system *system, bsv_error *error) {
    bsv_system_properties *properties = system->properties;
    TYPED(bsv_system_release)(properties);
    if (system->assume == BSV_ASSUME_SPD)
        return factor_definite(system, error);
    properties->status = BSV_SINGULAR;
    if (!bsv_has_full_column_rank(system->problem->analysis))
        return BSV_SUCCESS;
    if (properties->by_qr)
        return factor_sparse_qr(system, error);
    const bsv_analysis *analysis = system->problem->analysis;
    const bsv_lu_kind kind = {analysis->prefers_supernodes, BSV_COMPLEX,
                              properties->pivots_partially ? BSV_PARTIAL_PIVOTING
                                                           : BSV_USUAL_PIVOTING};
    BSV_TRY(bsv_lu_factor(analysis, kind, system->matrix, &properties->lu, error));
    properties->status = properties->lu.numeric ? BSV_OK : BSV_SINGULAR;
    return BSV_SUCCESS;
}

static lapack_int work_length(const bsv_system *system) {
    return (lapack_int)bsv_min((int64_t)BSV_PANEL_COLUMNS * system->columns.n, INT32_MAX);
}

static bsv_status factor_dense(const bsv_system *system) {
    const lapack_int n = system->columns.n;
    memcpy(system->factors, system->matrix, (size_t)entry_count(system) * sizeof(scalar));
    if (system->assume == BSV_ASSUME_SPD)
        return TYPED(bsv_factor_cholesky)(n, system->factors);
    if (system->properties->by_qr) {
        LAPACK(geqrf)
        (LAPACK_COL_MAJOR, n, n, system->factors, n, system->reflector_factors, system->work,
         work_length(system));
    } else if (system->assume == BSV_ASSUME_GENERAL) {
        LAPACK(getrf)(LAPACK_COL_MAJOR, n, n, system->factors, n, system->pivots);
    }
    for (int64_t i = 0; i < n; i++)
        if (system->factors[i + i * n] == 0)
            return BSV_SINGULAR;
    return BSV_OK;
}

bsv_code TYPED(bsv_system_factor)(const bsv_system *system, bsv_error *error) {
    if (system->columns.pattern)
        return factor_sparse(system, error);
    system->properties->status = factor_dense(system);
    return BSV_SUCCESS;
}

/* x ← A⁻¹ x or A⁻ᴴ x. CXSparse keeps Q as Householder vectors in `L` with their factors in `B`, and
 * R in `U`. */
static void divide_by_sparse_qr(const bsv_system *system, bool adjoint, scalar *x) {
    const CS(s) *ordering = system->properties->qr_ordering;
    const CS(n) *qr = system->properties->qr;
    const int32_t n = system->columns.n;
    scalar *y = system->work;
    if (adjoint) {
        CS(_pvec)(ordering->q, x, y, n);
        CS(_utsolve)(qr->U, y);
        for (int32_t k = n - 1; k >= 0; k--)
            CS(_happly)(qr->L, k, qr->B[k], y);
        CS(_pvec)(ordering->pinv, y, x, n);
        return;
    }
    CS(_ipvec)(ordering->pinv, x, y, n);
    for (int32_t k = 0; k < n; k++)
        CS(_happly)(qr->L, k, qr->B[k], y);
    CS(_usolve)(qr->U, y);
    CS(_ipvec)(ordering->q, y, x, n);
}

static void multiply_by_q(const bsv_system *system, char how, int count, scalar *x) {
    const lapack_int n = system->columns.n;
    LAPACK_UNMQR(LAPACK_COL_MAJOR, 'L', how, n, count, n, system->factors, n,
                 system->reflector_factors, x, n, system->work, work_length(system));
}

static void divide_by_dense(const bsv_system *system, bool adjoint, int count, scalar *x) {
    const bool by_qr = system->properties->by_qr;
    if (by_qr && !adjoint)
        multiply_by_q(system, LAPACK_ADJOINT, count, x);
    divide_by_factors(by_qr ? BSV_ASSUME_UPPER : system->assume, system->columns.n, system->factors,
                      system->pivots, adjoint, count, x);
    if (by_qr && adjoint)
        multiply_by_q(system, 'N', count, x);
}

void TYPED(bsv_system_divide)(const bsv_system *system, bool adjoint, int count, scalar *x) {
    if (!system->columns.pattern)
        divide_by_dense(system, adjoint, count, x);
    else if (system->properties->by_qr)
        divide_by_sparse_qr(system, adjoint, x);
    else
        bsv_lu_solve(system->problem->analysis, &system->properties->lu, adjoint, x);
}

/* The diagonal entry ends each column of CXSparse's R, and each reflector has the determinant −1.
 */
scalar TYPED(bsv_system_pivot)(const bsv_system *system, int32_t k) {
    const CS(n) *qr = system->properties->qr;
    if (system->assume == BSV_ASSUME_SPD)
        return creal(bsv_lu_pivot(&system->properties->lu, k));
    if (!system->properties->by_qr)
        return (scalar)bsv_lu_pivot(&system->properties->lu, k);
    const scalar diagonal = qr->U->x[qr->U->p[k + 1] - 1];
    return qr->B[k] == 0 ? diagonal : -diagonal;
}

bool TYPED(bsv_system_is_odd)(const bsv_system *system) {
    const CS(s) *ordering = system->properties->qr_ordering;
    int32_t *work = system->matching_work;
    if (!system->properties->by_qr)
        return bsv_lu_is_odd(system->problem->analysis, &system->properties->lu, work);
    return bsv_is_odd_permutation(system->columns.n, ordering->pinv, work) !=
           bsv_is_odd_permutation(system->columns.n, ordering->q, work);
}
