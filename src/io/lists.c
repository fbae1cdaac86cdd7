#include "io/lists.h"

#include <hdf5_hl.h>
#include <stdlib.h>
#include <string.h>

#include "base/size.h"
#include "io/attach.h"

bool bsv_set_matlab_class(hid_t object, const char *class) {
    return bsv_attach(object, &(bsv_attribute){"MATLAB_class", class, .capacity = strlen(class)});
}

/* Each byte of a text becomes one of MATLAB's characters. */
static bool write_characters(hid_t group, const char *name, const bsv_list *list) {
    const hsize_t dims[] = {(hsize_t)list->width, (hsize_t)list->count};
    uint16_t *characters = calloc(dims[0] * dims[1] + 1, sizeof *characters);
    for (int64_t i = 0; characters && i < list->count * list->width; i++)
        characters[i % list->width * list->count + i / list->width] =
            ((const uint8_t *)list->values)[i];
    const bool is_written =
        characters && H5LTmake_dataset(group, name, 2, dims, H5T_NATIVE_UINT16, characters) >= 0;
    free(characters);
    return is_written && H5LTset_attribute_int(group, name, "MATLAB_int_decode", &(int){2}, 1) >= 0;
}

bool bsv_list_write(hid_t group, const char *name, const bsv_list *list, bool for_matlab) {
    const bool has_texts = list->kind == BSV_LIST_OF_TEXTS;
    const hid_t of_numbers =
        list->kind == BSV_LIST_OF_INTEGERS ? H5T_NATIVE_INT64 : H5T_NATIVE_DOUBLE;
    BSV_SCOPED const hid_t type = has_texts
                                      ? bsv_text_type(list->width, H5T_STR_NULLPAD, H5T_CSET_UTF8)
                                      : H5Tcopy(of_numbers);
    const hsize_t dims[] = {1, (hsize_t)list->count};
    if (!for_matlab)
        return H5LTmake_dataset(group, name, 1, dims + 1, type, list->values) >= 0;
    if (has_texts ? !write_characters(group, name, list)
                  : H5LTmake_dataset(group, name, 2, dims, type, list->values) < 0)
        return false;
    BSV_SCOPED const hid_t dataset = H5Dopen2(group, name, H5P_DEFAULT);
    return bsv_set_matlab_class(dataset, (const char *[]){"int64", "double", "char"}[list->kind]);
}

static bool read_characters(hid_t dataset, const bsv_shape *shape, bsv_list *list) {
    *list = (bsv_list){BSV_LIST_OF_TEXTS, shape->dims[1], shape->dims[0] + 1, NULL};
    char *stored = calloc((size_t)list->count + 1, (size_t)list->width);
    char *texts = list->values = calloc((size_t)list->count + 1, (size_t)list->width);
    const bool is_read =
        stored && texts &&
        H5Dread(dataset, H5T_NATIVE_UINT8, H5S_ALL, H5S_ALL, H5P_DEFAULT, stored) >= 0;
    for (int64_t i = 0; is_read && i < bsv_shape_count(shape); i++)
        texts[i % list->count * list->width + i / list->count] = stored[i];
    free(stored);
    return is_read;
}

bool bsv_list_read(hid_t group, const char *name, bsv_list *list) {
    *list = (bsv_list){0};
    BSV_SCOPED const hid_t dataset = H5Dopen2(group, name, H5P_DEFAULT);
    BSV_SCOPED const hid_t space = H5Dget_space(dataset);
    BSV_SCOPED const hid_t stored = H5Dget_type(dataset);
    bsv_shape shape;
    bsv_error unused;
    if (bsv_hdf5_shape(space, &shape, &unused))
        return false;
    if (shape.rank == 2 && H5Aexists(dataset, "MATLAB_int_decode") > 0)
        return read_characters(dataset, &shape, list);
    const H5T_class_t class = H5Tget_class(stored);
    *list = (bsv_list){class == H5T_INTEGER ? BSV_LIST_OF_INTEGERS : BSV_LIST_OF_REALS,
                       bsv_shape_count(&shape), 8, NULL};
    if (class == H5T_STRING)
        *list = (bsv_list){BSV_LIST_OF_TEXTS, list->count, (int64_t)H5Tget_size(stored) + 1, NULL};
    BSV_SCOPED const hid_t type =
        class == H5T_STRING ? bsv_text_type(list->width, H5T_STR_NULLPAD, H5Tget_cset(stored))
                            : H5Tcopy(class == H5T_INTEGER ? H5T_NATIVE_INT64 : H5T_NATIVE_DOUBLE);
    list->values = calloc((size_t)list->count + 1, (size_t)list->width);
    return list->values && H5Dread(dataset, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, list->values) >= 0;
}
