#include "io/attach.h"

#include <stdlib.h>

bool bsv_attach_values(hid_t object, const char *name, hid_t type, hsize_t length,
                       const void *value) {
    BSV_SCOPED const hid_t space =
        length ? H5Screate_simple(1, &length, NULL) : H5Screate(H5S_SCALAR);
    BSV_SCOPED const hid_t attribute =
        H5Acreate2(object, name, type, space, H5P_DEFAULT, H5P_DEFAULT);
    return attribute >= 0 && H5Awrite(attribute, type, value) >= 0;
}

static bool attach_text(hid_t object, const char *name, const char *text) {
    BSV_SCOPED const hid_t type = H5Tcopy(H5T_C_S1);
    char *valid = bsv_valid_utf8(text);
    const bool attached = valid && type >= 0 && H5Tset_size(type, H5T_VARIABLE) >= 0 &&
                          H5Tset_cset(type, H5T_CSET_UTF8) >= 0 &&
                          bsv_attach_values(object, name, type, 0, &valid);
    free(valid);
    return attached;
}

hid_t bsv_text_type(int64_t bytes, H5T_str_t padding, H5T_cset_t characters) {
    const hid_t type = H5Tcopy(H5T_C_S1);
    if (H5Tset_size(type, (size_t)bytes) >= 0 && H5Tset_strpad(type, padding) >= 0 &&
        H5Tset_cset(type, characters) >= 0)
        return type;
    bsv_hdf5_release(&type);
    return H5I_INVALID_HID;
}

/* A new datatype for an attribute of fixed size. */
static hid_t fixed_type(const bsv_attribute *attribute) {
    if (attribute->text)
        return bsv_text_type((int64_t)attribute->capacity, H5T_STR_NULLTERM, H5T_CSET_ASCII);
    return H5Tcopy(attribute->is_integer ? H5T_NATIVE_INT64 : H5T_NATIVE_DOUBLE);
}

static const void *fixed_value(const bsv_attribute *attribute) {
    if (attribute->text)
        return attribute->text;
    return attribute->is_integer ? (const void *)&attribute->integer : &attribute->real;
}

bool bsv_attach(hid_t object, const bsv_attribute *attribute) {
    if (attribute->text && !attribute->capacity)
        return attach_text(object, attribute->name, attribute->text);
    BSV_SCOPED const hid_t type = fixed_type(attribute);
    return bsv_attach_values(object, attribute->name, type, 0, fixed_value(attribute));
}

bool bsv_overwrite_attribute(hid_t object, const bsv_attribute *attribute) {
    BSV_SCOPED const hid_t opened = H5Aopen(object, attribute->name, H5P_DEFAULT);
    BSV_SCOPED const hid_t type = fixed_type(attribute);
    return opened >= 0 && H5Awrite(opened, type, fixed_value(attribute)) >= 0;
}
