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
    int64_t view; /* the hid_t of its view (io/container_view.h), or of itself if it is kept open */
} bsv_file;

/* A set of stamped files. All zeros is the empty set. */
typedef struct {
    bool may_change;       /* set for an output, which a running job may be writing */
    bool keeps_first_open; /* so that HDF5 reads the header of a campaign's file only once */
    int64_t memory_limit;  /* for an array that must be held whole; 0 for half of the node's */
    int64_t count, capacity;
    bsv_file **list; /* in the order they were met */
    void *by_name;   /* the same files, in a tree of tsearch */
} bsv_files;

/* Stamps the file `name` and adds it to `files`, unless that name is there already. Sets `*file` to
 * its entry, which belongs to `files`. */
bsv_code bsv_files_add(bsv_files *files, const char *name, bsv_file **file, bsv_error *error);

/* Returns the entry of the file `name`, or NULL if it has none. */
bsv_file *bsv_files_find(const bsv_files *files, const char *name);

/* Closes the container of a file and its view, if it has them. */
void bsv_file_close_container(bsv_file *file);

/* Frees every entry, and leaves the set empty. */
void bsv_files_free(bsv_files *files);

/* Fails unless `descriptor` is the stamped file, unchanged. Call it after reading. */
bsv_code bsv_file_check(const bsv_file *file, int descriptor, bsv_error *error);

/* Fails unless the file's name still leads to it, unchanged. */
bsv_code bsv_file_check_name(const bsv_file *file, bsv_error *error);

/* Does that for every file. */
bsv_code bsv_files_check(const bsv_files *files, bsv_error *error);

/* Opens the file for reading. The caller closes `*descriptor` unless it is negative. */
bsv_code bsv_file_open(const bsv_file *file, int *descriptor, bsv_error *error);

/* Reads `bytes` bytes at `offset` into `buffer`, and then checks the file against its stamp. With a
 * negative `descriptor`, it opens the file for this read alone. */
bsv_code bsv_file_read(const bsv_file *file, int descriptor, void *buffer, int64_t bytes,
                       int64_t offset, bsv_error *error);

/* Hashes a file's size, modification time and real path. The path counts because two files can have
 * the same size and time, above all where times are in whole seconds. */
bool bsv_mix_place(uint64_t *hash, const char *name, const struct stat *stamp);

/* Hashes that, and the inode and the change time, of each of `files`. */
bsv_code bsv_mix_files(const bsv_files *files, uint64_t *hash, bsv_error *error);

/* Returns a hash that any change of a file changes, and that is the same on every node. */
uint64_t bsv_hash_of_stamp(const struct stat *stamp);

/* Returns a file's *version*, a hash of its size and modification time. Moving the file keeps it.
 * It is below 2^53, so that it is exact as a double. */
int64_t bsv_version_of_stamp(const struct stat *stamp);

/* Sets `*sample` to a hash of a file's size and of four stretches of its bytes, which is all of a
 * small one. Copying the file keeps it. It is from 1 to 2^52, so that it is exact as a double. */
bsv_code bsv_sample_file(const bsv_file *file, int64_t *sample, bsv_error *error);

/* Whether two files can be read, and some of their bytes differ. */
bool bsv_files_differ(const char *one, const char *other);
