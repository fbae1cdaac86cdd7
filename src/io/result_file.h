/* Reads an output back, even if another tool has since rechunked or compressed it. */
#pragma once

#include "io/record.h"
#include "io/redone.h"

typedef struct bsv_result_file bsv_result_file;

/* Whether the file is HDF5 and has an output's attributes. */
bool bsv_is_result_file(const char *name);

/* Opens the output `name`, a string that must outlive `*file`. Close `*file` even after a
 * failure. */
bsv_code bsv_result_file_open(const char *name, bsv_result_file **file, bsv_error *error);

/* Closes and frees a result file, which may be NULL. */
void bsv_result_file_close(bsv_result_file *file);

/* Returns the output's root attributes. */
const bsv_record *bsv_result_file_record(const bsv_result_file *file);

/* Returns the shape of the batch, which is that of /status. */
const bsv_shape *bsv_result_file_batch(const bsv_result_file *file);

/* Reads /sources into the empty `*catalog`, which stays so unless the output is of many files. */
bsv_code bsv_result_file_catalog(const bsv_result_file *file, bsv_catalog *catalog,
                                 bsv_error *error);

/* One result of an output, such as /eigenvalues. */
typedef struct {
    const char *name;
    bsv_type type; /* double if the dataset holds integers */
    bool is_integer;
    bsv_shape shape, item; /* all its axes, and those after the batch's */
    bool by_columns;       /* an item has its axes reversed, as a matrix by columns has */
    bool is_shared;        /* it is one item, whatever the batch */
} bsv_result_dataset;

/* Returns the datasets of a file with the same results and the same batch. Its names belong to
 * `file`. It has /status last, and no attributes. */
bsv_layout bsv_result_file_layout(const bsv_result_file *file, bool for_matlab);

/* Fails if the file has been changed or replaced since it was opened. */
bsv_code bsv_result_file_check_unchanged(const bsv_result_file *file, bsv_error *error);

/* Whether it is a MATLAB file. */
bool bsv_result_file_is_for_matlab(const bsv_result_file *file);

/* Returns the name that the file was opened by. */
const char *bsv_result_file_name(const bsv_result_file *file);

/* Reads /redone and /redone_by into `*redone`, which must be freed even after a failure. */
bsv_code bsv_result_file_redone(const bsv_result_file *file, bsv_redone *redone, bsv_error *error);

/* From now on, an item shows as pending unless `is_shown` is set for the run that made it. Entry 0
 * stands for all runs but those that `redone` lists. Both arrays must outlive their use. */
void bsv_result_file_show_only(bsv_result_file *file, const bsv_redone *redone,
                               const bool *is_shown);

/* Returns the dataset with this index, or NULL after the last. Index 0 is /status. */
const bsv_result_dataset *bsv_result_file_dataset(const bsv_result_file *file, int index);

/* Returns the dataset called `name`, without a leading slash, or NULL if there is none. */
const bsv_result_dataset *bsv_result_file_find(const bsv_result_file *file, const char *name);

/* Reads `count` items of `dataset` into `items`, starting at the item `first`. They are converted
 * to `type`, which must be complex if the dataset is. Matrices arrive column-major if `by_columns`
 * is set, and row-major otherwise. */
bsv_code bsv_result_file_read(const bsv_result_file *file, const bsv_result_dataset *dataset,
                              int64_t first, int64_t count, bsv_type type, bool by_columns,
                              void *items, bsv_error *error);

/* Reads the statuses of `count` items into `status`, starting at the item `first`. Refuses a value
 * that is not a status. */
bsv_code bsv_result_file_statuses(const bsv_result_file *file, int64_t first, int64_t count,
                                  uint8_t *status, bsv_error *error);
