/* A grouper takes a batch apart into its groups (core/groups.h), and puts their results back. It
 * sorts the items by size on the host, and does the rest at the site where the batch lies. */
#pragma once

#include "api/site.h"

/* Its caller sets the first three members, and the others start as zeros. */
typedef struct {
    const bsv_problem *problem;
    int64_t
        most_bytes; /* of the items that are picked at a time, unless one for each thread is more */
    bool checks;    /* the results of a batch are picked too, and only statuses are put back */

    bsv_problem group; /* the problem of `picked` */
    bsv_batch picked;  /* some items of one group */
    int64_t refused;   /* after a failure with BSV_INVALID, the item whose size is to blame */

    bsv_site site;
    bsv_batch batch, described; /* the second has the mask, sizes and statuses on the host */
    int32_t *order;             /* the items that are not masked, group by group, on the host */
    const int32_t *places;      /* the same at the site */
    int64_t count, next, stop; /* of `order`: its length, the picked items, and their group's end */
    bsv_buffer lists, listed, items;
} bsv_grouper;

/* The most items of a batch that a grouper takes. */
enum { BSV_MOST_GROUPED = 1 << 24 };

/* Returns the host memory that a grouper needs for each item of a batch on the host, at most. */
int64_t bsv_grouper_item_bytes(const bsv_problem *problem);

/* Sorts the items of a batch that lies at `site`. If the batch has statuses and the grouper does
 * not check, every item becomes skipped, with NaN in all its results. */
bsv_code bsv_grouper_start(bsv_grouper *self, const bsv_site *site, const bsv_batch *batch,
                           bsv_error *error);

/* Refuses a size of that batch that cannot be solved, and sets `refused`. */
bsv_code bsv_grouper_check_sizes(bsv_grouper *self, bsv_error *error);

/* For a batch with sizes on a GPU: starts again with those of the first `count` picked items whose
 * status `wants` accepts. */
bsv_code bsv_grouper_restart(bsv_grouper *self, int64_t count, bool (*wants)(uint8_t status),
                             bsv_error *error);

/* Sets `group` and `picked` to the next items. After the last, `picked` has a count of 0. */
bsv_code bsv_grouper_pick(bsv_grouper *self, bsv_error *error);

/* Queues the return of the outcome of `picked` to the batch. */
bsv_code bsv_grouper_put_back(const bsv_grouper *self, bsv_error *error);

/* Returns the bytes that a grouper holds. */
int64_t bsv_grouper_held_bytes(const bsv_grouper *self);

void bsv_grouper_free(bsv_grouper *self);
