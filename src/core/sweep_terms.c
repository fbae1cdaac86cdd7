#include "core/sweep_terms.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/system.h"
#include "core/point_grid.h"
#include "core/sweep_planes.h"
#include "core/sweep_sizes.h"

enum { MOST_TERMS = 1 << 24, MOST_COORDINATES = 1024 };

bsv_code bsv_sweep_define(bsv_sweep *sweep, const bsv_shape *basis, bool is_sparse,
                          const bsv_shape *weights, const bsv_shape *lattice, bsv_error *error) {
    if (basis->rank != (is_sparse ? 2 : 3) || basis->dims[0] < 1 || basis->dims[0] > MOST_TERMS)
        return BSV_FAIL(error, BSV_INVALID, "basis has shape %s; expected %s, with 1 to 2^24 terms",
                        bsv_shape_text(basis).text,
                        is_sparse ? "(terms, entries)" : "(terms, m, n)");
    const int64_t terms = basis->dims[0];
    const bool has_room = weights->rank >= 1 && weights->rank <= BSV_MAX_RANK - 2;
    const int64_t length = has_room ? weights->dims[weights->rank - 1] : -1;
    if (!lattice && length != terms)
        return BSV_FAIL(
            error, BSV_INVALID,
            "basis has shape %s and coefficients %s; expected coefficients (..., %" PRId64 ")",
            bsv_shape_text(basis).text, bsv_shape_text(weights).text, terms);
    if (lattice && sweep->grid.axes > 0 && lattice->rank == 2 && lattice->dims[1] != length)
        return BSV_FAIL(
            error, BSV_INVALID,
            "lattice has shape %s, and the grid is %s; expected a length for each coordinate",
            bsv_shape_text(lattice).text, bsv_point_grid_text(&sweep->grid).text);
    if (lattice && (lattice->rank != 2 || lattice->dims[0] != terms || lattice->dims[1] != length ||
                    length < 1 || length > MOST_COORDINATES))
        return BSV_FAIL(error, BSV_INVALID,
                        "basis has shape %s, lattice %s and points %s; expected lattice (%" PRId64
                        ", d) and points (..., d)",
                        bsv_shape_text(basis).text, bsv_shape_text(lattice).text,
                        bsv_shape_text(weights).text, terms);
    sweep->terms = (int32_t)terms;
    sweep->axes = lattice ? (int32_t)length : 0;
    return BSV_SUCCESS;
}

static void multiply_by_i(bsv_type type, void *values, int64_t count) {
    for (int64_t at = 0; at < 2 * count; at += 2) {
        const double re = bsv_load_real(type, values, at);
        bsv_store_real(type, values, at, -bsv_load_real(type, values, at + 1));
        bsv_store_real(type, values, at + 1, re);
    }
}

/* The second half of a split term is i times the stored values, whose mirror image the gather then
 * conjugates. `stored` is workspace for one stored term. */
static bsv_code read_terms(const bsv_sweep *sweep, bsv_type type, int64_t term_bytes,
                           const bsv_term_source *source, void *stored, bsv_error *error) {
    for (int64_t i = 0; i < bsv_sweep_weights(sweep); i++) {
        void *term = (char *)sweep->basis + i * term_bytes,
             *values = source->gather ? stored : term;
        BSV_TRY(source->read(source->context, sweep->is_split ? i / 2 : i, values, error));
        if (sweep->is_split && i % 2)
            multiply_by_i(type, values, source->stored_elements);
        if (source->gather)
            bsv_gather_apply(source->gather, type, stored, memset(term, 0, (size_t)term_bytes));
    }
    return BSV_SUCCESS;
}

bsv_code bsv_sweep_load(bsv_sweep *sweep, const bsv_problem *problem, int operand,
                        const bsv_term_source *source, bsv_error *error) {
    const int64_t elements = problem->operands[operand].elements,
                  size = bsv_type_size(problem->type);
    if (elements > INT32_MAX)
        return BSV_FAIL(error, BSV_INVALID, "an item of a sweep may have up to 2^31 entries");
    const int64_t bytes = bsv_mul(bsv_sweep_weights(sweep), elements * size);
    if (bytes > bsv_host_memory() / 2)
        return BSV_FAIL(error, BSV_INVALID,
                        "its terms need %s of memory in each process, which this node lacks",
                        bsv_bytes_text(bytes).text);
    void *basis = NULL, *stored = NULL;
    BSV_TRY(bsv_allocate(bytes, &basis, error));
    sweep->basis = basis;
    BSV_TRY(
        bsv_allocate(source->gather ? bsv_mul(source->stored_elements, size) : 0, &stored, error));
    const bsv_code code = read_terms(sweep, problem->type, elements * size, source, stored, error);
    free(stored);
    BSV_TRY(code);
    BSV_TRY(bsv_sweep_measure(problem, operand, sweep, error));
    return bsv_sweep_find_planes(sweep, error);
}

int64_t bsv_sweep_bytes(const bsv_problem *problem, int operand) {
    const bsv_sweep *sweep = problem->operands[operand].sweep;
    const int64_t elements = problem->operands[operand].elements, real = sizeof(double);
    const int64_t of_lines =
        sweep->lines.count > 0 ? 3 * elements + sweep->lines.count * sweep->lines.weights : 0;
    return bsv_sweep_weights(sweep) * elements * bsv_type_size(problem->type) + of_lines * real;
}

void bsv_sweep_free(bsv_sweep *sweep) {
    free((void *)sweep->basis);
    free((void *)sweep->lattice);
    free((void *)sweep->planes.start);
    free((void *)sweep->planes.terms);
    bsv_sweep_free_sizes(sweep);
    *sweep =
        (bsv_sweep){sweep->terms, sweep->axes, .grid = sweep->grid, .is_split = sweep->is_split};
}
