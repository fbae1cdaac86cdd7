/* The life of an output file, which has three names in turn. It is built under the staging name
 * OUTPUT.partial.new, becomes OUTPUT.partial once it is valid HDF5, and becomes OUTPUT once it is
 * complete and on disk. If an old OUTPUT.partial exists, the new file keeps its staging name until
 * it has results of its own. */
#pragma once

#include <limits.h>

#include "io/layout.h"

/* An output file, as one process sees it. */
typedef struct {
    char final[PATH_MAX], partial[PATH_MAX], staging[PATH_MAX], folder[PATH_MAX];
    bool force;     /* an old file may be replaced */
    bool resumable; /* an operation writes it, and not import or generate */
    /* It is made from other outputs, as by merge. It keeps its staging name until it is complete.
     */
    bool is_derived;
    bool is_mostly_empty;     /* few of its items will be written, so no space is reserved */
    const char *access_model; /* a file whose permissions a new file gets, or NULL */
    int descriptor;           /* −1 while no file is open */
    bsv_extents extents;
} bsv_output;

/* Initializes `*output` with the names that follow from `path`, and touches no file. Close the
 * output even after a failure of any call. */
bsv_code bsv_output_name(bsv_output *output, const char *path, bool force, bsv_error *error);

/* Closes the file, if it is open, which also releases its lock. */
void bsv_output_close(bsv_output *output);

/* Refuses an output if any of its three names leads to the file `input`. */
bsv_code bsv_output_check_distinct(const bsv_output *output, const char *input, bsv_error *error);

/* Refuses an output that exists already and may not be replaced, that cannot be written, or whose
 * `bytes` bytes of data would not fit. */
bsv_code bsv_output_check(const bsv_output *output, int64_t bytes, bsv_error *error);

/* Creates the file, reserves its space and locks it against other jobs. Only one process calls
 * it. */
bsv_code bsv_output_create(bsv_output *output, const bsv_layout *layout, bsv_error *error);

/* Does what bsv_output_create does, but makes the file a copy of OUTPUT, which has that `layout`.
 */
bsv_code bsv_output_create_copy(bsv_output *output, const bsv_layout *layout, bsv_error *error);

/* Creates a file that takes the place of the open `output` when it is promoted. The holder of the
 * lock calls it. After a failure, discard `*successor` and close it. */
bsv_code bsv_output_create_successor(const bsv_output *output, const bsv_layout *layout,
                                     bsv_output *successor, bsv_error *error);

/* Whether the open file still has its staging name. */
bool bsv_output_is_staged(const bsv_output *output);

/* Renames the file to OUTPUT.partial, unless it has that name already. Any process may call it once
 * the file has results. */
bsv_code bsv_output_promote(const bsv_output *output, bsv_error *error);

/* Returns the size of the open file, or 0 if that cannot be found. */
int64_t bsv_output_bytes(const bsv_output *output);

/* Whether OUTPUT or OUTPUT.partial exists. */
bool bsv_output_exists(const bsv_output *output);

/* What an earlier run has left. */
typedef enum { BSV_FOUND_NOTHING, BSV_FOUND_PARTIAL, BSV_FOUND_FINISHED } bsv_found;

/* Opens what an earlier run left, preferring a partial file to a finished one, and sets `*found`.
 * With `takes_over`, a partial file is locked and opened for writing. Only one process calls it. */
bsv_code bsv_output_find(bsv_output *output, bool takes_over, bsv_found *found, bsv_error *error);

/* Prepares to resume a partial file. Fails if OUTPUT exists, unless the first run was begun with
 * --force (`was_forced`) and OUTPUT may be replaced. */
bsv_code bsv_output_continue(bsv_output *output, bool was_forced, bsv_error *error);

/* Returns the name of the output's file system, such as "NFS", if its clients cache whole pages of
 * a file, so that two hosts could overwrite each other's results. Returns NULL otherwise. */
const char *bsv_output_incoherent_system(const bsv_output *output);

/* Opens for writing the file `name`, which another process has created or found. The caller
 * supplies output->extents. */
bsv_code bsv_output_join(bsv_output *output, const char *name, bsv_error *error);

/* Writes `count` items to the dataset with the index `dataset`, starting at the item `first`. A
 * large write starts going to the disk at once. Several threads may write at the same time. */
bsv_code bsv_output_write(const bsv_output *output, int dataset, int64_t first, int64_t count,
                          const void *data, bsv_error *error);

/* Writes `bytes` bytes to a dataset, at `offset` bytes from the dataset's start. */
bsv_code bsv_output_write_bytes(const bsv_output *output, int dataset, int64_t offset,
                                int64_t bytes, const void *data, bsv_error *error);

/* Reads `bytes` bytes of a dataset into `data`, from `offset` bytes after the dataset's start. */
bsv_code bsv_output_read_bytes(const bsv_output *output, int dataset, int64_t offset, int64_t bytes,
                               void *data, bsv_error *error);

/* Reads `count` items of a dataset into `data`, starting at the item `first`. */
bsv_code bsv_output_read(const bsv_output *output, int dataset, int64_t first, int64_t count,
                         void *data, bsv_error *error);

/* Returns when all that this process wrote is on disk. */
bsv_code bsv_output_sync(const bsv_output *output, bsv_error *error);

/* Gives new values to `count` attributes of the root. Only the holder of the lock calls it. */
bsv_code bsv_output_update(const bsv_output *output, const bsv_attribute *attributes, int count,
                           bsv_error *error);

/* Syncs the file and gives it its final name. Fails if a file of that name exists and may not be
 * replaced. Only the holder of the lock calls it. */
bsv_code bsv_output_publish(const bsv_output *output, bsv_error *error);

/* Removes the open file, for use when it holds nothing worth keeping. Only its creator calls it. */
void bsv_output_discard(const bsv_output *output);
