/* The life of an output file. It is built as OUTPUT.partial.new, becomes OUTPUT.partial once it is
 * valid HDF5, and becomes OUTPUT once it is complete and on disk. */
#pragma once

#include <limits.h>

#include "io/layout.h"

typedef struct {
    char final[PATH_MAX], partial[PATH_MAX], staging[PATH_MAX], folder[PATH_MAX];
    bool force;
    int descriptor;
    bsv_extents extents;
} bsv_output;

/* Only works out the names. Close the output also after a failure of any call. */
bsv_code bsv_output_name(bsv_output *output, const char *path, bool force, bsv_error *error);
void bsv_output_close(bsv_output *output);

/* Refuses an output that is `input` under any name. */
bsv_code bsv_output_check_distinct(const bsv_output *output, const char *input, bsv_error *error);

/* Refuses one that exists already without `force`, cannot be written or would not fit. */
bsv_code bsv_output_check(const bsv_output *output, int64_t bytes, bsv_error *error);

/* By one process: makes the partial file, reserves its space and locks it against other jobs. */
bsv_code bsv_output_create(bsv_output *output, const bsv_layout *layout, bsv_error *error);

/* By the others, once they have its extents. */
bsv_code bsv_output_join(bsv_output *output, bsv_error *error);

/* Writes items of one dataset and starts their write-back. Threads may do so at once. */
bsv_code bsv_output_write(const bsv_output *output, int dataset, int64_t first, int64_t count,
                          const void *data, bsv_error *error);
bsv_code bsv_output_read(const bsv_output *output, int dataset, int64_t first, int64_t count,
                         void *data, bsv_error *error);

/* Returns when all that this process wrote is on disk. */
bsv_code bsv_output_sync(const bsv_output *output, bsv_error *error);

/* By the creator: sets the closing attributes and gives the file its final name. */
bsv_code bsv_output_publish(const bsv_output *output, const bsv_attribute *closing, int count,
                            bsv_error *error);

/* By the creator: removes a partial file that holds nothing worth keeping. */
void bsv_output_discard(const bsv_output *output);
