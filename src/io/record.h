/* The root attributes of an output, read back. */
#pragma once

#include "io/layout.h"

typedef struct {
    int count;
    bsv_attribute *attributes;
} bsv_record;

/* Those that are one number or one text. Free the record also after a failure. Messages do not name
 * the file. */
bsv_code bsv_record_read(const char *file, bsv_record *record, bsv_error *error);
void bsv_record_free(bsv_record *record);

/* Refuses what is not an output, or is from a later version. */
bsv_code bsv_record_check_format(const bsv_record *record, bsv_error *error);

/* Whether an output's attribute `options` says that its matrices are stored by columns. */
bool bsv_options_say_column(const char *options);

/* "" and 0 for one that is missing. */
const char *bsv_record_text(const bsv_record *record, const char *name);
double bsv_record_number(const bsv_record *record, const char *name);
