/* Reads a resolved storage as one flat sequence, with a bounded number of files open. */
#pragma once

#include "io/storage.h"

typedef struct bsv_reader bsv_reader;

/* Creates a reader that reads the `count` numbers of `storage` as `type`. The storage must outlive
 * the reader. Destroy `*reader` even after a failure. */
bsv_code bsv_reader_create(const bsv_storage *storage, bsv_type type, int64_t count,
                           bsv_reader **reader, bsv_error *error);

/* Closes the reader's files and frees it. It may be NULL. */
void bsv_reader_destroy(bsv_reader *reader);

/* Reads and decodes `count` numbers into `numbers`, starting at the flat index `first`. Fails if a
 * file that it read from has changed. Several threads may read at once. */
bsv_code bsv_reader_read(bsv_reader *reader, int64_t first, int64_t count, void *numbers,
                         bsv_error *error);
