#include "io/chunks.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/size.h"
#include "io/hdf5_file.h"

/* HDF5 allocates several KB for each chunk that a read touches, however small the chunk. */
enum { CHUNKS_PER_READ = 128 };
/* HDF5's default chunk cache has 1 MiB and 521 hash slots. */
#define USUAL_CACHE BSV_MIB
enum { USUAL_SLOTS = 521, MOST_SLOTS = 1 << 22 };
/* A chunk of at least LEAST_BYTES_APART bytes is worth a call to HDF5 of its own. A read that goes
 * chunk by chunk takes at most LONGEST_READ_APART numbers at a time. */
enum { LEAST_BYTES_APART = 1 << 16, LONGEST_READ_APART = 1 << 18 };

/* A rectangular part of a dataset, which holds `count` numbers. */
typedef struct {
    hsize_t start[BSV_MAX_RANK], extent[BSV_MAX_RANK];
    int64_t count;
} box;

bsv_code bsv_chunk_shape(hid_t creation, bsv_shape *chunk, bsv_error *error) {
    hsize_t dims[BSV_MAX_RANK];
    *chunk = (bsv_shape){0};
    if (H5Pget_layout(creation) != H5D_CHUNKED)
        return BSV_SUCCESS;
    const int rank = H5Pget_chunk(creation, BSV_MAX_RANK, dims);
    if (rank < 1)
        return BSV_FAIL_HDF5(error, BSV_INVALID, "cannot read the shape of the chunks");
    for (; chunk->rank < rank; chunk->rank++)
        chunk->dims[chunk->rank] = bsv_max((int64_t)dims[chunk->rank], 1);
    return BSV_SUCCESS;
}

/* Counts the chunks along the axes from `first_axis` on. */
static int64_t count_chunks(const bsv_shape *shape, const bsv_shape *chunk, int first_axis) {
    int64_t count = 1;
    for (int axis = first_axis; axis < chunk->rank; axis++)
        count = bsv_mul(count, bsv_ceil_div(shape->dims[axis], chunk->dims[axis]));
    return count;
}

bsv_code bsv_lacks_chunks(hid_t dataset, const bsv_shape *shape, const bsv_shape *chunk,
                          bool *lacks_chunks, bsv_error *error) {
    BSV_SCOPED const hid_t space = H5Dget_space(dataset);
    hsize_t written = 0;
    if (shape->rank != chunk->rank || H5Dget_num_chunks(dataset, space, &written) < 0)
        return BSV_FAIL_HDF5(error, BSV_INVALID, "its chunks are damaged");
    *lacks_chunks = (int64_t)written != count_chunks(shape, chunk, 0);
    return BSV_SUCCESS;
}

/* Sets the chunk cache in the property list `access`, with which the dataset must be opened again.
 * A row of chunks is all those with the same place on the first axis.
 *
 * Filtered chunks are decompressed only once if two rows of them stay cached, as the blocks being
 * read may span two rows. HDF5 reads an unfiltered chunk that does not fit the cache straight from
 * the file, one number at a time unless the numbers are neighbours both in the file and in memory.
 * So large chunks are read apart, each into a buffer of its own shape. If the dataset's edge cuts
 * the chunks, one chunk is cached instead. */
static bsv_code choose_cache(bsv_open_dataset *self, int64_t cache_limit, hid_t access,
                             bsv_error *error) {
    BSV_SCOPED const hid_t creation = H5Dget_create_plist(self->dataset);
    BSV_SCOPED const hid_t type = H5Dget_type(self->dataset);
    BSV_TRY(bsv_chunk_shape(creation, &self->chunk, error));
    const int64_t chunk_bytes = bsv_mul(bsv_shape_count(&self->chunk), (int64_t)H5Tget_size(type));
    const int64_t in_a_row = count_chunks(&self->shape, &self->chunk, 1);
    bool is_cut = false;
    for (int axis = 1; axis < self->chunk.rank; axis++)
        is_cut |= self->shape.dims[axis] % self->chunk.dims[axis] != 0;
    int64_t chunks = 0;
    if (H5Pget_nfilters(creation) > 0)
        chunks = bsv_mul(2, in_a_row);
    else if (is_cut)
        chunks = 1;
    else
        self->reads_chunks_apart = in_a_row > 1 && chunk_bytes >= LEAST_BYTES_APART;
    int64_t bytes = bsv_clamp(bsv_mul(chunks, chunk_bytes), USUAL_CACHE, cache_limit);
    if (self->reads_chunks_apart)
        bytes = 0;
    /* There are enough slots for one per chunk, although HDF5's hash rounds the chunk counts up to
     * powers of two. The weight 0.99 evicts fully read chunks first. With a weight of 1, HDF5 would
     * keep the other chunks even beyond the size of the cache. */
    const int64_t slots = bsv_clamp(bsv_mul(64, chunks), USUAL_SLOTS, MOST_SLOTS) | 1;
    if (H5Pset_chunk_cache(access, (size_t)slots, (size_t)bytes, 0.99) < 0)
        return BSV_FAIL_HDF5(error, BSV_FAILED, "cannot set the chunk cache");
    return BSV_SUCCESS;
}

bsv_code bsv_open_dataset_start(bsv_open_dataset *opened, const bsv_storage *storage, bsv_type type,
                                int64_t cache_limit, bsv_error *error) {
    *opened = (bsv_open_dataset){.storage = storage};
    BSV_SCOPED const hid_t file = bsv_open_stamped_hdf5(storage->file, error);
    if (file < 0)
        return error->code = BSV_FAILED;
    BSV_TRY(bsv_hdf5_descriptor(file, &opened->descriptor, error));
    opened->dataset = H5Dopen2(file, storage->path, H5P_DEFAULT);
    if (opened->dataset < 0)
        return BSV_FAIL_HDF5(error, BSV_FAILED, "cannot open %s of %s", storage->path,
                             storage->file->name);
    BSV_SCOPED const hid_t space = H5Dget_space(opened->dataset);
    BSV_SCOPED const hid_t stored = H5Dget_type(opened->dataset);
    BSV_SCOPED const hid_t access = H5Pcreate(H5P_DATASET_ACCESS);
    BSV_TRY(bsv_hdf5_shape(space, &opened->shape, error));
    BSV_TRY(bsv_element_of(stored, &type, &opened->element, error));
    BSV_TRY(choose_cache(opened, cache_limit, access, error));
    bsv_hdf5_release(&opened->dataset);
    opened->dataset = H5Dopen2(file, storage->path, access);
    if (opened->dataset < 0)
        return BSV_FAIL_HDF5(error, BSV_FAILED, "cannot open %s of %s", storage->path,
                             storage->file->name);
    return bsv_file_check(storage->file, opened->descriptor, error);
}

void bsv_open_dataset_close(bsv_open_dataset *opened) {
    bsv_hdf5_release(&opened->element.memory_type);
    bsv_hdf5_release(&opened->dataset);
    *opened = (bsv_open_dataset){0};
}

/* Returns the largest box that starts at the flat index `first` and holds consecutive numbers, at
 * most `count` of them. */
static box leading_box(const bsv_shape *shape, int64_t first, int64_t count) {
    box found = {.count = 1};
    int64_t pitch = 1;
    bool whole_so_far = true;
    for (int axis = shape->rank - 1; axis >= 0; axis--) {
        const int64_t length = shape->dims[axis], index = first / pitch % length;
        const int64_t taken = whole_so_far ? bsv_clamp(count / pitch, 1, length - index) : 1;
        found.start[axis] = (hsize_t)index;
        found.extent[axis] = (hsize_t)taken;
        found.count *= taken;
        whole_so_far = whole_so_far && taken == length;
        pitch *= length;
    }
    return found;
}

static bsv_code read_box(const bsv_open_dataset *self, const box *wanted, void *numbers,
                         bsv_error *error) {
    const int rank = self->shape.rank;
    BSV_SCOPED const hid_t in_file = H5Dget_space(self->dataset);
    BSV_SCOPED const hid_t in_memory = H5Screate_simple(rank, wanted->extent, NULL);
    if (in_file < 0 || in_memory < 0 ||
        (rank > 0 && H5Sselect_hyperslab(in_file, H5S_SELECT_SET, wanted->start, NULL,
                                         wanted->extent, NULL) < 0) ||
        H5Dread(self->dataset, self->element.memory_type, in_memory, in_file, H5P_DEFAULT,
                numbers) < 0)
        return BSV_FAIL_HDF5(error, BSV_FAILED, "cannot read the data");
    return BSV_SUCCESS;
}

/* Returns the part of `whole` that lies in the chunk that starts at `corner`. */
static box part_in_chunk(const bsv_shape *chunk, const hsize_t *corner, const box *whole) {
    box part = {.count = 1};
    for (int axis = 0; axis < chunk->rank; axis++) {
        const int64_t start = bsv_max((int64_t)corner[axis], (int64_t)whole->start[axis]),
                      stop = bsv_min((int64_t)corner[axis] + chunk->dims[axis],
                                     (int64_t)(whole->start[axis] + whole->extent[axis]));
        part.start[axis] = (hsize_t)start;
        part.extent[axis] = (hsize_t)(stop - start);
        part.count *= stop - start;
    }
    return part;
}

/* Copies the numbers of `part` to their places among those of `whole`, or NaN if `from` is NULL. */
static void place_part(const bsv_open_dataset *self, const box *part, const char *from,
                       const box *whole, char *numbers) {
    const int last = (int)bsv_clamp(self->shape.rank, 1, BSV_MAX_RANK) - 1;
    const int64_t size = bsv_type_size(self->element.type), row = (int64_t)part->extent[last];
    int64_t pitch[BSV_MAX_RANK] = {0}, at = 0;
    hsize_t index[BSV_MAX_RANK] = {0};
    for (int64_t axis = last, step = 1; axis >= 0; step *= (int64_t)whole->extent[axis--]) {
        pitch[axis] = step;
        at += (int64_t)(part->start[axis] - whole->start[axis]) * step;
    }
    for (int64_t done = 0; done < part->count; done += row) {
        if (from)
            memcpy(numbers + at * size, from + done * size, (size_t)(row * size));
        else
            bsv_fill(self->element.type, numbers + at * size, row, NAN, NAN);
        for (int axis = last - 1; axis >= 0; axis--) {
            at += pitch[axis];
            if (++index[axis] < part->extent[axis])
                break;
            at -= (int64_t)index[axis] * pitch[axis];
            index[axis] = 0;
        }
    }
}

/* Moves `corner` to the next chunk that `whole` touches. False after the last. */
static bool next_chunk(const bsv_shape *chunk, const box *whole, hsize_t *corner) {
    for (int axis = chunk->rank - 1; axis >= 0; axis--) {
        corner[axis] += (hsize_t)chunk->dims[axis];
        if (corner[axis] < whole->start[axis] + whole->extent[axis])
            return true;
        corner[axis] = whole->start[axis] - whole->start[axis] % (hsize_t)chunk->dims[axis];
    }
    return false;
}

/* Whether the chunk at `corner` was ever written. For a missing chunk, some versions of HDF5 fail
 * and others give a size of 0. Once HDF5 has read a missing chunk, it has that chunk in its cache
 * and no longer reports it as missing, so it is never asked to read one. */
static bool is_written(const bsv_open_dataset *self, const hsize_t *corner) {
    hsize_t bytes = 0;
    if (!self->storage->lacks_chunks)
        return true;
    if (H5Dget_chunk_storage_size(self->dataset, corner, &bytes) >= 0)
        return bytes > 0;
    (void)H5Eclear2(H5E_DEFAULT); /* or the thread's error stack would outlive the thread */
    return false;
}

static void find_first_chunk(const bsv_shape *chunk, const box *whole, hsize_t *corner) {
    for (int axis = 0; axis < chunk->rank; axis++)
        corner[axis] = whole->start[axis] - whole->start[axis] % (hsize_t)chunk->dims[axis];
}

static bool is_all_written(const bsv_open_dataset *self, const box *whole) {
    hsize_t corner[BSV_MAX_RANK] = {0};
    bool is_so = true;
    find_first_chunk(&self->chunk, whole, corner);
    for (bool goes_on = self->storage->lacks_chunks; is_so && goes_on;) {
        is_so = is_written(self, corner);
        goes_on = next_chunk(&self->chunk, whole, corner);
    }
    return is_so;
}

/* Reads one chunk at a time, and puts NaN for each that was never written. */
static bsv_code read_apart(const bsv_open_dataset *self, const box *whole, char *numbers,
                           bsv_error *error) {
    const int64_t longest = bsv_min(whole->count, bsv_shape_count(&self->chunk));
    char *buffer = malloc((size_t)(longest * bsv_type_size(self->element.type)));
    if (!buffer)
        return BSV_OUT_OF_MEMORY(error);
    hsize_t corner[BSV_MAX_RANK] = {0};
    bsv_code code = BSV_SUCCESS;
    find_first_chunk(&self->chunk, whole, corner);
    do {
        const box part = part_in_chunk(&self->chunk, corner, whole);
        const bool has_numbers = is_written(self, corner);
        if (has_numbers)
            code = read_box(self, &part, buffer, error);
        place_part(self, &part, has_numbers ? buffer : NULL, whole, numbers);
    } while (code == BSV_SUCCESS && next_chunk(&self->chunk, whole, corner));
    free(buffer);
    return code;
}

bsv_code bsv_open_dataset_read(const bsv_open_dataset *opened, int64_t first, int64_t count,
                               void *numbers, bsv_error *error) {
    int64_t longest = count;
    if (opened->chunk.rank > 0)
        longest = bsv_mul(CHUNKS_PER_READ, bsv_shape_count(&opened->chunk));
    if (opened->reads_chunks_apart || opened->storage->lacks_chunks)
        longest = bsv_min(longest, LONGEST_READ_APART);
    bsv_code code = BSV_SUCCESS;
    for (int64_t done = 0; code == BSV_SUCCESS && done < count;) {
        const box next = leading_box(&opened->shape, first + done, bsv_min(count - done, longest));
        char *place = (char *)numbers + done * bsv_type_size(opened->element.type);
        if (opened->reads_chunks_apart || !is_all_written(opened, &next))
            code = read_apart(opened, &next, place, error);
        else
            code = read_box(opened, &next, place, error);
        done += next.count;
    }
    /* If the file has changed, that is reported in place of any failure that it caused. */
    return bsv_file_check(opened->storage->file, opened->descriptor, error) ? error->code : code;
}
