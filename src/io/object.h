/* Opens a group or dataset by following its links one by one, instead of leaving that to HDF5. So
 * every file on the way is stamped, and the object's true file and path are known. */
#pragma once

#include <limits.h>

#include "io/files.h"
#include "io/hdf5_support.h"

/* An open group or dataset. */
typedef struct {
    hid_t id;
    bsv_file *file;      /* the file that really holds the object */
    char path[PATH_MAX]; /* in that file, with no soft or external link in it */
    bool is_missing;     /* after a failure: a link or file on the way is not there */
} bsv_object;

/* Opens `path` of `file` as `*object`, and adds the files that its links lead to to `files`. Close
 * the object even after a failure. */
bsv_code bsv_object_open(bsv_files *files, bsv_file *file, const char *path, bsv_object *object,
                         bsv_error *error);

/* Opens the member `name` of `group` as bsv_object_open does. */
bsv_code bsv_object_open_member(bsv_files *files, const bsv_object *group, const char *name,
                                bsv_object *member, bsv_error *error);

/* Octave keeps each variable as a group, with the array as its member `value`. If `*object` is such
 * a group, this replaces it with that member. `*has_entered` tells whether it is such a group. */
bsv_code bsv_object_enter_variable(bsv_files *files, bsv_object *object, bool *has_entered,
                                   bsv_error *error);

/* Closes the object, if it is open. */
void bsv_object_close(bsv_object *object);

/* Marks a bsv_object variable to be closed when it goes out of scope. */
#define BSV_SCOPED_OBJECT __attribute__((cleanup(bsv_object_close)))
