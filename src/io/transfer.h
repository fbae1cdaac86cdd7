/* Copies results from one output into another, whose type and order may differ. */
#pragma once

#include "io/output.h"
#include "io/result_file.h"

/* An output that receives results. */
typedef struct {
    const bsv_output *output;
    const bsv_layout *layout;
    bool by_columns;
} bsv_transfer_target;

/* Writes `count` items to a dataset from the index `at` on. `numbers` are double or complex128, as
 * the dataset is real or complex, and are overwritten. */
bsv_code bsv_write_wide(const bsv_transfer_target *to, int dataset, int64_t at, int64_t count,
                        double *numbers, bsv_error *error);

/* Copies `count` items of each of the target's datasets, from the index `first` of `from` to the
 * index `at`. An item that single precision cannot hold becomes `nonfinite`. */
bsv_code bsv_transfer_items(const bsv_result_file *from, int64_t first, int64_t count,
                            const bsv_transfer_target *to, int64_t at, bsv_error *error);

/* Copies the datasets that have no batch axes. */
bsv_code bsv_transfer_shared(const bsv_result_file *from, const bsv_transfer_target *to,
                             bsv_error *error);

/* Returns the type in which a dataset's numbers pass through memory. */
bsv_type bsv_wide_type(const bsv_dataset *dataset);

/* Returns how many doubles one item of a dataset then has. */
int64_t bsv_wide_numbers(const bsv_dataset *dataset);
