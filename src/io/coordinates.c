#include "io/coordinates.h"

#include <hdf5_hl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/random.h"
#include "base/size.h"

/* netCDF marks a dimension without a variable by this NAME, which is followed by its length. */
static const char bare_mark[] = "This is a netCDF dimension but not a netCDF variable.";

/* The values of a dataset or an attribute, in memory. */
typedef struct {
    hid_t type, space;
    void *values;
} contents;

static void release(const contents *held) {
    if (held->values)
#if H5_VERSION_GE(1, 12, 0)
        H5Treclaim(held->type, held->space, H5P_DEFAULT, held->values);
#else
        H5Dvlen_reclaim(held->type, held->space, H5P_DEFAULT, held->values);
#endif
    free(held->values);
    bsv_hdf5_release(&held->type);
    bsv_hdf5_release(&held->space);
}

/* Takes over `stored_type` and `stored_space`. The new space has a fixed size. */
static contents make_room(hid_t stored_type, hid_t stored_space) {
    BSV_SCOPED const hid_t type = stored_type, space = stored_space;
    hsize_t dims[H5S_MAX_RANK];
    const int rank = H5Sget_simple_extent_dims(space, dims, NULL);
    contents room = {H5Tget_native_type(type, H5T_DIR_DEFAULT),
                     rank > 0 ? H5Screate_simple(rank, dims, NULL) : H5Scopy(space), NULL};
    const int64_t count = H5Sget_simple_extent_npoints(space);
    if (room.type >= 0 && room.space >= 0 && count >= 0)
        room.values = calloc((size_t)count + 1, H5Tget_size(room.type));
    return room;
}

/* The attributes that tie a dataset to others in its own file are left out. */
static bool is_copied(const char *name) {
    static const char *const ties[] = {"CLASS",          "NAME",   "REFERENCE_LIST",
                                       "DIMENSION_LIST", "bounds", "coordinates"};
    for (size_t i = 0; i < sizeof ties / sizeof *ties; i++)
        if (strcmp(name, ties[i]) == 0)
            return false;
    return strncmp(name, "_Netcdf4", strlen("_Netcdf4")) != 0;
}

static bool pass_attribute(hid_t from, const contents *held, hid_t target, const char *name) {
    BSV_SCOPED const hid_t to =
        H5Acreate2(target, name, held->type, held->space, H5P_DEFAULT, H5P_DEFAULT);
    return H5Aread(from, held->type, held->values) >= 0 &&
           H5Awrite(to, held->type, held->values) >= 0;
}

static herr_t copy_attribute(hid_t source, const char *name, const H5A_info_t *info, void *target) {
    (void)info;
    if (!is_copied(name) || H5Aexists(*(const hid_t *)target, name) > 0)
        return 0;
    BSV_SCOPED const hid_t from = H5Aopen(source, name, H5P_DEFAULT);
    const contents held = make_room(H5Aget_type(from), H5Aget_space(from));
    const bool is_done = held.values && (H5Tdetect_class(held.type, H5T_REFERENCE) > 0 ||
                                         pass_attribute(from, &held, *(const hid_t *)target, name));
    release(&held);
    return is_done ? 0 : -1;
}

bool bsv_copy_attributes(hid_t source, hid_t target) {
    return H5Aiterate2(source, H5_INDEX_NAME, H5_ITER_NATIVE, NULL, copy_attribute, &target) >= 0;
}

hid_t bsv_copy_coordinate(hid_t source, hid_t file, const char *name) {
    const contents held = make_room(H5Dget_type(source), H5Dget_space(source));
    hid_t copy =
        H5Dcreate2(file, name, held.type, held.space, H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT);
    const bool is_done =
        held.values &&
        H5Dread(source, held.type, H5S_ALL, H5S_ALL, H5P_DEFAULT, held.values) >= 0 &&
        H5Dwrite(copy, held.type, H5S_ALL, H5S_ALL, H5P_DEFAULT, held.values) >= 0 &&
        bsv_copy_attributes(source, copy);
    release(&held);
    if (is_done)
        return copy;
    if (copy >= 0) /* if this fails too, so does the next use of the name */
        (void)H5Ldelete(file, name, H5P_DEFAULT);
    bsv_hdf5_release(&copy);
    return H5I_INVALID_HID;
}

typedef enum { NUMBER, TEXT_POINTER, PADDED_TEXT, BYTES } value_kind;

static value_kind kind_of(hid_t type) {
    const H5T_class_t class = H5Tget_class(type);
    if (class == H5T_STRING)
        return H5Tis_variable_str(type) > 0 ? TEXT_POINTER : PADDED_TEXT;
    return class == H5T_INTEGER || class == H5T_FLOAT ? NUMBER : BYTES;
}

static uint64_t hash_value(const void *value, value_kind kind, size_t size) {
    uint64_t hash = 1;
    if (kind == NUMBER) { /* two doubles hold any 64-bit integer, and adding 0 turns −0 into 0 */
        const long double number = *(const long double *)value;
        const double parts[] = {(double)number + 0.0, (double)(number - (double)number)};
        bsv_mix(&hash, parts, sizeof parts);
    } else if (kind == TEXT_POINTER) {
        const char *text = *(char *const *)value;
        bsv_mix(&hash, text, text ? (int64_t)strlen(text) : 0);
    } else {
        bsv_mix(&hash, value, (int64_t)(kind == PADDED_TEXT ? strnlen(value, size) : size));
    }
    return hash;
}

bsv_coordinate_hash bsv_hash_coordinate(hid_t scale) {
    BSV_SCOPED const hid_t space = scale < 0 ? H5I_INVALID_HID : H5Dget_space(scale);
    const int64_t count = space < 0 ? 0 : H5Sget_simple_extent_npoints(space);
    if (count <= 0 || !bsv_has_coordinates(scale, count))
        return (bsv_coordinate_hash){0};
    BSV_SCOPED const hid_t stored = H5Dget_type(scale);
    const value_kind kind = kind_of(stored);
    const contents held =
        make_room(H5Tcopy(kind == NUMBER ? H5T_NATIVE_LDOUBLE : stored), H5Scopy(space));
    const size_t size = H5Tget_size(held.type);
    const bool is_read =
        held.values && H5Dread(scale, held.type, H5S_ALL, H5S_ALL, H5P_DEFAULT, held.values) >= 0;
    bsv_coordinate_hash hash = {1, 1, 1};
    for (int64_t i = 0; is_read && i < count; i++) {
        const uint64_t of_value = hash_value((char *)held.values + (size_t)i * size, kind, size);
        hash.in_order = bsv_random_bits(hash.in_order, of_value);
        hash.in_any_order += of_value;
    }
    release(&held);
    char *units = bsv_hdf5_attribute_text(scale, "units");
    bsv_mix(&hash.units, units, units ? (int64_t)strlen(units) : 0);
    free(units);
    return hash;
}

bool bsv_has_coordinates(hid_t scale, int64_t length) {
    BSV_SCOPED const hid_t space = H5Dget_space(scale);
    char *name = bsv_hdf5_attribute_text(scale, "NAME");
    const bool is_bare = name && strncmp(name, bare_mark, strlen(bare_mark)) == 0;
    free(name);
    return !is_bare && H5Sget_simple_extent_ndims(space) == 1 &&
           H5Sget_simple_extent_npoints(space) == length;
}

hid_t bsv_create_bare_dimension(hid_t file, const char *name, int64_t length) {
    bsv_text mark = {""};
    bsv_append(mark.text, sizeof mark.text, "%s%10" PRId64, bare_mark, length);
    BSV_SCOPED const hid_t space = H5Screate_simple(1, &(hsize_t){(hsize_t)length}, NULL);
    const hid_t scale =
        H5Dcreate2(file, name, H5T_IEEE_F32BE, space, H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT);
    if (scale >= 0 && H5DSset_scale(scale, mark.text) >= 0)
        return scale;
    bsv_hdf5_release(&scale);
    return H5I_INVALID_HID;
}
