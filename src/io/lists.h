/* Datasets that are one list of numbers or texts, and are written and read whole. A MATLAB file has
 * them as columns, and texts as the rows of a matrix of characters. */
#pragma once

#include "io/hdf5_support.h"

typedef enum { BSV_LIST_OF_INTEGERS, BSV_LIST_OF_REALS, BSV_LIST_OF_TEXTS } bsv_list_kind;

/* `values` are int64, doubles, or texts in `width` bytes each, which are filled up with NUL. */
typedef struct {
    bsv_list_kind kind;
    int64_t count, width;
    void *values;
} bsv_list;

/* Creates the dataset `name` in `group`. Returns false on a failure of HDF5 or of memory. */
bool bsv_list_write(hid_t group, const char *name, const bsv_list *list, bool for_matlab);

/* Reads such a dataset, and ends each text with a NUL. The caller frees the values. Returns false
 * if it is missing or is no list. */
bool bsv_list_read(hid_t group, const char *name, bsv_list *list);

/* Gives an object the attribute by which MATLAB knows its class. */
bool bsv_set_matlab_class(hid_t object, const char *class);
