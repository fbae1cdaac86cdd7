/* Puts the parts of a merge in order, and refuses a gap or an overlap among them. */
#pragma once

#include "io/catalog.h"
#include "io/name_list.h"

/* Sorts `parts` by their ranges of items. Parts of whole files are sorted as a pattern would sort
 * those files, unless `keeps_order` is set. `joins` is as for bsv_part_open. */
bsv_code bsv_order_parts(bsv_name_list *parts, bool joins, bool keeps_order, bsv_error *error);

/* Refuses a catalog that has a file twice. If it `is_trusted`, it may have two versions of a file,
 * and two files that look like one that has moved. `part_ends` has the row after the last of each
 * part. */
bsv_code bsv_refuse_repeated_file(const bsv_catalog *catalog, const int64_t *part_ends,
                                  bool is_trusted, bsv_error *error);
