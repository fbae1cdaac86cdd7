/* Reads one dataset through HDF5, as is needed if it is chunked or compact, or if its type must be
 * converted. A caller that may overlap with other threads holds HDF5's lock. */
#pragma once

#include "io/element.h"
#include "io/storage.h"

/* Sets `*chunk` to the shape of a chunk, from a dataset's creation property list. The shape has no
 * axes if the dataset is not chunked. */
bsv_code bsv_chunk_shape(hid_t creation, bsv_shape *chunk, bsv_error *error);

/* Sets `*lacks_chunks` to whether some chunks of the dataset were never written. `shape` is the
 * shape of the dataset, and `chunk` that of one chunk. */
bsv_code bsv_lacks_chunks(hid_t dataset, const bsv_shape *shape, const bsv_shape *chunk,
                          bool *lacks_chunks, bsv_error *error);

/* A dataset that is open in HDF5, with a chunk cache that suits it. */
typedef struct {
    const bsv_storage *storage; /* NULL while nothing is open */
    hid_t dataset;
    int descriptor; /* HDF5's own descriptor of the file */
    bsv_element element;
    bsv_shape shape, chunk;  /* `chunk` has no axes if the dataset is not chunked */
    bool reads_chunks_apart; /* each chunk is read by a call of its own, without the cache */
} bsv_open_dataset;

/* Opens the dataset of `storage` as `*opened`, to be read as `type`. HDF5 may cache up to
 * `cache_limit` bytes of its chunks. Close it even after a failure. */
bsv_code bsv_open_dataset_start(bsv_open_dataset *opened, const bsv_storage *storage, bsv_type type,
                                int64_t cache_limit, bsv_error *error);

/* Closes the dataset, if one is open, and sets `*opened` to zeros. */
void bsv_open_dataset_close(bsv_open_dataset *opened);

/* Reads `count` numbers into `numbers`, starting at the flat index `first`. Fails if the file has
 * changed since it was stamped. */
bsv_code bsv_open_dataset_read(const bsv_open_dataset *opened, int64_t first, int64_t count,
                               void *numbers, bsv_error *error);
