#include "io/element.h"

#include <strings.h>

#include "base/text.h"

#define EXPECTED "expected real numbers, or complex ones as a compound of r/i, real/imag or re/im"

static bool is_real(hid_t type) {
    const H5T_class_t kind = H5Tget_class(type);
    return kind == H5T_FLOAT || kind == H5T_INTEGER;
}

/* This is how h5py stores NumPy's booleans. HDF5 converts them to 0 and 1. */
static bool is_boolean(hid_t type) {
    return H5Tget_class(type) == H5T_ENUM && H5Tget_nmembers(type) == 2 &&
           H5Tget_member_index(type, "FALSE") >= 0 && H5Tget_member_index(type, "TRUE") >= 0;
}

static bool needs_double(hid_t real) {
    return H5Tget_class(real) != H5T_FLOAT || H5Tget_size(real) > sizeof(float);
}

static const char *kind_name(hid_t type) {
    switch (H5Tget_class(type)) {
    case H5T_STRING:
        return "strings";
    case H5T_ENUM:
        return "an enumeration";
    case H5T_REFERENCE:
        return "references";
    case H5T_VLEN:
        return "variable-length sequences";
    case H5T_ARRAY:
        return "an array datatype";
    default:
        return "data that are not numbers";
    }
}

static bsv_type type_to_read(const bsv_type *wanted, bool is_complex, bool is_double) {
    return bsv_type_of(is_complex, wanted ? bsv_type_is_double(*wanted) : is_double);
}

static bool are_parts(const char *re, const char *im) {
    static const char *const spellings[][2] = {
        {"r", "i"}, {"real", "imag"}, {"re", "im"}, {"re_", "im_"}};
    for (size_t i = 0; i < sizeof spellings / sizeof *spellings; i++)
        if (strcasecmp(re, spellings[i][0]) == 0 && strcasecmp(im, spellings[i][1]) == 0)
            return true;
    return false;
}

/* HDF5 matches members by name and silently skips the rest, so the file's own names are used. */
static bsv_code complex_element(hid_t stored, const bsv_type *wanted, bsv_element *element,
                                bsv_error *error) {
    const int members = H5Tget_nmembers(stored);
    if (H5Tget_member_index(stored, "nzval") >= 0)
        return BSV_FAIL(error, BSV_INVALID,
                        "found JLD2's sparse matrix, which cannot be read; with HDF5.jl, save its "
                        "colptr, rowval and nzval as a group of indptr, indices and data with the "
                        "attribute format = \"csc\"");
    if (members != 2)
        return BSV_FAIL(error, BSV_INVALID, "found a compound of %d member%s; " EXPECTED, members,
                        bsv_plural(members));
    BSV_SCOPED const hid_t first = H5Tget_member_type(stored, 0);
    BSV_SCOPED const hid_t second = H5Tget_member_type(stored, 1);
    char *names[] = {H5Tget_member_name(stored, 0), H5Tget_member_name(stored, 1)};
    bsv_code code = BSV_SUCCESS;
    if (!names[0] || !names[1]) {
        code = BSV_FAIL_HDF5(error, BSV_INVALID, "cannot read the datatype");
    } else {
        const int re = are_parts(names[1], names[0]);
        element->type = type_to_read(wanted, true, needs_double(first) || needs_double(second));
        if (is_real(first) && is_real(second) && are_parts(names[re], names[!re]))
            element->memory_type = bsv_hdf5_type(element->type, names[re], names[!re]);
        else
            code = BSV_FAIL(error, BSV_INVALID, "found a compound of %s/%s; " EXPECTED, names[0],
                            names[1]);
    }
    H5free_memory(names[0]);
    H5free_memory(names[1]);
    return code;
}

bsv_code bsv_element_of(hid_t stored, const bsv_type *wanted, bsv_element *element,
                        bsv_error *error) {
    *element = (bsv_element){.memory_type = H5I_INVALID_HID};
    if (H5Tget_class(stored) == H5T_COMPOUND) {
        BSV_TRY(complex_element(stored, wanted, element, error));
#if H5_VERSION_GE(2, 0, 0)
    } else if (H5Tget_class(stored) == H5T_COMPLEX) {
        element->type = type_to_read(wanted, true, H5Tget_size(stored) > 2 * sizeof(float));
        const bool is_double = bsv_type_is_double(element->type);
        element->memory_type = H5Tcomplex_create(is_double ? H5T_NATIVE_DOUBLE : H5T_NATIVE_FLOAT);
#endif
    } else if (is_real(stored) || is_boolean(stored)) {
        element->is_boolean = is_boolean(stored);
        element->type = type_to_read(wanted, false, needs_double(stored));
        element->memory_type = bsv_hdf5_type(element->type, NULL, NULL);
    } else {
        return BSV_FAIL(error, BSV_INVALID, "found %s; " EXPECTED, kind_name(stored));
    }
    if (element->memory_type < 0)
        return BSV_FAIL_HDF5(error, BSV_FAILED, "cannot build a datatype");
    if (wanted && *wanted != element->type)
        return BSV_FAIL(error, BSV_INVALID, "it is %s, and the virtual dataset is not",
                        bsv_type_is_complex(element->type) ? "complex" : "real");
    element->is_native = H5Tequal(stored, element->memory_type) > 0;
    return BSV_SUCCESS;
}
