/* The one-off calls of the public interface, such as bsv_eigh. Each makes a plan, executes it once
 * and destroys it. */
#include <stdbool.h>
#include <string.h>

#include "batchsolve.h"

/* The arguments in which the calls differ. */
typedef struct {
    const char *operation;
    void *where;
    bsv_type type;
    int64_t count, m, n, sides;
    const void *a, *b;
    void *results[3];
    bool is_sparse;
    const int32_t *indptr, *indices;
} call;

static bsv_code once(call c, uint8_t *status, float *residual, const char *options,
                     bsv_error *error) {
    bsv_plan *plan = NULL;
    bsv_code code =
        c.is_sparse ? bsv_plan_sparse(&plan, c.operation, c.type, c.m, c.n, c.indptr, c.indices,
                                      c.sides, options, error)
                    : bsv_plan_dense(&plan, c.operation, c.type, c.m, c.n, c.sides, options, error);
    /* With values-only, S is the only result of svd, so it moves to the front of the list. */
    if (!strcmp(c.operation, "svd") && !bsv_plan_result(plan, 1, NULL))
        c.results[0] = c.results[1];
    if (code == BSV_SUCCESS)
        code =
            bsv_plan_execute(plan, c.where, c.count, c.a, c.b, c.results, status, residual, error);
    bsv_plan_destroy(plan);
    return code;
}

bsv_code bsv_eigh(void *where, bsv_type type, int64_t count, int64_t n, const void *a,
                  const void *b, void *values, void *vectors, uint8_t *status, float *residual,
                  const char *options, bsv_error *error) {
    return once(
        (call){"eigh", where, type, count, n, n, b ? n : 0, a, b, .results = {values, vectors}},
        status, residual, options, error);
}

bsv_code bsv_solve(void *where, bsv_type type, int64_t count, int64_t n, int64_t sides,
                   const void *a, const void *b, void *x, void *rcond, uint8_t *status,
                   float *residual, const char *options, bsv_error *error) {
    return once((call){"solve", where, type, count, n, n, sides, a, b, .results = {x, rcond}},
                status, residual, options, error);
}

bsv_code bsv_inv(void *where, bsv_type type, int64_t count, int64_t n, const void *a, void *inverse,
                 void *rcond, uint8_t *status, float *residual, const char *options,
                 bsv_error *error) {
    return once((call){"inv", where, type, count, n, n, 0, a, NULL, .results = {inverse, rcond}},
                status, residual, options, error);
}

bsv_code bsv_slogdet(void *where, bsv_type type, int64_t count, int64_t n, const void *a,
                     void *sign, void *logabsdet, void *rcond, uint8_t *status, float *residual,
                     const char *options, bsv_error *error) {
    return once((call){"slogdet", where, type, count, n, n, 0, a, NULL,
                       .results = {sign, logabsdet, rcond}},
                status, residual, options, error);
}

bsv_code bsv_cholesky(void *where, bsv_type type, int64_t count, int64_t n, const void *a, void *l,
                      void *logdet, uint8_t *status, float *residual, const char *options,
                      bsv_error *error) {
    return once((call){"cholesky", where, type, count, n, n, 0, a, NULL, .results = {l, logdet}},
                status, residual, options, error);
}

bsv_code bsv_lstsq(void *where, bsv_type type, int64_t count, int64_t m, int64_t n, int64_t sides,
                   const void *a, const void *b, void *x, int32_t *rank, uint8_t *status,
                   float *residual, const char *options, bsv_error *error) {
    return once((call){"lstsq", where, type, count, m, n, sides, a, b, .results = {x, rank}},
                status, residual, options, error);
}

bsv_code bsv_svd(void *where, bsv_type type, int64_t count, int64_t m, int64_t n, const void *a,
                 void *u, void *s, void *vh, uint8_t *status, float *residual, const char *options,
                 bsv_error *error) {
    return once((call){"svd", where, type, count, m, n, 0, a, NULL, .results = {u, s, vh}}, status,
                residual, options, error);
}

bsv_code bsv_eig(void *where, bsv_type type, int64_t count, int64_t n, const void *a, void *values,
                 void *vectors, void *rcond, uint8_t *status, float *residual, const char *options,
                 bsv_error *error) {
    return once(
        (call){"eig", where, type, count, n, n, 0, a, NULL, .results = {values, vectors, rcond}},
        status, residual, options, error);
}

bsv_code bsv_expm(void *where, bsv_type type, int64_t count, int64_t n, const void *a,
                  void *exponential, uint8_t *status, float *residual, const char *options,
                  bsv_error *error) {
    return once((call){"expm", where, type, count, n, n, 0, a, NULL, .results = {exponential}},
                status, residual, options, error);
}

bsv_code bsv_logm(void *where, bsv_type type, int64_t count, int64_t n, const void *a,
                  void *logarithm, uint8_t *status, float *residual, const char *options,
                  bsv_error *error) {
    return once((call){"logm", where, type, count, n, n, 0, a, NULL, .results = {logarithm}},
                status, residual, options, error);
}

bsv_code bsv_sqrtm(void *where, bsv_type type, int64_t count, int64_t n, const void *a, void *root,
                   uint8_t *status, float *residual, const char *options, bsv_error *error) {
    return once((call){"sqrtm", where, type, count, n, n, 0, a, NULL, .results = {root}}, status,
                residual, options, error);
}

bsv_code bsv_powm(void *where, bsv_type type, int64_t count, int64_t n, const void *a, void *power,
                  uint8_t *status, float *residual, const char *options, bsv_error *error) {
    return once((call){"powm", where, type, count, n, n, 0, a, NULL, .results = {power}}, status,
                residual, options, error);
}

bsv_code bsv_qr(void *where, bsv_type type, int64_t count, int64_t m, int64_t n, const void *a,
                void *q, void *r, uint8_t *status, float *residual, const char *options,
                bsv_error *error) {
    return once((call){"qr", where, type, count, m, n, 0, a, NULL, .results = {q, r}}, status,
                residual, options, error);
}

bsv_code bsv_pinv(void *where, bsv_type type, int64_t count, int64_t m, int64_t n, const void *a,
                  void *pseudoinverse, int32_t *rank, uint8_t *status, float *residual,
                  const char *options, bsv_error *error) {
    return once(
        (call){"pinv", where, type, count, m, n, 0, a, NULL, .results = {pseudoinverse, rank}},
        status, residual, options, error);
}

bsv_code bsv_solve_csr(void *where, bsv_type type, int64_t count, int64_t n, int64_t sides,
                       const int32_t *indptr, const int32_t *indices, const void *values,
                       const void *b, void *x, void *rcond, uint8_t *status, float *residual,
                       const char *options, bsv_error *error) {
    return once(
        (call){
            "solve", where, type, count, n, n, sides, values, b, {x, rcond}, true, indptr, indices},
        status, residual, options, error);
}

bsv_code bsv_lstsq_csr(void *where, bsv_type type, int64_t count, int64_t m, int64_t n,
                       int64_t sides, const int32_t *indptr, const int32_t *indices,
                       const void *values, const void *b, void *x, int32_t *rank, uint8_t *status,
                       float *residual, const char *options, bsv_error *error) {
    return once(
        (call){
            "lstsq", where, type, count, m, n, sides, values, b, {x, rank}, true, indptr, indices},
        status, residual, options, error);
}
