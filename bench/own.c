/* Times our methods alone, with the data on the GPU and no checks: bench_own CASE...
 * A case is OPERATION:N or OPERATION:N:METHOD, where `eigh+b` is the generalized problem. Its line
 * has the nanoseconds a matrix in each of the four types. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "harness.h"

static bool time_case(char *name) {
    char *size = strchr(name, ':'), *method = NULL;
    const long n = size ? strtol(size + 1, &method, 10) : 0;
    if (n < 1 || n > 16384 || (*method && *method != ':'))
        return false;
    fputs(name, stdout);
    *size = '\0';
    const bool has_b = strcmp(name, "eigh+b") == 0;
    const bsv_operation *operation = bsv_operation_named(has_b ? "eigh" : name);
    if (!operation)
        return false;
    for (unsigned type = 0; type < BSV_TYPE_COUNT; type++) {
        const bench_matrices a = bench_make_matrices(bench_kind_for(operation), type, (int)n);
        const bench_matrices b =
            has_b ? bench_make_matrices(BSV_SAMPLE_SPD, type, (int)n) : (bench_matrices){0};
        printf(" %.4g", bench_dense_by(*method ? method + 1 : "auto", operation, &a, b.matrices,
                                       (bsv_options){.no_check = true}));
        BENCH_CUDA(cudaFree, a.matrices);
        BENCH_CUDA(cudaFree, b.matrices);
    }
    puts("");
    fflush(stdout);
    return true;
}

int main(int argc, char **argv) {
    for (int i = 1; i < argc; i++)
        if (!time_case(argv[i])) {
            fputs("usage: bench_own OPERATION:N[:METHOD]..., with N from 1 to 16384\n", stderr);
            return 2;
        }
    return 0;
}
