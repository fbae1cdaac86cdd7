/* The files that an input depends on. Each is stamped when it is first met, and every later use of
 * it is checked against that stamp, so a job reads one version of each file or fails. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/stat.h>

#include "base/error.h"

typedef struct {
    char *name;
    struct stat stamp;
    bool may_change;       /* it is not checked against its stamp */
    bool is_by_batchsolve; /* it holds some of the numbers, and has our root attributes */
} bsv_file;

/* It starts as zeros. */
typedef struct {
    bool may_change; /* for an output, which a running job may be writing */
    int64_t count, capacity;
    bsv_file **list; /* in the order they were met */
    void *by_name;   /* a tree of tsearch */
} bsv_files;

/* Stamps the file, unless that name is there already. `*file` belongs to `files`. */
bsv_code bsv_files_add(bsv_files *files, const char *name, bsv_file **file, bsv_error *error);
void bsv_files_free(bsv_files *files);

/* Fails unless `descriptor` is the stamped file, unchanged. Call it after reading. */
bsv_code bsv_file_check(const bsv_file *file, int descriptor, bsv_error *error);

/* Fails unless every name still leads to its stamped file, unchanged. */
bsv_code bsv_files_check(const bsv_files *files, bsv_error *error);

/* For reading. The caller closes `*descriptor` unless it is negative. */
bsv_code bsv_file_open(const bsv_file *file, int *descriptor, bsv_error *error);

/* Reads and then checks. With a negative `descriptor` it opens the file for this read alone. */
bsv_code bsv_file_read(const bsv_file *file, int descriptor, void *buffer, int64_t bytes,
                       int64_t offset, bsv_error *error);
