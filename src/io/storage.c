#include "io/storage.h"

#include <stdlib.h>

void bsv_storage_release(bsv_storage *storage) {
    if (!storage || --storage->holders > 0)
        return;
    for (int64_t i = 0; storage->mappings && i < storage->count; i++) {
        bsv_selection_free(&storage->mappings[i].target);
        bsv_selection_free(&storage->mappings[i].source);
        bsv_storage_release(storage->mappings[i].storage);
    }
    bsv_hdf5_release(&storage->raw_type);
    free(storage->mappings);
    free(storage->pieces);
    free(storage->decoding);
    free(storage->path);
    free(storage);
}
