#include "io/source.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "base/system.h"
#include "core/sweep_terms.h"
#include "core/sweep_weights.h"
#include "io/convert.h"
#include "io/coordinates.h"
#include "io/dimensions.h"
#include "io/narrowing.h"
#include "io/writer_marks.h"

bsv_code bsv_source_blame(const bsv_source *source, bsv_error *error) {
    return bsv_error_prefix(error, "%s: %s", source->location.file, source->location.path);
}

static bsv_code open_dense(bsv_source *source, bsv_resolver *resolver, const bsv_object *dataset,
                           bsv_error *error) {
    bsv_array *array = &source->array;
    BSV_TRY(bsv_array_open(array, resolver, dataset, error));
    source->column_major = array->stored.column_major;
    for (int axis = 0; axis < array->shape.rank; axis++) {
        source->dimensions[axis] = bsv_dimension_name(dataset->id, axis);
        if (resolver->hashes_coordinates && *source->dimensions[axis].text) {
            BSV_SCOPED const hid_t scale = bsv_open_scale(dataset->id, axis);
            source->coordinates[axis] = bsv_hash_coordinate(scale);
        }
    }
    if (source->column_major && array->shape.rank == 0)
        array->shape = (bsv_shape){2, {1, 1}}; /* Octave's scalar */
    return BSV_SUCCESS;
}

static bsv_code open_group(bsv_source *source, bsv_resolver *resolver, const bsv_object *group,
                           const bsv_input_request *request, const char *name, bool may_be_sparse,
                           bsv_error *error) {
    source->is_sparse = bsv_is_sparse_group(group->id);
    if (source->is_sparse && !may_be_sparse)
        return BSV_FAIL(
            error, BSV_INVALID,
            "it is sparse; right-hand sides must be dense, so save full(b) or b.toarray()");
    const bool is_sweep = may_be_sparse && bsv_is_sweep_group(group->id);
    if (!source->is_sparse && !is_sweep)
        return BSV_FAIL(error, BSV_INVALID,
                        "found a group; expected a dataset%s; name one with --%c PATH",
                        may_be_sparse ? ", a group of indptr, indices and data, or a sweep" : "",
                        tolower(*name));
    if (source->is_sparse)
        BSV_TRY(bsv_sparse_group_open(resolver, group, bsv_stored_part_of(source->uplo),
                                      request->sparse_format, &source->sparse, &source->array,
                                      error));
    if (is_sweep)
        BSV_TRY(bsv_sweep_source_open(source, resolver, group, &request->grid, error));
    source->column_major = bsv_column_major_writer(group);
    if (!source->is_sparse && source->array.stored.column_major)
        source->column_major = source->array.stored.column_major;
    return BSV_SUCCESS;
}

bsv_code bsv_source_open(bsv_source *source, bsv_resolver *resolver,
                         const bsv_input_request *request, const bsv_operation *operation,
                         int operand, bsv_uplo uplo, bsv_error *error) {
    const char *name = operation->operands[operand].name;
    BSV_SCOPED_OBJECT bsv_object object;
    bsv_guess guess = operand == 0 && isupper(*name) ? BSV_GUESS_MATRIX : BSV_GUESS_NOTHING;
    if (request->takes_only_array)
        guess |= BSV_GUESS_ARRAY;
    BSV_TRY(bsv_locate(&resolver->files, request->file, request->operands[operand], name, guess,
                       &source->location, &object, error));
    source->uplo = uplo;
    source->is_packed = operand == 0 && request->stages.packed;
    source->is_marked_padded = H5Aexists(object.id, "batchsolve_sizes") > 0;
    source->is_marked_overlap = H5Aexists(object.id, "batchsolve_overlap") > 0;
    const bsv_code code = H5Iget_type(object.id) == H5I_DATASET
                              ? open_dense(source, resolver, &object, error)
                              : open_group(source, resolver, &object, request, name,
                                           !bsv_is_rhs(operation, operand), error);
    return code == BSV_SUCCESS ? code : bsv_source_blame(source, error);
}

bsv_code bsv_source_open_array(bsv_source *source, bsv_resolver *resolver, const char *file,
                               const char *path, bsv_error *error) {
    BSV_SCOPED_OBJECT bsv_object object;
    BSV_TRY(bsv_locate(&resolver->files, file, path, NULL, BSV_GUESS_NOTHING, &source->location,
                       &object, error));
    const bsv_code code =
        H5Iget_type(object.id) == H5I_DATASET
            ? open_dense(source, resolver, &object, error)
            : BSV_FAIL(error, BSV_INVALID, "found a group; expected a dense array");
    return code == BSV_SUCCESS ? code : bsv_source_blame(source, error);
}

bool bsv_source_may_be_unwritten(const bsv_source *source) {
    return source->array.stored.may_be_unwritten || source->weights.stored.may_be_unwritten;
}

bool bsv_source_is_decoded(const bsv_source *source) {
    const bsv_storage *items = source->array.storage, *weights = source->weights.storage;
    return (items && items->decoding) || (weights && weights->decoding);
}

bool bsv_source_is_narrowed(const bsv_source *source, const bsv_problem *problem) {
    return bsv_type_is_double(source->array.type) && !bsv_type_is_double(problem->type);
}

void bsv_source_close(bsv_source *source) {
    bsv_array_close(&source->array);
    bsv_sparse_group_free(&source->sparse);
    bsv_array_close(&source->weights);
    bsv_sweep_free(&source->sweep);
}

bsv_type bsv_source_type(const bsv_source *source) {
    const bsv_type own = source->array.type;
    /* Points make the items complex. They are always read in double precision, so their type does
     * not affect the precision of the items. */
    bsv_type weights = own;
    if (source->sweep.axes)
        weights = BSV_COMPLEX64;
    else if (source->sweep.terms)
        weights = source->weights.type;
    return bsv_type_of(bsv_type_is_complex(own) || bsv_type_is_complex(weights),
                       bsv_type_is_double(own) || bsv_type_is_double(weights));
}

bsv_shape bsv_source_shape(const bsv_source *source, bool column_major) {
    if (!source->is_sparse && !source->sweep.terms)
        return source->array.shape;
    const bsv_shape *lists = source->sweep.terms ? &source->weights.shape : &source->array.shape;
    const int64_t rows = source->sparse.pattern.rows, columns = source->sparse.pattern.columns;
    const bsv_shape batch = bsv_shape_leading(lists, lists->rank - 1);
    const bsv_shape matrix =
        source->is_sparse
            ? (bsv_shape){2, {column_major ? columns : rows, column_major ? rows : columns}}
            : bsv_shape_trailing(&source->array.shape, source->array.shape.rank - 1);
    return bsv_shape_join(&batch, &matrix);
}

int64_t bsv_source_stored_elements(const bsv_source *source, const bsv_problem *problem,
                                   int operand) {
    const bsv_shape *shape = &source->array.shape;
    return source->is_sparse ? shape->dims[shape->rank - 1] : problem->operands[operand].elements;
}

bsv_code bsv_source_bind(bsv_source *source, bsv_problem *problem, int operand, bsv_error *error) {
    source->gathers =
        source->is_sparse &&
        (!problem->pattern ||
         !bsv_gather_is_identity(&source->sparse.gather, &source->sparse.pattern,
                                 bsv_source_stored_elements(source, problem, operand)));
    if (source->is_sparse && !problem->pattern)
        bsv_gather_densify(&source->sparse.gather, &source->sparse.pattern,
                           problem->options.column_major);
    if (!source->sweep.terms)
        return BSV_SUCCESS;
    if (bsv_sweep_source_load(source, problem, operand, error))
        return bsv_source_blame(source, error);
    problem->operands[operand].sweep = &source->sweep;
    problem->operands[operand].has_term_sizes = source->sweep.lines.count > 0;
    return BSV_SUCCESS;
}

/* The scratch has two parts: values of the problem's type that are to be gathered, followed by
 * stored values that are to be converted. This is the size of the first part, for one item. */
static int64_t gather_bytes(const bsv_source *source, const bsv_problem *problem, int operand) {
    return source->gathers
               ? bsv_source_stored_elements(source, problem, operand) * bsv_type_size(problem->type)
               : 0;
}

static int64_t stored_scratch_bytes(const bsv_source *source, const bsv_problem *problem,
                                    int operand) {
    const bsv_type stored = source->array.type;
    const int64_t to_convert =
        stored == problem->type
            ? 0
            : bsv_mul(bsv_source_stored_elements(source, problem, operand), bsv_type_size(stored));
    return bsv_add(bsv_add(to_convert, gather_bytes(source, problem, operand)),
                   source->gathers ? sizeof(double) : 0);
}

/* Zeroes the triangle that the operation does not read. Otherwise its entries would count when
 * bsv_convert judges an item's magnitude. */
static void clear_unread_triangle(const bsv_problem *problem, int operand, int64_t size,
                                  char *items, int64_t count) {
    const int64_t n = problem->operands[0].rows;
    const bsv_uplo read = bsv_triangle_read(problem, operand);
    if (read == BSV_UPLO_BOTH)
        return;
    const bool before_diagonal = problem->options.column_major != (read == BSV_UPLO_UPPER);
    for (int64_t line = 0; line < count * n; line++) {
        const int64_t first = before_diagonal ? 0 : line % n + 1,
                      last = before_diagonal ? line % n : n;
        memset(items + (line * n + first) * size, 0, (size_t)((last - first) * size));
    }
}

bsv_code bsv_source_read_typed(const bsv_source *source, const bsv_problem *problem, int operand,
                               int64_t first, int64_t count, void *typed, void *raw,
                               bsv_error *error) {
    const bsv_type stored = source->array.type;
    const int64_t elements = bsv_source_stored_elements(source, problem, operand);
    if (stored == problem->type)
        return bsv_array_read(&source->array, first * elements, count * elements, typed, error);
    BSV_TRY(bsv_array_read(&source->array, first * elements, count * elements, raw, error));
    if (!source->is_sparse)
        clear_unread_triangle(problem, operand, bsv_type_size(stored), raw, count);
    bsv_convert(stored, raw, problem->type, typed, count, elements);
    return BSV_SUCCESS;
}

/* Reads the items of a source that is no sweep. */
static bsv_code read_stored(const bsv_source *source, const bsv_problem *problem, int operand,
                            int64_t first, int64_t count, void *items, void *scratch,
                            bsv_error *error) {
    const bsv_type stored = source->array.type;
    const int64_t elements = bsv_source_stored_elements(source, problem, operand);
    const int64_t gathered_bytes = gather_bytes(source, problem, operand);
    char *typed = source->gathers ? scratch : items;
    char *raw = stored == problem->type
                    ? typed
                    : (char *)scratch + bsv_ceil_div(count * gathered_bytes, 8) * 8;
    if (bsv_source_read_typed(source, problem, operand, first, count, typed, raw, error))
        return bsv_source_blame(source, error);
    const int64_t item_bytes = bsv_operand_bytes(problem, operand);
    for (int64_t i = 0; source->gathers && i < count; i++) {
        char *item = memset((char *)items + i * item_bytes, 0, (size_t)item_bytes);
        bsv_gather_apply(&source->sparse.gather, problem->type, typed + i * gathered_bytes, item);
    }
    if (bsv_source_is_narrowed(source, problem) && bsv_is_rhs(problem->operation, operand)) {
        bsv_mark_narrowed_rhs(stored, raw, count * elements, problem->type, items);
    } else if (bsv_source_is_narrowed(source, problem)) {
        for (int64_t i = 0; i < count; i++)
            bsv_judge_narrowed_matrix(problem, operand, stored,
                                      raw + i * elements * bsv_type_size(stored), elements,
                                      (char *)items + i * item_bytes);
    }
    return BSV_SUCCESS;
}

int64_t bsv_source_scratch_bytes(const bsv_source *source, const bsv_problem *problem,
                                 int operand) {
    const bsv_sweep *sweep = &source->sweep;
    if (problem->operands[operand].is_given)
        return 0;
    return sweep->terms
               ? (sweep->axes ? sweep->axes : sweep->terms) * bsv_type_size(source->weights.type)
               : stored_scratch_bytes(source, problem, operand);
}

bsv_code bsv_source_read(const bsv_source *source, const bsv_problem *problem, int operand,
                         int64_t first, int64_t count, void *items, void *scratch,
                         bsv_error *error) {
    const int64_t elements = problem->operands[operand].elements;
    if (problem->operands[operand].is_given) /* a stage takes its arrays in their own types */
        return bsv_array_read(&source->array, first * elements, count * elements, items, error)
                   ? bsv_source_blame(source, error)
                   : BSV_SUCCESS;
    return source->sweep.terms
               ? bsv_sweep_source_read(source, problem, first, count, items, scratch, error)
               : read_stored(source, problem, operand, first, count, items, scratch, error);
}

bsv_code bsv_source_read_item(const bsv_source *source, const bsv_problem *problem, int operand,
                              int64_t item, void *values, bsv_error *error) {
    void *stored = NULL, *scratch = NULL;
    bsv_code code = bsv_allocate(bsv_operand_bytes(problem, operand), &stored, error);
    if (code == BSV_SUCCESS)
        code = bsv_allocate(bsv_source_scratch_bytes(source, problem, operand), &scratch, error);
    if (code == BSV_SUCCESS)
        code = bsv_source_read(source, problem, operand, item, 1, stored, scratch, error);
    if (code == BSV_SUCCESS)
        bsv_widen_item(problem, operand, stored, values);
    free(stored);
    free(scratch);
    return code;
}
