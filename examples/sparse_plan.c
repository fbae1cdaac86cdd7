/* One sparse plan for every step of a simulation: rods of different materials, with cold ends, cool
 * by the implicit Euler method. The pattern is analysed once, and a GPU is used if there is one. */
#include <batchsolve.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

enum { RODS = 500, N = 99, ENTRIES = 3 * N - 2, STEPS = 10 };

static int32_t indptr[N + 1], indices[ENTRIES];
static double values[RODS][ENTRIES], heat[RODS][N], later[RODS][N], rcond[RODS];
static uint8_t status[RODS];
static float residual[RODS];

/* Rod r has I + (r + 1) T, where T is the second difference, and starts as half a sine wave. */
static void set_up(void) {
    for (int i = 0, at = 0; i < N; indptr[++i] = at) {
        for (int j = i > 0 ? i - 1 : 0; j <= i + 1 && j < N; j++, at++) {
            indices[at] = j;
            for (int rod = 0; rod < RODS; rod++)
                values[rod][at] = i == j ? 1 + 2 * (rod + 1) : -(rod + 1);
        }
        for (int rod = 0; rod < RODS; rod++)
            heat[rod][i] = sin(acos(-1) * (i + 1) / (N + 1));
    }
}

static bsv_code step(bsv_plan *plan, bsv_error *error) {
    void *results[] = {later, rcond};
    if (bsv_plan_execute(plan, BSV_HOST, RODS, values, heat, results, status, residual, error))
        return error->code;
    for (int rod = 0; rod < RODS; rod++)
        if (status[rod] != BSV_OK)
            printf("rod %d is %s\n", rod, bsv_status_name(status[rod]));
    memcpy(heat, later, sizeof heat);
    return BSV_SUCCESS;
}

int main(void) {
    set_up();
    bsv_plan *plan;
    bsv_error error;
    bsv_code code =
        bsv_plan_sparse(&plan, "solve", BSV_FLOAT64, N, N, indptr, indices, 1, NULL, &error);
    for (int done = 0; done < STEPS && code == BSV_SUCCESS; done++)
        code = step(plan, &error);
    if (code == BSV_SUCCESS)
        printf("by %s on the %s, the middle of the last rod has cooled to %.10f\n",
               bsv_plan_method(plan), bsv_plan_device(plan), heat[RODS - 1][N / 2]);
    else
        fprintf(stderr, "batchsolve: %s\n", error.message);
    bsv_plan_destroy(plan);
    return code != BSV_SUCCESS;
}
