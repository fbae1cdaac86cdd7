/* A job of sums is scheduled and resumed in *ranges*, as any other job is in items. A range is one
 * part of the terms (stages/sum.h) of a *tile* of consecutive sums. The partial file holds the
 * ranges in the group /progress:
 *
 *     records   the record of each sum for each part
 *     ledger    for each range, its tally and the hashes of its input and its records
 *     done      the checkpoint (run/checkpoint.h): 0 for a range that is on disk, or else 255
 *
 * The ranges are chosen when the file is created, and never change. They do not affect the bits of
 * a sum. */
#pragma once

#include "io/output.h"
#include "run/boxes.h"

/* The division of a job into ranges. It holds no pointers, so that it can be sent to all ranks. */
typedef struct {
    bsv_sum_geometry geometry;
    int64_t part_terms, tile_sums; /* of each range that the batch's end does not cut; 0 if unset */
    int first_dataset;             /* the index of the first dataset of /progress */
} bsv_ranges;

/* The datasets of /progress, counted from the first. */
enum { BSV_PROGRESS_RECORDS, BSV_PROGRESS_LEDGER, BSV_PROGRESS_DONE };

/* Sets the sizes of ranges that each have about `block` items, or more if the number of
 * ranges or the bytes of their records would otherwise be large. */
void bsv_ranges_choose(bsv_ranges *ranges, const bsv_problem *problem, int64_t block, bool on_gpu);

/* Returns whether sizes that were read from a file can be those of this problem. */
bool bsv_ranges_are_valid(const bsv_ranges *ranges, const bsv_problem *problem);

/* Return the number of parts of a sum, and the number of ranges. */
int64_t bsv_part_count(const bsv_ranges *ranges);
int64_t bsv_range_count(const bsv_ranges *ranges);

/* Returns the terms and sums of the range with that index. The first range is the largest. */
bsv_region bsv_range_region(const bsv_ranges *ranges, int64_t index);

/* Returns the index in /progress/records of the record of `sum` in the part of `region`. */
int64_t bsv_record_index(const bsv_ranges *ranges, bsv_region region, int64_t sum);

/* Adds the datasets of /progress to `layout`, and sets `first_dataset`. */
void bsv_ranges_lay_out(bsv_ranges *ranges, const bsv_problem *problem, bsv_layout *layout);

/* What the ledger says about one range. */
typedef struct {
    bsv_tally tally;
    uint64_t input_hash, record_hash;
} bsv_ledger_entry;

/* The ledger stores an entry as this many doubles. */
enum { BSV_LEDGER_WIDTH = 24 + 3 * BSV_LISTED_FAILURES };

/* Writes an entry as the ledger stores it. */
void bsv_ledger_pack(const bsv_ledger_entry *entry, double packed[BSV_LEDGER_WIDTH]);

/* Reads the entry of the range with that index. Sets `*is_whole` to whether it is as it was
 * written. */
bsv_code bsv_ledger_read(const bsv_output *output, const bsv_ranges *ranges, int64_t index,
                         bsv_ledger_entry *entry, bool *is_whole, bsv_error *error);

/* Returns a hash of `count` numbers of the file, of which the first has that `position`. The hashes
 * of several stretches can be added. */
uint64_t bsv_hash_numbers(const double *numbers, int64_t position, int64_t count);
