/* Finds out how one dataset is stored, and which files hold its numbers. */
#pragma once

#include "io/storage.h"

/* Refuses a source that is missing or short. Release `*storage` also after a failure. */
bsv_code bsv_storage_resolve(const bsv_inheritance *from, const bsv_object *dataset,
                             bsv_storage **storage, bsv_description *description, bsv_error *error);
