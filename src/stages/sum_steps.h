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

#include <float.h>

#include "stages/items.h"

enum {
    BSV_RECORD_COUNT,     /* of the terms that count */
    BSV_RECORD_WEIGHT,    /* of those terms */
    BSV_RECORD_MAGNITUDE, /* the sum of their weights without signs */
    BSV_RECORD_STATUS,    /* of the first term that failed */
    BSV_RECORD_RESIDUAL,  /* the largest, or NaN if there is none */
    BSV_RECORD_RCOND,     /* the least, or NaN if there is none */
    BSV_RECORD_HEAD
};

/* A binary counter of leaves has at most this many digits. */
enum { BSV_MOST_LEVELS = 63 };

/* The leaves of a *bough*, a subtree of this level, are folded apart from those of other boughs. */
enum { BSV_BOUGH_LEVEL = 5, BSV_BOUGH_LEAVES = 1 << BSV_BOUGH_LEVEL };

/* A step that goes through the terms of a leaf loads this many before it uses the first, so that a
 * GPU's thread waits for memory only once for them all. */
enum { BSV_LOADS_AHEAD = 8 };

/* Adds to a number that belongs to this call of a step. On a GPU an atomic addition needs no answer
 * from memory, and those of one thread to one address happen in their order. */
BSV_ANYWHERE void bsv_add_to(double *number, double amount) {
#ifdef __CUDA_ARCH__
    atomicAdd(number, amount);
#else
    *number += amount;
#endif
}

/* Returns a·b + c. Where a compiler could fuse these at some places and not at others, this fuses
 * them at all. */
BSV_ANYWHERE double bsv_multiply_add(double a, double b, double c) {
#if defined(__CUDA_ARCH__) || defined(FP_FAST_FMA)
    return fma(a, b, c);
#else
    return a * b + c;
#endif
}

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

/* Returns how many standard deviations the upper edge of a slot lies above `value`. */
BSV_ANYWHERE double bsv_deviations(const bsv_histogram *bins, int64_t slot, double value) {
    return (bsv_edge(bins, slot) - value) / bins->broadening;
}

/* Returns the integral of the standard Gaussian beyond that many deviations. */
BSV_ANYWHERE double bsv_tail(double deviations) {
    return erfc(fabs(deviations) * M_SQRT1_2) / 2;
}

/* A histogram counts the values, and may add projections, gradients and curvatures. */
enum { BSV_MOST_BINNED_RESULTS = 4 };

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

    /* For the step that adds the numbers of one result, which are the row of `amounts[0]`. */
    int64_t start; /* of its numbers in a record */
    bool marks;    /* it adds 1 in place of each number that is no padding */
    /* For a histogram, each row of these is a quantity that is added to the bins. The first has no
     * data, and stands for one row of ones. */
    bsv_items amounts[BSV_MOST_BINNED_RESULTS];
    int64_t quantities[BSV_MOST_BINNED_RESULTS]; /* the rows of each */
    bsv_items values;                            /* by which it bins, as one row */
    int64_t value_count;
    int32_t *slots; /* of each value of each item, or −1 for one that does not count */
    bsv_histogram bins;
    int64_t lanes; /* a power of two; with broadening, the slot s belongs to the lane s mod lanes */

    /* For the steps that fold the leaves. */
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

/* Returns the `entry` of a record without terms. */
BSV_ANYWHERE double bsv_empty_entry(int64_t entry) {
    return entry == BSV_RECORD_RESIDUAL || entry == BSV_RECORD_RCOND ? NAN : 0;
}

/* Returns whether the last box has begun this leaf, and left it on the stack. */
BSV_ANYWHERE bool bsv_continues_leaf(const bsv_sum_job *job, bsv_position at) {
    return at.row == 0 && job->first_term % job->leaf_terms > 0;
}

BSV_ANYWHERE void bsv_start_leaf_step(const bsv_sum_job *job, bsv_position at) {
    job->leaves[(at.item * job->leaf_count + at.row) * job->width + at.column] =
        bsv_continues_leaf(job, at) ? *bsv_stack_entry(job, at, job->levels)
                                    : bsv_empty_entry(at.column);
}

/* Writes the first BSV_RECORD_HEAD entries of the record that has only this item. */
BSV_ANYWHERE void bsv_write_head(const bsv_sum_job *job, int64_t item, double *head) {
    const uint8_t status = job->status[item];
    const bool counts = status == BSV_OK || (status != BSV_SKIPPED && !job->skips_failed);
    const double weight = bsv_weight_of(job, item),
                 residual = job->residual.data ? bsv_load(&job->residual, item, 0, 0).re : NAN,
                 rcond = job->rcond.data ? bsv_load(&job->rcond, item, 0, 0).re : NAN;
    head[BSV_RECORD_COUNT] = counts;
    head[BSV_RECORD_WEIGHT] = counts ? weight : 0;
    head[BSV_RECORD_MAGNITUDE] = counts ? fabs(weight) : 0;
    head[BSV_RECORD_STATUS] = status == BSV_SKIPPED ? (double)BSV_OK : status;
    head[BSV_RECORD_RESIDUAL] = counts ? residual : NAN;
    head[BSV_RECORD_RCOND] = counts ? rcond : NAN;
}

/* Adds to those entries of a leaf. */
BSV_ANYWHERE void bsv_add_head_step(const bsv_sum_job *job, bsv_position at) {
    const bsv_leaf leaf = bsv_leaf_at(job, at);
    double head[BSV_RECORD_HEAD], own[BSV_RECORD_HEAD];
    for (int entry = 0; entry < BSV_RECORD_HEAD; entry++)
        head[entry] = leaf.record[entry];
    for (int64_t item = leaf.first; item < leaf.stop; item += job->term_step) {
        bsv_write_head(job, item, own);
        for (int entry = 0; entry < BSV_RECORD_HEAD; entry++)
            head[entry] = bsv_combine(entry, head[entry], own[entry]);
    }
    for (int entry = 0; entry < BSV_RECORD_HEAD; entry++)
        leaf.record[entry] = head[entry];
}

/* Adds to one real number of a result. In an item that is ok, only padding is NaN. */
BSV_ANYWHERE void bsv_add_number_step(const bsv_sum_job *job, bsv_position at) {
    const bsv_leaf leaf = bsv_leaf_at(job, at);
    double sum = leaf.record[job->start + at.column];
    for (int64_t item = leaf.first; item < leaf.stop; item += job->term_step) {
        const double amount = bsv_load(job->amounts, item, 0, at.column).re;
        if (job->status[item] == BSV_OK && !isnan(amount))
            sum = bsv_multiply_add(bsv_weight_of(job, item), job->marks ? 1 : amount, sum);
    }
    leaf.record[job->start + at.column] = sum;
}

/* Returns the slot of one value of an item of the batch, or −1 if it does not count. */
BSV_ANYWHERE int32_t bsv_slot_of_value(const bsv_sum_job *job, int64_t item, int64_t index) {
    const double value = bsv_load(&job->values, item, 0, index).re;
    return job->status[item] == BSV_OK && !isnan(value) ? (int32_t)bsv_slot_of(&job->bins, value)
                                                        : -1;
}

/* Sets the slot of the value `at.column`. Here `at.item` is an item of the batch. */
BSV_ANYWHERE void bsv_find_slot_step(const bsv_sum_job *job, bsv_position at) {
    job->slots[at.item * job->value_count + at.column] = bsv_slot_of_value(job, at.item, at.column);
}

/* The row of a result that is one quantity of a histogram, and its slots in a leaf's record. */
typedef struct {
    bsv_items amounts;
    int64_t row;
    double *slots;
} bsv_quantity;

BSV_ANYWHERE bsv_quantity bsv_quantity_of(const bsv_sum_job *job, bsv_leaf leaf, int64_t index) {
    int result = 0;
    int64_t row = index;
    while (row >= job->quantities[result])
        row -= job->quantities[result++];
    const bsv_quantity quantity = {job->amounts[result], row,
                                   leaf.record + BSV_RECORD_HEAD + index * (job->bins.count + 2)};
    return quantity;
}

BSV_ANYWHERE double bsv_amount_of(const bsv_quantity *quantity, int64_t item, int64_t value) {
    return quantity->amounts.data ? bsv_load(&quantity->amounts, item, quantity->row, value).re : 1;
}

/* Adds to the histogram of the quantity `at.column`. */
BSV_ANYWHERE void bsv_add_histogram_step(const bsv_sum_job *job, bsv_position at) {
    const bsv_leaf leaf = bsv_leaf_at(job, at);
    const bsv_quantity quantity = bsv_quantity_of(job, leaf, at.column);
    for (int64_t item = leaf.first; item < leaf.stop; item += job->term_step) {
        const double weight = bsv_weight_of(job, item);
        for (int64_t first = 0; first < job->value_count; first += BSV_LOADS_AHEAD) {
            int32_t slots[BSV_LOADS_AHEAD];
            double amounts[BSV_LOADS_AHEAD];
            for (int k = 0; k < BSV_LOADS_AHEAD; k++) {
                const bool exists = first + k < job->value_count;
                slots[k] = exists ? job->slots[item * job->value_count + first + k] : -1;
                amounts[k] = exists ? bsv_amount_of(&quantity, item, first + k) : 0;
            }
            for (int k = 0; k < BSV_LOADS_AHEAD; k++)
                if (slots[k] >= 0 && !isnan(amounts[k]))
                    bsv_add_to(&quantity.slots[slots[k]], weight * amounts[k]);
        }
    }
}

/* Adds `share` of the amounts of one value to one slot of every quantity. */
BSV_ANYWHERE void bsv_add_share(const bsv_sum_job *job, int64_t item, int64_t value, double share,
                                double *slot) {
    const double weight = bsv_weight_of(job, item);
    for (int result = 0; result < BSV_MOST_BINNED_RESULTS; result++)
        for (int64_t row = 0; row < job->quantities[result]; row++, slot += job->bins.count + 2) {
            const double amount = result ? bsv_load(&job->amounts[result], item, row, value).re : 1;
            if (!isnan(amount))
                bsv_add_to(slot, weight * amount * share);
        }
}

/* Shares one value among the slots of the lane `at.column`, by the integral of a Gaussian over
 * each. An integral is a difference of tails, which loses no digits far from the centre. What lies
 * beyond 9 standard deviations, 1e-19 on each side, goes to the outermost slots that are visited.
 */
BSV_ANYWHERE void bsv_spread(const bsv_sum_job *job, bsv_position at, int64_t item, int64_t index,
                             double *slots) {
    const bsv_histogram *bins = &job->bins;
    const double value = bsv_load(&job->values, item, 0, index).re;
    if (isnan(value))
        return;
    const int64_t first = bsv_slot_of(bins, value - 9 * bins->broadening),
                  last = bsv_slot_of(bins, value + 9 * bins->broadening);
    double left = -HUGE_VAL, left_tail = 0;
    for (int64_t slot = first + ((at.column - first) & (job->lanes - 1)); slot <= last;
         slot += job->lanes) {
        if (job->lanes > 1 && slot > first) {
            left = bsv_deviations(bins, slot - 1, value);
            left_tail = bsv_tail(left);
        }
        const double right = slot == last ? INFINITY : bsv_deviations(bins, slot, value);
        const double right_tail = bsv_tail(right);
        const bool holds_centre = left < 0 && right >= 0;
        bsv_add_share(job, item, index,
                      holds_centre ? 1 - left_tail - right_tail : fabs(right_tail - left_tail),
                      slots + slot);
        left = right;
        left_tail = right_tail;
    }
}

/* Adds to the histograms of all quantities, with broadening. */
BSV_ANYWHERE void bsv_add_broadened_step(const bsv_sum_job *job, bsv_position at) {
    const bsv_leaf leaf = bsv_leaf_at(job, at);
    for (int64_t item = leaf.first; item < leaf.stop; item += job->term_step)
        for (int64_t j = 0; job->status[item] == BSV_OK && j < job->value_count; j++)
            bsv_spread(job, at, item, j, leaf.record + BSV_RECORD_HEAD);
}

/* Returns whether the last leaf of a box waits for further terms. */
BSV_ANYWHERE bool bsv_leaves_one_open(const bsv_sum_job *job) {
    return !job->ends && (job->first_term + job->terms) % job->leaf_terms > 0;
}

/* The boughs that lie in a box as a whole. `first` is the box's leaf with which they start. */
typedef struct {
    int64_t first, count;
} bsv_boughs;

BSV_ANYWHERE bsv_boughs bsv_boughs_of(const bsv_sum_job *job) {
    const int64_t first = -(job->first_term / job->leaf_terms) & (BSV_BOUGH_LEAVES - 1);
    const int64_t leaves = job->leaf_count - bsv_leaves_one_open(job) - first;
    const bsv_boughs boughs = {first, leaves > 0 ? leaves / BSV_BOUGH_LEAVES : 0};
    return boughs;
}

/* Returns the `entry` of a bough's record, from those of its leaves, which are `width` apart. */
BSV_ANYWHERE double bsv_sum_of_bough(const double *leaf, int64_t width, int64_t entry) {
    double subtrees[BSV_BOUGH_LEAVES];
    for (int i = 0; i < BSV_BOUGH_LEAVES; i++)
        subtrees[i] = leaf[i * width];
    for (int level = 0; level < BSV_BOUGH_LEVEL; level++)
        for (int i = 0; i < BSV_BOUGH_LEAVES; i += 2 << level)
            subtrees[i] = bsv_combine(entry, subtrees[i], subtrees[i + (1 << level)]);
    return subtrees[0];
}

/* Adds up one entry of the bough `at.row`, and leaves the sum in its first leaf. */
BSV_ANYWHERE void bsv_fold_bough_step(const bsv_sum_job *job, bsv_position at) {
    const int64_t first = bsv_boughs_of(job).first + at.row * BSV_BOUGH_LEAVES;
    double *leaf = job->leaves + (at.item * job->leaf_count + first) * job->width + at.column;
    /* With a constant entry, the loads need not wait for the branches of bsv_combine. */
    *leaf = at.column >= BSV_RECORD_HEAD ? bsv_sum_of_bough(leaf, job->width, BSV_RECORD_HEAD)
                                         : bsv_sum_of_bough(leaf, job->width, at.column);
}

/* Pushes one entry of a sum's leaves and folded boughs onto its stack. If the terms end, it adds up
 * the stack. */
BSV_ANYWHERE void bsv_fold_step(const bsv_sum_job *job, bsv_position at) {
    double stack[BSV_MOST_LEVELS];
    int64_t counter = job->first_term / job->leaf_terms;
    for (int level = 0; level < job->levels; level++)
        stack[level] = counter >> level & 1 ? *bsv_stack_entry(job, at, level) : 0;
    const bool leaves_one_open = bsv_leaves_one_open(job);
    const double *leaf = job->leaves + at.item * job->leaf_count * job->width + at.column;
    for (int64_t left = job->leaf_count - leaves_one_open; left > 0;) {
        const bool is_bough = counter % BSV_BOUGH_LEAVES == 0 && left >= BSV_BOUGH_LEAVES;
        const int64_t leaves = is_bough ? BSV_BOUGH_LEAVES : 1;
        double subtree = *leaf;
        int level = is_bough ? BSV_BOUGH_LEVEL : 0;
        for (; level + 1 < job->levels && counter >> level & 1; level++)
            subtree = bsv_combine(at.column, stack[level], subtree);
        stack[level] = subtree;
        left -= leaves;
        counter += leaves;
        leaf += leaves * job->width;
    }
    if (leaves_one_open)
        *bsv_stack_entry(job, at, job->levels) = *leaf;
    double total = bsv_empty_entry(at.column);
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
    bool is_mean, skips_failed, is_masked, has_marks;
    uint8_t *status;
    double weight_epsilon;                 /* of the type of the weights */
    int64_t first_infinite, stop_infinite; /* the entries of a record that may be infinite */

    /* For the step that stores one result, whose entry (i, j) is at start + i·row_step + j. */
    int64_t start, row_step;
    /* With padding, each number has the total of its own terms' weights this much further on. In a
     * sum that is no mean, those weights are 1. */
    int64_t marks_offset;
    bsv_items to;
    bsv_histogram bins;
} bsv_finish_job;

/* Returns whether a record gives numbers with correct digits. It does not if they overflow, or for
 * a mean if its weights cancel to rounding, or are so small that all their products underflow. */
BSV_ANYWHERE bool bsv_has_value(const bsv_finish_job *job, const double *record, double divisor) {
    /* Only an item with a zero pivot has an infinite result. */
    const bool may_have_infinite_term = !(record[BSV_RECORD_RCOND] > 0);
    bool is_finite = isfinite(divisor);
    double largest = 0;
    for (int64_t entry = BSV_RECORD_HEAD; entry < job->width; entry++) {
        const bool may_be_infinite =
            may_have_infinite_term && entry >= job->first_infinite && entry < job->stop_infinite;
        is_finite &= may_be_infinite ? !isnan(record[entry]) : isfinite(record[entry] / divisor);
        largest = bsv_larger(fabs(record[entry]), largest);
    }
    const bool has_cancelled =
        fabs(divisor) <= 4 * job->weight_epsilon * record[BSV_RECORD_MAGNITUDE];
    const bool has_underflowed = fabs(divisor) < DBL_EPSILON && largest < DBL_MIN / DBL_EPSILON;
    return is_finite && !(job->is_mean && (has_cancelled || has_underflowed));
}

/* Sets the status of a sum, and replaces its weight by the divisor of its numbers. That is NaN for
 * a sum that has no value. */
BSV_ANYWHERE void bsv_judge_sum_step(const bsv_finish_job *job, bsv_position at) {
    double *record = job->totals + at.item * job->width;
    const double divisor = job->is_mean ? record[BSV_RECORD_WEIGHT] : 1;
    const bool is_finite = bsv_has_value(job, record, divisor) &&
                           !(job->has_marks && job->is_masked && record[BSV_RECORD_COUNT] == 0);
    const bool has_failed = record[BSV_RECORD_STATUS] != BSV_OK;
    job->status[at.item] = (uint8_t)record[BSV_RECORD_STATUS];
    if (!has_failed && !is_finite)
        job->status[at.item] =
            job->is_masked && record[BSV_RECORD_COUNT] == 0 ? BSV_SKIPPED : BSV_NONFINITE;
    record[BSV_RECORD_WEIGHT] = is_finite && (!has_failed || job->skips_failed) ? divisor : NAN;
}

/* Stores one real number of a result. */
BSV_ANYWHERE void bsv_store_sum_step(const bsv_finish_job *job, bsv_position at) {
    const double *record = job->totals + at.item * job->width;
    const double *number = &record[job->start + at.row * job->row_step + at.column];
    double divisor = job->start < BSV_RECORD_HEAD ? 1 : record[BSV_RECORD_WEIGHT];
    if (job->marks_offset > 0 && !isnan(divisor)) {
        const double marks = number[job->marks_offset];
        divisor = marks == 0 ? NAN : job->is_mean ? marks : 1;
    }
    bsv_store_at(&job->to, at, *number / divisor);
}

BSV_ANYWHERE void bsv_store_edge_step(const bsv_finish_job *job, bsv_position at) {
    bsv_store_at(&job->to, at, bsv_edge(&job->bins, at.column));
}
