/* The HDF5 structure of a file that we write. It is written once, with every dataset contiguous
 * and allocated. Data then go to known offsets, so no kill can damage the structure. */
#pragma once

#include "base/error.h"
#include "base/shape.h"
#include "base/types.h"

enum { BSV_FORMAT_VERSION = 1, BSV_MAX_DATASETS = 16 };

typedef enum { BSV_NUMBERS, BSV_INTEGERS, BSV_STATUSES, BSV_TEXTS } bsv_content;

typedef struct {
    const char *name;
    bsv_content content; /* of `type`, int32, uint8 flags, or strings of `text_bytes` */
    bool is_shared;      /* it has no batch axes, and counts as one item */
    bsv_type type;
    bsv_shape item;     /* its axes after the batch's */
    int own_batch_rank; /* so many axes of `item` count its items, if it is shared */
    int64_t text_bytes;
} bsv_dataset;

/* An attribute of the root: `text` unless that is NULL, else a number. */
typedef struct {
    const char *name;
    const char *text;
    size_t capacity; /* if not 0, the text has this many bytes reserved, and so can be updated */
    bool is_integer;
    int64_t integer;
    double real;
} bsv_attribute;

typedef struct {
    bsv_shape batch;
    int dataset_count;
    bsv_dataset datasets[BSV_MAX_DATASETS];
    bsv_shape sparse_shape; /* if it has axes, the attribute `shape` of the group A */
    bool for_matlab;
    int attribute_count;
    const bsv_attribute *attributes;
} bsv_layout;

/* Where each dataset's items lie. Plain data, so that it can be sent to other ranks. */
typedef struct {
    int64_t offset[BSV_MAX_DATASETS];
    int64_t item_bytes[BSV_MAX_DATASETS];
} bsv_extents;

bsv_shape bsv_dataset_shape(const bsv_layout *layout, const bsv_dataset *dataset);
const char *bsv_dataset_type_name(const bsv_dataset *dataset);

/* Of the data alone. */
int64_t bsv_layout_bytes(const bsv_layout *layout);

/* Messages do not name the file. */
bsv_code bsv_layout_write(const char *file, const bsv_layout *layout, bsv_extents *extents,
                          bsv_error *error);

/* Finds the datasets of a file that bsv_layout_write made, and refuses any other. */
bsv_code bsv_layout_locate(const char *file, const bsv_layout *layout, bsv_extents *extents,
                           bsv_error *error);

/* Gives new values to attributes that are there already, which moves nothing. */
bsv_code bsv_layout_update(const char *file, const bsv_attribute *attributes, int count,
                           bsv_error *error);
