#include "run/range_recovery.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/system.h"
#include "run/census.h"
#include "run/lineage.h"

/* Sets `*is_whole` to whether the records of a range have the hash that its entry gives. */
static bsv_code check_records(const bsv_run *run, bsv_region region, const bsv_ledger_entry *entry,
                              bool *is_whole, bsv_error *error) {
    enum { STRETCH = 1 << 13 };
    double numbers[STRETCH];
    const int64_t width = bsv_record_width(&run->problem), size = sizeof *numbers;
    const int64_t first = bsv_record_index(&run->ranges, region, region.first_sum) * width,
                  stop = first + region.size.sums * width;
    uint64_t hash = 0;
    for (int64_t at = first; at < stop; at += STRETCH) {
        const int64_t count = bsv_min(STRETCH, stop - at);
        BSV_TRY(bsv_output_read_bytes(&run->output,
                                      run->ranges.first_dataset + BSV_PROGRESS_RECORDS, at * size,
                                      count * size, numbers, error));
        hash += bsv_hash_numbers(numbers, at, count);
    }
    *is_whole = hash == entry->record_hash;
    return BSV_SUCCESS;
}

static void *lay_out_reading(const bsv_run *run, int64_t count, bsv_batch *batch,
                             bsv_arena *arena) {
    bsv_inputs_lay_out(&run->problem, count, batch, arena);
    return bsv_arena_take(arena, bsv_input_scratch_bytes(run->input, count), 1);
}

static bsv_code check_input(const bsv_run *run, bsv_region region, const bsv_ledger_entry *entry,
                            bsv_error *error) {
    const bsv_sum_geometry *geometry = &run->ranges.geometry;
    const int64_t bytes = bsv_min(run->job->memory ? run->job->memory / 2 : BSV_GIB, 16 * BSV_MIB);
    bsv_box_walk walk = {
        geometry, region,
        .most = bsv_largest_box(&run->problem, region.size, geometry->summation.ends_in_terms,
                                bytes / bsv_item_bytes(&run->problem), BSV_TOO_LARGE)};
    bsv_batch batch = {0};
    bsv_arena arena = {0};
    void *memory = NULL;
    lay_out_reading(run, walk.most.sums * walk.most.terms, &batch, &arena);
    BSV_TRY(bsv_allocate(arena.used, &memory, error));
    void *scratch = lay_out_reading(run, walk.most.sums * walk.most.terms, &batch,
                                    &(bsv_arena){.base = memory});
    bsv_code code = BSV_SUCCESS;
    uint64_t hash = 0;
    while (code == BSV_SUCCESS && bsv_next_box(&walk)) {
        code = bsv_read_box(run->input, &walk, &batch, scratch, error);
        hash += code == BSV_SUCCESS ? bsv_hash_box(&run->problem, &walk, &batch) : 0;
    }
    free(memory);
    if (code == BSV_SUCCESS && hash != entry->input_hash)
        return BSV_FAIL(error, BSV_INVALID,
                        "the input %s has changed: the numbers of sum %" PRId64
                        " or of one near it are not those that were solved",
                        run->job->input.file, region.first_sum);
    return code;
}

static bsv_code recover_range(bsv_run *run, int64_t index, bool is_copy, bool checks_input,
                              bsv_error *error) {
    const bsv_region region = bsv_range_region(&run->ranges, index);
    const int marks = run->ranges.first_dataset + BSV_PROGRESS_DONE;
    bsv_ledger_entry entry = {0};
    uint8_t mark = BSV_PENDING;
    BSV_TRY(bsv_output_read(&run->output, marks, index, 1, &mark, error));
    bool is_whole = mark == BSV_OK;
    if (is_whole)
        BSV_TRY(bsv_ledger_read(&run->output, &run->ranges, index, &entry, &is_whole, error));
    if (is_whole && is_copy)
        BSV_TRY(check_records(run, region, &entry, &is_whole, error));
    if (is_whole) {
        bsv_tally_merge(&run->tally, &entry.tally);
        return checks_input ? check_input(run, region, &entry, error) : BSV_SUCCESS;
    }
    if (mark != BSV_PENDING && !run->job->dry_run) {
        BSV_TRY(bsv_output_write(&run->output, marks, index, 1, &(uint8_t){BSV_PENDING}, error));
        BSV_TRY(bsv_output_sync(&run->output, error));
    }
    return bsv_pending_add(&run->pending, (bsv_block){index, 1}, error);
}

bsv_code bsv_recover_ranges(bsv_run *run, const char *file, bool checks_input, bsv_error *error) {
    bsv_ranges *ranges = &run->ranges;
    bsv_layout layout = run->layout;
    run->is_folded = bsv_tally_recall(&run->earlier, &run->tally);
    if (run->is_folded)
        return bsv_layout_locate(file, &layout, &run->output.extents, error);
    const double part = bsv_record_number(&run->earlier, "part_terms"),
                 tile = bsv_record_number(&run->earlier, "tile_sums");
    ranges->part_terms = part > 0 && part < 0x1p62 ? (int64_t)part : 0;
    ranges->tile_sums = tile > 0 && tile < 0x1p62 ? (int64_t)tile : 0;
    if (!bsv_ranges_are_valid(ranges, &run->problem))
        return BSV_FAIL(error, BSV_INVALID, "its attributes are damaged");
    bsv_ranges_lay_out(ranges, &run->problem, &layout);
    BSV_TRY(bsv_layout_locate(file, &layout, &run->output.extents, error));
    const bool is_copy = !bsv_lineage_has_same_file(run);
    for (int64_t index = 0; index < bsv_range_count(ranges); index++)
        BSV_TRY(recover_range(run, index, is_copy, checks_input, error));
    return BSV_SUCCESS;
}
