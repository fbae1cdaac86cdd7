#include "linalg/cpu/phase.h"

scalar TYPED(bsv_apply_phase)(const bsv_problem *problem, int64_t length, scalar *vector) {
    const bsv_phase rule = problem->options.phase;
    double largest = 0;
    for (int64_t i = 0; i < length; i++)
        largest = worse(largest, magnitude(vector[i]));
    const double share =
        rule == BSV_PHASE_LARGEST ? BSV_PHASE_TIE : sqrt(bsv_type_epsilon(problem->type));
    const int64_t step = rule == BSV_PHASE_LAST ? -1 : 1;
    int64_t pivot = rule == BSV_PHASE_LAST ? length - 1 : 0;
    while (magnitude(vector[pivot]) < share * largest)
        pivot += step;
    const real size = (real)magnitude(vector[pivot]);
    const scalar turn = conjugate(vector[pivot]) / size;
    for (int64_t i = 0; i < length; i++)
        vector[i] *= turn;
    vector[pivot] = size;
    return turn;
}
