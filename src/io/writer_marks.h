/* Recognizes the marks that programs leave in a file, which tell how its arrays are meant. */
#pragma once

#include "io/object.h"

/* The name of the program that wrote the object, if that stores matrices by columns; else NULL. */
const char *bsv_column_major_writer(const bsv_object *object);

/* Whether the last axis of a real dataset holds the real and imaginary parts of complex numbers. */
bool bsv_holds_pairs(hid_t dataset, const bsv_shape *shape);

/* Whether `object`, which is at `path` in `file`, is text that MATLAB or Octave stored as
 * numbers. */
bool bsv_is_text_as_numbers(hid_t file, const char *path, hid_t object);

/* Whether the object's file has the root attributes that every file written by batchsolve has. */
bool bsv_is_by_batchsolve(hid_t object);

/* Whether the object's file has the root attributes that only the output of an operation has. */
bool bsv_is_in_output(hid_t object);
