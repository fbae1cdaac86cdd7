/* Builds the report of `inspect` on many files. It is that of one file, with the batch of all, and
 * with a fault for each array that another file has in another form. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/random.h"
#include "cli/inspection.h"
#include "io/survey.h"
#include "run/json.h"

typedef struct {
    bool joins;
    const char *file, *first_file;
    json_t *arrays; /* for each path: its form, the files that have it, its length, and any fault */
    const json_t *largest;     /* the entry of the first file's array with the most items */
    int64_t most_items, items; /* of that array, in the first file and in the file at hand */
} comparison;

static bsv_text form_of(const bsv_surveyed *found, bool joins) {
    bsv_text form = {""};
    if (found->fault)
        return (bsv_text){"unreadable"};
    const bool is_joined = joins && found->batch.rank > 0;
    const bsv_shape shape = bsv_shape_trailing(&found->stored, found->stored.rank - is_joined);
    bsv_append(form.text, sizeof form.text, "%s %s%s by %s", bsv_type_name(found->type),
               is_joined ? "items of " : "", bsv_shape_text(&shape).text,
               found->by_columns ? "columns" : "rows");
    if (!found->pattern)
        return form;
    uint64_t hash = 0;
    bsv_mix(&hash, found->pattern->row_start,
            (found->pattern->rows + 1) * (int64_t)sizeof(int32_t));
    bsv_mix(&hash, found->pattern->column, found->pattern->count * (int64_t)sizeof(int32_t));
    bsv_append(form.text, sizeof form.text, ", with the pattern %08x of %d entries", (unsigned)hash,
               found->pattern->count);
    return form;
}

static bsv_code compare_array(void *context, const bsv_surveyed *found, bsv_error *error) {
    comparison *self = context;
    const bsv_text form = form_of(found, self->joins);
    char *path = bsv_valid_utf8(found->path);
    json_t *known = json_incref(json_object_get(self->arrays, path));
    if (!known && self->file == self->first_file)
        known = json_pack("{s:s}", "form", form.text);
    if (known && self->file == self->first_file &&
        bsv_shape_count(&found->batch) > self->most_items) {
        self->most_items = bsv_shape_count(&found->batch);
        self->largest = known;
    }
    if (known == self->largest)
        self->items = bsv_shape_count(&found->batch);
    if (known) {
        char fault[2 * PATH_MAX] = "";
        bsv_append(fault, sizeof fault, "in %s it is %s, and in %s %s", self->file, form.text,
                   self->first_file, bsv_json_text_at(known, "form"));
        if (strcmp(form.text, bsv_json_text_at(known, "form")) != 0 &&
            !json_object_get(known, "fault"))
            known = bsv_json_set(known, "fault", bsv_json_text(fault));
        const int64_t length = self->joins && found->batch.rank > 0 ? found->batch.dims[0] : 1;
        known = bsv_json_set(known, "length",
                             json_integer(bsv_add(bsv_json_integer_at(known, "length"), length)));
        known = bsv_json_set(known, "files", json_integer(bsv_json_integer_at(known, "files") + 1));
        self->arrays = bsv_json_set(self->arrays, path, known);
    }
    free(path);
    return self->arrays ? BSV_SUCCESS : BSV_OUT_OF_MEMORY(error);
}

/* Gives one array of the report the batch of all files, and their faults. */
static bool widen(const comparison *self, int64_t files, json_t *array) {
    const json_t *known = json_object_get(self->arrays, bsv_json_text_at(array, "path"));
    json_t *faults = json_object_get(array, "faults"), *batch = json_object_get(array, "batch");
    const int64_t lacking = files - bsv_json_integer_at(known, "files");
    const bool is_joined = self->joins && json_array_size(batch) > 0;
    if (json_object_get(known, "fault") &&
        json_array_append(faults, json_object_get(known, "fault")) != 0)
        return false;
    if (lacking > 0 && json_array_append_new(
                           faults, json_sprintf("%" PRId64 " of the files lack it", lacking)) != 0)
        return false;
    return !batch || (is_joined ? json_array_set : json_array_insert)(
                         batch, 0, json_object_get(known, "length")) == 0;
}

static bsv_code inspect_files(const bsv_settings *settings, const bsv_name_list *files,
                              int64_t item, comparison *self, json_t **report, bsv_error *error) {
    bsv_settings shown = *settings;
    int64_t own_item = -1, items = 0;
    shown.arguments[0] = self->first_file = files->names[0];
    for (int64_t i = 0; i < files->count; i++, items += self->items) {
        bsv_survey survey = {settings->job.input, -1, compare_array, self};
        survey.input.file = self->file = files->names[i];
        self->items = 0;
        BSV_TRY(bsv_survey_file(&survey, error));
        if (item >= items && item < items + self->items) {
            shown.arguments[0] = self->file;
            own_item = item - items;
        }
    }
    if (item >= items)
        return BSV_FAIL(error, BSV_INVALID,
                        "%s has %" PRId64 " items, numbered from 0, and --item is %" PRId64,
                        settings->arguments[0], items, item);
    BSV_TRY(bsv_inspect_input(&shown, own_item, report, error));
    const json_t *arrays = json_object_get(*report, "arrays");
    for (size_t i = 0; i < json_array_size(arrays); i++)
        if (!widen(self, files->count, json_array_get(arrays, i)))
            return BSV_OUT_OF_MEMORY(error);
    *report = bsv_json_set(*report, "files", json_integer(files->count));
    return BSV_SUCCESS;
}

bsv_code bsv_inspect_campaign(const bsv_settings *settings, int64_t item, json_t **report,
                              bsv_error *error) {
    bsv_name_list files = {0};
    comparison self = {settings->job.input.joins, .arrays = json_object(), .most_items = -1};
    bsv_code code = bsv_name_list_expand(&files, settings->arguments[0], NULL, error);
    if (code == BSV_SUCCESS)
        code = inspect_files(settings, &files, item, &self, report, error);
    json_decref(self.arrays);
    bsv_name_list_free(&files);
    return code;
}
