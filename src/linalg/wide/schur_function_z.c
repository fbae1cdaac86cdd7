#include "linalg/wide/schur_function.h"

#include <string.h>

#include "linalg/wide/product.h"
#include "linalg/wide/stored.h"

/* Replaces `matrix` by R `matrix` Lᴴ, and returns the norm of that. */
static double restore(const bsv_schur *schur, scalar *matrix) {
    const int64_t n = schur->n;
    wide_multiply(CblasNoTrans, CblasNoTrans, n, n, n, schur->right, matrix, 0, schur->spare[0]);
    wide_multiply(CblasNoTrans, CblasConjTrans, n, n, n, schur->spare[0], schur->left, 0, matrix);
    return frobenius_norm(n * n, matrix);
}

/* Returns the error of restoring f(T) itself: the rounding of R f(T) Lᴴ, and the effect of
 * Lᴴ R − I, which is not quite 0. Both are eps ‖f(T)‖ before the balancing is undone. */
static double error_of_restoring(const bsv_schur *schur) {
    const int64_t n = schur->n;
    bsv_schur_bound_rounding(schur, CblasNoTrans, schur->right, schur->t, CblasTrans, schur->left);
    double largest = 0;
    for (int64_t at = 0; at < n * n; at++)
        largest = worse(largest, schur->rounding[at]);
    wide_multiply(CblasConjTrans, CblasNoTrans, n, n, n, schur->left, schur->right, 0, schur->z);
    for (int64_t i = 0; i < n; i++)
        schur->z[i + i * n] -= 1;
    wide_multiply(CblasNoTrans, CblasNoTrans, n, n, n, schur->t, schur->z, 0, schur->spare[1]);
    return largest + restore(schur, schur->spare[1]);
}

/* Returns ‖X − f(A)‖, for the item's X and the f(A) that has replaced T. */
static double distance_from_result(const bsv_schur *schur, const bsv_function_item *item) {
    const int64_t count = schur->n * schur->n;
    for (int64_t at = 0; at < count; at++)
        schur->z[at] = schur->t[at] - (schur->is_real ? ((const double *)item->x)[at]
                                                      : ((const scalar *)item->x)[at]);
    return frobenius_norm(count, schur->z);
}

/* `earlier_error` is that of the X which the item holds, or infinite if it holds none. An X that
 * agrees with that one is as accurate. */
static bsv_function_outcome attempt(const bsv_function_item *item,
                                    bsv_triangular_function *function, char balancing,
                                    double earlier_error) {
    /* Spread scales make the estimate less sure, as it is a sum whose large terms cancel. */
    enum { MARGIN_IF_SPREAD = 8 };
    const int64_t n = item->n;
    bsv_arena scratch = item->scratch;
    bsv_schur schur = bsv_schur_lay_out(n, &scratch);
    schur.is_real = !bsv_type_is_complex(item->problem->type);
    for (int64_t at = 0; at < n * n; at++)
        schur.a[at] = schur.is_real ? ((const double *)item->a)[at] : ((const scalar *)item->a)[at];
    if (!bsv_schur_factor(&schur, balancing))
        return (bsv_function_outcome){.status = BSV_NO_CONVERGENCE};
    bsv_schur_measure(&schur);
    const bool is_lost = item->checks && bsv_schur_has_lost_values(&schur, item),
               is_spread = item->checks && bsv_schur_has_spread_scales(&schur);
    bsv_function_outcome outcome = function(&schur, item);
    if (outcome.status != BSV_OK)
        return outcome;
    const double own_error = is_spread ? error_of_restoring(&schur) : 0;
    const double norm = restore(&schur, schur.t);
    if (!isfinite(norm))
        return (bsv_function_outcome){.status = BSV_NONFINITE};
    if (is_lost)
        outcome.error = INFINITY;
    else if (item->checks)
        outcome.error = (is_spread ? MARGIN_IF_SPREAD : 1) *
                        relative(own_error + restore(&schur, schur.error), norm);
    if (isfinite(earlier_error))
        outcome.error =
            fmin(outcome.error, earlier_error + relative(distance_from_result(&schur, item), norm));
    for (int64_t at = 0; schur.is_real && at < n * n; at++)
        ((double *)item->x)[at] = creal(schur.t[at]);
    if (!schur.is_real)
        memcpy(item->x, schur.t, (size_t)(n * n) * sizeof(scalar));
    return outcome;
}

bsv_function_outcome bsv_schur_function(const bsv_function_item *item,
                                        bsv_triangular_function *function,
                                        bsv_function_check *residual_of) {
    bsv_function_outcome outcome = {.error = INFINITY};
    for (const char *balancing = "BP"; *balancing; balancing++) {
        outcome = attempt(item, function, *balancing,
                          outcome.status == BSV_OK ? outcome.error : INFINITY);
        if (outcome.status != BSV_OK && outcome.status != BSV_NO_CONVERGENCE)
            break;
        outcome.residual =
            outcome.status == BSV_OK && item->checks ? residual_of(item, outcome.residual) : 0;
        if (outcome.status == BSV_OK && outcome.residual <= item->problem->options.tolerance)
            break;
    }
    return outcome;
}
