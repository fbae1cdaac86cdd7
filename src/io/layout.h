/* The HDF5 structure of a file that batchsolve writes. The structure is written once, with every
 * dataset contiguous and allocated. Data then go straight to known offsets, so killing the job
 * cannot damage the structure. */
#pragma once

#include "base/error.h"
#include "base/shape.h"
#include "base/types.h"
#include "io/catalog.h"

/* The newest format. It adds the results of the stages, so an output without them has format 1. */
enum { BSV_FORMAT_VERSION = 2 };

enum { BSV_MAX_DATASETS = 24 };

/* What a dataset holds: numbers of its `type`, int32, uint8 statuses, strings, or int64. */
typedef enum { BSV_NUMBERS, BSV_INTEGERS, BSV_STATUSES, BSV_TEXTS, BSV_COUNTS } bsv_content;

/* One dataset of the file. */
typedef struct {
    const char *name;
    bsv_content content;
    bool is_shared; /* it has no batch axes, and counts as one item */
    bsv_type type;
    bsv_shape item;     /* the axes that follow the batch's */
    int own_batch_rank; /* if shared, this many leading axes of `item` count its own items */
    int64_t text_bytes; /* the size of each string, for BSV_TEXTS */
} bsv_dataset;

/* Everything that determines the structure of a file. */
typedef struct {
    bsv_shape batch;
    int dataset_count;
    bsv_dataset datasets[BSV_MAX_DATASETS];
    bsv_shape sparse_shape; /* the attribute `shape` of the group A; no axes if A is dense */
    bool for_matlab;        /* the file is a MATLAB v7.3 file */
    bool is_padded;         /* the dataset A gets the mark that /sizes goes with it */
    struct bsv_labelling *labelling; /* for an output whose axes may have names, or NULL */
    const bsv_catalog *catalog;      /* for an output of many files, or NULL */
    int attribute_count;
    const bsv_attribute *attributes;
} bsv_layout;

/* Where each dataset starts in the file, and the size of one of its items, both in bytes. It holds
 * no pointers, so it can be sent to other ranks. */
typedef struct {
    int64_t offset[BSV_MAX_DATASETS];
    int64_t item_bytes[BSV_MAX_DATASETS];
} bsv_extents;

/* Returns the whole shape of a dataset. In a MATLAB file it is padded to at least two axes. */
bsv_shape bsv_dataset_shape(const bsv_layout *layout, const bsv_dataset *dataset);

/* Returns the name of a dataset's type, such as "float64", "int32" or "text". */
const char *bsv_dataset_type_name(const bsv_dataset *dataset);

/* Returns the bytes of all datasets, without HDF5's metadata. */
int64_t bsv_layout_bytes(const bsv_layout *layout);

/* Creates or truncates `file`, writes its structure, and fills `*extents`. Error messages do not
 * name the file. */
bsv_code bsv_layout_write(const char *file, const bsv_layout *layout, bsv_extents *extents,
                          bsv_error *error);

/* Fills `*extents` from a file that bsv_layout_write made. Refuses a file whose datasets are not
 * contiguous or do not match `layout`. */
bsv_code bsv_layout_locate(const char *file, const bsv_layout *layout, bsv_extents *extents,
                           bsv_error *error);

/* Gives new values to `count` attributes of fixed size that exist already. Nothing in the file
 * moves. */
bsv_code bsv_layout_update(const char *file, const bsv_attribute *attributes, int count,
                           bsv_error *error);
