/* Finds an operand in a file. */
#pragma once

#include "io/object.h"

/* The file and the path of an operand, as the user named them or would name them. */
typedef struct {
    char file[PATH_MAX];
    char path[PATH_MAX];
    bool names_file; /* the user gave the file with the path, so it need not be the input */
    bool guessed;    /* the operand lacks its default name, but is the file's only matrix */
} bsv_location;

/* What may stand in for an operand that lacks its default name: the file's only matrix, or its only
 * array of any shape. These bits may be combined. */
typedef enum { BSV_GUESS_NOTHING, BSV_GUESS_MATRIX = 1, BSV_GUESS_ARRAY = 2 } bsv_guess;

/* Finds an operand, fills `*location`, and opens `*object`. `given` is a PATH in the file `input`,
 * or FILE:PATH, or a .npy, .npz or .mat file that has one array or one called `name`, or NULL for
 * the default `name` in upper or lower case. `name` is NULL if there is no default. The files on
 * the way are added to `files`. Close `object` even after a failure. */
bsv_code bsv_locate(bsv_files *files, const char *input, const char *given, const char *name,
                    bsv_guess guess, bsv_location *location, bsv_object *object, bsv_error *error);

/* Whether `path` of the file is, or looks meant to be, a matrix or a batch of them. */
bool bsv_names_matrices(const char *file, const char *path);

/* Receives one path from bsv_list_arrays. A failure ends the listing. */
typedef bsv_code (*bsv_path_visitor)(void *context, const char *path, bsv_error *error);

/* Calls `take`, with `context`, for the path of everything in the file `name` that is, or looks
 * meant to be, an array of numbers. */
bsv_code bsv_list_arrays(const char *name, bsv_path_visitor take, void *context, bsv_error *error);
