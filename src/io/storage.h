/* Where a dataset's numbers really lie. HDF5 reads what is missing as the fill value, without a
 * word. */
#pragma once

#include "base/text.h"
#include "io/hdf5_support.h"

typedef struct {
    int count;
    char **files;       /* its own first, then virtual sources and external raw files */
    bool has_unwritten; /* some of it was never written */
    /* For filtered chunks: what two slabs of the first axis take, which blocks in flight may span.
     */
    int64_t cache_bytes, cache_chunks, filtered_datasets;
    bsv_text description;
} bsv_storage;

/* Refuses a source that is missing or short. Free `storage` also after a failure. */
bsv_code bsv_storage_examine(hid_t dataset, bsv_storage *storage, bsv_error *error);
void bsv_storage_free(bsv_storage *storage);
