#include "run/comparison.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/system.h"
#include "stages/queue.h"

/* Two algorithms show the size of the rounding errors only roughly, so a third may be off by this
 * many times their difference. */
#define NOISE_MARGIN 1000.0

static bsv_code check_rows(const bsv_stored_results *stored, bsv_error *error) {
    const bsv_stages *stages = &stored->outcome->stages;
    const bsv_result_dataset *dataset = bsv_result_file_find(stored->file, "rows");
    if (!stages->rows)
        return BSV_SUCCESS;
    bool are_same = dataset && bsv_shape_count(&dataset->item) == stages->row_count;
    double *rows = NULL;
    BSV_TRY(bsv_allocate(stages->row_count * (int64_t)sizeof *rows, (void **)&rows, error));
    const bsv_code code = are_same ? bsv_result_file_read(stored->file, dataset, 0, 1, BSV_FLOAT64,
                                                          false, rows, error)
                                   : BSV_SUCCESS;
    for (int64_t i = 0; code == BSV_SUCCESS && are_same && i < stages->row_count; i++)
        are_same = rows[i] == (double)stages->rows[i];
    free(rows);
    BSV_TRY(code);
    return are_same ? BSV_SUCCESS
                    : BSV_FAIL(error, BSV_INVALID, "its /rows are not those of its option --rows");
}

bsv_code bsv_find_stored_results(bsv_stored_results *stored, int64_t count, bsv_error *error) {
    const int64_t found = bsv_shape_count(bsv_result_file_batch(stored->file));
    if (found != count)
        return BSV_FAIL(error, BSV_INVALID,
                        "it has %" PRId64 " items, and the input gives %" PRId64, found, count);
    for (int i = 0; i < stored->outcome->result_count; i++) {
        const bsv_result *result = &stored->outcome->results[i];
        const bsv_result_dataset *dataset = bsv_result_file_find(stored->file, result->name);
        if (!dataset || bsv_shape_count(&dataset->item) != bsv_shape_count(&result->shape))
            return BSV_FAIL(error, BSV_INVALID,
                            "it has no /%s with items of shape %s, as the input calls for",
                            result->name, bsv_shape_text(&result->shape).text);
        stored->datasets[i] = dataset;
    }
    return check_rows(stored, error);
}

static bsv_type double_type(const bsv_result *result) {
    return bsv_type_of(bsv_type_is_complex(result->type), true);
}

bsv_problem bsv_in_double(const bsv_problem *outcome) {
    bsv_problem wide = *outcome;
    for (int i = 0; i < wide.result_count; i++)
        wide.results[i].type = double_type(&wide.results[i]);
    return wide;
}

bsv_code bsv_read_stored_results(const bsv_stored_results *stored, int64_t first,
                                 const bsv_batch *batch, bsv_error *error) {
    const bsv_problem *outcome = stored->outcome;
    /* The statuses come first, because a job that is still running writes them last. */
    BSV_TRY(bsv_result_file_statuses(stored->file, first, batch->count, batch->status, error));
    for (int i = 0; i < outcome->result_count; i++) {
        const bool is_shared = stored->datasets[i]->is_shared;
        BSV_TRY(bsv_result_file_read(stored->file, stored->datasets[i], is_shared ? 0 : first,
                                     is_shared ? 1 : batch->count,
                                     double_type(&outcome->results[i]),
                                     outcome->options.column_major, batch->results[i], error));
    }
    return BSV_SUCCESS;
}

/* Describes a result as one row for each item. */
static bsv_items row_of(const bsv_problem *outcome, const bsv_batch *batch, int index,
                        bsv_type type) {
    const bsv_result *result = &outcome->results[index];
    bsv_items items =
        bsv_packed_items(batch->results[index], type, 1, bsv_shape_count(&result->shape), false);
    if (result->derivation == BSV_AS_EDGES)
        items.item_step = 0;
    return items;
}

double bsv_largest_of_result(const bsv_problem *problem, const bsv_batch *batch, int result) {
    const bsv_items numbers = row_of(problem, batch, result, problem->results[result].type);
    double largest = 0;
    for (int64_t at = 0; at < batch->count * numbers.item_step; at++) {
        const double size = bsv_size(bsv_load(&numbers, 0, 0, at));
        largest = isfinite(size) ? bsv_larger(size, largest) : largest;
    }
    return largest;
}

/* Returns the size of a − b, which is 0 for equal infinities, and infinite if either is NaN. */
static double distance(bsv_number a, bsv_number b) {
    if (a.re == b.re && a.im == b.im)
        return 0;
    const double size = fabs(a.re - b.re) + fabs(a.im - b.im);
    return isnan(size) ? INFINITY : size;
}

static double difference_in(const bsv_problem *outcome, int result, const bsv_batch *stored,
                            int64_t index, const bsv_batch *again, const bsv_leeway *leeway) {
    const bsv_result *own = &outcome->results[result];
    const bsv_items old = row_of(outcome, stored, result, double_type(own)),
                    first = row_of(outcome, again, result, own->type),
                    other =
                        row_of(outcome, leeway->second ? leeway->second : again, result, own->type);
    double difference = 0, noise = 0, size = 0;
    for (int64_t k = 0; k < bsv_shape_count(&own->shape); k++) {
        const bsv_number expected = bsv_load(&first, 0, 0, k);
        const bsv_number found = bsv_load(&old, index, 0, k);
        if (leeway->has_padding && isnan(expected.re) && isnan(found.re))
            continue;
        difference = fmax(difference, distance(found, expected));
        noise = fmax(noise, distance(bsv_load(&other, 0, 0, k), expected));
        size = isfinite(bsv_size(expected)) ? fmax(size, bsv_size(expected)) : size;
    }
    const bool is_noise = difference <= fmax(NOISE_MARGIN * noise,
                                             fmax(leeway->floors[result], leeway->share * size));
    return is_noise && isfinite(difference) ? 0 : difference / size;
}

/* rcond is only an estimate, in which methods differ, and the count is checked on its own. */
double bsv_largest_difference(const bsv_problem *outcome, const bsv_batch *stored, int64_t index,
                              const bsv_batch *again, const bsv_leeway *leeway) {
    double largest = 0;
    for (int i = 0; i < outcome->result_count; i++) {
        const bsv_result *result = &outcome->results[i];
        const bool is_skipped = (i > 0 && i == outcome->rcond_result) ||
                                result->derivation == BSV_AS_COUNT ||
                                (leeway->skips_vectors && bsv_holds_vectors(result));
        if (!is_skipped)
            largest = fmax(largest, difference_in(outcome, i, stored, index, again, leeway));
    }
    return largest;
}

bool bsv_is_consistent(const bsv_problem *problem, const bsv_problem *outcome,
                       const bsv_batch *stored, int64_t index, int64_t terms) {
    double values = 0, size = 0;
    for (int i = 0; i < outcome->result_count; i++) {
        const bsv_result *result = &outcome->results[i];
        const bsv_items numbers = row_of(outcome, stored, i, double_type(result));
        const bool counts_values = result->source == 0 && result->derivation >= BSV_AS_BINS &&
                                   result->derivation <= BSV_AS_ABOVE;
        for (int64_t k = 0; k < bsv_shape_count(&result->shape); k++) {
            const bsv_number number = bsv_load(&numbers, index, 0, k);
            const bool may_be_nan =
                result->derivation == BSV_AS_LEAST_RCOND || bsv_has_padding(problem);
            const bool is_miscounted = problem->operands[BSV_MASK].is_given
                                           ? number.re > (double)terms
                                           : number.re != (double)terms;
            if ((isnan(number.re + number.im) && !may_be_nan) ||
                (result->derivation == BSV_AS_COUNT && is_miscounted))
                return false;
            values += counts_values ? number.re : 0;
            size += counts_values ? fabs(number.re) : 0;
        }
    }
    /* Nothing stored tells the total of the weights, or of the sizes of the items that count. */
    if (problem->stages.asked.histogram.count == 0 || problem->stages.groups ||
        problem->operands[BSV_WEIGHTS].is_given)
        return true;
    const double expected = (double)bsv_result_size(problem, 0).columns *
                            (problem->stages.summation.is_mean ? 1 : (double)terms);
    return fabs(values - expected) <= 1e-9 * size;
}
