#include "run/history.h"

#include "run/json.h"

json_t *bsv_run_entry(const bsv_record *record, const char *action, int64_t items) {
    static const char *const copied[] = {"command", "input",  "started",     "version",
                                         "device",  "method", "resumed_with"};
    json_t *entry = json_pack("{s:s, s:I}", "action", action, "items", (json_int_t)items);
    for (size_t i = 0; i < sizeof copied / sizeof *copied; i++)
        if (*bsv_record_text(record, copied[i]))
            entry =
                bsv_json_set(entry, copied[i], bsv_json_text(bsv_record_text(record, copied[i])));
    return entry;
}

json_t *bsv_runs_of(const bsv_record *record, const char *action, int64_t items) {
    json_t *runs = bsv_json_recorded(record, "runs");
    if (json_array_size(runs) > 0)
        return runs;
    json_decref(runs);
    return bsv_json_append(json_array(), bsv_run_entry(record, action, items));
}

bool bsv_mixes_options(const json_t *runs, int64_t run) {
    return json_is_true(json_object_get(json_array_get(runs, (size_t)run), "mixes_options"));
}
