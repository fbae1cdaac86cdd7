/* The steps of the grouping stage (core/groups.h). They move bytes and compute nothing. This file
 * is plain C, so that the kernels can include it. */
#pragma once

#include "stages/items.h"

/* Sets each of the bytes to `value`. The columns count them. */
typedef struct {
    char *to;
    uint8_t value;
} bsv_clear_job;

/* Lists the items that a mask keeps. */
typedef struct {
    bsv_items mask;
    int32_t *count; /* of the listed items; it must start as 0 */
    int32_t *items;
} bsv_list_job;

/* An array of items, each of which is stored as lines. The steps count bytes. */
typedef struct {
    char *data;
    int64_t item_step, line_step;
} bsv_lines;

/* Moves the unit `at.column` of the line `at.row` between an item of a group and its place in the
 * whole batch. */
typedef struct {
    bsv_lines whole, group;
    const int32_t *places; /* the index in the batch of each item of the group; NULL if shared */
    int unit;              /* 1, 4 or 8 bytes; on a GPU both places are aligned to that */
    bool puts_back;        /* it moves from the group to the batch */
} bsv_move_job;

/* Returns the address of a unit in the whole batch, or in the group. */
BSV_ANYWHERE char *bsv_unit_at(const bsv_move_job *job, bsv_position at, bool in_whole) {
    const bsv_lines *lines = in_whole ? &job->whole : &job->group;
    const int64_t item = in_whole && job->places ? job->places[at.item] : at.item;
    return lines->data + item * lines->item_step + at.row * lines->line_step +
           at.column * job->unit;
}
