#include "io/array.h"

#include <fcntl.h>
#include <limits.h>
#include <math.h>
#include <unistd.h>

#include "base/system.h"
#include "io/conventions.h"
#include "io/posix.h"

/* HDF5 allocates several KB for each chunk that a read touches, however small the chunk. */
enum { CHUNKS_PER_READ = 128 };

static bsv_code read_shape(bsv_array *array, bsv_error *error) {
    BSV_SCOPED const hid_t space = H5Dget_space(array->dataset);
    hsize_t dims[BSV_MAX_RANK];
    array->shape.rank = space < 0 ? -1 : H5Sget_simple_extent_dims(space, dims, NULL);
    if (array->shape.rank < 0)
        return BSV_FAIL_HDF5(error, BSV_INVALID, "cannot read the shape");
    for (int axis = 0; axis < array->shape.rank; axis++)
        array->shape.dims[axis] = dims[axis] > INT64_MAX ? BSV_TOO_LARGE : (int64_t)dims[axis];
    array->stored = array->shape;
    if (bsv_mul(bsv_shape_count(&array->shape), bsv_type_size(BSV_COMPLEX128)) == BSV_TOO_LARGE)
        return BSV_FAIL(error, BSV_INVALID, "found shape %s, which is too large for 64-bit sizes",
                        bsv_shape_text(&array->shape).text);
    return BSV_SUCCESS;
}

static bsv_code check_filters(hid_t creation, bsv_error *error) {
    const int filters = H5Pget_nfilters(creation);
    for (int i = 0; i < filters; i++) {
        char name[64] = "";
        size_t values = 0;
        const H5Z_filter_t filter =
            H5Pget_filter2(creation, (unsigned)i, NULL, &values, NULL, sizeof name, name, NULL);
        if (filter < 0 || H5Zfilter_avail(filter) <= 0)
            return BSV_FAIL(error, BSV_INVALID,
                            "it needs the HDF5 filter %d (%s), which is not installed; point "
                            "HDF5_PLUGIN_PATH at its plugin, or save the data with gzip",
                            filter, name);
    }
    return BSV_SUCCESS;
}

static bsv_code choose_access(bsv_array *array, bsv_error *error) {
    BSV_SCOPED const hid_t creation = H5Dget_create_plist(array->dataset);
    if (creation < 0)
        return BSV_FAIL_HDF5(error, BSV_INVALID, "cannot read the storage layout");
    const H5D_layout_t layout = H5Pget_layout(creation);
    hsize_t chunk[BSV_MAX_RANK];
    if (layout == H5D_CHUNKED && H5Pget_chunk(creation, BSV_MAX_RANK, chunk) > 0) {
        array->chunk_rows = (int64_t)chunk[0];
        array->longest_read = CHUNKS_PER_READ;
        for (int axis = 0; axis < array->stored.rank; axis++)
            array->longest_read = bsv_mul(array->longest_read, (int64_t)chunk[axis]);
    }

    /* Only allocated storage has a meaningful offset. */
    const bool is_flat = layout == H5D_CONTIGUOUS && H5Pget_external_count(creation) == 0 &&
                         H5Dget_storage_size(array->dataset) > 0;
    const haddr_t offset = is_flat ? H5Dget_offset(array->dataset) : HADDR_UNDEF;
    if (offset == HADDR_UNDEF || !array->element.is_native)
        return check_filters(creation, error);
    array->offset = (int64_t)offset;
    array->descriptor = open(array->storage.files[0], O_RDONLY | O_CLOEXEC);
    if (array->descriptor < 0)
        return BSV_FAIL_ERRNO(error, BSV_INVALID, "cannot open %s", array->storage.files[0]);
    return BSV_SUCCESS;
}

/* HDF5 keeps only 1 MiB of inflated chunks, and fixes that when a dataset is opened. */
static bsv_code enlarge_cache(bsv_array *array, bsv_error *error) {
    const bsv_storage *storage = &array->storage;
    const int64_t bytes = bsv_min(storage->cache_bytes,
                                  bsv_host_memory() / 4 / bsv_max(storage->filtered_datasets, 1));
    char path[PATH_MAX];
    BSV_SCOPED const hid_t file = H5Iget_file_id(array->dataset);
    BSV_SCOPED const hid_t access = H5Pcreate(H5P_DATASET_ACCESS);
    /* A slot for each chunk, with its place rounded up to powers of two. Those read in full go
     * first. */
    if (H5Iget_name(array->dataset, path, sizeof path) <= 0 ||
        H5Pset_chunk_cache(access,
                           (size_t)bsv_clamp(bsv_mul(64, storage->cache_chunks), 521, 1 << 22) | 1,
                           (size_t)bytes, 1) < 0)
        return BSV_FAIL_HDF5(error, BSV_FAILED, "cannot set the chunk cache");
    bsv_hdf5_release(&array->dataset);
    array->dataset = H5Dopen2(file, path, access);
    return array->dataset < 0 ? BSV_FAIL_HDF5(error, BSV_FAILED, "cannot open it again")
                              : BSV_SUCCESS;
}

bsv_code bsv_array_open(bsv_array *array, hid_t dataset, bsv_error *error) {
    *array = (bsv_array){
        .dataset = dataset, .descriptor = -1, .chunk_rows = 1, .longest_read = BSV_TOO_LARGE};
    BSV_SCOPED const hid_t stored = H5Dget_type(dataset);
    if (stored < 0)
        return BSV_FAIL_HDF5(error, BSV_INVALID, "cannot read the datatype");
    BSV_TRY(read_shape(array, error));
    BSV_TRY(bsv_storage_examine(dataset, &array->storage, error));
    if (bsv_take_octave_range(array, stored))
        return BSV_SUCCESS;
    BSV_TRY(bsv_element_of(stored, &array->element, error));
    BSV_TRY(bsv_apply_conventions(array, error));
    BSV_TRY(choose_access(array, error));
    return array->storage.cache_bytes > 0 ? enlarge_cache(array, error) : BSV_SUCCESS;
}

bsv_code bsv_array_open_member(bsv_array *array, hid_t group, const char *name, bsv_error *error) {
    bsv_text octave = {""}; /* has a group for each field of a struct */
    bsv_append(octave.text, sizeof octave.text, "%s/value", name);
    const hid_t dataset =
        H5Dopen2(group, bsv_hdf5_exists(group, octave.text) ? octave.text : name, H5P_DEFAULT);
    if (dataset < 0)
        return BSV_FAIL(error, BSV_INVALID, "found a group without a dataset '%s'", name);
    return bsv_array_open(array, dataset, error) ? bsv_error_prefix(error, "%s", name)
                                                 : BSV_SUCCESS;
}

void bsv_array_close(bsv_array *array) {
    if (array->dataset > 0 && array->descriptor >= 0)
        close(array->descriptor);
    bsv_hdf5_release(&array->element.memory_type);
    bsv_hdf5_release(&array->dataset);
    bsv_storage_free(&array->storage);
}

/* The largest box that starts at the flat index `first` and holds only the `count` elements that
 * follow. Returns its size. */
static int64_t leading_box(const bsv_shape *shape, int64_t first, int64_t count, hsize_t *start,
                           hsize_t *extent) {
    int64_t stride = 1, size = 1;
    bool whole_so_far = true;
    for (int axis = shape->rank - 1; axis >= 0; axis--) {
        const int64_t length = shape->dims[axis], index = first / stride % length;
        const int64_t taken = whole_so_far ? bsv_clamp(count / stride, 1, length - index) : 1;
        start[axis] = (hsize_t)index;
        extent[axis] = (hsize_t)taken;
        whole_so_far = whole_so_far && taken == length;
        stride *= length;
        size *= taken;
    }
    return size;
}

static bsv_code read_boxes(const bsv_array *array, int64_t first, int64_t count, char *buffer,
                           bsv_error *error) {
    const int rank = array->stored.rank;
    for (int64_t done = 0; done < count;) {
        hsize_t start[BSV_MAX_RANK] = {0}, extent[BSV_MAX_RANK] = {0};
        const int64_t size = leading_box(&array->stored, first + done,
                                         bsv_min(count - done, array->longest_read), start, extent);
        BSV_SCOPED const hid_t in_file = H5Dget_space(array->dataset);
        BSV_SCOPED const hid_t in_memory = H5Screate_simple(rank, extent, NULL);
        if (in_file < 0 || in_memory < 0 ||
            (rank > 0 &&
             H5Sselect_hyperslab(in_file, H5S_SELECT_SET, start, NULL, extent, NULL) < 0) ||
            H5Dread(array->dataset, array->element.memory_type, in_memory, in_file, H5P_DEFAULT,
                    buffer + done * bsv_type_size(array->element.type)) < 0)
            return BSV_FAIL_HDF5(error, BSV_FAILED, "cannot read the data");
        done += size;
    }
    return BSV_SUCCESS;
}

static bsv_code read_stored(const bsv_array *array, int64_t first, int64_t count, void *buffer,
                            bsv_error *error) {
    const int64_t size = bsv_type_size(array->element.type);
    if (array->descriptor >= 0) {
        if (!bsv_read_at(array->descriptor, buffer, count * size, array->offset + first * size))
            return BSV_FAIL_ERRNO(error, BSV_FAILED, "cannot read the data");
        return BSV_SUCCESS;
    }
    bsv_hdf5_lock();
    const bsv_code code = read_boxes(array, first, count, buffer, error);
    bsv_hdf5_unlock();
    return code;
}

bsv_code bsv_array_read(const bsv_array *array, int64_t first, int64_t count, void *buffer,
                        bsv_error *error) {
    const __typeof__(array->decoding) *how = &array->decoding;
    if (count > 0 && (!how->applies || how->has_data))
        BSV_TRY(read_stored(array, first, count, buffer, error));
    for (int64_t i = 0; how->applies && i < count; i++) {
        const double x = how->has_data ? bsv_load_real(array->element.type, buffer, i) : 0;
        bsv_store_real(array->element.type, buffer, i,
                       x == how->missing
                           ? NAN
                           : how->offset + how->scale * x + how->step * (double)(first + i));
    }
    return BSV_SUCCESS;
}
