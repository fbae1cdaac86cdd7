#include "io/lone_array.h"

#include <stdlib.h>
#include <string.h>

#include "base/system.h"
#include "io/convert.h"
#include "io/source.h"

struct bsv_lone_array {
    bsv_resolver resolver;
    bsv_source source;
};

bsv_code bsv_lone_array_open(const bsv_input_request *request, const char *name,
                             bsv_lone_array **array, bsv_lone_form *form, bsv_error *error) {
    bsv_lone_array *self = *array = calloc(1, sizeof *self);
    if (!self)
        return BSV_OUT_OF_MEMORY(error);
    const bsv_operation reader = {.operands = {{.name = name}}};
    const bsv_source *source = &self->source;
    bsv_input_request own = *request;
    own.takes_only_array = true;
    self->resolver.files.memory_limit = request->memory;
    BSV_TRY(
        bsv_source_open(&self->source, &self->resolver, &own, &reader, 0, BSV_UPLO_BOTH, error));
    *form = (bsv_lone_form){bsv_source_shape(source, false), source->array.type,
                            source->column_major != NULL,
                            source->is_sparse ? &source->sparse.pattern : NULL};
    if (source->sweep.terms || (source->is_sparse && form->shape.rank > 2))
        return BSV_FAIL(
            error, BSV_INVALID,
            "%s is a sweep or a sparse batch already, which the operations read as it is",
            request->file);
    if (source->is_sparse && !source->sparse.is_known_whole &&
        bsv_pattern_part(form->pattern) != BSV_WHOLE)
        return BSV_FAIL(error, BSV_INVALID,
                        "%s has only one triangle, and does not say what that means; give it to an "
                        "operation as it is, with --uplo",
                        request->file);
    return BSV_SUCCESS;
}

void bsv_lone_array_close(bsv_lone_array *array) {
    if (!array)
        return;
    bsv_source_close(&array->source);
    bsv_files_free(&array->resolver.files);
    free(array);
}

bsv_code bsv_lone_array_read(const bsv_lone_array *array, int64_t first, int64_t count,
                             void *numbers, bsv_error *error) {
    return bsv_array_read(&array->source.array, first, count, numbers, error);
}

bsv_code bsv_lone_array_read_sparse(const bsv_lone_array *array, double complex *values,
                                    bsv_error *error) {
    const bsv_source *source = &array->source;
    const int64_t count = bsv_shape_count(&source->array.shape);
    double complex *stored =
        NULL; /* they are read into the second half, and converted into the first */
    BSV_TRY(bsv_allocate(2 * count * (int64_t)sizeof *stored, (void **)&stored, error));
    const bsv_code code = bsv_lone_array_read(array, 0, count, stored + count, error);
    if (code == BSV_SUCCESS && count > 0) {
        bsv_convert(source->array.type, stored + count, BSV_COMPLEX128, stored, 1, count);
        memset(values, 0, (size_t)source->sparse.pattern.count * sizeof *values);
        bsv_gather_apply(&source->sparse.gather, BSV_COMPLEX128, stored, values);
    }
    free(stored);
    return code;
}
