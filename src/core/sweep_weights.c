#include "core/sweep_weights.h"

#include <math.h>
#include <string.h>

double complex bsv_sweep_weight(const bsv_sweep *sweep, bsv_type type, const void *stored,
                                int64_t index) {
    const int64_t term = sweep->is_split ? index / 2 : index;
    double parts[2] = {0, 0};
    if (sweep->axes > 0) {
        const double turns = bsv_sweep_turns(sweep, stored, term);
        sincos(2 * M_PI * (turns - rint(turns)), &parts[1], &parts[0]);
    } else {
        const int count = 1 + bsv_type_is_complex(type);
        for (int part = 0; part < count; part++)
            parts[part] = bsv_load_real(type, stored, count * term + part);
    }
    if (sweep->is_split)
        return parts[index % 2];
    double complex weight = 0;
    memcpy(&weight, parts, sizeof weight);
    return weight;
}

double complex bsv_sweep_weight_derivative(const bsv_sweep *sweep, const double *point,
                                           int64_t index, int axis) {
    const int64_t term = sweep->is_split ? index / 2 : index;
    const double turns = bsv_sweep_turns(sweep, point, term),
                 rate = 2 * M_PI * sweep->lattice[term * sweep->axes + axis];
    double sine = 0, cosine = 0;
    sincos(2 * M_PI * (turns - rint(turns)), &sine, &cosine);
    if (sweep->is_split)
        return index % 2 ? rate * cosine : -rate * sine;
    return -rate * sine + I * (rate * cosine);
}

void bsv_widen_item(const bsv_problem *problem, int operand, const void *stored,
                    double complex *values) {
    const bsv_sweep *sweep = problem->operands[operand].sweep;
    /* With this empty sweep, bsv_sweep_weight just reads an element of an array. */
    const bsv_sweep plain = {0};
    const bsv_type type = problem->type;
    const int64_t elements = problem->operands[operand].elements;
    for (int64_t at = 0; at < elements; at++)
        values[at] = sweep ? 0 : bsv_sweep_weight(&plain, type, stored, at);
    for (int64_t i = 0; sweep && sweep->gather && i < sweep->gather->count; i++) {
        const bsv_move move = sweep->gather->moves[i];
        const double complex value = bsv_sweep_weight(&plain, type, stored, move.from);
        values[move.to] += creal(value) + I * (move.imaginary * cimag(value));
    }
    for (int64_t term = 0; sweep && !sweep->gather && term < bsv_sweep_weights(sweep); term++) {
        const double complex weight = bsv_sweep_weight(sweep, type, stored, term);
        for (int64_t at = 0; at < elements; at++)
            values[at] +=
                weight * bsv_sweep_weight(&plain, type, sweep->basis, term * elements + at);
    }
}
