#include "io/survey.h"

#include <stdlib.h>
#include <string.h>

#include "base/system.h"
#include "io/convert.h"
#include "io/input.h"
#include "io/source.h"
#include "ops/factors.h"

static void describe(const bsv_survey *survey, const bsv_source *source, bsv_surveyed *found) {
    found->column_major = source->location.column_major;
    found->by_columns = survey->order == BSV_ORDER_AUTO ? found->column_major != NULL
                                                        : survey->order == BSV_ORDER_COLUMN;
    found->type = bsv_source_type(source);
    found->stored = bsv_source_shape(source, found->by_columns);
    const int rank = found->stored.rank;
    const int64_t *dims = found->stored.dims;
    found->batch = bsv_shape_leading(&found->stored, (int)bsv_max(rank - 2, 0));
    found->rows = rank < 2 ? bsv_shape_count(&found->stored) : dims[rank - 2 + found->by_columns];
    found->columns = rank < 2 ? 1 : dims[rank - 1 - found->by_columns];
    found->pattern = source->is_sparse ? &source->pattern : NULL;
    found->terms = source->sweep.terms;
    found->storage = source->array.storage.description;
    found->warning_count = source->warning_count;
    for (int i = 0; i < source->warning_count; i++)
        found->warnings[i] = source->warnings[i];
}

/* Right sides that are vectors have one more batch axis than they show, so an item is then a row.
 */
static bool holds_vectors(const bsv_survey *survey, const bsv_surveyed *found) {
    if (strcasecmp(found->path, "/b") != 0 && strcasecmp(found->path, "/b/value") != 0)
        return false;
    bsv_source a = {0};
    bsv_error ignored;
    const bool is_open = !bsv_source_open(&a, survey->file, NULL, &bsv_svd_operation, 0,
                                          &(bsv_options){0}, &ignored);
    const int a_rank = is_open ? bsv_source_shape(&a, false).rank : 0;
    bsv_source_close(&a);
    return found->stored.rank > 1 && found->stored.rank == a_rank - 1 && !found->pattern;
}

static bsv_code read_item(bsv_source *source, const bsv_surveyed *found, int64_t item,
                          double complex **values, bsv_error *error) {
    const int64_t rows = found->rows, columns = found->columns;
    bsv_problem problem = {&bsv_svd_operation,
                           BSV_COMPLEX128,
                           {.column_major = found->by_columns},
                           found->pattern,
                           .operand_count = 1};
    problem.operands[0] = (bsv_operand){
        rows, columns, .elements = found->pattern ? found->pattern->count : rows * columns};
    const int64_t bytes = bsv_mul(problem.operands[0].elements, sizeof **values);
    if (bytes > BSV_GIB)
        return BSV_FAIL(error, BSV_INVALID, "one item of %s takes %s, which is too much to print",
                        found->path, bsv_bytes_text(bytes).text);
    BSV_TRY(bsv_source_bind(source, &problem, 0, error));
    BSV_TRY(bsv_allocate(2 * bytes, (void **)values, error));
    BSV_TRY(bsv_source_read_item(source, &problem, 0, item, *values, error));
    if (found->by_columns && !found->pattern)
        bsv_transpose_items(*values, 1, columns, rows, sizeof **values, *values + rows * columns);
    return BSV_SUCCESS;
}

static bsv_code visit_array(void *context, const char *path, bsv_error *error) {
    const bsv_survey *survey = context;
    bsv_source source = {0};
    bsv_error fault;
    bsv_surveyed found = {.path = path};
    double complex *values = NULL;
    bsv_code code = BSV_SUCCESS;
    /* As for an operation that takes any matrix, and warns of a lone triangle. */
    if (bsv_source_open(&source, survey->file, path, &bsv_cholesky_operation, 0, &(bsv_options){0},
                        &fault)) {
        found.fault = fault.message;
        if (survey->only)
            code = (*error = fault).code;
    } else {
        describe(survey, &source, &found);
        if (holds_vectors(survey, &found)) {
            found.batch = bsv_shape_leading(&found.stored, found.stored.rank - 1);
            found.rows = found.stored.dims[found.batch.rank];
            found.columns = 1;
        }
        const int64_t count = bsv_shape_count(&found.batch),
                      item = count == 1 && !survey->only ? 0 : survey->item;
        if (survey->item >= 0 && item < count)
            code = read_item(&source, &found, item, &values, error);
        found.item = values;
    }
    if (code == BSV_SUCCESS)
        code = survey->visit(survey->context, &found, error);
    free(values);
    bsv_source_close(&source);
    return code;
}

bsv_code bsv_survey_file(const bsv_survey *survey, bsv_error *error) {
    bsv_survey context = *survey;
    return survey->only ? visit_array(&context, survey->only, error)
                        : bsv_list_arrays(survey->file, visit_array, &context, error);
}

static char *read_name(hid_t names, hsize_t index) {
    BSV_SCOPED const hid_t type = H5Dget_type(names);
    BSV_SCOPED const hid_t in_file = H5Dget_space(names);
    BSV_SCOPED const hid_t in_memory = H5Screate(H5S_SCALAR);
    if (H5Tget_class(type) != H5T_STRING || H5Tis_variable_str(type) != 0 ||
        H5Sget_simple_extent_ndims(in_file) != 1 ||
        H5Sselect_elements(in_file, H5S_SELECT_SET, 1, &index) < 0)
        return NULL;
    char *name = calloc(H5Tget_size(type) + 1, 1);
    if (name && H5Dread(names, type, in_memory, in_file, H5P_DEFAULT, name) >= 0)
        return name;
    free(name);
    return NULL;
}

char *bsv_imported_source(const char *file, const char *operand, int64_t first_axis_index) {
    bsv_text path = {""};
    bsv_append(path.text, sizeof path.text, "sources/%s", operand);
    BSV_SCOPED const hid_t opened = H5Fopen(file, H5F_ACC_RDONLY, H5P_DEFAULT);
    BSV_SCOPED const hid_t names = H5Dopen2(opened, path.text, H5P_DEFAULT);
    bsv_append(path.text, sizeof path.text, "_lengths");
    const hid_t dataset = H5Dopen2(opened, path.text, H5P_DEFAULT);
    bsv_array lengths = {0};
    bsv_error ignored;
    char *name = NULL;
    const bool is_open = dataset >= 0 && !bsv_array_open(&lengths, dataset, &ignored) &&
                         lengths.element.type == BSV_FLOAT64;
    double length = 0, seen = 0;
    for (int64_t i = 0;
         is_open && seen <= (double)first_axis_index && i < bsv_shape_count(&lengths.shape) &&
         !bsv_array_read(&lengths, i, 1, &length, &ignored);
         i++)
        if ((seen += length) > (double)first_axis_index)
            name = read_name(names, (hsize_t)i);
    bsv_array_close(&lengths);
    return name;
}
