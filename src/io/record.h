/* The root attributes of an output, read back. */
#pragma once

#include "io/layout.h"

/* A list of attributes, which owns their names and texts. */
typedef struct {
    int count;
    bsv_attribute *attributes;
} bsv_record;

/* Reads into `*record` those root attributes of `file` that are one number or one text. Free the
 * record even after a failure. Error messages do not name the file. */
bsv_code bsv_record_read(const char *file, bsv_record *record, bsv_error *error);

/* Does the same for the hid_t of an open file, and returns whether it could. */
bool bsv_record_read_open(int64_t file, bsv_record *record);

/* Frees the attributes, and leaves the record empty. */
void bsv_record_free(bsv_record *record);

/* Refuses a record that is not an output's, or whose format is newer than this version reads. */
bsv_code bsv_record_check_format(const bsv_record *record, bsv_error *error);

/* Whether an output's attribute `options` says that its matrices are stored by columns. */
bool bsv_options_say_column(const char *options);

/* Returns the text of the attribute `name`, or "" if it is missing or is a number. */
const char *bsv_record_text(const bsv_record *record, const char *name);

/* Returns the value of the attribute `name`, or 0 if it is missing or is a text. */
double bsv_record_number(const bsv_record *record, const char *name);
