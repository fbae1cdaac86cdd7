/* Where a dataset's numbers really lie, resolved once into files and ranges.
 *
 * HDF5 reads whatever it cannot find as the fill value, without a word. So it is never asked to
 * read a virtual dataset or raw external files. A virtual dataset becomes a list of mappings to
 * other storages, and HDF5 is left with the chunks of one dataset in one stamped file. */
#pragma once

#include "io/decoding.h"
#include "io/object.h"
#include "io/selection.h"

/* What the arrays of one input or output are opened with. */
typedef struct {
    bsv_files files;
    bool unwritten_as_fill; /* what was never written reads as the fill value, and not as NaN */
} bsv_resolver;

typedef enum {
    BSV_STORED_NOWHERE, /* it was never written */
    BSV_STORED_FLAT,    /* in the type that it is read as, from `offset` of its file on */
    BSV_STORED_FOR_HDF5,
    BSV_STORED_RAW,   /* in `pieces` of other files */
    BSV_STORED_MAPPED /* in other storages */
} bsv_storage_kind;

typedef struct bsv_storage bsv_storage;

typedef struct {
    bsv_selection target, source;
    bsv_storage *storage;
    int64_t first, last; /* the positions of the target's first and last element */
} bsv_mapping;

typedef struct {
    const bsv_file *file;
    int64_t offset, bytes;
} bsv_raw_piece;

struct bsv_storage {
    bsv_storage_kind kind;
    int holders; /* it is freed with the last */
    const bsv_file *file;
    char *path;
    int64_t offset;
    bool lacks_chunks;      /* and they are to read as NaN */
    bsv_decoding *decoding; /* NULL if the numbers are what they say */
    double unwritten[2];    /* what a number that was never written reads as, before decoding */

    int64_t count; /* of the mappings or pieces */
    bsv_mapping *mappings;
    bsv_raw_piece *pieces;
    hid_t raw_type;
};

/* What resolving finds out about a dataset, its sources included. */
typedef struct {
    bsv_shape shape;
    bsv_type type;
    const char *column_major; /* the name of its writer if that is column-major, or NULL */
    bool order_is_unclear;    /* its sources' marks do not settle that */
    bool holds_pairs;         /* its last axis has the two parts of complex numbers */
    bool may_be_unwritten;    /* some of it shows as never written, or would by its fill value */
    int64_t chunk_rows;       /* of the first axis; 1 if it is not chunked itself */
    const char *layout;       /* for people */
} bsv_description;

/* What a virtual dataset passes down to its sources. */
typedef struct {
    bsv_resolver *resolver;
    const bsv_type *type; /* NULL for a dataset that is no source */
    bsv_decoding decoding;
    int depth;
} bsv_inheritance;

/* Gives up one hold on the storage, which may be NULL. */
void bsv_storage_release(bsv_storage *storage);
