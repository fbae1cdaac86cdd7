/* The log-densities of a batch of multivariate normals with mean zero, and their gradients. */
#pragma once

#include <batchsolve.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Plans for one size, kept from call to call. It starts as zeros, and serves one thread. */
typedef struct {
    int n;
    bsv_plan *cholesky, *inverse;
} normal_plans;

/* Item i has the n numbers y[i] and the n × n covariance sigma[i]. `by_y` and `by_sigma` have their
 * shapes, and get the gradients of density[i].
 * An item whose status is not BSV_OK has no valid results. */
bsv_code normal_densities(normal_plans *plans, int count, int n, const double *y,
                          const double *sigma, double *density, double *by_y, double *by_sigma,
                          uint8_t *status, bsv_error *error);

void normal_plans_free(normal_plans *plans);

#ifdef __cplusplus
}
#endif
