/* The files that an input depends on. Each file is stamped when it is first met, which means that
 * its identity, size and times are recorded. Every later use is checked against that stamp, so a
 * job either reads one version of each file or fails. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/stat.h>

#include "formats/container.h"

/* One stamped file. */
typedef struct {
    char *name;
    struct stat stamp;
    bool may_change;          /* the file is not checked against its stamp */
    bool is_by_batchsolve;    /* it holds some of the numbers, and batchsolve wrote it */
    bsv_container *container; /* once it is open, if it is not HDF5 */
    int64_t view;             /* then the hid_t of its view (io/container_view.h) */
} bsv_file;

/* A set of stamped files. All zeros is the empty set. */
typedef struct {
    bool may_change;      /* set for an output, which a running job may be writing */
    int64_t memory_limit; /* for an array that must be held whole; 0 for half of the node's */
    int64_t count, capacity;
    bsv_file **list; /* in the order they were met */
    void *by_name;   /* the same files, in a tree of tsearch */
} bsv_files;

/* Stamps the file `name` and adds it to `files`, unless that name is there already. Sets `*file` to
 * its entry, which belongs to `files`. */
bsv_code bsv_files_add(bsv_files *files, const char *name, bsv_file **file, bsv_error *error);

/* Closes the container of a file and its view, if it has them. */
void bsv_file_close_container(bsv_file *file);

/* Frees every entry, and leaves the set empty. */
void bsv_files_free(bsv_files *files);

/* Fails unless `descriptor` is the stamped file, unchanged. Call it after reading. */
bsv_code bsv_file_check(const bsv_file *file, int descriptor, bsv_error *error);

/* Fails unless every name still leads to its stamped file, unchanged. */
bsv_code bsv_files_check(const bsv_files *files, bsv_error *error);

/* Opens the file for reading. The caller closes `*descriptor` unless it is negative. */
bsv_code bsv_file_open(const bsv_file *file, int *descriptor, bsv_error *error);

/* Reads `bytes` bytes at `offset` into `buffer`, and then checks the file against its stamp. With a
 * negative `descriptor`, it opens the file for this read alone. */
bsv_code bsv_file_read(const bsv_file *file, int descriptor, void *buffer, int64_t bytes,
                       int64_t offset, bsv_error *error);
