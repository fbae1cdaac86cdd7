#include "run/folding.h"

#include <stdlib.h>

#include "base/system.h"
#include "io/amendment.h"
#include "run/census.h"
#include "run/json.h"
#include "run/results.h"

/* The sums are folded in stretches whose memory is about this size. */
#define STRETCH_BYTES (16 * BSV_MIB)

/* Creates the new file with the attributes of the old one, where `tally` replaces the sizes of the
 * ranges. `attributes` has room for one more than `record` has. */
static bsv_code create_like(const bsv_run *run, const bsv_record *record, const char *tally,
                            bsv_attribute *attributes, bsv_output *folded, bsv_error *error) {
    bsv_layout layout = run->layout;
    layout.attributes = attributes;
    if (layout.labelling)
        *layout.labelling->omitted.text = '\0';
    attributes[layout.attribute_count++] = (bsv_attribute){"tally", .text = tally};
    for (int i = 0; i < record->count; i++) {
        bsv_attribute each = record->attributes[i];
        if (strcmp(each.name, "resumed_with") == 0)
            each = (bsv_attribute){each.name, run->resumed_with.text,
                                   .capacity = sizeof run->resumed_with};
        if (strcmp(each.name, "part_terms") != 0 && strcmp(each.name, "tile_sums") != 0)
            attributes[layout.attribute_count++] = each;
    }
    return bsv_output_create_successor(&run->output, &layout, folded, error);
}

static bsv_code create_folded(const bsv_run *run, bsv_output *folded, bsv_error *error) {
    BSV_TRY(bsv_output_promote(&run->output, error));
    bsv_record record;
    bsv_code code = bsv_record_read(run->output.partial, &record, error);
    char *tally = bsv_tally_text(&run->tally);
    bsv_attribute *attributes = calloc((size_t)record.count + 1, sizeof *attributes);
    if (code != BSV_SUCCESS)
        bsv_error_prefix(error, "%s", run->output.partial);
    else if (!tally || !attributes)
        code = BSV_OUT_OF_MEMORY(error);
    else
        code = create_like(run, &record, tally, attributes, folded, error);
    free(attributes);
    free(tally);
    bsv_record_free(&record);
    return code;
}

/* The memory in which a stretch of sums is folded. */
typedef struct {
    bsv_sum_stage stage;
    bsv_batch sums;
    void *scratch; /* to turn results for MATLAB, or NULL if none is turned */
} workspace;

static workspace lay_out(const bsv_run *run, int64_t count, bsv_arena *arena) {
    workspace space = {
        .stage = bsv_part_stage_lay_out(&run->problem, count, bsv_part_count(&run->ranges), arena)};
    bsv_outcome_lay_out(&run->outcome, count, &space.sums, arena);
    const int64_t turning = bsv_results_turning_bytes(&run->outcome, run->layout.for_matlab);
    space.scratch = turning > 0 ? bsv_arena_take(arena, turning, 1) : NULL;
    return space;
}

static bsv_code write_sums(const bsv_run *run, const bsv_batch *sums, int64_t first,
                           const bsv_output *folded, bsv_error *error) {
    const int status = bsv_results_status_dataset(&run->outcome);
    for (int i = 0; i < run->outcome.result_count; i++) {
        const bool is_shared = run->layout.datasets[i].is_shared;
        if (!is_shared || first == 0)
            BSV_TRY(bsv_output_write(folded, i, first, is_shared ? 1 : sums->count,
                                     sums->results[i], error));
    }
    if (sums->residual)
        BSV_TRY(bsv_output_write(folded, status + 1, first, sums->count, sums->residual, error));
    return bsv_output_write(folded, status, first, sums->count, sums->status, error);
}

/* Whether the output records the divisor of each mean, which a merge needs. */
static bool records_weights(const bsv_run *run) {
    const bsv_summation *summation = &run->ranges.geometry.summation;
    return summation->is_mean && run->problem.operands[BSV_WEIGHTS].is_given &&
           (summation->axes & 1 || run->ranges.geometry.batch.rank == 0) &&
           summation->sums <= BSV_MOST_RECORDED_WEIGHTS;
}

/* Adds for each sum of the stretch its weight, the size below which that has cancelled, and whether
 * a term has failed. */
static json_t *add_weights(const bsv_run *run, const workspace *space, json_t *weights) {
    const double share = 4 * bsv_type_epsilon(run->problem.operands[BSV_WEIGHTS].type);
    for (int64_t i = 0; i < space->sums.count; i++) {
        const double *record = space->stage.totals + i * space->stage.width;
        weights =
            bsv_json_append(weights, json_pack("[oob]", bsv_json_real(record[BSV_RECORD_WEIGHT]),
                                               bsv_json_real(share * record[BSV_RECORD_MAGNITUDE]),
                                               record[BSV_RECORD_STATUS] != BSV_OK));
    }
    return weights;
}

static bsv_code write_weights(json_t *weights, const bsv_output *folded, bsv_error *error) {
    char *text = bsv_json_dump(json_incref(weights));
    const bsv_amendment amendment = {.attribute_count = 1,
                                     .attributes = &(bsv_attribute){"weight_totals", .text = text}};
    const bsv_code code = text ? bsv_amend(folded, &amendment, error) : BSV_OUT_OF_MEMORY(error);
    free(text);
    return code;
}

static bsv_code fold_stretch(const bsv_run *run, const workspace *space, int64_t first,
                             json_t **weights, const bsv_output *folded, bsv_error *error) {
    const bsv_ranges *ranges = &run->ranges;
    const int64_t parts = bsv_part_count(ranges), count = space->sums.count;
    const bsv_site host = {.threads = 1};
    bsv_queue queue = bsv_site_queue(&host, error);
    for (int64_t part = 0; part == 0 || part < parts; part++) {
        if (parts > 0)
            BSV_TRY(bsv_output_read(&run->output, ranges->first_dataset + BSV_PROGRESS_RECORDS,
                                    part * ranges->geometry.summation.sums + first, count,
                                    space->stage.leaves, error));
        BSV_TRY(bsv_add_part(&space->stage, count, part, parts, &queue));
    }
    if (records_weights(run))
        *weights = add_weights(run, space, *weights);
    BSV_TRY(
        bsv_finish_sums(&run->problem, &run->outcome, space->stage.totals, &space->sums, &queue));
    if (space->scratch)
        bsv_results_turn(&run->outcome, &space->sums, space->scratch);
    return write_sums(run, &space->sums, first, folded, error);
}

static bsv_code fill(const bsv_run *run, const bsv_output *folded, bsv_error *error) {
    const int64_t sums = run->ranges.geometry.summation.sums;
    const int64_t room = bsv_min(STRETCH_BYTES, bsv_budget_cap(run->job, &run->placement) / 4);
    const int64_t stretch = bsv_clamp(room / bsv_sum_bytes(&run->problem), 1, sums);
    bsv_arena arena = {0};
    void *memory = NULL;
    lay_out(run, stretch, &arena);
    BSV_TRY(bsv_allocate(arena.used, &memory, error));
    workspace space = lay_out(run, stretch, &(bsv_arena){.base = memory});
    json_t *weights = json_array();
    bsv_code code = bsv_results_write_rows(folded, &run->outcome, error);
    for (int64_t first = 0; code == BSV_SUCCESS && (first == 0 || first < sums); first += stretch) {
        space.sums.count = bsv_min(stretch, sums - first);
        code = fold_stretch(run, &space, first, &weights, folded, error);
    }
    if (code == BSV_SUCCESS && records_weights(run))
        code = write_weights(weights, folded, error);
    json_decref(weights);
    free(memory);
    return code;
}

bsv_code bsv_fold(bsv_run *run, bsv_error *error) {
    bsv_output folded = {.descriptor = -1};
    if (create_folded(run, &folded, error) || fill(run, &folded, error) ||
        bsv_output_promote(&folded, error)) {
        if (bsv_output_is_staged(&folded))
            bsv_output_discard(&folded);
        bsv_output_close(&folded);
        bsv_append(error->message, sizeof error->message,
                   "; all items are solved, and --resume finishes the sums");
        return error->code = BSV_FAILED;
    }
    bsv_output_close(&run->output);
    run->output = folded;
    run->output_bytes = bsv_output_bytes(&run->output);
    run->is_folded = true;
    return bsv_count_failed_sums(run, error);
}

static bsv_code count_failed(void *context, int64_t first, const bsv_batch *batch,
                             bsv_error *error) {
    (void)first;
    (void)error;
    for (int64_t i = 0; i < batch->count; i++)
        *(int64_t *)context += bsv_is_failure(batch->status[i]);
    return BSV_SUCCESS;
}

bsv_code bsv_count_failed_sums(bsv_run *run, bsv_error *error) {
    return bsv_results_scan(&run->output, &run->outcome, run->ranges.geometry.summation.sums, false,
                            count_failed, &run->failed_sums, error);
}
