/* The *other files* of a job are those that its options name as FILE:PATH. An output records them
 * in the attribute `other_files`, so that a later run does not take other numbers from the same
 * name. It maps each such option to the file's `name`, real `path` and `version` (io/files.h). */
#pragma once

#include <jansson.h>

#include "io/input.h"
#include "io/result_file.h"

/* Returns that map for an input, or NULL if memory runs out. */
json_t *bsv_other_files_of(const bsv_input *input);

/* Refuses the map `others` if it has another version of a file than `output` records. `whose` says
 * in the message what it belongs to. */
bsv_code bsv_compare_other_files(const bsv_result_file *output, json_t *others, const char *whose,
                                 bsv_error *error);

/* Refuses the recorded `file` of an option if its name now leads to another one, as from another
 * working folder. The file itself may have been mended, or moved. */
bsv_code bsv_check_other_file(const char *option, const json_t *file, bsv_error *error);

/* Refuses an array of another file that differs along the first axis of a campaign's batch. A run
 * on some of the files cannot tell which of its entries are theirs. */
bsv_code bsv_refuse_array_over_files(const bsv_input *input, bsv_error *error);
