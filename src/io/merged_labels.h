/* Gives a merged output the dimensions and coordinates that its parts have. */
#pragma once

#include "io/layout.h"

/* Where the labels come from. */
typedef struct {
    const char *part;         /* the name of the first part */
    const bsv_layout *layout; /* of the merged output */
    /* So many leading batch axes are new or longer, and so have none of the part's coordinates. */
    int changed_axes;
    bool restores_axes;      /* they take the place of the one axis that --items leaves */
    bool coordinates_differ; /* among the parts, so only the names are kept */
} bsv_merged_labels;

/* An output whose labels are compared. `skips_first` leaves out its first batch axis. */
typedef struct {
    const char *name;
    bool skips_first;
} bsv_labelled_part;

/* Refuses a part whose dimensions have other names than those of the first, or the same coordinates
 * in another order. If it has other coordinates, it sets `*coordinates_differ`. */
bsv_code bsv_compare_labels(bsv_labelled_part first, bsv_labelled_part part,
                            const bsv_layout *layout, bool *coordinates_differ, bsv_error *error);

/* Labels the output that is open as the hid_t `file`, if the part has labels. Returns false on a
 * failure of HDF5. */
bool bsv_label_merged(int64_t file, const bsv_merged_labels *labels);
