/* Compares stored results with those that were computed again. */
#pragma once

#include "core/problem.h"
#include "io/result_file.h"

/* The results of an output, as the problem `outcome` describes them. */
typedef struct {
    const bsv_result_file *file;
    const bsv_problem *outcome;
    const bsv_result_dataset *datasets[BSV_MAX_RESULTS];
} bsv_stored_results;

/* Finds the datasets of `*stored`, whose first two members are set. It refuses a file that lacks
 * one, or that does not have `count` items. Messages do not name the file. */
bsv_code bsv_find_stored_results(bsv_stored_results *stored, int64_t count, bsv_error *error);

/* Reads the statuses and results of batch->count items into `batch`, from the item `first` on. Its
 * results are all in double precision, whatever their own types (see bsv_in_double). */
bsv_code bsv_read_stored_results(const bsv_stored_results *stored, int64_t first,
                                 const bsv_batch *batch, bsv_error *error);

/* Returns `outcome` with each of its results in double precision. */
bsv_problem bsv_in_double(const bsv_problem *outcome);

/* What another device or method may differ in. For the same one, this is all zeros. */
typedef struct {
    /* Equal values have no unique vectors, and nothing that is stored shows whether they are. */
    bool skips_vectors;
    bool has_padding; /* so that NaN equals NaN, whatever the device */
    /* For each result, a difference that does not count, whatever the result's own size. A number
     * that should be 0 consists of the rounding errors of its neighbours or its terms. */
    double floors[BSV_MAX_RESULTS];
    double share; /* of a result's largest number, which does not count either */
    /* The same item from a further algorithm, or NULL. A difference counts only if it is far larger
     * than that between the two algorithms. */
    const bsv_batch *second;
} bsv_leeway;

/* Returns the largest finite magnitude in one result of a batch. */
double bsv_largest_of_result(const bsv_problem *problem, const bsv_batch *batch, int result);

/* Returns the largest difference between the item `index` of `stored` and the first of `again`,
 * which has the types of `outcome`. Each result's is a fraction of its largest number. */
double bsv_largest_difference(const bsv_problem *outcome, const bsv_batch *stored, int64_t index,
                              const bsv_batch *again, const bsv_leeway *leeway);

/* Returns whether the sum `index` of `stored`, which is ok, has the count that it must have and,
 * for a histogram, the total. `problem` is that of its `terms` items. */
bool bsv_is_consistent(const bsv_problem *problem, const bsv_problem *outcome,
                       const bsv_batch *stored, int64_t index, int64_t terms);
