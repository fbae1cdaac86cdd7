/* A group or dataset, reached by following its links here and not in HDF5, so that every file on
 * the way is stamped and the object's true place is known. */
#pragma once

#include <limits.h>

#include "io/files.h"
#include "io/hdf5_support.h"

typedef struct {
    hid_t id;
    bsv_file *file;
    char path[PATH_MAX]; /* in that file, with no soft or external link in it */
    bool is_missing;     /* after a failure: a link or file on the way is not there */
} bsv_object;

/* Opens `path` of `file`. Close the object also after a failure. */
bsv_code bsv_object_open(bsv_files *files, bsv_file *file, const char *path, bsv_object *object,
                         bsv_error *error);

/* The same for a member of a group. */
bsv_code bsv_object_open_member(bsv_files *files, const bsv_object *group, const char *name,
                                bsv_object *member, bsv_error *error);

/* Octave keeps each variable as a group, with the array as its `value`. This replaces such a group
 * with that, and leaves any other object alone. */
bsv_code bsv_object_enter_variable(bsv_files *files, bsv_object *object, bool *has_entered,
                                   bsv_error *error);

void bsv_object_close(bsv_object *object);
#define BSV_SCOPED_OBJECT __attribute__((cleanup(bsv_object_close)))
