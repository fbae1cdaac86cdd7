#include "run/census.h"

#include <math.h>
#include <string.h>

#include "run/json.h"

json_t *bsv_json_counts(const bsv_tally *tally) {
    json_t *counts = json_object();
    for (unsigned status = 0; status < BSV_FINAL_STATUS_COUNT; status++)
        counts = bsv_json_set(counts, bsv_status_name(status), json_integer(tally->counts[status]));
    return counts;
}

char *bsv_tally_text(const bsv_tally *tally) {
    json_t *counts = bsv_json_counts(tally), *failures = json_array();
    for (const bsv_failure *each = tally->failures; each < tally->failures + tally->failure_count;
         each++)
        failures =
            bsv_json_append(failures, json_pack("{s:I, s:s, s:o}", "item", (json_int_t)each->item,
                                                "status", bsv_status_name(each->status), "residual",
                                                bsv_json_real(each->residual)));
    json_t *all = json_pack("{s:o, s:o, s:o, s:I}", "status_counts", counts, "first_failures",
                            failures, "max_residual", bsv_json_real(tally->max_residual),
                            "rank_deficient", (json_int_t)tally->rank_deficient);
    char *text = json_dumps(all, 0);
    json_decref(all);
    return text;
}

static bsv_status status_named(const char *name) {
    unsigned status = BSV_FINAL_STATUS_COUNT - 1;
    while (status > BSV_NONFINITE && strcmp(bsv_status_name(status), name) != 0)
        status--;
    return status;
}

bool bsv_tally_recall(const bsv_record *record, bsv_tally *tally) {
    json_t *all = bsv_json_recorded(record, "tally");
    if (!all)
        return false;
    const json_t *failures = json_object_get(all, "first_failures");
    for (unsigned status = 0; status < BSV_FINAL_STATUS_COUNT; status++)
        tally->counts[status] =
            bsv_json_integer_at(json_object_get(all, "status_counts"), bsv_status_name(status));
    tally->failure_count = (int)bsv_min((int64_t)json_array_size(failures), BSV_LISTED_FAILURES);
    for (int i = 0; i < tally->failure_count; i++) {
        const json_t *each = json_array_get(failures, (size_t)i);
        tally->failures[i] = (bsv_failure){
            bsv_json_integer_at(each, "item"), status_named(bsv_json_text_at(each, "status")),
            (float)bsv_json_to_real(json_object_get(each, "residual"))};
    }
    tally->max_residual = (float)json_number_value(json_object_get(all, "max_residual"));
    tally->rank_deficient = bsv_json_integer_at(all, "rank_deficient");
    json_decref(all);
    return true;
}

bsv_code bsv_take_census(const bsv_result_file *file, bsv_census *census, bsv_error *error) {
    enum { STRETCH = 1 << 15 };
    uint8_t status[STRETCH];
    float residual[STRETCH];
    const bsv_record *record = bsv_result_file_record(file);
    const bsv_result_dataset *residuals = bsv_result_file_find(file, "residual");
    json_t *options = bsv_json_recorded(record, "options");
    const int64_t start = json_integer_value(json_array_get(json_object_get(options, "items"), 0));
    json_decref(options);
    *census = (bsv_census){.count = bsv_shape_count(bsv_result_file_batch(file))};
    for (int64_t first = 0; first < census->count; first += STRETCH) {
        const bsv_batch batch = {bsv_min(STRETCH, census->count - first), .status = status,
                                 .residual = residuals ? residual : NULL};
        BSV_TRY(bsv_result_file_statuses(file, first, batch.count, status, error));
        if (residuals)
            BSV_TRY(bsv_result_file_read(file, residuals, first, batch.count, BSV_FLOAT32, false,
                                         residual, error));
        bsv_tally_add(&census->tally, &(bsv_problem){0}, start + first, &batch);
    }
    census->failed = bsv_tally_failures(&census->tally);
    census->pending = census->count - bsv_tally_items(&census->tally);
    census->has_sums = bsv_tally_recall(record, &census->tally);
    return BSV_SUCCESS;
}

bsv_code bsv_refuse_pending(const bsv_result_file *file, const bsv_census *census,
                            bsv_error *error) {
    if (census->pending == 0)
        return BSV_SUCCESS;
    return BSV_FAIL(error, BSV_INVALID,
                    "%s is a partial file, with %lld item%s pending; finish it with --resume",
                    bsv_result_file_name(file), (long long)census->pending,
                    bsv_plural(census->pending));
}
