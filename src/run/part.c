#include "run/part.h"

#include <string.h>

#include "core/stage_values.h"
#include "run/json.h"
#include "run/option_comparison.h"

bool bsv_part_has_option(const bsv_part *part, const char *name) {
    const json_t *value = json_object_get(part->options, name);
    return value && !json_is_null(value) && !json_is_false(value);
}

bool bsv_part_has_means(const bsv_part *part) {
    return !bsv_part_has_option(part, "sum-over");
}

static const char *axes_option(const bsv_part *part) {
    return bsv_part_has_means(part) ? "mean-over" : "sum-over";
}

/* Sets `shares_sums`. With `adds_axis`, it renumbers the listed axes for a new first one. */
static bsv_code read_summed_axes(bsv_part *part, bool adds_axis, bsv_error *error) {
    const char *text = bsv_json_text_at(part->options, axes_option(part));
    part->shares_sums = !*text || strcmp(text, "all") == 0 || part->items.given;
    if (part->shares_sums)
        return BSV_SUCCESS;
    int64_t axes[BSV_MAX_RANK];
    bsv_text listed = {""};
    const int64_t count = bsv_min(bsv_parse_integers(text, axes, BSV_MAX_RANK), BSV_MAX_RANK);
    for (int64_t i = 0; i < count; i++) {
        axes[i] = bsv_add(axes[i], adds_axis && axes[i] >= 0);
        part->shares_sums |= axes[i] == 0 || axes[i] == -part->input_batch.rank;
        bsv_append(listed.text, sizeof listed.text, "%s%lld", i ? "," : "", (long long)axes[i]);
    }
    if (adds_axis &&
        json_object_set_new(part->options, axes_option(part), json_string(listed.text)) != 0)
        return BSV_OUT_OF_MEMORY(error);
    return BSV_SUCCESS;
}

/* Outputs of version 0.1.0 record only the path of their input. */
static bsv_code catalog_single_file(bsv_part *part, bsv_error *error) {
    const bsv_record *record = bsv_result_file_record(part->file);
    const char *path = bsv_record_text(record, "input");
    const bsv_attribute own[] = {
        {BSV_FILE_COLUMN, .text = path},
        {BSV_PATH_COLUMN, .text = path},
        {BSV_VERSION_COLUMN, .is_integer = true},
        {BSV_LENGTH_COLUMN, .is_integer = true, .integer = part->input_batch.dims[0]}};
    for (size_t i = 0; i < sizeof own / sizeof *own; i++)
        BSV_TRY(bsv_catalog_put(&part->catalog, 0, &own[i], error));
    json_t *row = bsv_json_recorded(record, "input_file");
    bsv_code code = BSV_SUCCESS;
    for (void *at = json_object_iter(row); at && code == BSV_SUCCESS;
         at = json_object_iter_next(row, at)) {
        const json_t *value = json_object_iter_value(at);
        const bsv_attribute cell = {
            json_object_iter_key(at), json_string_value(value),  0,
            json_is_integer(value),   json_integer_value(value), bsv_json_to_real(value)};
        code = bsv_catalog_put(&part->catalog, 0, &cell, error);
    }
    json_decref(row);
    return code;
}

static bsv_code read_shapes(bsv_part *part, bsv_error *error) {
    const json_t *items = json_object_get(part->options, "items");
    json_t *recorded = bsv_json_recorded(bsv_result_file_record(part->file), "input_batch");
    const bool is_recorded = json_is_array(recorded);
    part->batch = *bsv_result_file_batch(part->file);
    part->input_batch = is_recorded ? bsv_json_to_shape(recorded) : part->batch;
    json_decref(recorded);
    part->items = (bsv_range){json_is_array(items), json_integer_value(json_array_get(items, 0)),
                              json_integer_value(json_array_get(items, 1))};
    if (!is_recorded && (part->items.given || part->census.has_sums))
        return BSV_FAIL(error, BSV_INVALID,
                        "an earlier version made it, which did not record the shape of its input; "
                        "solve those items again");
    if (part->input_batch.rank == BSV_MAX_RANK ||
        bsv_shape_count(&part->input_batch) == BSV_TOO_LARGE ||
        bsv_tally_items(&part->census.tally) != (part->items.given
                                                     ? part->items.stop - part->items.start
                                                     : bsv_shape_count(&part->input_batch)))
        return BSV_FAIL(error, BSV_INVALID, "its attributes do not go with its /status");
    return json_object_set_new(part->options, "items", json_null()) == 0 ? BSV_SUCCESS
                                                                         : BSV_OUT_OF_MEMORY(error);
}

static bsv_code refuse_unknown_divisors(const bsv_part *part, bsv_error *error) {
    if (!part->shares_sums || !bsv_part_has_means(part))
        return BSV_SUCCESS;
    if (bsv_part_has_option(part, "sizes") && !bsv_part_has_option(part, "histogram"))
        return BSV_FAIL(error, BSV_INVALID,
                        "each number of a mean over different sizes has a divisor of its own, "
                        "which is not stored, so nothing can be added to it; use --sum-over, or "
                        "solve all in one run");
    if (bsv_part_has_option(part, "weights") &&
        !*bsv_record_text(bsv_result_file_record(part->file), "weight_totals"))
        return BSV_FAIL(error, BSV_INVALID,
                        "it has more than %d weighted means, whose divisors are not stored, so "
                        "nothing can be added to them; use --sum-over, or solve all in one run",
                        BSV_MOST_RECORDED_WEIGHTS);
    return BSV_SUCCESS;
}

static bsv_code describe(bsv_part *part, bool joins, bsv_error *error) {
    part->options = bsv_json_recorded(bsv_result_file_record(part->file), "options");
    if (!json_is_object(part->options))
        return BSV_FAIL(error, BSV_INVALID, "its options are damaged");
    BSV_TRY(read_shapes(part, error));
    const bool is_single = part->catalog.rows == 0 && !part->items.given;
    const bool adds_axis = is_single && (!joins || part->input_batch.rank == 0);
    if (adds_axis)
        part->input_batch = bsv_shape_padded(&part->input_batch, part->input_batch.rank + 1);
    if (part->census.has_sums)
        BSV_TRY(read_summed_axes(part, adds_axis, error));
    part->has_first_axis = !adds_axis && !part->shares_sums;
    if (adds_axis && !part->shares_sums)
        part->batch = bsv_shape_padded(&part->batch, part->batch.rank + 1);
    if (is_single && joins && json_object_set_new(part->options, "join", json_true()) != 0)
        return BSV_OUT_OF_MEMORY(error);
    if (is_single)
        BSV_TRY(catalog_single_file(part, error));
    return refuse_unknown_divisors(part, error);
}

bsv_code bsv_part_open(bsv_part *part, const char *name, bool joins, bsv_error *error) {
    *part = (bsv_part){0};
    BSV_TRY(bsv_result_file_open(name, &part->file, error));
    BSV_TRY(bsv_take_census(part->file, &part->census, error));
    BSV_TRY(bsv_refuse_pending(part->file, &part->census, error));
    BSV_TRY(bsv_result_file_catalog(part->file, &part->catalog, error));
    return describe(part, joins, error) ? bsv_error_prefix(error, "%s", name) : BSV_SUCCESS;
}

void bsv_part_close(bsv_part *part) {
    bsv_result_file_close(part->file);
    json_decref(part->options);
    bsv_catalog_free(&part->catalog);
    *part = (bsv_part){0};
}

static bsv_text dataset_text(const bsv_layout *layout, const char *name) {
    bsv_text text = {""};
    for (const bsv_dataset *each = layout->datasets;
         each < layout->datasets + layout->dataset_count; each++)
        if (strcmp(each->name, name) == 0)
            bsv_append(text.text, sizeof text.text, "%s %s", bsv_dataset_type_name(each),
                       bsv_shape_text(&each->item).text);
    return *text.text ? text : (bsv_text){"missing"};
}

static bsv_code compare_datasets(const bsv_part *part, const bsv_part_form *other,
                                 bsv_error *error) {
    const bsv_layout own = bsv_result_file_layout(part->file, false);
    const bsv_layout *both[] = {&own, other->layout};
    for (int side = 0; side < 2; side++)
        for (int i = 0; i < both[side]->dataset_count; i++) {
            const char *name = both[side]->datasets[i].name;
            const bsv_text expected = dataset_text(&own, name),
                           found = dataset_text(other->layout, name);
            if (strcmp(expected.text, found.text) != 0)
                return BSV_FAIL(error, BSV_INVALID, "an item of /%s is %s for %s, and %s for %s",
                                name, found.text, other->name, expected.text,
                                bsv_result_file_name(part->file));
        }
    return BSV_SUCCESS;
}

bsv_code bsv_part_compare_operation(const bsv_part *part, const char *other_name,
                                    const char *operation, bsv_error *error) {
    const char *own = bsv_record_text(bsv_result_file_record(part->file), "operation");
    if (strcmp(own, operation) == 0)
        return BSV_SUCCESS;
    return BSV_FAIL(error, BSV_INVALID, "the operation is %s for %s, and %s for %s", operation,
                    other_name, own, bsv_result_file_name(part->file));
}

bsv_code bsv_part_compare(const bsv_part *part, const bsv_part_form *other, bsv_error *error) {
    const char *name = bsv_result_file_name(part->file);
    BSV_TRY(bsv_part_compare_operation(part, other->name, other->operation, error));
    const char *option = bsv_differing_option(part->options, other->options, false);
    const bool may_follow = option && (!strcmp(option, "tolerance") || !strcmp(option, "rcond") ||
                                       !strcmp(option, "subset"));
    if (!option || may_follow) /* from another size, which is then the cause */
        BSV_TRY(compare_datasets(part, other, error));
    if (option && strcmp(option, "method") == 0)
        return BSV_FAIL(error, BSV_INVALID,
                        "A stayed sparse for one of %s and %s, and was expanded for the other; "
                        "give both jobs the same --method",
                        other->name, name);
    if (option)
        return BSV_FAIL(
            error, BSV_INVALID, "--%s is %s for %s, and %s for %s; the options must be the same%s",
            option, bsv_recorded_value_text(json_object_get(other->options, option)).text,
            other->name, bsv_recorded_value_text(json_object_get(part->options, option)).text, name,
            strcmp(option, axes_option(part)) == 0
                ? ", and count the axes of all files together, of which 0 is theirs"
                : "");
    bsv_shape batch = *other->input_batch;
    if (!part->items.given)
        batch.dims[0] = part->input_batch.dims[0];
    if (bsv_shape_equal(&batch, &part->input_batch))
        return BSV_SUCCESS;
    return BSV_FAIL(error, BSV_INVALID,
                    "the batch has shape %s for %s, and %s for %s; only the first axis, that of "
                    "the files, may differ",
                    bsv_shape_text(other->input_batch).text, other->name,
                    bsv_shape_text(&part->input_batch).text, name);
}
