/* An operand that is a sweep: a group of basis, and coefficients or lattice and any points. */
#include <stdlib.h>

#include "base/system.h"
#include "core/sweep_terms.h"
#include "io/convert.h"
#include "io/source.h"

static bsv_code read_lattice(bsv_source *source, const bsv_array *lattice, bsv_error *error) {
    if (source->lacks_points) /* the batch is empty, so that `inspect` can describe the rest */
        source->weights.shape =
            (bsv_shape){2, {0, lattice->shape.rank == 2 ? lattice->shape.dims[1] : 0}};
    BSV_TRY(bsv_sweep_define(&source->sweep, &source->array.shape,
                             source->is_sparse || source->is_packed, &source->weights.shape,
                             &lattice->shape, error));
    if (bsv_type_is_complex(lattice->type) || bsv_type_is_complex(source->weights.type))
        return BSV_FAIL(error, BSV_INVALID, "lattice and points must be real");
    const int64_t count = bsv_shape_count(&lattice->shape);
    double *values = NULL;
    BSV_TRY(bsv_allocate(2 * count * (int64_t)sizeof *values, (void **)&values, error));
    source->sweep.lattice = values;
    BSV_TRY(bsv_array_read(lattice, 0, count, values + count, error));
    bsv_convert(lattice->type, values + count, BSV_FLOAT64, values, 1, count);
    return BSV_SUCCESS;
}

/* The points of a grid are described as an array that is never opened. */
static bsv_code open_points(bsv_source *source, bsv_resolver *resolver, const bsv_object *group,
                            const bsv_point_grid *grid, bsv_error *error) {
    if (grid->axes == 0 && bsv_hdf5_exists(group->id, "points"))
        return bsv_array_open_member(&source->weights, resolver, group, "points", error);
    source->sweep.grid = *grid;
    source->lacks_points = grid->axes == 0;
    source->weights.type = BSV_FLOAT64;
    source->weights.shape = bsv_point_grid_shape(grid);
    source->weights.stored.chunk_rows = 1;
    return BSV_SUCCESS;
}

bsv_code bsv_sweep_source_open(bsv_source *source, bsv_resolver *resolver, const bsv_object *group,
                               const bsv_point_grid *grid, bsv_error *error) {
    if (!source->is_sparse)
        BSV_TRY(bsv_array_open_member(&source->array, resolver, group, "basis", error));
    const bool has_coefficients = bsv_hdf5_exists(group->id, "coefficients");
    const bool has_points = bsv_hdf5_exists(group->id, "points");
    if (has_coefficients ? has_points : !has_points && !bsv_hdf5_exists(group->id, "lattice"))
        return BSV_FAIL(error, BSV_INVALID,
                        "a sweep has either coefficients, or lattice and points; found %s",
                        has_coefficients ? "both" : "neither");
    if (has_coefficients) {
        BSV_TRY(bsv_array_open_member(&source->weights, resolver, group, "coefficients", error));
        return bsv_sweep_define(&source->sweep, &source->array.shape,
                                source->is_sparse || source->is_packed, &source->weights.shape,
                                NULL, error);
    }
    BSV_TRY(open_points(source, resolver, group, grid, error));
    bsv_array lattice = {0};
    bsv_code code = bsv_array_open_member(&lattice, resolver, group, "lattice", error);
    if (code == BSV_SUCCESS)
        code = read_lattice(source, &lattice, error);
    bsv_array_close(&lattice);
    return code;
}

typedef struct {
    const bsv_source *source;
    const bsv_problem *problem;
    int operand;
    void *scratch;
} term_context;

static bsv_code read_term(void *context, int64_t term, void *values, bsv_error *error) {
    const term_context *of = context;
    return bsv_source_read_typed(of->source, of->problem, of->operand, term, 1, values, of->scratch,
                                 error);
}

bsv_code bsv_sweep_source_load(bsv_source *source, const bsv_problem *problem, int operand,
                               bsv_error *error) {
    bsv_sweep *sweep = &source->sweep;
    const bool has_complex_weights = sweep->axes > 0 || bsv_type_is_complex(source->weights.type);
    sweep->is_split = source->is_sparse && source->uplo != BSV_UPLO_BOTH && has_complex_weights;
    term_context context = {source, problem, operand, NULL};
    const bsv_term_source terms = {read_term, &context,
                                   bsv_source_stored_elements(source, problem, operand),
                                   source->gathers ? &source->sparse.gather : NULL};
    BSV_TRY(bsv_allocate(bsv_mul(terms.stored_elements, bsv_type_size(source->array.type)),
                         &context.scratch, error));
    const bsv_code code = bsv_sweep_load(sweep, problem, operand, &terms, error);
    free(context.scratch);
    return code;
}

bsv_code bsv_sweep_source_read(const bsv_source *source, const bsv_problem *problem, int64_t first,
                               int64_t count, void *items, void *scratch, bsv_error *error) {
    const bsv_sweep *sweep = &source->sweep;
    if (sweep->grid.axes > 0) {
        const bsv_point_span span = bsv_span_of_grid(&sweep->grid, first, count, items);
        bsv_write_points(&span);
        return BSV_SUCCESS;
    }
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
