/* Inverse scaling and squaring (Al-Mohy and Higham, SIAM J. Sci. Comput. 34, 2012). Square roots
 * take T to I + Y with a small Y, whose logarithm is an integral that Gauss's rule gives exactly
 * enough:
 *
 *     log T = 2^s log(I + Y),    log(I + Y) = ∫₀¹ (I + x Y)⁻¹ Y dx.
 *
 * The diagonal of Y comes from the eigenvalues themselves, so that subtracting I costs no digits.
 */
#include "ops/logm/triangular.h"

#include <string.h>

#include "linalg/wide/exponential.h"
#include "linalg/wide/triangular_root.h"

/* The Gauss–Legendre rule of 7 points on [−1, 1], and the largest ‖Y‖₁ that it serves. */
enum { POINTS = 7 };
static const double nodes[] = {0, 0.4058451513773972, 0.7415311855993945, 0.9491079123427585},
                    weights[] = {0.4179591836734694, 0.3818300505051189, 0.2797053914892766,
                                 0.1294849661688697};
#define REACH 0.26

static bsv_status judge_values(const bsv_schur *schur, const bsv_function_item *item) {
    enum { FACTOR = 3 };
    for (int64_t i = 0; i < schur->n; i++)
        if (schur->t[i + i * schur->n] == 0)
            return BSV_UNDEFINED;
    if (bsv_schur_may_be_zero(schur, item, -1, FACTOR))
        return BSV_ILL_CONDITIONED;
    return bsv_schur_find_cut(schur, schur->n) && schur->is_real ? BSV_UNDEFINED : BSV_OK;
}

/* Sets T to log(I + Y), for the Y in the first spare matrix. */
static void integrate(const bsv_schur *schur) {
    const int64_t n = schur->n;
    const scalar *y = schur->spare[0];
    scalar *divisor = schur->spare[1], *term = schur->z;
    memset(schur->t, 0, (size_t)(n * n) * sizeof(scalar));
    for (int point = -POINTS / 2; point <= POINTS / 2; point++) {
        const int place = point < 0 ? -point : point;
        const double x = (1 + (point < 0 ? -nodes[place] : nodes[place])) / 2;
        for (int64_t at = 0; at < n * n; at++)
            divisor[at] = x * (term[at] = y[at]);
        for (int64_t i = 0; i < n; i++)
            divisor[i + i * n] += 1;
        divide_by_triangle(CblasUpper, false, (int)n, divisor, (int)n, term);
        for (int64_t at = 0; at < n * n; at++)
            schur->t[at] += weights[place] / 2 * term[at];
    }
}

bsv_function_outcome bsv_logarithm_of_schur_form(const bsv_schur *schur,
                                                 const bsv_function_item *item) {
    const int64_t n = schur->n;
    const bsv_status status = judge_values(schur, item);
    if (status != BSV_OK)
        return (bsv_function_outcome){.status = status};
    scalar *logarithms = schur->work, *y = schur->spare[0];
    for (int64_t i = 0; i < n; i++)
        logarithms[i] =
            schur->is_on_cut[i] ? clog(-schur->t[i + i * n]) + M_PI * I : clog(schur->t[i + i * n]);
    int roots = 0;
    for (double norm; (norm = one_norm(n, schur->t, -1)) > REACH; roots++) {
        if (!isfinite(norm))
            return (bsv_function_outcome){.status = BSV_NONFINITE};
        bsv_triangular_root(n, roots == 0 ? schur->is_on_cut : NULL, schur->t,
                            item->checks ? schur->error : NULL);
    }
    memcpy(y, schur->t, (size_t)(n * n) * sizeof(scalar));
    for (int64_t i = 0; i < n; i++)
        y[i + i * n] = exp_minus_1(shifted(logarithms[i], -roots));
    integrate(schur);
    shift_all(n * n, schur->t, roots);
    shift_all(n * n, schur->error, roots);
    for (int64_t i = 0; i < n; i++)
        schur->t[i + i * n] = logarithms[i];
    return (bsv_function_outcome){.status = BSV_OK};
}
