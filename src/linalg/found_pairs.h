/* How the method `lanczos` judges its eigenpairs, on every device. The words are those of
 * ops/eigh/sparse/matrices.h. This file is plain C, so that the kernels can include it. */
#pragma once

#include <float.h>
#include <math.h>
#include <stdbool.h>

#include "base/anywhere.h"

/* The first shift is this far from zero or from the target, beside a stiffness of about 1. That is
 * well above rounding, so the zero modes of a free body leave the shifted matrix regular. */
#define BSV_FIRST_OFFSET 0x1p-36

/* Returns the next offset to try: it grows fast while it is small, and then with more care. */
BSV_ANYWHERE double bsv_grown_offset(double offset) {
    return offset * (offset < 0x1p-8 ? 256 : 8);
}

/* A count is tried at so many points of a gap, because a factorization without pivoting can be
 * unstable at one of them by chance. The function returns how far into the gap each lies. */
enum { BSV_COUNT_TRIES = 3 };
BSV_ANYWHERE double bsv_share_of_gap(int attempt) {
    const double shares[BSV_COUNT_TRIES] = {0.29, 0.53, 0.11};
    return shares[attempt];
}

/* The iteration that confirms a count must shrink its error from 1 to this in so many steps. */
#define BSV_CONFIRMING_ERROR 0x1p-40
enum { BSV_CONFIRMING_STEPS = 16 };

typedef struct {
    double value, distance, sensitivity;
    double drift; /* how far the rounding of the factors had moved the value */
    int vector;   /* its index among the locked vectors */
} bsv_found_pair;

/* Returns the drift of a `value` that the factors for `shift` gave as the Ritz value `theta`. */
BSV_ANYWHERE double bsv_drift_of(double value, double shift, double theta) {
    return fabs(value - shift - 1 / theta) - 64 * DBL_EPSILON / fabs(theta);
}

/* A value that is not well above its drift and its rounding has no digit. That is right for a zero
 * mode, but then a gap of this ratio follows. In a model that is too stiff for double precision,
 * the values go on rising through that gap. */
enum { BSV_GAP_ABOVE_ZERO = 32 };

/* Returns where that gap must start, or 0 if all of the first `count` pairs have digits. */
BSV_ANYWHERE double bsv_start_of_gap(const bsv_found_pair *pairs, int count) {
    enum { LEAST_DRIFTS = 32, ZERO_BLURS = 16 };
    double start = 0;
    for (int k = 0; k < count; k++) {
        const double blur = DBL_EPSILON * (pairs[k].sensitivity + 1),
                     noise = LEAST_DRIFTS * pairs[k].drift;
        if (fabs(pairs[k].value) < fmax(noise, blur / 2))
            start = fmax(start, fmax(noise, ZERO_BLURS * blur));
    }
    return start;
}

typedef struct {
    /* ‖D (A − λ B) v‖ / (‖D (|A| + |λ| |B|) |v|‖ + ‖D⁻¹ v‖), where D⁻² is stiffness + μ·mass. So
     * neither units nor a penalty on the diagonal hide an error. The rows without mass are also
     * measured by themselves, as they tell a finite eigenvalue from an infinite one. */
    double residual;
    /* |v|ᵀ (|A| + |λ| |B|) |v|. Rounding the entries moves λ by up to eps times this. The part of v
     * in empty rows, as of a graph's isolated nodes, is left out, as a copy of λ need not have it.
     */
    double sensitivity;
} bsv_pair_quality;

/* The sums over the rows from which a quality is found. */
enum {
    BSV_MISFITS,
    BSV_BOUNDS,
    BSV_LENGTHS,
    BSV_SENSITIVITY,
    BSV_MASSLESS_MISFITS,
    BSV_MASSLESS_SCALE,
    BSV_WEIGHT,
    BSV_WEIGHT_OF_FILLED,
    BSV_PAIR_SUMS
};

typedef struct {
    double stiffness, mass;
    double misfit, bound, component; /* its |(A − λ B) v|, (|A| + |λ| |B|) |v| and |v| */
    bool is_filled;                  /* it is not empty in A */
} bsv_pair_row;

/* `typical` is μ, the size of the values. */
BSV_ANYWHERE void bsv_add_pair_row(bsv_pair_row row, double typical, double sums[BSV_PAIR_SUMS]) {
    const double root = sqrt(row.stiffness + typical * row.mass);
    const double misfit = row.misfit / root, bound = row.bound / root;
    const double length = row.component * root, square = row.component * row.component;
    sums[BSV_MISFITS] += misfit * misfit;
    sums[BSV_BOUNDS] += bound * bound;
    sums[BSV_LENGTHS] += length * length;
    sums[BSV_SENSITIVITY] += row.bound * row.component;
    sums[BSV_MASSLESS_MISFITS] += row.mass == 0 ? misfit * misfit : 0;
    sums[BSV_MASSLESS_SCALE] += row.mass > 0 ? row.stiffness * square : bound * bound;
    sums[BSV_WEIGHT] += row.mass * square;
    sums[BSV_WEIGHT_OF_FILLED] += row.is_filled ? row.mass * square : 0;
}

BSV_ANYWHERE bsv_pair_quality bsv_quality_of(const double sums[BSV_PAIR_SUMS]) {
    const double norm = sqrt(sums[BSV_BOUNDS]) + sqrt(sums[BSV_LENGTHS]);
    const double of_all = sqrt(sums[BSV_MISFITS]) / norm, massless = sums[BSV_MASSLESS_MISFITS];
    const double of_massless = massless == 0 ? 0 : sqrt(massless / sums[BSV_MASSLESS_SCALE]);
    bsv_pair_quality quality = {fmax(of_all, of_massless), sums[BSV_SENSITIVITY]};
    if (!isfinite(norm + of_all + of_massless))
        quality.residual = NAN;
    if (sums[BSV_WEIGHT_OF_FILLED] > DBL_EPSILON * sums[BSV_WEIGHT])
        quality.sensitivity *= sums[BSV_WEIGHT] / sums[BSV_WEIGHT_OF_FILLED];
    return quality;
}
