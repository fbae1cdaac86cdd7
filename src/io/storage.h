/* Where a dataset's numbers really lie, resolved once into files and ranges.
 *
 * HDF5 silently reads whatever it cannot find as the fill value, so it is never asked to read a
 * virtual dataset or raw external files. A virtual dataset becomes a list of mappings to other
 * storages, and HDF5 only ever reads one dataset in one stamped file. */
#pragma once

#include "io/decoding.h"
#include "io/object.h"
#include "io/selection.h"

/* The state that all arrays of one input or output share while they are opened. */
typedef struct {
    bsv_files files;
    bool unwritten_as_fill;  /* what was never written reads as the fill value, and not as NaN */
    bool hashes_coordinates; /* so that those of several files can be compared */
} bsv_resolver;

/* How the numbers of a dataset are stored. */
typedef enum {
    BSV_STORED_NOWHERE,   /* it was never written */
    BSV_STORED_FLAT,      /* in the type that it is read as, from `offset` of its file on */
    BSV_STORED_FOR_HDF5,  /* in the dataset `path`, in a form that HDF5 must read */
    BSV_STORED_RAW,       /* in `pieces` of other files */
    BSV_STORED_CONTAINED, /* in the `variable` of a file that is not HDF5 */
    BSV_STORED_MAPPED     /* in other storages */
} bsv_storage_kind;

typedef struct bsv_storage bsv_storage;

/* One mapping of a virtual dataset: its elements `target` are the elements `source` of
 * `storage`. */
typedef struct {
    bsv_selection target, source;
    bsv_storage *storage;
    int64_t first, last; /* the positions of the target's first and last element */
} bsv_mapping;

/* A range of bytes in a raw external file. */
typedef struct {
    const bsv_file *file;
    int64_t offset, bytes;
} bsv_raw_piece;

/* The place of one dataset's numbers. `kind` says which members apply. */
struct bsv_storage {
    bsv_storage_kind kind;
    int holders; /* a reference count */
    const bsv_file *file;
    char *path;
    int64_t offset;
    const bsv_variable *variable;
    bool lacks_chunks;      /* some chunks were never written, and are to read as NaN */
    bsv_decoding *decoding; /* NULL if the stored numbers need no decoding */
    double unwritten[2];    /* an unwritten number's real and imaginary part, before decoding */

    int64_t count; /* of the mappings or pieces */
    bsv_mapping *mappings;
    bsv_raw_piece *pieces;
    hid_t raw_type; /* the datatype of the numbers in the pieces */
};

/* What resolving finds out about a dataset, its sources included. */
typedef struct {
    bsv_shape shape;
    bsv_type type;
    const char *column_major; /* the name of the program that wrote it by columns, or NULL */
    bool order_is_unclear;    /* its sources do not settle whether it is column-major */
    bool holds_pairs;         /* its last axis has the two parts of complex numbers */
    bool may_be_unwritten;    /* parts were never written, or its fill value may mark such parts */
    int64_t chunk_rows; /* a chunk's length on the first axis; 1 if it is not chunked itself */
    const char *layout; /* a word for `inspect` to print, such as "chunked" */
} bsv_description;

/* What a virtual dataset passes down to its sources. */
typedef struct {
    bsv_resolver *resolver;
    const bsv_type *type; /* the type to read as; NULL unless the dataset is a source */
    bsv_decoding decoding;
    int depth; /* how many virtual datasets lie above this dataset */
} bsv_inheritance;

/* Drops one reference to the storage, which may be NULL, and frees it with the last. */
void bsv_storage_release(bsv_storage *storage);
