/* float64 eigh on one thread, with no checks, beside a loop over LAPACK: bench_cpu
 * Each line has n, and the nanoseconds a matrix of `simd` and of the faster of dsyev and dsyevd. */
#include <cblas.h>
#include <lapacke.h>
#include <math.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "batchsolve.h"

enum { ENTRIES = 1 << 20, WORK = 4096, REPEATS = 3 };
typedef enum { OURS, SYEV, SYEVD, CONTENDERS } contender;

static double a[ENTRIES], values[ENTRIES], vectors[ENTRIES], work[WORK];
static uint8_t status[ENTRIES];
static lapack_int integer_work[WORK];

static bool solve(contender who, int n, int64_t count) {
    if (who == OURS)
        return bsv_eigh(BSV_HOST, BSV_FLOAT64, count, n, a, NULL, values, vectors, status, NULL,
                        "method=simd threads=1 no-check", NULL) == BSV_SUCCESS;
    for (int64_t i = 0; i < count; i++) {
        double *item =
            memcpy(vectors + i * n * n, a + i * n * n, sizeof *a * (size_t)n * (size_t)n);
        if (who == SYEV ? LAPACKE_dsyev_work(LAPACK_COL_MAJOR, 'V', 'L', n, item, n, values + i * n,
                                             work, WORK)
                        : LAPACKE_dsyevd_work(LAPACK_COL_MAJOR, 'V', 'L', n, item, n,
                                              values + i * n, work, WORK, integer_work, WORK))
            return false;
    }
    return true;
}

static double now(void) {
    struct timespec time;
    return clock_gettime(CLOCK_MONOTONIC, &time) ? NAN
                                                 : 1e9 * (double)time.tv_sec + (double)time.tv_nsec;
}

int main(void) {
    openblas_set_num_threads(1);
    for (int n = 4; n <= 16; n *= 2) {
        const int64_t count = ENTRIES / n / n;
        for (int64_t row = 0; row < count * n; row++)
            for (int64_t i = row % n, j = 0; j <= i; j++)
                a[row * n + j] = a[(row - i + j) * n + i] = 2 * drand48() - 1;
        double least[CONTENDERS] = {INFINITY, INFINITY, INFINITY};
        for (unsigned turn = 0; turn < REPEATS * CONTENDERS; turn++) {
            const double start = now();
            if (!solve(turn % CONTENDERS, n, count)) {
                fputs("bench_cpu: a solver failed\n", stderr);
                return 1;
            }
            least[turn % CONTENDERS] =
                fmin(least[turn % CONTENDERS], (now() - start) / (double)count);
        }
        printf("%d %.4g %.4g\n", n, least[OURS], fmin(least[SYEV], least[SYEVD]));
    }
    return 0;
}
