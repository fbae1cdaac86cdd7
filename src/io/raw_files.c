#include "io/raw_files.h"

#include <stdlib.h>
#include <string.h>

#include "base/size.h"
#include "io/element.h"
#include "io/search.h"

enum { CONVERTED_AT_ONCE = 8192 };

static bsv_code resolve_piece(bsv_files *files, const bsv_object *dataset, hid_t creation,
                              unsigned index, int64_t bytes_left, bsv_raw_piece *piece,
                              bsv_error *error) {
    char name[PATH_MAX] = "", place[PATH_MAX];
    off_t offset = 0;
    hsize_t size = 0;
    bsv_file *file = NULL;
    if (H5Pget_external(creation, index, sizeof name - 1, name, &offset, &size) < 0 || offset < 0 ||
        !bsv_place_raw_file(dataset->file->name, name, place))
        return BSV_FAIL_HDF5(error, BSV_INVALID, "cannot list the external files");
    if (bsv_files_add(files, place, &file, error))
        return bsv_error_prefix(error, "its external file %s", name);
    *piece = (bsv_raw_piece){file, offset, size > (hsize_t)bytes_left ? bytes_left : (int64_t)size};
    if (!S_ISREG(file->stamp.st_mode) || file->stamp.st_size < bsv_add(offset, piece->bytes))
        return BSV_FAIL(error, BSV_INVALID, "its external file %s is truncated", place);
    return BSV_SUCCESS;
}

bsv_code bsv_raw_files_resolve(bsv_files *files, const bsv_object *dataset, hid_t creation,
                               int64_t count, bsv_storage *storage, bsv_error *error) {
    const int listed = H5Pget_external_count(creation);
    BSV_SCOPED const hid_t stored = H5Dget_type(dataset->id);
    storage->kind = BSV_STORED_RAW;
    storage->raw_type = H5Tcopy(stored); /* a copy keeps no file open */
    if (storage->raw_type < 0)
        return BSV_FAIL_HDF5(error, BSV_INVALID, "cannot read the datatype");
    storage->pieces = calloc((size_t)listed, sizeof *storage->pieces);
    if (!storage->pieces)
        return BSV_OUT_OF_MEMORY(error);
    int64_t bytes = bsv_mul(count, (int64_t)H5Tget_size(stored));
    for (; storage->count < listed && bytes > 0; storage->count++) {
        bsv_raw_piece *piece = &storage->pieces[storage->count];
        BSV_TRY(
            resolve_piece(files, dataset, creation, (unsigned)storage->count, bytes, piece, error));
        bytes -= piece->bytes;
    }
    if (bytes > 0)
        return BSV_FAIL(error, BSV_INVALID, "its external files are too short for its shape");
    return BSV_SUCCESS;
}

static bsv_code read_bytes(const bsv_storage *storage, int64_t offset, int64_t bytes, char *buffer,
                           bsv_error *error) {
    for (const bsv_raw_piece *piece = storage->pieces; bytes > 0; piece++) {
        const int64_t taken = bsv_clamp(piece->bytes - offset, 0, bytes);
        if (taken > 0)
            BSV_TRY(bsv_file_read(piece->file, -1, buffer, taken, piece->offset + offset, error));
        offset = bsv_max(offset - piece->bytes, 0);
        buffer += taken;
        bytes -= taken;
    }
    return BSV_SUCCESS;
}

/* H5Tconvert works in place, and needs a second, background buffer for a compound type. */
static bsv_code read_converted(const bsv_storage *storage, const bsv_element *element,
                               int64_t stored_size, int64_t first, int64_t count, char *numbers,
                               bsv_error *error) {
    const int64_t size = bsv_type_size(element->type);
    const size_t room = (size_t)(bsv_min(count, CONVERTED_AT_ONCE) * bsv_max(size, stored_size));
    char *buffer = calloc(2, room);
    bsv_code code = buffer ? BSV_SUCCESS : BSV_OUT_OF_MEMORY(error);
    for (int64_t done = 0; code == BSV_SUCCESS && done < count; done += CONVERTED_AT_ONCE) {
        const int64_t taken = bsv_min(CONVERTED_AT_ONCE, count - done);
        code =
            read_bytes(storage, (first + done) * stored_size, taken * stored_size, buffer, error);
        bsv_hdf5_lock();
        if (code == BSV_SUCCESS &&
            H5Tconvert(storage->raw_type, element->memory_type, (size_t)taken, buffer,
                       buffer + room, H5P_DEFAULT) < 0)
            code = BSV_FAIL_HDF5(error, BSV_FAILED, "cannot convert the data");
        bsv_hdf5_unlock();
        memcpy(numbers + done * size, buffer, (size_t)(taken * size));
    }
    free(buffer);
    return code;
}

bsv_code bsv_raw_files_read(const bsv_storage *storage, bsv_type type, int64_t first, int64_t count,
                            void *numbers, bsv_error *error) {
    bsv_element element;
    bsv_hdf5_lock();
    const int64_t size = (int64_t)H5Tget_size(storage->raw_type);
    bsv_code code = bsv_element_of(storage->raw_type, &type, &element, error);
    bsv_hdf5_unlock();
    if (code == BSV_SUCCESS && element.is_native)
        code = read_bytes(storage, first * size, count * size, numbers, error);
    else if (code == BSV_SUCCESS)
        code = read_converted(storage, &element, size, first, count, numbers, error);
    bsv_hdf5_lock();
    bsv_hdf5_release(&element.memory_type);
    bsv_hdf5_unlock();
    return code;
}
