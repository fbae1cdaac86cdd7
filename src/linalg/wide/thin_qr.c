#include "linalg/wide/thin_qr.h"

#include <string.h>

#include "linalg/cpu/dense.h"

#if BSV_COMPLEX
#define LAPACK_UNGQR LAPACKE_zungqr_work
#else
#define LAPACK_UNGQR LAPACKE_dorgqr_work
#endif

enum { PANEL = 32, MOST_PLAIN_ENTRIES = BSV_COMPLEX ? 256 : 640 };

bsv_thin_qr TYPED(bsv_thin_qr_lay_out)(int64_t m, int64_t n, bsv_arena *arena) {
    bsv_thin_qr qr = {m, n, .k = bsv_min(m, n)};
    qr.matrix = bsv_arena_take(arena, bsv_mul(m, n), sizeof(scalar));
    qr.q = bsv_arena_take(arena, bsv_mul(m, qr.k), sizeof(scalar));
    qr.r = bsv_arena_take(arena, bsv_mul(qr.k, n), sizeof(scalar));
    qr.factors = bsv_arena_take(arena, qr.k, sizeof(scalar));
    qr.work = bsv_arena_take(arena, bsv_min(PANEL, qr.k) * n, sizeof(scalar));
    return qr;
}

/* Turns the `length` numbers of `x` into β and the rest of v, so that Hᴴ x = β e₁, and returns τ.
 * LAPACK rescales a column whose squares would underflow. */
static scalar make_reflector(int64_t length, scalar *x) {
    double squares = 0;
    for (int64_t i = 1; i < length; i++)
        squares += abs2(x[i]);
    scalar tau = 0;
    if (squares < DBL_MIN / DBL_EPSILON) {
        LAPACK(larfg)((int)length, x, x + 1, 1, &tau);
        return tau;
    }
    const double beta = -copysign(sqrt(squares + abs2(x[0])), real_part(x[0]));
    const scalar scale = conjugate(x[0] - beta) / abs2(x[0] - beta);
    tau = (beta - x[0]) / beta;
    for (int64_t i = 1; i < length; i++)
        x[i] *= scale;
    x[0] = beta;
    return tau;
}

/* Applies I − τ v vᴴ to `count` columns, which are `step` apart. The first number of v counts as 1.
 */
static void reflect(int64_t length, const scalar *restrict v, scalar tau, int64_t count,
                    int64_t step, scalar *restrict columns) {
    for (scalar *x = columns; count > 0; count--, x += count > 0 ? step : 0) {
        scalar product = x[0];
        for (int64_t i = 1; i < length; i++)
            product += conjugate(v[i]) * x[i];
        product *= tau;
        x[0] -= product;
        for (int64_t i = 1; i < length; i++)
            x[i] -= product * v[i];
    }
}

static void factor_plainly(const bsv_thin_qr *qr) {
    const int64_t m = qr->m;
    for (int64_t j = 0; j < qr->k; j++) {
        scalar *v = qr->matrix + j + j * m;
        qr->factors[j] = make_reflector(m - j, v);
        if (j + 1 < qr->n)
            reflect(m - j, v, conjugate(qr->factors[j]), qr->n - j - 1, m, v + m);
    }
    memset(qr->q, 0, (size_t)(m * qr->k) * sizeof(scalar));
    for (int64_t j = 0; j < qr->k; j++)
        qr->q[j + j * m] = 1;
    for (int64_t j = qr->k - 1; j >= 0; j--)
        reflect(m - j, qr->matrix + j + j * m, qr->factors[j], qr->k - j, m, qr->q + j + j * m);
}

static bool factor_by_lapack(const bsv_thin_qr *qr) {
    const int m = (int)qr->m, k = (int)qr->k,
              room = (int)bsv_min(bsv_min(PANEL, k) * qr->n, INT32_MAX);
    if (LAPACK(geqrf)(LAPACK_COL_MAJOR, m, (int)qr->n, qr->matrix, m, qr->factors, qr->work,
                      room) != 0)
        return false;
    memcpy(qr->q, qr->matrix, (size_t)(qr->m * k) * sizeof(scalar));
    return LAPACK_UNGQR(LAPACK_COL_MAJOR, m, k, k, qr->q, m, qr->factors, qr->work, room) == 0;
}

bool TYPED(bsv_thin_qr_factor)(const bsv_thin_qr *qr) {
    const int64_t m = qr->m, n = qr->n, k = qr->k;
    if (m * n <= MOST_PLAIN_ENTRIES)
        factor_plainly(qr);
    else if (!factor_by_lapack(qr))
        return false;
    for (int64_t i = 0; i < k; i++) {
        const double sign = copysign(1, real_part(qr->matrix[i + i * m]));
        for (int64_t j = 0; j < n; j++)
            qr->r[i + j * k] = i <= j ? sign * qr->matrix[i + j * m] : 0;
        for (int64_t row = 0; sign < 0 && row < m; row++)
            qr->q[row + i * m] = -qr->q[row + i * m];
    }
    return true;
}
