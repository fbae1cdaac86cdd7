/* Reads a resolved storage as one flat sequence, with a bounded number of files open. */
#pragma once

#include "io/storage.h"

typedef struct bsv_reader bsv_reader;

/* For a storage of `count` numbers, which must outlive it. Destroy it also after a failure. */
bsv_code bsv_reader_create(const bsv_storage *storage, bsv_type type, int64_t count,
                           bsv_reader **reader, bsv_error *error);
void bsv_reader_destroy(bsv_reader *reader);

/* It fails if a file that it read from has changed. Threads may read at once. */
bsv_code bsv_reader_read(bsv_reader *reader, int64_t first, int64_t count, void *numbers,
                         bsv_error *error);
