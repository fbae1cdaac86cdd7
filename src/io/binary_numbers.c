#include "io/binary_numbers.h"

#include "io/hdf5_support.h"

/* HDF5 before 1.14.4 has no binary16, so it is made from binary32: a sign at bit 15, five bits of
 * exponent from bit 10 with a bias of 15, and ten of fraction. */
static bool narrow_to_half(hid_t type) {
    return H5Tset_fields(type, 15, 10, 5, 0, 10) >= 0 && H5Tset_precision(type, 16) >= 0 &&
           H5Tset_size(type, 2) >= 0 && H5Tset_ebias(type, 15) >= 0;
}

static bool is_ieee(char kind) {
    return kind == 'f' || kind == 'c';
}

static hid_t base_type(char kind, int size) {
    if (is_ieee(kind))
        return size == 8 ? H5T_IEEE_F64LE : H5T_IEEE_F32LE;
    return kind == 'i' ? H5T_STD_I64LE : H5T_STD_U64LE;
}

bsv_code bsv_binary_to_doubles(char kind, int size, bool is_big_endian, int64_t count, void *buffer,
                               bsv_error *error) {
    BSV_SCOPED const hid_t stored = H5Tcopy(base_type(kind, size));
    const bool is_sized = is_ieee(kind) ? size != 2 || narrow_to_half(stored)
                                        : H5Tset_size(stored, (size_t)size) >= 0;
    if (!is_sized || H5Tset_order(stored, is_big_endian ? H5T_ORDER_BE : H5T_ORDER_LE) < 0 ||
        H5Tconvert(stored, H5T_NATIVE_DOUBLE, (size_t)count, buffer, NULL, H5P_DEFAULT) < 0)
        return BSV_FAIL_HDF5(error, BSV_FAILED, "cannot convert the numbers");
    return BSV_SUCCESS;
}
