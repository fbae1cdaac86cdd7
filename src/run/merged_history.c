#include "run/merged_history.h"

#include "run/history.h"
#include "run/option_comparison.h"

/* Gives the options of a redo the axes of the merged output. */
static bool adapt_run(json_t *run, const bsv_part *part) {
    static const char *const of_axes[] = {"items", "join", "mean-over", "sum-over"};
    json_t *options = json_object_get(run, "options");
    for (size_t i = 0; options && i < sizeof of_axes / sizeof *of_axes; i++) {
        json_t *value = json_object_get(part->options, of_axes[i]);
        if (value && json_object_set(options, of_axes[i], value) != 0)
            return false;
    }
    return !options || !part->shares_sums || !bsv_differing_option(options, part->options, false) ||
           json_object_set_new(run, "mixes_options", json_true()) == 0;
}

/* Unites two lists of the same sums. Of two runs for one sum, one that mixes options is kept. */
static bsv_code unite(const bsv_merged_history *history, const bsv_redone *own, bsv_redone *both,
                      bsv_error *error) {
    const bsv_redone *old = &history->redone;
    for (int64_t i = 0, j = 0; i < old->count || j < own->count;) {
        const int64_t of_old = i < old->count ? old->items[i] : INT64_MAX,
                      of_own = j < own->count ? own->items[j] : INT64_MAX;
        const bool keeps_old =
            of_old < of_own || (of_old == of_own && bsv_mixes_options(history->runs, old->runs[i]));
        BSV_TRY(bsv_redone_add(both, bsv_min(of_old, of_own),
                               keeps_old ? old->runs[i] : own->runs[j], error));
        i += of_old <= of_own;
        j += of_own <= of_old;
    }
    return BSV_SUCCESS;
}

static bsv_code add_redone(bsv_merged_history *history, const bsv_part *part, int64_t first,
                           const bsv_redone *own, bsv_error *error) {
    for (int64_t i = 0; !part->shares_sums && i < own->count; i++)
        BSV_TRY(bsv_redone_add(&history->redone, first + own->items[i], own->runs[i], error));
    if (!part->shares_sums || own->count == 0)
        return BSV_SUCCESS;
    bsv_redone both = {0};
    const bsv_code code = unite(history, own, &both, error);
    bsv_redone_free(&history->redone);
    history->redone = both;
    return code;
}

bsv_code bsv_history_add_part(bsv_merged_history *history, const bsv_part *part, const char *action,
                              int64_t first, bsv_error *error) {
    const int64_t earlier_runs = (int64_t)json_array_size(history->runs);
    json_t *runs = bsv_runs_of(bsv_result_file_record(part->file), action,
                               bsv_tally_items(&part->census.tally));
    bool is_added = json_array_extend(history->runs, runs) == 0;
    for (size_t i = 0; i < json_array_size(runs); i++)
        is_added &= adapt_run(json_array_get(runs, i), part);
    json_decref(runs);
    bsv_redone own = {0};
    bsv_code code =
        is_added ? bsv_result_file_redone(part->file, &own, error) : BSV_OUT_OF_MEMORY(error);
    for (int64_t i = 0; code == BSV_SUCCESS && i < own.count; i++)
        own.runs[i] += earlier_runs;
    if (code == BSV_SUCCESS)
        code = add_redone(history, part, first, &own, error);
    bsv_redone_free(&own);
    return code;
}
