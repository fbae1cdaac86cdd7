#include "run/ranges.h"

#include <string.h>

#include "base/random.h"

/* A job has about this many ranges at most, which is enough to share among many ranks. */
enum { MOST_RANGES = 4096 };

/* A GPU may solve a block faster than its sums can be saved and folded. So its ranges have up to
 * this many blocks, as long as enough of them remain. */
enum { GPU_RANGE_BLOCKS = 8, ENOUGH_GPU_RANGES = 128 };

/* The records of all parts stay within this size, unless those of one part are larger. */
#define MOST_RECORD_BYTES (64 * BSV_MIB)

/* Where neighbouring items belong to different sums, a tile is wide enough for reads of this size.
 */
#define LEAST_READ_BYTES (4 * BSV_MIB)

void bsv_ranges_choose(bsv_ranges *ranges, const bsv_problem *problem, int64_t block, bool on_gpu) {
    const bsv_summation *summation = &ranges->geometry.summation;
    const int64_t sums = bsv_max(summation->sums, 1), terms = bsv_max(summation->terms, 1);
    const int64_t least_items =
        on_gpu ? bsv_clamp(sums * terms / ENOUGH_GPU_RANGES, block, GPU_RANGE_BLOCKS * block)
               : block;
    const int64_t items = bsv_max(least_items, bsv_ceil_div(sums * terms, MOST_RANGES));
    const int64_t least_tile = summation->ends_in_terms
                                   ? 1
                                   : bsv_clamp(LEAST_READ_BYTES / bsv_item_bytes(problem), 1, sums);
    const int64_t part_bytes = bsv_mul(bsv_mul(sums, bsv_record_width(problem)), sizeof(double));
    const int64_t most_parts = bsv_max(MOST_RECORD_BYTES / part_bytes, 1);
    int64_t part = bsv_leaf_terms(problem);
    while (part < terms && (part * least_tile < items || bsv_ceil_div(terms, part) > most_parts))
        part *= 2;
    ranges->part_terms = part;
    ranges->tile_sums = bsv_clamp(items / bsv_min(part, terms), least_tile, sums);
}

bool bsv_ranges_are_valid(const bsv_ranges *ranges, const bsv_problem *problem) {
    const int64_t part = ranges->part_terms;
    return ranges->tile_sums > 0 && part >= bsv_leaf_terms(problem) && (part & (part - 1)) == 0;
}

int64_t bsv_part_count(const bsv_ranges *ranges) {
    return bsv_ceil_div(ranges->geometry.summation.terms, ranges->part_terms);
}

static int64_t tile_count(const bsv_ranges *ranges) {
    return bsv_ceil_div(ranges->geometry.summation.sums, ranges->tile_sums);
}

int64_t bsv_range_count(const bsv_ranges *ranges) {
    return bsv_part_count(ranges) * tile_count(ranges);
}

/* The ranges go in the order of the input, as far as its axes allow. */
bsv_region bsv_range_region(const bsv_ranges *ranges, int64_t index) {
    const bsv_summation *summation = &ranges->geometry.summation;
    const int64_t parts = bsv_max(bsv_part_count(ranges), 1),
                  tiles = bsv_max(tile_count(ranges), 1);
    const int64_t sum = (summation->ends_in_terms ? index / parts : index % tiles) *
                        ranges->tile_sums,
                  term = (summation->ends_in_terms ? index % parts : index / tiles) *
                         ranges->part_terms;
    return (bsv_region){sum,
                        term,
                        {bsv_min(ranges->tile_sums, summation->sums - sum),
                         bsv_min(ranges->part_terms, summation->terms - term)}};
}

int64_t bsv_record_index(const bsv_ranges *ranges, bsv_region region, int64_t sum) {
    return region.first_term / ranges->part_terms * ranges->geometry.summation.sums + sum;
}

void bsv_ranges_lay_out(bsv_ranges *ranges, const bsv_problem *problem, bsv_layout *layout) {
    const int64_t count = bsv_range_count(ranges);
    const bsv_shape records = {
        3, {bsv_part_count(ranges), ranges->geometry.summation.sums, bsv_record_width(problem)}};
    ranges->first_dataset = layout->dataset_count;
    layout->datasets[layout->dataset_count++] = (bsv_dataset){
        "progress/records", BSV_NUMBERS, true, BSV_FLOAT64, records, .own_batch_rank = 2};
    layout->datasets[layout->dataset_count++] = (bsv_dataset){
        "progress/ledger",  BSV_NUMBERS, true, BSV_FLOAT64, {2, {count, BSV_LEDGER_WIDTH}},
        .own_batch_rank = 1};
    layout->datasets[layout->dataset_count++] = (bsv_dataset){
        "progress/done", BSV_STATUSES, true, .item = {1, {count}}, .own_batch_rank = 1};
}

uint64_t bsv_hash_numbers(const double *numbers, int64_t position, int64_t count) {
    uint64_t sum = 0, bits = 0;
    for (int64_t i = 0; i < count; i++) {
        memcpy(&bits, numbers + i, sizeof bits);
        sum += bsv_random_bits(bits, (uint64_t)(position + i));
    }
    return sum;
}

/* The places in an entry of the ledger. A hash takes two, of 32 bits each. The counts have room for
 * further statuses, and a failure has its item, status and residual. */
enum {
    CHECK, /* the upper half of a hash of the other places */
    INPUT_HASH,
    RECORD_HASH = INPUT_HASH + 2,
    MAX_RESIDUAL = RECORD_HASH + 2,
    RANK_DEFICIENT,
    FAILURE_COUNT,
    COUNTS,
    FAILURES = COUNTS + 16
};
_Static_assert(FAILURES + 3 * BSV_LISTED_FAILURES == BSV_LEDGER_WIDTH &&
                   BSV_FINAL_STATUS_COUNT <= FAILURES - COUNTS,
               "the places must fill an entry");

static double check_of(const double *packed) {
    return (double)(bsv_hash_numbers(packed + 1, 0, BSV_LEDGER_WIDTH - 1) >> 32);
}

void bsv_ledger_pack(const bsv_ledger_entry *entry, double packed[BSV_LEDGER_WIDTH]) {
    const bsv_tally *tally = &entry->tally;
    memset(packed, 0, BSV_LEDGER_WIDTH * sizeof *packed);
    for (int half = 0; half < 2; half++) {
        packed[INPUT_HASH + half] = (uint32_t)(entry->input_hash >> 32 * half);
        packed[RECORD_HASH + half] = (uint32_t)(entry->record_hash >> 32 * half);
    }
    packed[MAX_RESIDUAL] = tally->max_residual;
    packed[RANK_DEFICIENT] = (double)tally->rank_deficient;
    packed[FAILURE_COUNT] = tally->failure_count;
    for (int status = 0; status < BSV_FINAL_STATUS_COUNT; status++)
        packed[COUNTS + status] = (double)tally->counts[status];
    for (int64_t i = 0; i < tally->failure_count; i++) {
        const bsv_failure *failure = &tally->failures[i];
        const double three[] = {(double)failure->item, failure->status, failure->residual};
        memcpy(packed + FAILURES + 3 * i, three, sizeof three);
    }
    packed[CHECK] = check_of(packed);
}

bsv_code bsv_ledger_read(const bsv_output *output, const bsv_ranges *ranges, int64_t index,
                         bsv_ledger_entry *entry, bool *is_whole, bsv_error *error) {
    double packed[BSV_LEDGER_WIDTH];
    BSV_TRY(bsv_output_read(output, ranges->first_dataset + BSV_PROGRESS_LEDGER, index, 1, packed,
                            error));
    *entry = (bsv_ledger_entry){0};
    *is_whole = packed[CHECK] == check_of(packed) && packed[FAILURE_COUNT] <= BSV_LISTED_FAILURES;
    if (!*is_whole)
        return BSV_SUCCESS;
    bsv_tally *tally = &entry->tally;
    for (int half = 0; half < 2; half++) {
        entry->input_hash |= (uint64_t)packed[INPUT_HASH + half] << 32 * half;
        entry->record_hash |= (uint64_t)packed[RECORD_HASH + half] << 32 * half;
    }
    tally->max_residual = (float)packed[MAX_RESIDUAL];
    tally->rank_deficient = (int64_t)packed[RANK_DEFICIENT];
    tally->failure_count = (int)packed[FAILURE_COUNT];
    for (int status = 0; status < BSV_FINAL_STATUS_COUNT; status++)
        tally->counts[status] = (int64_t)packed[COUNTS + status];
    for (int64_t i = 0; i < tally->failure_count; i++) {
        const double *three = packed + FAILURES + 3 * i;
        tally->failures[i] =
            (bsv_failure){(int64_t)three[0], (bsv_status)three[1], (float)three[2]};
    }
    return BSV_SUCCESS;
}
