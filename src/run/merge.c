#include "run/merge.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/random.h"
#include "base/system.h"
#include "io/amendment.h"
#include "io/matlab.h"
#include "run/json.h"
#include "run/merged_history.h"
#include "run/merged_sums.h"
#include "run/other_files.h"
#include "run/part_order.h"
#include "run/provenance.h"

/* The attributes that are totals over the parts. */
static const char *const totalled[] = {"retries", "seconds_total", "seconds_read", "seconds_solve",
                                       "seconds_write"};
enum { TOTALS = sizeof totalled / sizeof *totalled };

typedef struct {
    const bsv_merge_request *request;
    bsv_files stamps; /* of the parts */
    bsv_part first;
    uint64_t shared_hash; /* of the first part */
    bsv_output output;

    /* What the parts add up to. */
    bsv_layout layout;
    bsv_shape input_batch;
    bsv_merged_labels labels;
    bsv_catalog catalog;
    int64_t *part_ends; /* in the rows of the catalog */
    bsv_merged_history history;
    bsv_tally tally;
    int64_t count; /* of the output's items */
    double totals[TOTALS];
    json_t *weights;
} merger;

/* Hashes the datasets that have no batch axes, such as /rows. */
static bsv_code hash_shared(const bsv_result_file *file, uint64_t *hash, bsv_error *error) {
    bsv_code code = BSV_SUCCESS;
    const bsv_result_dataset *each = NULL;
    for (int i = 0; code == BSV_SUCCESS && (each = bsv_result_file_dataset(file, i)); i++) {
        const int64_t bytes = bsv_mul(bsv_shape_count(&each->item), sizeof(double));
        void *numbers = NULL;
        if (!each->is_shared)
            continue;
        code = bsv_allocate(bytes, &numbers, error);
        if (code == BSV_SUCCESS &&
            !(code = bsv_result_file_read(file, each, 0, 1, BSV_FLOAT64, false, numbers, error)))
            bsv_mix(hash, numbers, bytes);
        free(numbers);
    }
    return code;
}

static bsv_code compare(merger *self, const bsv_part *part, bool is_first, bsv_error *error) {
    const bsv_record *record = bsv_result_file_record(part->file);
    const char *name = bsv_result_file_name(part->file),
               *first = bsv_result_file_name(self->first.file);
    const bsv_layout layout = bsv_result_file_layout(part->file, false);
    BSV_TRY(bsv_part_compare(&self->first,
                             &(bsv_part_form){name, bsv_record_text(record, "operation"),
                                              part->options, &layout, &part->input_batch},
                             error));
    if (part->items.given && !self->request->trust_input &&
        strcmp(bsv_record_text(record, "input_stamp"),
               bsv_record_text(bsv_result_file_record(self->first.file), "input_stamp")) != 0)
        return BSV_FAIL(error, BSV_INVALID,
                        "%s and %s are ranges of different inputs, or the input changed between "
                        "them; if it was only "
                        "copied, moved or touched, add --trust-input",
                        first, name);
    json_t *others = self->request->trust_input ? NULL : bsv_json_recorded(record, "other_files");
    const bsv_code code = bsv_compare_other_files(self->first.file, others, name, error);
    json_decref(others);
    BSV_TRY(code);
    BSV_TRY(bsv_compare_labels((bsv_labelled_part){first, self->first.has_first_axis},
                               (bsv_labelled_part){name, part->has_first_axis}, &layout,
                               &self->labels.coordinates_differ, error));
    uint64_t shared = 0;
    BSV_TRY(hash_shared(part->file, &shared, error));
    if (is_first)
        self->shared_hash = shared;
    return shared == self->shared_hash
               ? BSV_SUCCESS
               : BSV_FAIL(error, BSV_INVALID, "%s has other /rows than %s", name, first);
}

static bsv_code add_part(merger *self, const bsv_part *part, int64_t index, bsv_error *error) {
    BSV_TRY(compare(self, part, index == 0, error));
    BSV_TRY(bsv_history_add_part(&self->history, part,
                                 self->request->appends && index > 0 ? "append" : "solve",
                                 self->count, error));
    bsv_tally tally = part->census.tally;
    for (int i = 0; !part->items.given && i < tally.failure_count; i++)
        tally.failures[i].item += bsv_tally_items(&self->tally);
    bsv_tally_merge(&self->tally, &tally);
    for (int i = 0; i < TOTALS; i++)
        self->totals[i] += bsv_record_number(bsv_result_file_record(part->file), totalled[i]);
    self->count += part->census.count;
    if (!part->items.given && index > 0)
        self->input_batch.dims[0] += part->input_batch.dims[0];
    if (!part->items.given || index == 0)
        BSV_TRY(bsv_catalog_extend(&self->catalog, &part->catalog, self->catalog.rows, error));
    self->part_ends[index] = self->catalog.rows;
    return BSV_SUCCESS;
}

/* Copies the items of a part. Those of the earlier parts have been counted. */
static bsv_code copy_part(merger *self, const bsv_part *part, int64_t index, bsv_error *error) {
    const bool by_columns =
        self->layout.for_matlab || strcmp(bsv_json_text_at(part->options, "order"), "column") == 0;
    const bsv_transfer_target target = {&self->output, &self->layout, by_columns};
    if (index == 0)
        BSV_TRY(bsv_transfer_shared(part->file, &target, error));
    if (part->shares_sums)
        return index == 0 ? bsv_merge_sums(self->request->parts, self->request->joins, &target,
                                           self->weights, error)
                          : BSV_SUCCESS;
    BSV_TRY(bsv_transfer_items(part->file, 0, part->census.count, &target, self->count, error));
    self->count += part->census.count;
    return BSV_SUCCESS;
}

typedef bsv_code part_visitor(merger *self, const bsv_part *part, int64_t index, bsv_error *error);

static bsv_code visit_parts(merger *self, int64_t count, part_visitor *visit, bsv_error *error) {
    bsv_code code = BSV_SUCCESS;
    self->count = 0;
    for (int64_t i = 0; code == BSV_SUCCESS && i < count; i++) {
        bsv_part part;
        code = bsv_part_open(&part, self->request->parts->names[i], self->request->joins, error);
        if (code == BSV_SUCCESS)
            code = bsv_file_check_name(
                bsv_files_find(&self->stamps, self->request->parts->names[i]), error);
        if (code == BSV_SUCCESS)
            code = visit(self, &part, i, error);
        bsv_part_close(&part);
    }
    return code;
}

static void lay_out(merger *self) {
    const bsv_part *first = &self->first;
    const bool for_matlab = self->request->appends ? bsv_result_file_is_for_matlab(first->file)
                                                   : bsv_names_matlab_file(self->request->output);
    self->layout = bsv_result_file_layout(first->file, for_matlab);
    self->layout.batch = first->batch;
    self->layout.catalog = self->catalog.rows > 0 ? &self->catalog : NULL;
    self->labels.part = bsv_result_file_name(first->file);
    self->labels.layout = &self->layout;
    self->labels.restores_axes = first->items.given;
    if (first->shares_sums)
        return;
    if (first->items.given)
        self->layout.batch = self->input_batch;
    else
        self->layout.batch.dims[0] = self->input_batch.dims[0];
    self->labels.changed_axes = first->items.given ? self->input_batch.rank : 1;
}

static bsv_code add_own_run(merger *self, bsv_error *error) {
    char started[BSV_TIME_BYTES];
    BSV_TRY(bsv_time_text(started, error));
    json_t *entry = json_pack("{s:s, s:o, s:s, s:s, s:I}", "action", "merge", "command",
                              bsv_json_text(self->request->command), "started", started, "version",
                              bsv_version(), "parts", (json_int_t)self->request->parts->count);
    return json_array_append_new(self->history.runs, entry) == 0 ? BSV_SUCCESS
                                                                 : BSV_OUT_OF_MEMORY(error);
}

/* The file has the attributes of the first part. This replaces those that describe the whole. */
static bsv_code complete(merger *self, bsv_error *error) {
    static const char *const names[] = {"options", "results", "input_batch",
                                        "runs",    "tally",   "weight_totals"};
    enum { TEXTS = sizeof names / sizeof *names };
    char *texts[TEXTS] = {bsv_json_dump(json_incref(self->first.options)),
                          bsv_json_dump(bsv_json_results(&self->layout)),
                          bsv_json_dump(bsv_json_shape(&self->input_batch)),
                          bsv_json_dump(json_incref(self->history.runs)),
                          bsv_tally_text(&self->tally),
                          json_array_size(self->weights) > 0
                              ? bsv_json_dump(json_incref(self->weights))
                              : strdup("")};
    const int used = self->first.census.has_sums ? TEXTS : TEXTS - 2;
    bsv_attribute attributes[TEXTS + TOTALS + 4] = {
        {"format_version", .is_integer = true, .integer = BSV_FORMAT_VERSION},
        {"batch_rank", .is_integer = true, .integer = self->layout.batch.rank}};
    int count = 2;
    bsv_code code = BSV_SUCCESS;
    for (int i = 0; i < used; i++)
        if (!(attributes[count++] = (bsv_attribute){names[i], .text = texts[i]}).text)
            code = BSV_OUT_OF_MEMORY(error);
    for (int i = 0; i < TOTALS; i++)
        attributes[count++] = (bsv_attribute){
            totalled[i], .is_integer = i == 0,
            .integer = (int64_t)fmin(fmax(self->totals[i], 0), 0x1p62), .real = self->totals[i]};
    if (self->layout.catalog)
        attributes[count++] = (bsv_attribute){"input_file", .text = "{}"};
    if (!self->request->appends)
        attributes[count++] = (bsv_attribute){"command", .text = self->request->command};
    const bsv_amendment amendment = {self->layout.for_matlab,
                                     count,
                                     attributes,
                                     .redone = &self->history.redone,
                                     .labels = &self->labels,
                                     .predecessor =
                                         self->request->appends ? self->request->output : NULL};
    if (code == BSV_SUCCESS)
        code = bsv_amend(&self->output, &amendment, error);
    for (int i = 0; i < TEXTS; i++)
        free(texts[i]);
    return code;
}

static bsv_code examine(merger *self, bsv_error *error) {
    const bsv_merge_request *request = self->request;
    bsv_name_list *parts = request->parts;
    BSV_TRY(
        bsv_output_name(&self->output, request->output, request->force || request->appends, error));
    self->output.is_derived = true;
    for (int64_t i = 0; i < parts->count; i++) {
        bsv_file *stamped = NULL;
        BSV_TRY(bsv_files_add(&self->stamps, parts->names[i], &stamped, error));
        if (!request->appends)
            BSV_TRY(bsv_output_check_distinct(&self->output, parts->names[i], error));
    }
    BSV_TRY(bsv_output_check(&self->output, 0, error));
    BSV_TRY(bsv_order_parts(parts, self->request->joins, request->keeps_order, error));
    BSV_TRY(bsv_part_open(&self->first, parts->names[0], self->request->joins, error));
    self->input_batch = self->first.input_batch;
    BSV_TRY(
        bsv_allocate(parts->count * (int64_t)sizeof(int64_t), (void **)&self->part_ends, error));
    BSV_TRY(visit_parts(self, parts->count, add_part, error));
    BSV_TRY(bsv_refuse_repeated_file(&self->catalog, self->part_ends, request->trust_input, error));
    lay_out(self);
    return request->appends ? BSV_SUCCESS : add_own_run(self, error);
}

static bsv_code write_all(merger *self, bsv_error *error) {
    const bsv_record *record = bsv_result_file_record(self->first.file);
    self->layout.attributes = record->attributes;
    self->layout.attribute_count = record->count;
    BSV_TRY(bsv_output_check(&self->output, bsv_layout_bytes(&self->layout), error));
    BSV_TRY(bsv_output_create(&self->output, &self->layout, error));
    BSV_TRY(visit_parts(self, self->first.shares_sums ? 1 : self->request->parts->count, copy_part,
                        error));
    BSV_TRY(complete(self, error));
    BSV_TRY(bsv_files_check(&self->stamps, error));
    return bsv_output_publish(&self->output, error);
}

bsv_code bsv_merge(const bsv_merge_request *request, bsv_error *error) {
    merger self = {request, .output.descriptor = -1, .history.runs = json_array(),
                   .weights = json_array()};
    bsv_code code =
        self.history.runs && self.weights ? examine(&self, error) : BSV_OUT_OF_MEMORY(error);
    if (code == BSV_SUCCESS)
        code = write_all(&self, error);
    if (bsv_output_is_staged(&self.output))
        bsv_output_discard(&self.output);
    bsv_output_close(&self.output);
    bsv_part_close(&self.first);
    bsv_files_free(&self.stamps);
    bsv_catalog_free(&self.catalog);
    free(self.part_ends);
    bsv_redone_free(&self.history.redone);
    json_decref(self.history.runs);
    json_decref(self.weights);
    return code;
}
