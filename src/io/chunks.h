/* Reading one dataset through HDF5: chunked, compact, or of a type that needs converting. The
 * caller holds HDF5's lock. */
#pragma once

#include "io/element.h"
#include "io/storage.h"

bsv_code bsv_chunk_shape(hid_t creation, bsv_shape *chunk, bsv_error *error);

/* Whether some chunks were never written. */
bsv_code bsv_lacks_chunks(hid_t dataset, const bsv_shape *shape, const bsv_shape *chunk,
                          bool *lacks_chunks, bsv_error *error);

typedef struct {
    const bsv_storage *storage; /* NULL while nothing is open */
    hid_t dataset;
    int descriptor; /* HDF5's */
    bsv_element element;
    bsv_shape shape, chunk; /* the chunk has no axes if there are none */
    bool reads_chunks_apart;
} bsv_open_dataset;

/* It keeps up to `cache_limit` bytes of chunks. Close it also after a failure. */
bsv_code bsv_open_dataset_start(bsv_open_dataset *opened, const bsv_storage *storage, bsv_type type,
                                int64_t cache_limit, bsv_error *error);
void bsv_open_dataset_close(bsv_open_dataset *opened);

bsv_code bsv_open_dataset_read(const bsv_open_dataset *opened, int64_t first, int64_t count,
                               void *numbers, bsv_error *error);
