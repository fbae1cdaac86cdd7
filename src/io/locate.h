/* Finds an operand in a file, and tells what program wrote it. */
#pragma once

#include <limits.h>

#include "io/hdf5_support.h"

typedef struct {
    char file[PATH_MAX];
    char path[PATH_MAX];
    bool guessed;             /* it is not under its default name, but is the file's only matrix */
    const char *column_major; /* the name of the writer if that is column-major, or NULL */
} bsv_location;

/* `given` is PATH or FILE:PATH, or NULL for the default `name` in either case. With `may_guess`,
 * the only matrix of a file without that name is taken. The caller releases `*object`. */
bsv_code bsv_locate(const char *input, const char *given, const char *name, bool may_guess,
                    bsv_location *location, hid_t *object, bsv_error *error);

/* For reading. Negative on failure, with the cause and the way out. */
hid_t bsv_open_hdf5(const char *name, bsv_error *error);

/* Calls `take` with the path of everything that is, or looks meant to be, an array of numbers. */
typedef bsv_code (*bsv_path_visitor)(void *context, const char *path, bsv_error *error);
bsv_code bsv_list_arrays(const char *name, bsv_path_visitor take, void *context, bsv_error *error);
