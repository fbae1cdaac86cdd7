/* With α = Σ⁻¹ y, the log-density is −(yᵀα + log det Σ + n log 2π) / 2. Its gradient is −α by y,
 * and (α αᵀ − Σ⁻¹) / 2 by Σ. */
#include "normal_densities.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

void normal_plans_free(normal_plans *plans) {
    bsv_plan_destroy(plans->cholesky);
    bsv_plan_destroy(plans->inverse);
    *plans = (normal_plans){0};
}

/* NORMAL_OPTIONS may hold batchsolve's options, such as "device=cpu". */
static bsv_code replan(normal_plans *plans, int n, bsv_error *error) {
    const char *given = getenv("NORMAL_OPTIONS"), *options = given ? given : "";
    char definite[256];
    snprintf(definite, sizeof definite, "assume=spd %s", options);
    normal_plans_free(plans);
    if (bsv_plan_dense(&plans->cholesky, "cholesky", BSV_FLOAT64, n, n, 0, options, error) ||
        bsv_plan_dense(&plans->inverse, "inv", BSV_FLOAT64, n, n, 0, definite, error))
        return error->code;
    plans->n = n;
    return BSV_SUCCESS;
}

/* Turns `matrix` from Σ⁻¹ into the gradient by Σ, and returns yᵀα. */
static double differentiate(int64_t n, const double *y, double *by_y, double *matrix) {
    double distance2 = 0;
    for (int64_t i = 0; i < n; i++) {
        by_y[i] = 0;
        for (int64_t j = 0; j < n; j++)
            by_y[i] -= matrix[i * n + j] * y[j];
        distance2 -= by_y[i] * y[i];
    }
    for (int64_t i = 0; i < n; i++)
        for (int64_t j = 0; j < n; j++)
            matrix[i * n + j] = (by_y[i] * by_y[j] - matrix[i * n + j]) / 2;
    return distance2;
}

bsv_code normal_densities(normal_plans *plans, int count, int n, const double *y,
                          const double *sigma, double *density, double *by_y, double *by_sigma,
                          uint8_t *status, bsv_error *error) {
    if (plans->n != n && replan(plans, n, error))
        return error->code;
    double *rcond = malloc((size_t)count * (sizeof(double) + sizeof(float) + 1));
    if (!rcond) {
        *error = (bsv_error){BSV_NO_MEMORY, "out of memory"};
        return error->code;
    }
    float *residual = (float *)(rcond + count);
    uint8_t *inverted = (uint8_t *)(residual + count);
    /* Of the factorization only log det Σ is kept, so the inverse takes the factor's place. */
    bsv_code code = bsv_plan_execute(plans->cholesky, BSV_HOST, count, sigma, NULL,
                                     (void *[]){by_sigma, density}, status, residual, error);
    if (code == BSV_SUCCESS)
        code = bsv_plan_execute(plans->inverse, BSV_HOST, count, sigma, NULL,
                                (void *[]){by_sigma, rcond}, inverted, residual, error);
    for (int64_t i = 0; code == BSV_SUCCESS && i < count; i++) {
        const double distance2 = differentiate(n, y + i * n, by_y + i * n, by_sigma + i * n * n);
        density[i] = -(distance2 + density[i] + n * log(2 * acos(-1))) / 2;
        status[i] = status[i] == BSV_OK ? inverted[i] : status[i];
    }
    free(rcond);
    return code;
}
