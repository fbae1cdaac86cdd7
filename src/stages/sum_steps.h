/* The steps of the summing stage. The order of the additions depends only on a term's index in its
 * sum, and so not on threads, ranks or memory:
 *
 * - A *leaf* is a fixed number of consecutive terms, which are added one after the other.
 * - The leaves are added in pairs, the pairs in pairs, and so on (Higham, "The accuracy of floating
 *   point summation", SIAM J. Sci. Comput. 14, 1993). A *stack* holds the subtree of each height
 *   that still lacks its right neighbour, as the digits of a binary counter do.
 *
 * Any whole subtree can therefore be computed on its own, and be added later as if it were a leaf.
 * What is added is a *record* of doubles, which has the entries below and then the numbers of each
 * result. This file is plain C, so that the kernels can include it. */
#pragma once

#include "stages/items.h"

enum {
    BSV_RECORD_COUNT,    /* of the terms that count */
    BSV_RECORD_WEIGHT,   /* of those terms */
    BSV_RECORD_STATUS,   /* of the first term that failed */
    BSV_RECORD_RESIDUAL, /* the largest, or NaN if there is none */
    BSV_RECORD_RCOND,    /* the least, or NaN if there is none */
    BSV_RECORD_HEAD
};

/* A binary counter of leaves has at most this many digits. */
enum { BSV_MOST_LEVELS = 63 };

/* Returns the `entry` of the record of two neighbouring subtrees. */
BSV_ANYWHERE double bsv_combine(int64_t entry, double left, double right) {
    if (entry >= BSV_RECORD_HEAD || entry < BSV_RECORD_STATUS)
        return left + right;
    if (entry == BSV_RECORD_STATUS)
        return left != BSV_OK ? left : right;
    return entry == BSV_RECORD_RESIDUAL ? fmax(left, right) : fmin(left, right);
}

/* The bins of a histogram. In a record, *slot* 0 counts what is below them, the slots from 1 are
 * the bins, and the last slot counts what is above. */
typedef struct {
    double low, high, width;
    int64_t count;
    double broadening;
} bsv_histogram;

/* Returns the lower edge of a bin, with the bits that numpy.linspace gives it. The product is
 * written as an fma so that no compiler fuses it with the addition. */
BSV_ANYWHERE double bsv_edge(const bsv_histogram *bins, int64_t bin) {
    return bin == bins->count ? bins->high : fma((double)bin, bins->width, 0.0) + bins->low;
}

/* A bin includes its lower edge, and the last one also its upper edge, as in NumPy. */
BSV_ANYWHERE int64_t bsv_slot_of(const bsv_histogram *bins, double value) {
    if (!(value >= bins->low))
        return 0;
    if (value > bins->high)
        return bins->count + 1;
    int64_t bin = (int64_t)((value - bins->low) / bins->width);
    bin = bin < bins->count ? bin : bins->count - 1;
    while (value < bsv_edge(bins, bin))
        bin--;
    while (bin + 1 < bins->count && value >= bsv_edge(bins, bin + 1))
        bin++;
    return bin + 1;
}

/* Adds `amount` times the integral of a Gaussian around `value` over each slot. Each integral is a
 * difference of tails, which loses no digits far from the centre. What lies beyond 9 standard
 * deviations, 1e-19 on each side, goes to the outermost slots that are visited. */
BSV_ANYWHERE void bsv_spread(const bsv_histogram *bins, double value, double amount,
                             double *slots) {
    const int64_t last = bsv_slot_of(bins, value + 9 * bins->broadening);
    double left = -INFINITY, left_tail = 0;
    for (int64_t slot = bsv_slot_of(bins, value - 9 * bins->broadening); slot <= last; slot++) {
        const double right =
            slot == last ? INFINITY : (bsv_edge(bins, slot) - value) / bins->broadening;
        const double right_tail = erfc(fabs(right) * M_SQRT1_2) / 2;
        const bool holds_centre = left < 0 && right >= 0;
        slots[slot] +=
            amount * (holds_centre ? 1 - left_tail - right_tail : fabs(right_tail - left_tail));
        left = right;
        left_tail = right_tail;
    }
}

/* What the steps that add the items of a box to leaves share. At a place, the item is a sum of the
 * box and the row is one of its leaves. */
typedef struct {
    double *leaves; /* a record for each leaf of each sum */
    double *stacks; /* for each sum, a record for each level, and then that of an unfinished leaf */
    int64_t width;  /* of a record */
    int levels;
    int64_t leaf_terms, leaf_count;
    int64_t first_term, terms;   /* of each sum in the box */
    int64_t sum_step, term_step; /* between the items of the batch */
    const uint8_t *status;
    bool skips_failed;
    bsv_items residual, rcond, weights; /* any of them may have no data */

    /* For the steps that add one result. */
    int64_t start;     /* of its numbers in a record */
    bsv_items amounts; /* what is added; a histogram has a row for each quantity, or no data */
    bsv_items values;  /* by which a histogram bins, as one row */
    int64_t value_count;
    bsv_histogram bins;

    /* For the step that folds the leaves. */
    bool ends;      /* no terms follow */
    double *totals; /* then receives the record of each sum */
} bsv_sum_job;

/* The items of the batch that are in one leaf, from `first` up to `stop`, and the leaf's record. */
typedef struct {
    int64_t first, stop;
    double *record;
} bsv_leaf;

BSV_ANYWHERE bsv_leaf bsv_leaf_at(const bsv_sum_job *job, bsv_position at) {
    const int64_t first = at.row * job->leaf_terms - job->first_term % job->leaf_terms,
                  stop = first + job->leaf_terms, start = at.item * job->sum_step;
    const bsv_leaf leaf = {start + (first > 0 ? first : 0) * job->term_step,
                           start + (stop < job->terms ? stop : job->terms) * job->term_step,
                           job->leaves + (at.item * job->leaf_count + at.row) * job->width};
    return leaf;
}

BSV_ANYWHERE double *bsv_stack_entry(const bsv_sum_job *job, bsv_position at, int level) {
    return job->stacks + (at.item * (job->levels + 1) + level) * job->width + at.column;
}

BSV_ANYWHERE double bsv_weight_of(const bsv_sum_job *job, int64_t item) {
    return job->weights.data ? bsv_load(&job->weights, item, 0, 0).re : 1;
}

/* Starts an entry of a leaf, either empty or as the last box has left it. */
BSV_ANYWHERE void bsv_start_leaf_step(const bsv_sum_job *job, bsv_position at) {
    double *entry = job->leaves + (at.item * job->leaf_count + at.row) * job->width + at.column;
    if (at.row == 0 && job->first_term % job->leaf_terms > 0)
        *entry = *bsv_stack_entry(job, at, job->levels);
    else
        *entry = at.column == BSV_RECORD_RESIDUAL || at.column == BSV_RECORD_RCOND ? NAN : 0;
}

/* Adds to one of the first BSV_RECORD_HEAD entries of a leaf. */
BSV_ANYWHERE void bsv_add_head_step(const bsv_sum_job *job, bsv_position at) {
    const bsv_leaf leaf = bsv_leaf_at(job, at);
    const bsv_items *measure = at.column == BSV_RECORD_RCOND ? &job->rcond : &job->residual;
    double entry = leaf.record[at.column];
    for (int64_t item = leaf.first; item < leaf.stop; item += job->term_step) {
        double own = NAN;
        if (at.column == BSV_RECORD_STATUS)
            own = job->status[item];
        else if (job->skips_failed && job->status[item] != BSV_OK)
            continue;
        else if (at.column == BSV_RECORD_COUNT)
            own = 1;
        else if (at.column == BSV_RECORD_WEIGHT)
            own = bsv_weight_of(job, item);
        else if (measure->data)
            own = bsv_load(measure, item, 0, 0).re;
        entry = bsv_combine(at.column, entry, own);
    }
    leaf.record[at.column] = entry;
}

/* Adds to one real number of a result. */
BSV_ANYWHERE void bsv_add_number_step(const bsv_sum_job *job, bsv_position at) {
    const bsv_leaf leaf = bsv_leaf_at(job, at);
    double sum = leaf.record[job->start + at.column];
    for (int64_t item = leaf.first; item < leaf.stop; item += job->term_step)
        if (job->status[item] == BSV_OK)
            sum =
                fma(bsv_weight_of(job, item), bsv_load(&job->amounts, item, 0, at.column).re, sum);
    leaf.record[job->start + at.column] = sum;
}

/* Adds to the histogram of the quantity `at.column`. */
BSV_ANYWHERE void bsv_add_histogram_step(const bsv_sum_job *job, bsv_position at) {
    const bsv_leaf leaf = bsv_leaf_at(job, at);
    double *slots = leaf.record + job->start + at.column * (job->bins.count + 2);
    for (int64_t item = leaf.first; item < leaf.stop; item += job->term_step)
        for (int64_t j = 0; job->status[item] == BSV_OK && j < job->value_count; j++) {
            const double value = bsv_load(&job->values, item, 0, j).re;
            const double amount =
                bsv_weight_of(job, item) *
                (job->amounts.data ? bsv_load(&job->amounts, item, at.column, j).re : 1);
            if (job->bins.broadening > 0)
                bsv_spread(&job->bins, value, amount, slots);
            else
                slots[bsv_slot_of(&job->bins, value)] += amount;
        }
}

/* Pushes one entry of a sum's leaves onto its stack. If the terms end, it adds up the stack. */
BSV_ANYWHERE void bsv_fold_step(const bsv_sum_job *job, bsv_position at) {
    double stack[BSV_MOST_LEVELS];
    int64_t counter = job->first_term / job->leaf_terms;
    for (int level = 0; level < job->levels; level++)
        stack[level] = counter >> level & 1 ? *bsv_stack_entry(job, at, level) : 0;
    const bool leaves_one_open = !job->ends && (job->first_term + job->terms) % job->leaf_terms > 0;
    const double *leaf = job->leaves + at.item * job->leaf_count * job->width + at.column;
    for (int64_t i = leaves_one_open; i < job->leaf_count; i++, counter++, leaf += job->width) {
        double subtree = *leaf;
        int level = 0;
        for (; level + 1 < job->levels && counter >> level & 1; level++)
            subtree = bsv_combine(at.column, stack[level], subtree);
        stack[level] = subtree;
    }
    if (leaves_one_open)
        *bsv_stack_entry(job, at, job->levels) = *leaf;
    double total = at.column == BSV_RECORD_RESIDUAL || at.column == BSV_RECORD_RCOND ? NAN : 0;
    for (int level = 0; level < job->levels; level++) {
        if (!(counter >> level & 1))
            continue;
        if (job->ends)
            total = bsv_combine(at.column, stack[level], total);
        else
            *bsv_stack_entry(job, at, level) = stack[level];
    }
    if (job->ends)
        job->totals[at.item * job->width + at.column] = total;
}

/* What the steps that turn finished records into results share. At a place, the item is a sum. */
typedef struct {
    double *totals;
    int64_t width;
    bool is_mean, skips_failed;
    uint8_t *status;
    int64_t first_infinite, stop_infinite; /* the entries of a record that may be infinite */

    /* For the step that stores one result, whose entry (i, j) is at start + i·row_step + j. */
    int64_t start, row_step;
    bsv_items to;
    bsv_histogram bins;
} bsv_finish_job;

/* Sets the status of a sum, and replaces its weight by the divisor of its numbers. That is NaN for
 * a sum that has no value. A sum that overflows, or a mean of no weight, is nonfinite. */
BSV_ANYWHERE void bsv_judge_sum_step(const bsv_finish_job *job, bsv_position at) {
    double *record = job->totals + at.item * job->width;
    const double divisor = job->is_mean ? record[BSV_RECORD_WEIGHT] : 1;
    bool is_finite = isfinite(divisor) && divisor != 0;
    for (int64_t entry = BSV_RECORD_HEAD; entry < job->width; entry++) {
        const bool may_be_infinite = entry >= job->first_infinite && entry < job->stop_infinite;
        is_finite &= may_be_infinite ? !isnan(record[entry]) : isfinite(record[entry] / divisor);
    }
    const bool has_failed = record[BSV_RECORD_STATUS] != BSV_OK;
    job->status[at.item] = (uint8_t)record[BSV_RECORD_STATUS];
    if (!has_failed && !is_finite)
        job->status[at.item] = BSV_NONFINITE;
    record[BSV_RECORD_WEIGHT] = is_finite && (!has_failed || job->skips_failed) ? divisor : NAN;
}

/* Stores one real number of a result. */
BSV_ANYWHERE void bsv_store_sum_step(const bsv_finish_job *job, bsv_position at) {
    const double *record = job->totals + at.item * job->width;
    const double number = record[job->start + at.row * job->row_step + at.column];
    bsv_store_at(&job->to, at,
                 job->start < BSV_RECORD_HEAD ? number : number / record[BSV_RECORD_WEIGHT]);
}

BSV_ANYWHERE void bsv_store_edge_step(const bsv_finish_job *job, bsv_position at) {
    bsv_store_at(&job->to, at, bsv_edge(&job->bins, at.column));
}
