/* Datasets whose bytes lie, one piece after another, in raw external files. */
#pragma once

#include "io/storage.h"

/* Fills the pieces of `storage` for a dataset of `count` numbers, whose creation property list is
 * `creation`. Adds the raw files to `files`, and refuses any that is missing or too short. */
bsv_code bsv_raw_files_resolve(bsv_files *files, const bsv_object *dataset, hid_t creation,
                               int64_t count, bsv_storage *storage, bsv_error *error);

/* Reads `count` numbers as `type` into `numbers`, starting at the flat index `first`. Several
 * threads may read at once. */
bsv_code bsv_raw_files_read(const bsv_storage *storage, bsv_type type, int64_t first, int64_t count,
                            void *numbers, bsv_error *error);
