/* An output read back, however it is stored by now. */
#pragma once

#include "io/record.h"

typedef struct bsv_result_file bsv_result_file;

/* Whether the file is HDF5 and has an output's attributes. */
bool bsv_is_result_file(const char *name);

/* Close it also after a failure. */
bsv_code bsv_result_file_open(const char *name, bsv_result_file **file, bsv_error *error);
void bsv_result_file_close(bsv_result_file *file);

const bsv_record *bsv_result_file_record(const bsv_result_file *file);

/* That of /status. */
const bsv_shape *bsv_result_file_batch(const bsv_result_file *file);

typedef struct {
    const char *name;
    bsv_type type;
    bool is_integer;
    bsv_shape shape, item; /* all its axes, and those after the batch's */
    bool by_columns;       /* a matrix item has its axes swapped */
} bsv_result_dataset;

/* In turn from index 0, or by name; NULL where there is none. */
const bsv_result_dataset *bsv_result_file_dataset(const bsv_result_file *file, int index);
const bsv_result_dataset *bsv_result_file_find(const bsv_result_file *file, const char *name);

/* Reads items as `type`, which is complex if the dataset is, with matrices in the order asked for.
 */
bsv_code bsv_result_file_read(const bsv_result_file *file, const bsv_result_dataset *dataset,
                              int64_t first, int64_t count, bsv_type type, bool by_columns,
                              void *items, bsv_error *error);
bsv_code bsv_result_file_statuses(const bsv_result_file *file, int64_t first, int64_t count,
                                  uint8_t *status, bsv_error *error);
