/* The steps of the building stage. It makes the matrix
 *
 *     A = scale·source + shift·I + offset,
 *
 * where the source is a stored matrix, an item of a sweep, or the Gram matrix of one of those. A is
 * known only to within eps times the sizes of its terms,
 *
 *     S = |scale|·|source| + |shift|·I + |offset|,
 *
 * so its condition is judged against S, as that of a sweep is (core/sweep_sizes.h). In a weighted
 * fit, each row of A, S and b is then multiplied by the root of its weight. This file is plain C,
 * so that the kernels can include it. */
#pragma once

#include <float.h>

#include "core/packing.h"
#include "stages/items.h"

/* A number for each item, or `value` for all of them if there is no array. */
typedef struct {
    bsv_items items;
    bsv_number value;
} bsv_coefficient;

BSV_ANYWHERE bsv_number bsv_coefficient_of(const bsv_coefficient *each, int64_t item) {
    return each->items.data ? bsv_load(&each->items, item, 0, 0) : each->value;
}

/* The lists of a bsv_pattern, or NULL for a dense matrix. */
typedef struct {
    const int32_t *row_start, *column, *column_start, *row, *position;
} bsv_entry_lists;

/* All that A is made of. The values of a sparse matrix count as one row, whose row_step is 0. */
typedef struct {
    int64_t rows, columns;
    bsv_entry_lists pattern;
    bsv_items source;
    bsv_items source_sizes; /* if the source is itself a sum; otherwise it has no data */
    bsv_uplo mirrored;      /* the triangle of the source that stands for a Hermitian matrix */
    bsv_uplo triangle;      /* the triangle of A outside of which it is zero */
    bsv_coefficient scale, shift;
    bsv_items offset;
    bsv_packing packing; /* if the source is the list of a triangle, it counts as one row too */
    int64_t packed_size; /* the n of that triangle */
    bsv_items roots;     /* the factor of each row, as one column; it may have no data */
} bsv_recipe;

/* An entry of A. `stored_column` is `column` if A is dense, and else the index of its value. */
typedef struct {
    int64_t row, column, stored_column;
} bsv_entry;

/* A line is a row or a column. Where lines are numbered, the columns follow the rows. */
typedef struct {
    bool is_row;
    int64_t index, first, stop; /* its entries have the numbers from `first` up to `stop` */
} bsv_line;

BSV_ANYWHERE bsv_line bsv_line_of(const bsv_recipe *recipe, bool is_row, int64_t index) {
    bsv_line line = {is_row, index, 0, is_row ? recipe->columns : recipe->rows};
    const int32_t *start = is_row ? recipe->pattern.row_start : recipe->pattern.column_start;
    if (start) {
        line.first = start[line.index];
        line.stop = start[line.index + 1];
    }
    return line;
}

BSV_ANYWHERE bsv_entry bsv_entry_of(const bsv_recipe *recipe, bsv_line line, int64_t k) {
    bsv_entry entry = {line.is_row ? line.index : k, line.is_row ? k : line.index, 0};
    entry.stored_column = entry.column;
    if (recipe->pattern.row_start && line.is_row) {
        entry.column = recipe->pattern.column[k];
    } else if (recipe->pattern.row_start) {
        entry.row = recipe->pattern.row[k];
        entry.stored_column = recipe->pattern.position[k];
    }
    return entry;
}

BSV_ANYWHERE bool bsv_is_outside(const bsv_recipe *recipe, bsv_entry entry) {
    return recipe->triangle != BSV_UPLO_BOTH && entry.row != entry.column &&
           (entry.row > entry.column) != (recipe->triangle == BSV_UPLO_LOWER);
}

/* Loads an entry of the source, or of an array that is stored as it is. */
BSV_ANYWHERE bsv_number bsv_load_source(const bsv_recipe *recipe, const bsv_items *source,
                                        int64_t item, bsv_entry entry) {
    if (!recipe->packing)
        return bsv_load_mirrored(source, recipe->mirrored, item, entry.row, entry.stored_column);
    const bsv_number stored =
        bsv_load(source, item, 0,
                 bsv_place_in_list(recipe->packing, recipe->packed_size, entry.row, entry.column));
    if (entry.row == entry.column)
        return bsv_number_of(stored.re, isfinite(stored.im) ? 0 : stored.im);
    return bsv_is_mirrored_in_list(recipe->packing, entry.row, entry.column) ? bsv_conjugate(stored)
                                                                             : stored;
}

/* Multiplies an entry of A or b by the factor of its row. A row of no weight may hold anything. */
BSV_ANYWHERE bsv_number bsv_weigh(const bsv_items *roots, int64_t item, int64_t row,
                                  bsv_number entry) {
    if (!roots->data)
        return entry;
    const double root = bsv_load(roots, item, row, 0).re;
    return root == 0 ? bsv_number_of(0, 0) : bsv_number_of(root * entry.re, root * entry.im);
}

/* An entry of A, and that of S. */
typedef struct {
    bsv_number value;
    double size;
} bsv_built_entry;

BSV_ANYWHERE bsv_built_entry bsv_build_entry(const bsv_recipe *recipe, int64_t item,
                                             bsv_entry entry) {
    bsv_built_entry built = {{0, 0}, 0};
    if (bsv_is_outside(recipe, entry))
        return built;
    const bsv_number scale = bsv_coefficient_of(&recipe->scale, item);
    built.value = bsv_times(scale, bsv_load_source(recipe, &recipe->source, item, entry));
    built.size =
        recipe->source_sizes.data
            ? bsv_size(scale) * bsv_load_source(recipe, &recipe->source_sizes, item, entry).re
            : bsv_size(built.value);
    if (recipe->offset.data) {
        const bsv_number offset = bsv_load(&recipe->offset, item, entry.row, entry.column);
        built.value = bsv_plus(built.value, offset);
        built.size += bsv_size(offset);
    }
    if (entry.row == entry.column) {
        const bsv_number shift = bsv_coefficient_of(&recipe->shift, item);
        built.value = bsv_plus(built.value, shift);
        built.size += bsv_size(shift);
    }
    built.value = bsv_weigh(&recipe->roots, item, entry.row, built.value);
    built.size = bsv_weigh(&recipe->roots, item, entry.row, bsv_number_of(built.size, 0)).re;
    return built;
}

/* Sets Σₜ |coefficientₜ|·|basisₜ| for an entry of a sweep. The items of `basis` are the terms. */
typedef struct {
    bsv_items coefficients, basis, to;
    int64_t terms;
    int parts; /* of a term in the basis: 2 if the terms are split, and otherwise 1 */
} bsv_size_sweep_job;

BSV_ANYWHERE void bsv_size_sweep_step(const bsv_size_sweep_job *job, bsv_position at) {
    double sum = 0;
    for (int64_t term = 0; term < job->terms; term++)
        sum += bsv_size(bsv_load(&job->coefficients, at.item, 0, term)) *
               bsv_size(bsv_load(&job->basis, term * job->parts, at.row, at.column));
    bsv_store_at(&job->to, at, sum);
}

/* Sets the size of an entry of X·Xᴴ, where X is an item of a sweep and has the sizes T. To first
 * order, an error of eps·T in X changes the product by eps·(T·|X|ᵀ + |X|·Tᵀ). */
typedef struct {
    bsv_items data, data_sizes, to;
    int64_t length; /* of a row of X */
} bsv_size_gram_job;

BSV_ANYWHERE void bsv_size_gram_step(const bsv_size_gram_job *job, bsv_position at) {
    double sum = 0;
    for (int64_t k = 0; k < job->length; k++)
        sum += bsv_larger(bsv_load(&job->data_sizes, at.item, at.row, k).re *
                              bsv_size(bsv_load(&job->data, at.item, at.column, k)),
                          bsv_load(&job->data_sizes, at.item, at.column, k).re *
                              bsv_size(bsv_load(&job->data, at.item, at.row, k)));
    bsv_store_at(&job->to, at, sum);
}

/* What the steps of a weighted fit share. A fit does not change if all its weights are scaled, so
 * they are divided by the largest, and their roots cannot take A out of the range of its type. */
typedef struct {
    int64_t rows;
    bsv_items weights, roots; /* each is one column */
    bsv_items largest;        /* weight of each item, or NaN if one is negative or not finite */
    bsv_items b, weighted_b;
} bsv_weigh_job;

BSV_ANYWHERE void bsv_find_largest_weight_step(const bsv_weigh_job *job, bsv_position at) {
    double largest = 0;
    bool are_valid = true;
    for (int64_t row = 0; row < job->rows; row++) {
        const double weight = bsv_load(&job->weights, at.item, row, 0).re;
        are_valid &= weight >= 0 && weight <= DBL_MAX;
        largest = bsv_larger(weight, largest);
    }
    bsv_store_at(&job->largest, at, are_valid ? largest : NAN);
}

/* Sets the factor of the row `at.row`. One that would leave the row with few digits is 0. */
BSV_ANYWHERE void bsv_root_weight_step(const bsv_weigh_job *job, bsv_position at) {
    const double largest = bsv_load(&job->largest, at.item, 0, 0).re;
    const double root =
        largest == 0 ? 0 : sqrt(bsv_load(&job->weights, at.item, at.row, 0).re) / sqrt(largest);
    const double least = bsv_is_single(&job->weighted_b) ? 0x1p-64 : 0x1p-512;
    bsv_store_at(&job->roots, at, root < least ? 0 : root);
}

BSV_ANYWHERE void bsv_weigh_rhs_step(const bsv_weigh_job *job, bsv_position at) {
    bsv_store(
        &job->weighted_b, at.item, at.row, at.column,
        bsv_weigh(&job->roots, at.item, at.row, bsv_load(&job->b, at.item, at.row, at.column)));
}

/* What the remaining steps share. */
typedef struct {
    bsv_recipe recipe;
    bsv_items built; /* A is transposed by the steps of this array */
    bool conjugates; /* and conjugated as it is stored */
    bsv_items sizes; /* receives S, unless it has no data */
    /* For each item, the largest ratio of S to A in any line, or NULL if that is not wanted. It
     * starts as 1, and stays so for an item in which no entry loses more than a bit. */
    double *cancellations;
    double *row_sizes; /* the largest entry of S in each row */
    double *ratios;    /* of S to A in each line */
    bsv_items data;    /* with --gram, the X of the source X·Xᴴ; otherwise it has no data */
    int64_t data_length;
} bsv_build_job;

BSV_ANYWHERE void bsv_store_built(const bsv_build_job *job, int64_t item, bsv_entry entry) {
    const bsv_built_entry built = bsv_build_entry(&job->recipe, item, entry);
    bsv_store(&job->built, item, entry.row, entry.stored_column,
              job->conjugates ? bsv_conjugate(built.value) : built.value);
    if (job->sizes.data)
        bsv_store(&job->sizes, item, entry.row, entry.stored_column, bsv_number_of(built.size, 0));
    if (job->cancellations && built.size > 2 * bsv_size(built.value))
        job->cancellations[item] = 2;
}

/* Builds one entry of a dense A. */
BSV_ANYWHERE void bsv_build_dense_step(const bsv_build_job *job, bsv_position at) {
    const bsv_entry entry = {at.row, at.column, at.column};
    bsv_store_built(job, at.item, entry);
}

/* Builds the row `at.column` of a sparse A. */
BSV_ANYWHERE void bsv_build_sparse_step(const bsv_build_job *job, bsv_position at) {
    const bsv_line row = bsv_line_of(&job->recipe, true, at.column);
    for (int64_t k = row.first; k < row.stop; k++)
        bsv_store_built(job, at.item, bsv_entry_of(&job->recipe, row, k));
}

/* Builds one diagonal entry of a dense A whose other entries are copies of the source's. */
BSV_ANYWHERE void bsv_build_diagonal_step(const bsv_build_job *job, bsv_position at) {
    const bsv_entry entry = {at.column, at.column, at.column};
    bsv_store_built(job, at.item, entry);
}

/* Puts NaN into the line `at.column` of A if the scale or the Gram product has taken all of it
 * below the range of the type. The item would otherwise be solved with zeros or with few digits. */
BSV_ANYWHERE void bsv_catch_underflow_step(const bsv_build_job *job, bsv_position at) {
    const bsv_recipe *recipe = &job->recipe;
    const bool is_row = at.column < recipe->rows;
    const bsv_line line = bsv_line_of(recipe, is_row, at.column - (is_row ? 0 : recipe->rows));
    const double scale = bsv_size(bsv_coefficient_of(&recipe->scale, at.item));
    /* A Gram product is in double precision, and a large scale cannot bring back what it lost. */
    const double least = bsv_larger(bsv_is_single(&job->built) ? FLT_MIN : DBL_MIN,
                                    job->data.data ? scale * DBL_MIN : 0);
    if (scale == 0 || (scale >= 1 && !job->data.data))
        return;
    bool was_nonzero = false;
    for (int64_t k = line.first; k < line.stop; k++) {
        const bsv_entry entry = bsv_entry_of(recipe, line, k);
        if (bsv_build_entry(recipe, at.item, entry).size >= least)
            return;
        was_nonzero |=
            !bsv_is_outside(recipe, entry) &&
            bsv_size(bsv_weigh(&recipe->roots, at.item, entry.row,
                               bsv_load_source(recipe, &recipe->source, at.item, entry))) > 0;
    }
    for (int64_t k = 0; job->data.data && k < job->data_length; k++)
        was_nonzero |= bsv_size(bsv_load(&job->data, at.item, line.index, k)) > 0;
    for (int64_t k = line.first; was_nonzero && k < line.stop; k++) {
        const bsv_entry entry = bsv_entry_of(recipe, line, k);
        bsv_store(&job->built, at.item, entry.row, entry.stored_column, bsv_number_of(NAN, 0));
    }
}

/* Sets the ratio of S to A in one line. In a column, each entry is first divided by the size of its
 * row, because a large row would otherwise hide what cancels in the rest of the column. */
BSV_ANYWHERE void bsv_measure_line(const bsv_build_job *job, int64_t item, bool is_row,
                                   int64_t index) {
    const bsv_recipe *recipe = &job->recipe;
    const bsv_line line = bsv_line_of(recipe, is_row, index);
    double *row_sizes = job->row_sizes + item * recipe->rows;
    double terms = 0, sum = 0;
    if (job->cancellations && job->cancellations[item] == 1)
        return;
    for (int64_t k = line.first; k < line.stop; k++) {
        const bsv_entry entry = bsv_entry_of(recipe, line, k);
        const double share = is_row ? 1 : 1 / bsv_larger(row_sizes[entry.row], DBL_MIN);
        terms = bsv_larger(share * bsv_build_entry(recipe, item, entry).size, terms);
        if (job->cancellations)
            sum = bsv_larger(
                share * bsv_size(bsv_load(&job->built, item, entry.row, entry.stored_column)), sum);
    }
    if (is_row)
        row_sizes[index] = terms;
    if (job->cancellations)
        job->ratios[item * (recipe->rows + recipe->columns) + (is_row ? 0 : recipe->rows) + index] =
            terms > sum ? terms / sum : 1;
}

/* Measures the row `at.column`. Without `cancellations`, it only sets the row's size. */
BSV_ANYWHERE void bsv_measure_row_step(const bsv_build_job *job, bsv_position at) {
    bsv_measure_line(job, at.item, true, at.column);
}

/* Measures the column `at.column`, once all rows have been measured. */
BSV_ANYWHERE void bsv_measure_column_step(const bsv_build_job *job, bsv_position at) {
    bsv_measure_line(job, at.item, false, at.column);
}

/* Sets the cancellation of an item from the ratios of its lines. */
BSV_ANYWHERE void bsv_find_cancellation_step(const bsv_build_job *job, bsv_position at) {
    const int64_t lines = job->recipe.rows + job->recipe.columns;
    if (job->cancellations[at.item] == 1)
        return;
    double most = 1;
    for (int64_t line = 0; line < lines; line++)
        most = bsv_larger(job->ratios[at.item * lines + line], most);
    job->cancellations[at.item] = most;
}
