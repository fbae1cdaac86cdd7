/* The options of the three stages around a method. *Building* makes the matrix that is solved,
 * *keeping* makes smaller results from those of the method, and *summing* adds those over axes of
 * the batch. Before them all, *grouping* leaves out masked items and sorts the others by size. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "core/packing.h"

/* Whether A is the product X·Xᴴ of the rows of the data X, or Xᴴ·X of its columns (--gram). */
typedef enum { BSV_GRAM_NONE, BSV_GRAM_ROWS, BSV_GRAM_COLUMNS } bsv_gram;

/* The value of an option that is either one number or the path of an array. */
typedef struct {
    const char *text; /* NULL if the option was not given */
    bool is_number;
    double real, imaginary;
} bsv_number_or_path;

/* The bins of a histogram, which divide the range from `low` to `high` equally. */
typedef struct {
    const char *text; /* NULL if the option was not given */
    double low, high;
    int64_t count;
} bsv_bins;

/* Each member holds the option of the same name. Zero is the default of every member. */
typedef struct {
    const char *mask, *sizes;

    bsv_packing packed;
    bsv_gram gram;
    bsv_number_or_path scale, shift;
    const char *offset, *row_weights;
    bool adjoint, transpose;

    const char *rows, *project;
    bool diagonal, quadratic, derivatives, rss;

    const char *mean_over, *sum_over, *weights;
    bsv_bins histogram;
    double broadening;
    bool skip_failed;
} bsv_stage_options;
