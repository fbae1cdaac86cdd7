/* Three ways to choose the powers of two in R and C, for the scaled matrix R A C of system.h:
 *
 * Equilibration takes the largest entry of each row, and then of each column, into [1, 2). Matching
 * takes n entries in different rows and columns near 1, with none much larger (sparse/matching.h).
 * Rebalancing approaches the scaling with the least condition number,
 *
 *     min κ∞(R A C) = ρ(|A⁻¹| |A|),
 *
 * where ρ is the spectral radius, and the best C holds the Perron vector of |A⁻¹| |A| (Bauer,
 * "Optimally scaled matrices", Numer. Math. 5, 1963). */
#include <limits.h>

#include "base/random.h"
#include "linalg/wide/system.h"
#include "sparse/matching.h"

/* The binary exponent of entry `at` with its present scaling, or for a sweep that of its terms. */
static int exponent_at(const bsv_system *system, int64_t at) {
    const double size = largest_part((system->terms ? system->terms : system->matrix)[at]);
    return size > 0 ? ilogb(fmin(size, DBL_MAX)) : BSV_ZERO_EXPONENT;
}

/* Sets `powers` to take the largest entry of each row into [1, 2), after the columns have been
 * scaled by the powers `others`, which may be NULL. If `of_rows` is false, rows and columns change
 * roles. */
static void find_unit_powers(const bsv_system *system, bool of_rows, const int *others,
                             int *powers) {
    const bsv_columns columns = system->columns;
    for (int32_t k = 0; k < columns.n; k++)
        powers[k] = INT_MAX;
    for (int32_t j = 0; j < columns.n; j++)
        for (int64_t at = bsv_column_start(columns, j); at < bsv_column_start(columns, j + 1);
             at++) {
            const int32_t i = bsv_row_at(columns, j, at), own = of_rows ? i : j;
            const int exponent = exponent_at(system, at);
            const int across = others ? others[of_rows ? j : i] : 0;
            if (exponent != BSV_ZERO_EXPONENT && -(exponent + across) < powers[own])
                powers[own] = -(exponent + across);
        }
    for (int32_t k = 0; k < columns.n; k++)
        if (powers[k] == INT_MAX)
            powers[k] = 0;
}

/* A positive definite matrix is scaled to a diagonal near 1. Its condition number is then within
 * about a factor of n of that of the best scaling (van der Sluis, Numer. Math. 14, 1969). */
void TYPED(bsv_system_equilibrate)(const bsv_system *system) {
    if (system->assume != BSV_ASSUME_SPD) {
        find_unit_powers(system, true, NULL, system->row_power);
        find_unit_powers(system, false, system->row_power, system->column_power);
        return;
    }
    for (int32_t i = 0; i < system->columns.n; i++)
        system->row_power[i] = system->column_power[i] =
            unit_power(sqrt(entry_size(system, bsv_diagonal_at(system->columns, i))));
}

void TYPED(bsv_system_match)(const bsv_system *system) {
    TYPED(bsv_system_equilibrate)(system);
    for (int64_t at = 0; at < entry_count(system); at++)
        system->exponents[at] = (int16_t)exponent_at(system, at);
    /* If there is no matching, the matrix is singular, and factoring it will show that. */
    (void)bsv_scale_by_matching(system->columns, system->exponents, system->row_power,
                                system->column_power, system->matching_work);
}

/* product ← |R A C| v */
static void multiply_sizes(const bsv_system *system, const double *v, double *product) {
    const bsv_columns columns = system->columns;
    for (int32_t i = 0; i < columns.n; i++)
        product[i] = 0;
    for (int32_t j = 0; j < columns.n; j++)
        for (int64_t at = bsv_column_start(columns, j); at < bsv_column_start(columns, j + 1); at++)
            product[bsv_row_at(columns, j, at)] += entry_size(system, at) * v[j];
}

/* Approximates the Perron vector v by the power method: w = |A| v, and then v = |A⁻¹| w. The
 * product with |A⁻¹| is estimated from a few solves, for w with its entries times random numbers of
 * either sign. */
void TYPED(bsv_system_rebalance)(const bsv_system *system) {
    enum { STEPS = 2, PROBES = 4 };
    const int32_t n = system->columns.n;
    double *v = system->sizes, *w = v + n;
    scalar *y = system->panel;
    for (int32_t j = 0; j < n; j++)
        v[j] = 1;
    for (int step = 0; step < STEPS; step++) {
        multiply_sizes(system, v, w);
        for (int probe = 0; probe < PROBES; probe++) {
            for (int32_t i = 0; i < n; i++)
                y[i] = w[i] *
                       bsv_random_uniform((uint64_t)step * PROBES + (uint64_t)probe, (uint64_t)i);
            TYPED(bsv_system_divide)(system, false, 1, y);
            for (int32_t j = 0; j < n; j++)
                v[j] = fmax(v[j], magnitude(y[j]));
        }
    }
    int *more_rows = system->matching_work, *more_columns = more_rows + n;
    for (int32_t j = 0; j < n; j++)
        more_columns[j] = -unit_power(v[j]);
    find_unit_powers(system, true, more_columns, more_rows);
    for (int32_t k = 0; k < n; k++) {
        system->row_power[k] += more_rows[k];
        system->column_power[k] += more_columns[k];
    }
}

void TYPED(bsv_system_scale)(const bsv_system *system) {
    const bsv_columns columns = system->columns;
    for (int32_t j = 0; j < columns.n; j++)
        for (int64_t at = bsv_column_start(columns, j); at < bsv_column_start(columns, j + 1);
             at++) {
            const int power =
                system->row_power[bsv_row_at(columns, j, at)] + system->column_power[j];
            system->matrix[at] = shifted(system->matrix[at], power);
            if (system->terms)
                system->terms[at] = shifted(system->terms[at], power);
        }
}
