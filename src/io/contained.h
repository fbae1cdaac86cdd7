/* Datasets of a view (io/container_view.h), whose numbers are a variable of its container. */
#pragma once

#include "io/storage.h"

/* Prepares the variable that `dataset` stands for, and makes `storage` say where it lies. */
bsv_code bsv_contained_resolve(const bsv_object *dataset, bsv_storage *storage,
                               bsv_description *description, bsv_error *error);

/* Reads `count` numbers into `numbers`, starting at the flat index `first` in C's order. Several
 * threads may read at once. */
bsv_code bsv_contained_read(const bsv_storage *storage, int64_t first, int64_t count, void *numbers,
                            bsv_error *error);
