/* Finds an operand in a file. */
#pragma once

#include "io/object.h"

/* As the user named it, or would. */
typedef struct {
    char file[PATH_MAX];
    char path[PATH_MAX];
    bool guessed; /* it is not under its default name, but is the file's only matrix */
} bsv_location;

/* `given` is PATH or FILE:PATH, or NULL for the default `name` in either case. With `may_guess`,
 * the only matrix of a file without that name is taken. Close `object` also after a failure. */
bsv_code bsv_locate(bsv_files *files, const char *input, const char *given, const char *name,
                    bool may_guess, bsv_location *location, bsv_object *object, bsv_error *error);

/* Whether `path` of the file is, or looks meant to be, a matrix or a batch of them. */
bool bsv_names_matrices(const char *file, const char *path);

/* Calls `take` with the path of everything that is, or looks meant to be, an array of numbers. */
typedef bsv_code (*bsv_path_visitor)(void *context, const char *path, bsv_error *error);
bsv_code bsv_list_arrays(const char *name, bsv_path_visitor take, void *context, bsv_error *error);
