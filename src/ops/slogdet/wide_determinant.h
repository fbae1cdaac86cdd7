/* The determinant from the factors in double precision that the retry and the verifier compute. */
#pragma once

#include "linalg/wide/system.h"
#include "ops/slogdet/determinant.h"

static inline determinant determinant_of_sparse(const bsv_system *system) {
    determinant product = {.mantissa = TYPED(bsv_system_is_odd)(system) ? -1 : 1};
    for (int32_t k = 0; k < system->columns.n; k++) {
        multiply_by(&product, TYPED(bsv_system_pivot)(system, k));
        product.exponent -= system->row_power[k] + system->column_power[k];
    }
    return product;
}

/* Returns det A for a system that is factored, or whose status is BSV_SINGULAR. */
static inline determinant determinant_of_system(const bsv_system *system) {
    if (system->properties->status == BSV_SINGULAR)
        return (determinant){0};
    if (system->columns.pattern)
        return determinant_of_sparse(system);
    const int64_t n = system->columns.n;
    const bool by_qr = system->properties->by_qr;
    determinant product = determinant_of(by_qr ? BSV_ASSUME_UPPER : system->assume, n,
                                         system->factors, system->pivots);
    for (int64_t i = 0; i < n; i++) {
        /* Q is a product of reflectors I − τ v vᴴ, whose determinant is −τ / conj(τ) unless τ = 0.
         */
        const scalar tau = by_qr ? system->reflector_factors[i] : 0;
        if (tau != 0)
            multiply_by(&product, -tau / conjugate(tau));
        product.exponent -= system->row_power[i] + system->column_power[i];
    }
    return product;
}
