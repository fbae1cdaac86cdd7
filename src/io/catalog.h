/* A *catalog* is a table with a row for each input file, which an output stores as /sources. Its
 * columns are those below, and the files' scalar root attributes. A cell may be empty. */
#pragma once

#include "base/error.h"
#include "io/attribute.h"

#define BSV_FILE_COLUMN "file"            /* the name as the user gave it */
#define BSV_PATH_COLUMN "file_path"       /* the real, absolute path */
#define BSV_VERSION_COLUMN "file_version" /* from bsv_version_of_stamp */
#define BSV_SAMPLE_COLUMN "file_sample"   /* from bsv_sample_file */
#define BSV_LENGTH_COLUMN "file_length"   /* how much of the batch's first axis the file fills */

/* The cells lie one after another, in any order and without pointers, so ranks can exchange them.
 * All zeros is the empty catalog. */
typedef struct {
    int64_t rows, bytes, capacity;
    char *cells;
} bsv_catalog;

/* Puts a copy of `value` in the column of its name. It hides any earlier cell of that place. */
bsv_code bsv_catalog_put(bsv_catalog *catalog, int64_t row, const bsv_attribute *value,
                         bsv_error *error);

/* Copies the cells of `other`, whose row 0 becomes `first_row`. */
bsv_code bsv_catalog_extend(bsv_catalog *catalog, const bsv_catalog *other, int64_t first_row,
                            bsv_error *error);

/* A walk through the cells. It starts as zeros, and `value` points into the catalog. */
typedef struct {
    int64_t next, row;
    bsv_attribute value;
} bsv_cell;

/* Moves to the next cell. Returns false after the last. */
bool bsv_catalog_next(const bsv_catalog *catalog, bsv_cell *cell);

/* Sets `*column` to a new array of the values in the column `name`, which point into the catalog.
 * An empty cell has no name. */
bsv_code bsv_catalog_column(const bsv_catalog *catalog, const char *name, bsv_attribute **column,
                            bsv_error *error);

/* What a catalog tells of one of its files. A text that it lacks is "", and a number 0. */
typedef struct {
    const char *path; /* points into the catalog */
    int64_t version, sample;
    int64_t part; /* for the caller, which may note where the file came from */
} bsv_listed_file;

/* Sets `*files` to a new array with an entry for each row. */
bsv_code bsv_catalog_files(const bsv_catalog *catalog, bsv_listed_file **files, bsv_error *error);

/* Whether two files are most likely one that was moved, renamed or copied. They then have the same
 * sample, and the same version or last name too. Without a sample, they have both of those. */
bool bsv_look_alike(const bsv_listed_file *one, const bsv_listed_file *other);

/* Frees the cells, and leaves the catalog empty. */
void bsv_catalog_free(bsv_catalog *catalog);
