/* Finds out how one dataset is stored, and which files hold its numbers. */
#pragma once

#include "io/storage.h"

/* Makes `*storage`, which says where the numbers of `dataset` lie, and fills `*description`. `from`
 * is what the dataset inherits if it is the source of a virtual dataset. Refuses a source that is
 * missing or too short. Release `*storage` even after a failure. */
bsv_code bsv_storage_resolve(const bsv_inheritance *from, const bsv_object *dataset,
                             bsv_storage **storage, bsv_description *description, bsv_error *error);
