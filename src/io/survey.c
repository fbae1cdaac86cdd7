#include "io/survey.h"

#include <stdlib.h>
#include <string.h>

#include "base/system.h"
#include "io/ambiguity.h"
#include "io/convert.h"
#include "io/source.h"

static void describe(const bsv_survey *survey, const bsv_source *source, bsv_surveyed *found) {
    found->column_major = source->column_major;
    found->by_columns = survey->input.order == BSV_ORDER_AUTO
                            ? found->column_major != NULL
                            : survey->input.order == BSV_ORDER_COLUMN;
    found->type = bsv_source_type(source);
    found->stored = bsv_source_shape(source, found->by_columns);
    const int rank = found->stored.rank;
    const int64_t *dims = found->stored.dims;
    found->batch = bsv_shape_leading(&found->stored, (int)bsv_max(rank - 2, 0));
    found->rows = rank < 2 ? bsv_shape_count(&found->stored) : dims[rank - 2 + found->by_columns];
    found->columns = rank < 2 ? 1 : dims[rank - 1 - found->by_columns];
    found->pattern = source->is_sparse ? &source->sparse.pattern : NULL;
    found->terms = source->sweep.terms;
    found->lacks_points = source->lacks_points;
    found->storage = source->array.stored.layout;
    found->may_be_unwritten = bsv_source_may_be_unwritten(source);
}

/* Arrays are read as by an operation that takes any matrix. */
static const bsv_operation any_matrix = {.name = "inspect",
                                         .own_options = (const char *const[]){NULL},
                                         .operands = {{"A", .option = "a"}}};

/* A NULL `path` is the default. */
static bsv_code open_matrix(const bsv_survey *survey, const char *path, bsv_resolver *resolver,
                            bsv_source *source, bsv_error *error) {
    bsv_input_request request = survey->input;
    request.operands[0] = path;
    resolver->unwritten_as_fill = request.unwritten_as_fill;
    return bsv_source_open(source, resolver, &request, &any_matrix, 0, BSV_UPLO_BOTH, error);
}

/* Whether the array is a batch of right-hand sides that are vectors. Only its last axis then
 * belongs to an item, and not its last two. */
static bool holds_vectors(const bsv_survey *survey, const bsv_surveyed *found) {
    if (strcasecmp(found->path, "/b") != 0 && strcasecmp(found->path, "/b/value") != 0)
        return false;
    bsv_source a = {0};
    bsv_error ignored;
    bsv_resolver resolver = {0};
    const bool is_open = !open_matrix(survey, NULL, &resolver, &a, &ignored);
    const int a_rank = is_open ? bsv_source_shape(&a, false).rank : 0;
    bsv_source_close(&a);
    bsv_files_free(&resolver.files);
    return found->stored.rank > 1 && found->stored.rank == a_rank - 1 && !found->pattern;
}

static bsv_code read_item(bsv_source *source, const bsv_surveyed *found, int64_t item,
                          double complex **values, bsv_error *error) {
    const int64_t rows = found->rows, columns = found->columns;
    bsv_problem problem = {&any_matrix,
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
        bsv_reverse_axes(*values, 1, &(bsv_shape){2, {columns, rows}}, sizeof **values,
                         *values + rows * columns);
    return BSV_SUCCESS;
}

static bsv_code visit_array(void *context, const char *path, bsv_error *error) {
    const bsv_survey *survey = context;
    bsv_source source = {0};
    bsv_error fault;
    bsv_surveyed found = {.path = path};
    double complex *values = NULL;
    bsv_code code = BSV_SUCCESS;
    bsv_resolver resolver = {0};
    if (open_matrix(survey, path, &resolver, &source, &fault)) {
        found.fault = fault.message;
        if (survey->input.operands[0])
            code = (*error = fault).code;
    } else {
        describe(survey, &source, &found);
        if (bsv_refuse_ambiguous_source(&source, &survey->input, &(bsv_options){0}, &fault))
            found.ambiguity = fault.message;
        if (holds_vectors(survey, &found)) {
            found.batch = bsv_shape_leading(&found.stored, found.stored.rank - 1);
            found.rows = found.stored.dims[found.batch.rank];
            found.columns = 1;
        }
        const int64_t count = bsv_shape_count(&found.batch),
                      item = count == 1 && !survey->input.operands[0] ? 0 : survey->item;
        if (survey->item >= 0 && item < count)
            code = read_item(&source, &found, item, &values, error);
        found.item = values;
    }
    if (code == BSV_SUCCESS)
        code = survey->visit(survey->context, &found, error);
    free(values);
    bsv_source_close(&source);
    bsv_files_free(&resolver.files);
    return code;
}

bsv_code bsv_survey_file(const bsv_survey *survey, bsv_error *error) {
    bsv_survey context = *survey;
    return survey->input.operands[0]
               ? visit_array(&context, survey->input.operands[0], error)
               : bsv_list_arrays(survey->input.file, visit_array, &context, error);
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
    bsv_resolver resolver = {0};
    bsv_file *stamped = NULL;
    bsv_object names = {.id = H5I_INVALID_HID}, dataset = {.id = H5I_INVALID_HID};
    bsv_array lengths = {0};
    bsv_error ignored;
    char *name = NULL;
    bool is_open = !bsv_files_add(&resolver.files, file, &stamped, &ignored) &&
                   !bsv_object_open(&resolver.files, stamped, path.text, &names, &ignored);
    bsv_append(path.text, sizeof path.text, "_lengths");
    is_open =
        is_open && !bsv_object_open(&resolver.files, stamped, path.text, &dataset, &ignored) &&
        !bsv_array_open(&lengths, &resolver, &dataset, &ignored) && lengths.type == BSV_FLOAT64;
    double length = 0, seen = 0;
    for (int64_t i = 0;
         is_open && seen <= (double)first_axis_index && i < bsv_shape_count(&lengths.shape) &&
         !bsv_array_read(&lengths, i, 1, &length, &ignored);
         i++)
        if ((seen += length) > (double)first_axis_index)
            name = read_name(names.id, (hsize_t)i);
    bsv_array_close(&lengths);
    bsv_object_close(&dataset);
    bsv_object_close(&names);
    bsv_files_free(&resolver.files);
    return name;
}
