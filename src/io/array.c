#include "io/array.h"

#include "io/conventions.h"
#include "io/resolve.h"

bsv_code bsv_array_open(bsv_array *array, bsv_resolver *resolver, const bsv_object *dataset,
                        bsv_error *error) {
    *array = (bsv_array){0};
    if (bsv_take_octave_range(array, dataset))
        return BSV_SUCCESS;
    BSV_TRY(bsv_check_matlab_class(dataset->id, error));
    const bsv_description *stored = &array->stored;
    BSV_TRY(bsv_storage_resolve(&(bsv_inheritance){resolver, .decoding = bsv_no_decoding()},
                                dataset, &array->storage, &array->stored, error));
    BSV_TRY(bsv_reader_create(array->storage, stored->type, bsv_shape_count(&stored->shape),
                              &array->reader, error));
    array->shape = stored->shape;
    array->type = stored->type;
    if (stored->holds_pairs) {
        array->shape.rank--;
        array->type = bsv_type_of(true, bsv_type_is_double(stored->type));
    }
    return bsv_take_empty(array, dataset->id, error);
}

bsv_code bsv_array_open_member(bsv_array *array, bsv_resolver *resolver, const bsv_object *group,
                               const char *name, bsv_error *error) {
    BSV_SCOPED_OBJECT bsv_object member = {.id = H5I_INVALID_HID};
    bool is_variable = false;
    if (!bsv_hdf5_exists(group->id, name))
        return BSV_FAIL(error, BSV_INVALID, "found a group without a dataset '%s'", name);
    if (bsv_object_open_member(&resolver->files, group, name, &member, error) ||
        bsv_object_enter_variable(&resolver->files, &member, &is_variable, error) ||
        bsv_array_open(array, resolver, &member, error))
        return bsv_error_prefix(error, "%s", name);
    return BSV_SUCCESS;
}

void bsv_array_close(bsv_array *array) {
    bsv_reader_destroy(array->reader);
    bsv_storage_release(array->storage);
    *array = (bsv_array){0};
}

bsv_code bsv_array_read(const bsv_array *array, int64_t first, int64_t count, void *buffer,
                        bsv_error *error) {
    if (array->read)
        return array->read(array->context, first, count, buffer, error);
    const int64_t parts = array->stored.holds_pairs ? 2 : 1;
    if (array->reader && count > 0)
        return bsv_reader_read(array->reader, parts * first, parts * count, buffer, error);
    for (int64_t i = 0; i < count; i++)
        ((double *)buffer)[i] = array->start + array->step * (double)(first + i);
    return BSV_SUCCESS;
}
