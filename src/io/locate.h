/* Finds an operand in a file. */
#pragma once

#include "io/object.h"

/* The file and the path of an operand, as the user named them or would name them. */
typedef struct {
    char file[PATH_MAX];
    char path[PATH_MAX];
    bool guessed; /* the operand lacks its default name, but is the file's only matrix */
} bsv_location;

/* Finds an operand, fills `*location`, and opens `*object`. `given` is a PATH in the file `input`,
 * or FILE:PATH, or NULL for the default `name` in upper or lower case. `name` is NULL if there is
 * no default. With `may_guess`, a file that lacks the default name but has exactly one matrix
 * supplies that matrix. The files on the way are added to `files`. Close `object` even after a
 * failure. */
bsv_code bsv_locate(bsv_files *files, const char *input, const char *given, const char *name,
                    bool may_guess, bsv_location *location, bsv_object *object, bsv_error *error);

/* Whether `path` of the file is, or looks meant to be, a matrix or a batch of them. */
bool bsv_names_matrices(const char *file, const char *path);

/* Receives one path from bsv_list_arrays. A failure ends the listing. */
typedef bsv_code (*bsv_path_visitor)(void *context, const char *path, bsv_error *error);

/* Calls `take`, with `context`, for the path of everything in the file `name` that is, or looks
 * meant to be, an array of numbers. */
bsv_code bsv_list_arrays(const char *name, bsv_path_visitor take, void *context, bsv_error *error);
