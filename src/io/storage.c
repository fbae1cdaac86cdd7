#include "io/storage.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/size.h"
#include "base/text.h"

enum { DEEPEST_NESTING = 8 };

static bsv_code examine(hid_t dataset, int depth, bsv_storage *storage, bsv_error *error);

static bsv_code add_file(bsv_storage *storage, const char *name, bsv_error *error) {
    if (storage->count > 0 && strcmp(storage->files[storage->count - 1], name) == 0)
        return BSV_SUCCESS;
    char **longer = realloc(storage->files, (size_t)(storage->count + 1) * sizeof *longer);
    if (!longer)
        return BSV_OUT_OF_MEMORY(error);
    storage->files = longer;
    longer[storage->count] = strdup(name);
    return longer[storage->count++] ? BSV_SUCCESS : BSV_OUT_OF_MEMORY(error);
}

/* In HDF5's order: an absolute name as it is; then, relative or cut to its last part, under
 * HDF5_VDS_PREFIX, beside the virtual file, and in the working folder. */
static hid_t open_source_file(const char *parent, const char *name) {
    if (strcmp(name, ".") == 0)
        name = parent;
    hid_t file = *name == '/' || name == parent ? H5Fopen(name, H5F_ACC_RDONLY, H5P_DEFAULT) : -1;
    const char *relative = *name == '/' ? strrchr(name, '/') + 1 : name;
    const char *prefix = getenv("HDF5_VDS_PREFIX"), *slash = strrchr(parent, '/');
    char places[3][PATH_MAX] = {""};
    if (prefix)
        bsv_append(places[0], PATH_MAX, "%s/%s", prefix, relative);
    bsv_append(places[1], PATH_MAX, "%.*s%s", slash ? (int)(slash + 1 - parent) : 0, parent,
               relative);
    bsv_append(places[2], PATH_MAX, "%s", relative);
    for (int i = prefix ? 0 : 1; file < 0 && i < 3; i++)
        file = H5Fopen(places[i], H5F_ACC_RDONLY, H5P_DEFAULT);
    return file;
}

static bsv_code examine_virtual(hid_t creation, const char *parent, int depth, bsv_storage *storage,
                                bsv_error *error) {
    size_t count = 0;
    if (depth == DEEPEST_NESTING)
        return BSV_FAIL(error, BSV_INVALID, "its virtual sources lead in a circle");
    if (H5Pget_virtual_count(creation, &count) < 0)
        return BSV_FAIL_HDF5(error, BSV_INVALID, "cannot list the virtual sources");
    for (size_t i = 0; i < count; i++) {
        char name[PATH_MAX] = "", path[PATH_MAX] = "";
        if (H5Pget_virtual_filename(creation, i, name, sizeof name) < 0 ||
            H5Pget_virtual_dsetname(creation, i, path, sizeof path) < 0)
            return BSV_FAIL_HDF5(error, BSV_INVALID, "cannot list the virtual sources");
        if (strchr(name, '%') || strchr(path, '%')) /* a series, which ends at its first gap */
            continue;
        BSV_SCOPED const hid_t file = open_source_file(parent, name);
        BSV_SCOPED const hid_t source = file < 0 ? -1 : H5Dopen2(file, path, H5P_DEFAULT);
        if (source < 0)
            return BSV_FAIL(error, BSV_INVALID,
                            "it is virtual, and its source %s:%s is missing or damaged", name,
                            path);
        BSV_TRY(examine(source, depth + 1, storage, error));
    }
    return BSV_SUCCESS;
}

static bsv_code examine_external(hid_t creation, int64_t bytes, bsv_storage *storage,
                                 bsv_error *error) {
    const char *prefix = getenv("HDF5_EXTFILE_PREFIX");
    const int count = prefix ? 0 : H5Pget_external_count(creation);
    for (int i = 0; i < count && bytes > 0; i++) {
        char name[PATH_MAX] = "";
        off_t offset = 0;
        hsize_t size = 0;
        struct stat status;
        if (H5Pget_external(creation, (unsigned)i, sizeof name - 1, name, &offset, &size) < 0)
            return BSV_FAIL_HDF5(error, BSV_INVALID, "cannot list the external files");
        if (stat(name, &status) != 0)
            return BSV_FAIL_ERRNO(error, BSV_INVALID, "cannot open its external file %s", name);
        const int64_t held = size > (hsize_t)bytes ? bytes : (int64_t)size;
        if (status.st_size < bsv_add(offset, held))
            return BSV_FAIL(error, BSV_INVALID, "its external file %s is truncated", name);
        BSV_TRY(add_file(storage, name, error));
        bytes -= held;
    }
    return BSV_SUCCESS;
}

static bool lacks_chunks(hid_t dataset, hid_t creation, hid_t space) {
    hsize_t dims[H5S_MAX_RANK], chunk[H5S_MAX_RANK], written = 0, needed = 1;
    const int rank = H5Sget_simple_extent_dims(space, dims, NULL);
    if (rank < 0 || H5Pget_chunk(creation, H5S_MAX_RANK, chunk) != rank ||
        H5Dget_num_chunks(dataset, space, &written) < 0)
        return false; /* reading will report the damage */
    for (int axis = 0; axis < rank; axis++)
        needed *= dims[axis] / chunk[axis] + (dims[axis] % chunk[axis] != 0);
    return written < needed;
}

static void size_cache(hid_t creation, hid_t space, int64_t element_bytes, bsv_storage *storage) {
    hsize_t dims[H5S_MAX_RANK], chunk[H5S_MAX_RANK];
    const int rank = H5Sget_simple_extent_dims(space, dims, NULL);
    if (H5Pget_nfilters(creation) <= 0 || rank < 1 ||
        H5Pget_chunk(creation, H5S_MAX_RANK, chunk) != rank)
        return;
    int64_t chunks = 2, bytes = element_bytes;
    for (int axis = 0; axis < rank; axis++) {
        chunks =
            bsv_mul(chunks, axis ? bsv_ceil_div((int64_t)dims[axis], (int64_t)chunk[axis]) : 1);
        bytes = bsv_mul(bytes, (int64_t)chunk[axis]);
    }
    storage->cache_chunks = bsv_max(storage->cache_chunks, chunks);
    storage->cache_bytes =
        bsv_max(storage->cache_bytes, bsv_max(bsv_mul(chunks, bytes), 4 * BSV_MIB));
    storage->filtered_datasets++;
}

static bsv_code examine(hid_t dataset, int depth, bsv_storage *storage, bsv_error *error) {
    BSV_SCOPED const hid_t creation = H5Dget_create_plist(dataset);
    BSV_SCOPED const hid_t space = H5Dget_space(dataset);
    BSV_SCOPED const hid_t type = H5Dget_type(dataset);
    char file[PATH_MAX] = "";
    if (creation < 0 || space < 0 || type < 0 || H5Fget_name(dataset, file, sizeof file) < 0)
        return BSV_FAIL_HDF5(error, BSV_INVALID, "cannot read the storage layout");
    BSV_TRY(add_file(storage, file, error));
    const int64_t bytes = bsv_mul(H5Sget_simple_extent_npoints(space), (int64_t)H5Tget_size(type));
    const H5D_layout_t layout = H5Pget_layout(creation);
    if (depth == 0)
        bsv_append(storage->description.text, sizeof storage->description, "%s%s",
                   layout == H5D_VIRTUAL ? "virtual"
                                         : (layout == H5D_CHUNKED ? "chunked" : "contiguous"),
                   H5Pget_nfilters(creation) > 0 ? " and compressed" : "");
    if (layout == H5D_CHUNKED)
        size_cache(creation, space, (int64_t)H5Tget_size(type), storage);
    if (layout == H5D_VIRTUAL)
        return examine_virtual(creation, file, depth, storage, error);
    if (H5Pget_external_count(creation) > 0)
        return examine_external(creation, bytes, storage, error);
    storage->has_unwritten |= layout == H5D_CHUNKED
                                  ? lacks_chunks(dataset, creation, space)
                                  : bytes > 0 && H5Dget_storage_size(dataset) == 0;
    return BSV_SUCCESS;
}

bsv_code bsv_storage_examine(hid_t dataset, bsv_storage *storage, bsv_error *error) {
    *storage = (bsv_storage){0};
    return examine(dataset, 0, storage, error);
}

void bsv_storage_free(bsv_storage *storage) {
    for (int i = 0; i < storage->count; i++)
        free(storage->files[i]);
    free(storage->files);
}
