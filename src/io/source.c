#include "io/source.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "base/system.h"
#include "io/convert.h"
#include "ops/sweep_weights.h"

bsv_code bsv_source_blame(const bsv_source *source, bsv_error *error) {
    return bsv_error_prefix(error, "%s: %s", source->location.file, source->location.path);
}

static void warn(bsv_source *source, const char *text) {
    bsv_append(source->warnings[source->warning_count++], sizeof *source->warnings, "%s: %s: %s",
               source->location.file, source->location.path, text);
}

static bsv_code open_object(bsv_source *source, hid_t object, const char *name, bool may_be_sparse,
                            bsv_uplo uplo, bsv_error *error) {
    if (H5Iget_type(object) == H5I_DATASET)
        return bsv_array_open(&source->array, object, error);
    BSV_SCOPED const hid_t group = object;
    source->is_sparse = bsv_is_sparse_group(group);
    if (source->is_sparse && !may_be_sparse)
        return BSV_FAIL(
            error, BSV_INVALID,
            "it is sparse; right-hand sides must be dense, so save full(b) or b.toarray()");
    const bool is_sweep = may_be_sparse && bsv_is_sweep_group(group);
    if (!source->is_sparse && !is_sweep)
        return BSV_FAIL(error, BSV_INVALID,
                        "found a group; expected a dataset%s; name one with --%c PATH",
                        may_be_sparse ? ", a group of indptr, indices and data, or a sweep" : "",
                        tolower(*name));
    if (source->is_sparse)
        BSV_TRY(bsv_sparse_group_open(group, bsv_stored_part_of(uplo), &source->pattern,
                                      &source->gather, &source->array, error));
    return is_sweep ? bsv_sweep_source_open(source, group, error) : BSV_SUCCESS;
}

bsv_code bsv_source_open(bsv_source *source, const char *file, const char *given,
                         const bsv_operation *operation, int operand, const bsv_options *options,
                         bsv_error *error) {
    const char *name = operation->operand_names[operand];
    hid_t object = H5I_INVALID_HID;
    BSV_TRY(bsv_locate(file, given, name, operand == 0, &source->location, &object, error));
    if (open_object(source, object, name, !bsv_is_right_side(operation, operand), options->uplo,
                    error))
        return bsv_source_blame(source, error);
    if (source->location.column_major && !source->is_sparse && source->array.shape.rank == 0)
        source->array.shape = (bsv_shape){2, {1, 1}}; /* Octave's scalar */
    if (source->array.storage.has_unwritten || source->weights.storage.has_unwritten)
        warn(source, "some of it was never written, and is read as its fill value");
    const bsv_stored_part part = source->is_sparse ? bsv_pattern_part(&source->pattern) : BSV_WHOLE;
    if (part != BSV_WHOLE && bsv_operation_takes(operation, "uplo") &&
        options->assume < BSV_ASSUME_LOWER)
        warn(source, part == BSV_LOWER_TRIANGLE
                         ? "only the lower triangle is stored, and is taken as the whole matrix; "
                           "if it stands for a Hermitian or real symmetric one, use --uplo lower"
                         : "only the upper triangle is stored, and is taken as the whole matrix; "
                           "if it stands for a Hermitian or real symmetric one, use --uplo upper");
    return BSV_SUCCESS;
}

void bsv_source_close(bsv_source *source) {
    bsv_array_close(&source->array);
    bsv_pattern_free(&source->pattern);
    free(source->gather.moves);
    bsv_array_close(&source->weights);
    free((void *)source->sweep.basis);
    free((void *)source->sweep.lattice);
    free((void *)source->sweep.sizes);
}

bsv_type bsv_source_type(const bsv_source *source) {
    const bsv_type own = source->array.element.type;
    /* Points are always taken in double precision, and so say nothing of the items'. */
    const bsv_type weights = source->sweep.axes
                                 ? BSV_COMPLEX64
                                 : (source->sweep.terms ? source->weights.element.type : own);
    return bsv_type_of(bsv_type_is_complex(own) || bsv_type_is_complex(weights),
                       bsv_type_is_double(own) || bsv_type_is_double(weights));
}

bsv_shape bsv_source_shape(const bsv_source *source, bool column_major) {
    if (!source->is_sparse && !source->sweep.terms)
        return source->array.shape;
    const bsv_shape *lists = source->sweep.terms ? &source->weights.shape : &source->array.shape;
    const int64_t rows = source->pattern.rows, columns = source->pattern.columns;
    const bsv_shape batch = bsv_shape_leading(lists, lists->rank - 1);
    const bsv_shape matrix =
        source->is_sparse
            ? (bsv_shape){2, {column_major ? columns : rows, column_major ? rows : columns}}
            : bsv_shape_trailing(&source->array.shape, 2);
    return bsv_shape_join(&batch, &matrix);
}

static int64_t stored_elements(const bsv_source *source, const bsv_problem *problem, int operand) {
    const bsv_shape *shape = &source->array.shape;
    return source->is_sparse ? shape->dims[shape->rank - 1] : problem->operands[operand].elements;
}

bsv_code bsv_source_bind(bsv_source *source, bsv_problem *problem, int operand, bsv_error *error) {
    source->gathers =
        source->is_sparse &&
        (!problem->pattern || !bsv_gather_is_identity(&source->gather, &source->pattern,
                                                      stored_elements(source, problem, operand)));
    if (source->is_sparse && !problem->pattern)
        bsv_gather_densify(&source->gather, &source->pattern, problem->options.column_major);
    if (!source->sweep.terms)
        return BSV_SUCCESS;
    if (problem->operands[operand].elements > INT32_MAX)
        bsv_error_set(error, BSV_INVALID, "an item of a sweep may have up to 2^31 entries");
    else if (bsv_sweep_source_load(source, problem, operand, error) == BSV_SUCCESS)
        problem->operands[operand].sweep = &source->sweep;
    return problem->operands[operand].sweep ? BSV_SUCCESS : bsv_source_blame(source, error);
}

/* The scratch holds values of the problem's type to gather, then stored ones to convert. */
static int64_t gather_bytes(const bsv_source *source, const bsv_problem *problem, int operand) {
    return source->gathers
               ? stored_elements(source, problem, operand) * bsv_type_size(problem->type)
               : 0;
}

int64_t bsv_source_stored_scratch_bytes(const bsv_source *source, const bsv_problem *problem,
                                        int operand) {
    const bsv_type stored = source->array.element.type;
    const int64_t to_convert =
        stored == problem->type
            ? 0
            : bsv_mul(stored_elements(source, problem, operand), bsv_type_size(stored));
    return bsv_add(bsv_add(to_convert, gather_bytes(source, problem, operand)),
                   source->gathers ? sizeof(double) : 0);
}

/* Or its entries would count when bsv_convert judges an item's magnitude. */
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

bsv_code bsv_source_read_stored(const bsv_source *source, const bsv_problem *problem, int operand,
                                int64_t first, int64_t count, bool times_i, void *items,
                                void *scratch, bsv_error *error) {
    const bsv_type stored = source->array.element.type;
    const int64_t elements = stored_elements(source, problem, operand);
    const int64_t gathered_bytes = gather_bytes(source, problem, operand);
    char *typed = source->gathers ? scratch : items;
    char *raw = stored == problem->type
                    ? typed
                    : (char *)scratch + bsv_ceil_div(count * gathered_bytes, 8) * 8;
    if (bsv_array_read(&source->array, first * elements, count * elements, raw, error))
        return bsv_source_blame(source, error);
    if (stored != problem->type) {
        if (!source->is_sparse)
            clear_unread_triangle(problem, operand, bsv_type_size(stored), raw, count);
        bsv_convert(stored, raw, problem->type, typed, count, elements);
    }
    for (int64_t at = 0; times_i && at < 2 * count * elements; at += 2) {
        const double re = bsv_load_real(problem->type, typed, at);
        bsv_store_real(problem->type, typed, at, -bsv_load_real(problem->type, typed, at + 1));
        bsv_store_real(problem->type, typed, at + 1, re);
    }
    const int64_t item_bytes = bsv_operand_bytes(problem, operand);
    for (int64_t i = 0; source->gathers && i < count; i++) {
        char *item = memset((char *)items + i * item_bytes, 0, (size_t)item_bytes);
        bsv_gather_apply(&source->gather, problem->type, typed + i * gathered_bytes, item);
    }
    return BSV_SUCCESS;
}

int64_t bsv_source_scratch_bytes(const bsv_source *source, const bsv_problem *problem,
                                 int operand) {
    const bsv_sweep *sweep = &source->sweep;
    return sweep->terms ? (sweep->axes ? sweep->axes : sweep->terms) *
                              bsv_type_size(source->weights.element.type)
                        : bsv_source_stored_scratch_bytes(source, problem, operand);
}

bsv_code bsv_source_read(const bsv_source *source, const bsv_problem *problem, int operand,
                         int64_t first, int64_t count, void *items, void *scratch,
                         bsv_error *error) {
    return source->sweep.terms
               ? bsv_sweep_source_read(source, problem, first, count, items, scratch, error)
               : bsv_source_read_stored(source, problem, operand, first, count, false, items,
                                        scratch, error);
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
