/* An operand that is a sweep: a group of basis, and coefficients or lattice and points. */
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "base/system.h"
#include "core/sweep_sizes.h"
#include "io/convert.h"
#include "io/source.h"

enum { MOST_TERMS = 1 << 24 };

static bsv_code read_lattice(bsv_source *source, const bsv_array *lattice, bsv_error *error) {
    const bsv_shape *shape = &lattice->shape, *points = &source->weights.shape;
    const int64_t terms = source->sweep.terms;
    if (shape->rank != 2 || shape->dims[0] != terms || shape->dims[1] < 1 ||
        shape->dims[1] > 1024 || points->rank < 1 ||
        points->dims[points->rank - 1] != shape->dims[1])
        return BSV_FAIL(error, BSV_INVALID,
                        "basis has shape %s, lattice %s and points %s; expected lattice (%" PRId64
                        ", d) and points (..., d)",
                        bsv_shape_text(&source->array.shape).text, bsv_shape_text(shape).text,
                        bsv_shape_text(points).text, terms);
    if (bsv_type_is_complex(lattice->type) || bsv_type_is_complex(source->weights.type))
        return BSV_FAIL(error, BSV_INVALID, "lattice and points must be real");
    const int64_t count = bsv_shape_count(shape);
    double *values = NULL;
    BSV_TRY(bsv_allocate(2 * count * (int64_t)sizeof *values, (void **)&values, error));
    source->sweep.lattice = values;
    source->sweep.axes = (int32_t)shape->dims[1];
    BSV_TRY(bsv_array_read(lattice, 0, count, values + count, error));
    bsv_convert(lattice->type, values + count, BSV_FLOAT64, values, 1, count);
    return BSV_SUCCESS;
}

bsv_code bsv_sweep_source_open(bsv_source *source, bsv_resolver *resolver, const bsv_object *group,
                               bsv_error *error) {
    if (!source->is_sparse)
        BSV_TRY(bsv_array_open_member(&source->array, resolver, group, "basis", error));
    const bsv_shape *basis = &source->array.shape, *weights = &source->weights.shape;
    if (basis->rank != (source->is_sparse ? 2 : 3) || basis->dims[0] < 1 ||
        basis->dims[0] > MOST_TERMS)
        return BSV_FAIL(error, BSV_INVALID, "basis has shape %s; expected %s, with 1 to 2^24 terms",
                        bsv_shape_text(basis).text,
                        source->is_sparse ? "(terms, entries)" : "(terms, m, n)");
    source->sweep.terms = (int32_t)basis->dims[0];
    const bool has_points = bsv_hdf5_exists(group->id, "points");
    if (has_points == bsv_hdf5_exists(group->id, "coefficients"))
        return BSV_FAIL(error, BSV_INVALID,
                        "a sweep has either coefficients, or lattice and points; found %s",
                        has_points ? "both" : "neither");
    BSV_TRY(bsv_array_open_member(&source->weights, resolver, group,
                                  has_points ? "points" : "coefficients", error));
    if (weights->rank > BSV_MAX_RANK - 2 ||
        (!has_points && (weights->rank < 1 || weights->dims[weights->rank - 1] != basis->dims[0])))
        return BSV_FAIL(
            error, BSV_INVALID,
            "basis has shape %s and coefficients %s; expected coefficients (..., %" PRId64 ")",
            bsv_shape_text(basis).text, bsv_shape_text(weights).text, basis->dims[0]);
    if (!has_points)
        return BSV_SUCCESS;
    bsv_array lattice = {0};
    bsv_code code = bsv_array_open_member(&lattice, resolver, group, "lattice", error);
    if (code == BSV_SUCCESS)
        code = read_lattice(source, &lattice, error);
    bsv_array_close(&lattice);
    return code;
}

bsv_code bsv_sweep_source_load(bsv_source *source, const bsv_problem *problem, int operand,
                               bsv_error *error) {
    bsv_sweep *sweep = &source->sweep;
    const bool has_complex_weights = sweep->axes > 0 || bsv_type_is_complex(source->weights.type);
    sweep->is_split = source->is_sparse && source->uplo != BSV_UPLO_BOTH && has_complex_weights;
    const int64_t term_bytes = bsv_operand_bytes(problem, operand),
                  bytes = bsv_mul(bsv_sweep_weights(sweep), term_bytes);
    if (bytes > bsv_host_memory() / 2)
        return BSV_FAIL(error, BSV_INVALID,
                        "its terms need %s of memory on each rank, which this node lacks",
                        bsv_bytes_text(bytes).text);
    void *basis = NULL, *scratch = NULL;
    BSV_TRY(bsv_allocate(bytes, &basis, error));
    sweep->basis = basis;
    bsv_code code =
        bsv_allocate(bsv_source_stored_scratch_bytes(source, problem, operand), &scratch, error);
    for (int64_t i = 0; code == BSV_SUCCESS && i < bsv_sweep_weights(sweep); i++)
        code = bsv_source_read_stored(source, problem, operand, sweep->is_split ? i / 2 : i, 1,
                                      sweep->is_split && i % 2, (char *)basis + i * term_bytes,
                                      scratch, error);
    free(scratch);
    BSV_TRY(code);
    return bsv_sweep_measure(problem, operand, sweep, error);
}

bsv_code bsv_sweep_source_read(const bsv_source *source, const bsv_problem *problem, int64_t first,
                               int64_t count, void *items, void *scratch, bsv_error *error) {
    const bsv_sweep *sweep = &source->sweep;
    const int64_t length = sweep->axes ? sweep->axes : sweep->terms;
    const bsv_type stored = source->weights.type,
                   wanted = sweep->axes ? BSV_FLOAT64 : problem->type;
    if (bsv_array_read(&source->weights, first * length, count * length,
                       stored == wanted ? items : scratch, error))
        return bsv_source_blame(source, error);
    if (stored != wanted)
        bsv_convert(stored, scratch, wanted, items, count, length);
    return BSV_SUCCESS;
}
