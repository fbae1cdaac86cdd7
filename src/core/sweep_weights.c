#include "core/sweep_weights.h"

#include <math.h>
#include <string.h>

static double complex complex_of(double re, double im) {
    double complex number = 0;
    return *(double complex *)memcpy(&number, (double[]){re, im}, sizeof number);
}

double complex bsv_lattice_weight_value(bsv_lattice_weight weight) {
    double sine = 0, cosine = 0;
    sincos(2 * M_PI * weight.turns, &sine, &cosine);
    return weight.is_derivative ? complex_of(-weight.rate * sine, weight.rate * cosine)
                                : complex_of(cosine, sine);
}

double complex bsv_sweep_weight_derivative(const bsv_sweep *sweep, const double *point,
                                           int64_t index, int axis) {
    const double complex weight = bsv_lattice_weight_value(bsv_lattice_weight_of(
        sweep, point, sweep->is_split ? index / 2 : index, BSV_WHOLE_WEIGHT, axis));
    if (sweep->is_split)
        return index % 2 ? cimag(weight) : creal(weight);
    return weight;
}

double complex bsv_sweep_weight(const bsv_sweep *sweep, bsv_type type, const void *stored,
                                int64_t index) {
    if (sweep->axes > 0)
        return bsv_sweep_weight_derivative(sweep, stored, index, BSV_NO_DERIVATIVE);
    const int64_t term = sweep->is_split ? index / 2 : index;
    const int count = 1 + bsv_type_is_complex(type);
    double parts[2] = {0, 0};
    for (int part = 0; part < count; part++)
        parts[part] = bsv_load_real(type, stored, count * term + part);
    return sweep->is_split ? parts[index % 2] : complex_of(parts[0], parts[1]);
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
