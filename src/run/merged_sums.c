#include "run/merged_sums.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/system.h"
#include "run/json.h"

#define STRETCH_BYTES (32 * BSV_MIB)

/* What is known of one sum so far. */
typedef struct {
    double weight, noise; /* a weight up to `noise` has cancelled */
    double own_weight;    /* of the part at hand */
    bool is_empty;        /* that part adds nothing */
    uint8_t status;
    bool has_terms, was_skipped, has_overflowed;
} progress;

typedef struct {
    const bsv_transfer_target *to;
    bool is_mean, is_weighted, skips_failed, has_padding;
    int64_t first, count; /* the sums at hand */
    progress *sums;
    uint8_t *status;
    double *totals[BSV_MAX_DATASETS], *numbers;
} adder;

/* How the parts of a dataset combine. */
typedef enum { AS_VALUE, AS_COUNT, AS_LARGEST, AS_LEAST, NOT_AT_ALL } combination;

static combination combination_of(const bsv_dataset *dataset) {
    if (dataset->is_shared || dataset->content == BSV_STATUSES)
        return NOT_AT_ALL;
    if (strcmp(dataset->name, "residual") == 0)
        return AS_LARGEST;
    if (strcmp(dataset->name, "rcond") == 0)
        return AS_LEAST;
    return strcmp(dataset->name, "count") == 0 ? AS_COUNT : AS_VALUE;
}

static void lay_out(adder *self, int64_t count, bsv_arena *arena) {
    const bsv_layout *layout = self->to->layout;
    int64_t widest = 1;
    for (int i = 0; i < layout->dataset_count; i++) {
        const int64_t numbers = bsv_wide_numbers(&layout->datasets[i]);
        self->totals[i] = bsv_arena_take(arena, bsv_mul(count, numbers), sizeof(double));
        widest = bsv_max(widest, numbers);
    }
    self->numbers = bsv_arena_take(arena, bsv_mul(count, widest), sizeof(double));
    self->sums = bsv_arena_take(arena, count, sizeof *self->sums);
    self->status = bsv_arena_take(arena, count, 1);
}

static void start(const adder *self) {
    memset(self->sums, 0, (size_t)self->count * sizeof *self->sums);
    for (int i = 0; i < self->to->layout->dataset_count; i++) {
        const bsv_dataset *dataset = &self->to->layout->datasets[i];
        const combination way = combination_of(dataset);
        const bool starts_empty = way == AS_VALUE ? self->has_padding : way != AS_COUNT;
        bsv_fill(BSV_FLOAT64, self->totals[i], self->count * bsv_wide_numbers(dataset),
                 starts_empty ? NAN : 0, 0);
    }
}

/* A mean without terms, or of weights that are all 0, is not ok. That is no failure of the whole.
 */
static bsv_code add_heads(const adder *self, const bsv_part *part, bsv_error *error) {
    BSV_TRY(bsv_result_file_statuses(part->file, self->first, self->count, self->status, error));
    BSV_TRY(bsv_result_file_read(part->file, bsv_result_file_find(part->file, "count"), self->first,
                                 self->count, BSV_FLOAT64, false, self->numbers, error));
    json_t *weights = bsv_json_recorded(bsv_result_file_record(part->file), "weight_totals");
    for (int64_t i = 0; i < self->count; i++) {
        progress *sum = &self->sums[i];
        const json_t *totals = json_array_get(weights, (size_t)(self->first + i));
        const double noise = self->is_weighted ? bsv_json_to_real(json_array_get(totals, 1)) : 0;
        const double weight =
            self->is_weighted ? bsv_json_to_real(json_array_get(totals, 0)) : self->numbers[i];
        const bool is_empty = self->numbers[i] == 0 || (weight == 0 && noise == 0);
        const bool has_failed_term = self->is_weighted
                                         ? json_is_true(json_array_get(totals, 2))
                                         : part->census.tally.counts[BSV_NONFINITE] > 0;
        const bool lacks_only_terms =
            is_empty && self->status[i] == BSV_NONFINITE && !has_failed_term;
        if (sum->status == BSV_OK && bsv_is_failure(self->status[i]) && !lacks_only_terms)
            sum->status = self->status[i];
        sum->own_weight = self->is_mean ? weight : 1;
        sum->is_empty = is_empty;
        sum->weight += weight;
        sum->noise += noise;
        sum->has_terms |= self->numbers[i] > 0;
        sum->was_skipped |= self->status[i] == BSV_SKIPPED;
    }
    json_decref(weights);
    return BSV_SUCCESS;
}

/* With padding, NaN marks a number that no term of the part has. */
static void add_value(const adder *self, progress *sum, double *total, double value) {
    if (sum->is_empty || (self->has_padding && isnan(value)))
        return;
    const double before = self->has_padding && isnan(*total) ? 0 : *total;
    *total = before + sum->own_weight * value;
    sum->has_overflowed |= isnan(*total) || (isinf(*total) && isfinite(before) && isfinite(value));
}

static bsv_code add_part(const adder *self, const bsv_part *part, bsv_error *error) {
    BSV_TRY(add_heads(self, part, error));
    for (int i = 0; i < self->to->layout->dataset_count; i++) {
        const bsv_dataset *dataset = &self->to->layout->datasets[i];
        const combination way = combination_of(dataset);
        const int64_t numbers = bsv_wide_numbers(dataset);
        if (way == NOT_AT_ALL)
            continue;
        BSV_TRY(bsv_result_file_read(part->file, bsv_result_file_find(part->file, dataset->name),
                                     self->first, self->count, bsv_wide_type(dataset),
                                     self->to->by_columns, self->numbers, error));
        for (int64_t at = 0; at < self->count * numbers; at++) {
            double *total = &self->totals[i][at];
            if (way == AS_VALUE)
                add_value(self, &self->sums[at / numbers], total, self->numbers[at]);
            else if (way == AS_COUNT)
                *total += self->numbers[at];
            else
                *total = (way == AS_LARGEST ? fmax : fmin)(*total, self->numbers[at]);
        }
    }
    return BSV_SUCCESS;
}

/* Sets the final status of a sum, and returns the divisor of its numbers, or NaN. */
static double judge(const adder *self, progress *sum) {
    const bool is_skipped = !sum->has_terms && sum->was_skipped;
    const bool has_value =
        !sum->has_overflowed && !is_skipped && (!self->is_mean || fabs(sum->weight) > sum->noise);
    const bool is_kept = has_value && (sum->status == BSV_OK || self->skips_failed);
    if (sum->status == BSV_OK && !has_value)
        sum->status = is_skipped ? BSV_SKIPPED : BSV_NONFINITE;
    if (!is_kept)
        return NAN;
    return self->is_mean ? sum->weight : 1;
}

static bsv_code finish(const adder *self, json_t *weights, bsv_error *error) {
    const bsv_layout *layout = self->to->layout;
    for (int64_t k = 0; k < self->count; k++) {
        progress *sum = &self->sums[k];
        const bool has_failed = sum->status != BSV_OK;
        const double divisor = judge(self, sum);
        self->status[k] = sum->status;
        for (int i = 0; i < layout->dataset_count; i++) {
            const int64_t numbers = combination_of(&layout->datasets[i]) == AS_VALUE
                                        ? bsv_wide_numbers(&layout->datasets[i])
                                        : 0;
            for (int64_t at = k * numbers; at < (k + 1) * numbers; at++)
                self->totals[i][at] /= divisor;
        }
        if (self->is_weighted &&
            json_array_append_new(weights, json_pack("[oob]", bsv_json_real(sum->weight),
                                                     bsv_json_real(sum->noise), has_failed)) != 0)
            return BSV_OUT_OF_MEMORY(error);
    }
    for (int i = 0; i < layout->dataset_count; i++)
        if (layout->datasets[i].content == BSV_STATUSES)
            BSV_TRY(bsv_output_write(self->to->output, i, self->first, self->count, self->status,
                                     error));
        else if (!layout->datasets[i].is_shared)
            BSV_TRY(bsv_write_wide(self->to, i, self->first, self->count, self->totals[i], error));
    return BSV_SUCCESS;
}

static bsv_code add_parts(adder *self, const bsv_name_list *parts, bool joins, bsv_error *error) {
    bsv_code code = BSV_SUCCESS;
    for (int64_t i = 0; code == BSV_SUCCESS && i < parts->count; i++) {
        bsv_part part;
        code = bsv_part_open(&part, parts->names[i], joins, error);
        if (code == BSV_SUCCESS && !bsv_result_file_find(part.file, "count"))
            code = BSV_FAIL(error, BSV_INVALID, "%s lacks /count", parts->names[i]);
        if (code == BSV_SUCCESS && i == 0) {
            self->is_mean = bsv_part_has_means(&part);
            self->is_weighted = self->is_mean && bsv_part_has_option(&part, "weights");
            self->skips_failed = bsv_part_has_option(&part, "skip-failed");
            self->has_padding =
                bsv_part_has_option(&part, "sizes") && !bsv_part_has_option(&part, "histogram");
            start(self);
        }
        if (code == BSV_SUCCESS)
            code = add_part(self, &part, error);
        bsv_part_close(&part);
    }
    return code;
}

bsv_code bsv_merge_sums(const bsv_name_list *parts, bool joins, const bsv_transfer_target *to,
                        json_t *weights, bsv_error *error) {
    adder self = {.to = to};
    const int64_t sums = bsv_shape_count(&to->layout->batch);
    int64_t bytes = sizeof(progress);
    for (int i = 0; i < to->layout->dataset_count; i++)
        bytes =
            bsv_add(bytes, bsv_mul(bsv_wide_numbers(&to->layout->datasets[i]), 2 * sizeof(double)));
    const int64_t most = bsv_clamp(STRETCH_BYTES / bytes, 1, sums);
    bsv_arena arena = {0};
    void *memory = NULL;
    lay_out(&self, most, &arena);
    bsv_code code = bsv_allocate(arena.used, &memory, error);
    lay_out(&self, most, &(bsv_arena){.base = memory});
    for (; code == BSV_SUCCESS && self.first < sums; self.first += most) {
        self.count = bsv_min(most, sums - self.first);
        code = add_parts(&self, parts, joins, error);
        if (code == BSV_SUCCESS)
            code = finish(&self, weights, error);
    }
    free(memory);
    return code;
}
