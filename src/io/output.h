/* The life of an output file. It is built as OUTPUT.partial.new, becomes OUTPUT.partial once it is
 * valid HDF5, and becomes OUTPUT once it is complete and on disk. While an old OUTPUT.partial is
 * there, the new file keeps its first name until it has results of its own. */
#pragma once

#include <limits.h>

#include "io/layout.h"

typedef struct {
    char final[PATH_MAX], partial[PATH_MAX], staging[PATH_MAX], folder[PATH_MAX];
    bool force;     /* an old file may be replaced */
    bool resumable; /* it is an operation's, and not the input that import or generate writes */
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

/* By one process: makes the file, reserves its space and locks it against other jobs. */
bsv_code bsv_output_create(bsv_output *output, const bsv_layout *layout, bsv_error *error);

/* Whether the open file still has its first name. */
bool bsv_output_is_staged(const bsv_output *output);

/* By any process, once the file has results: makes it OUTPUT.partial, unless it is that already. */
bsv_code bsv_output_promote(const bsv_output *output, bsv_error *error);

/* The size of the open file, or 0. */
int64_t bsv_output_bytes(const bsv_output *output);

/* Under its final name or as a partial file. */
bool bsv_output_exists(const bsv_output *output);

typedef enum { BSV_FOUND_NOTHING, BSV_FOUND_PARTIAL, BSV_FOUND_FINISHED } bsv_found;

/* By one process: opens what an earlier run left, a partial file before a finished one. With
 * `takes_over`, a partial file is locked and can be written. */
bsv_code bsv_output_find(bsv_output *output, bool takes_over, bsv_found *found, bsv_error *error);

/* For a partial file. Only one that was begun with `force` may replace an old output. */
bsv_code bsv_output_continue(bsv_output *output, bool was_forced, bsv_error *error);

/* The name of the file system if clients cache whole pages of a file there, such as "NFS"; else
 * NULL. */
const char *bsv_output_incoherent_system(const bsv_output *output);

/* By the others, once they have its extents. */
bsv_code bsv_output_join(bsv_output *output, const char *name, bsv_error *error);

/* Writes items of one dataset and starts their write-back. Threads may do so at once. */
bsv_code bsv_output_write(const bsv_output *output, int dataset, int64_t first, int64_t count,
                          const void *data, bsv_error *error);
bsv_code bsv_output_write_bytes(const bsv_output *output, int dataset, int64_t offset,
                                int64_t bytes, const void *data, bsv_error *error);
bsv_code bsv_output_read_bytes(const bsv_output *output, int dataset, int64_t offset, int64_t bytes,
                               void *data, bsv_error *error);
bsv_code bsv_output_read(const bsv_output *output, int dataset, int64_t first, int64_t count,
                         void *data, bsv_error *error);

/* Returns when all that this process wrote is on disk. */
bsv_code bsv_output_sync(const bsv_output *output, bsv_error *error);

/* By the holder of the lock: gives new values to attributes, or the file its final name. */
bsv_code bsv_output_update(const bsv_output *output, const bsv_attribute *attributes, int count,
                           bsv_error *error);
bsv_code bsv_output_publish(const bsv_output *output, bsv_error *error);

/* By the creator: removes a file that holds nothing worth keeping. */
void bsv_output_discard(const bsv_output *output);
