/* The plan of a multifrontal factorization with fixed pivots (Duff and Reid, ACM Trans. Math.
 * Software 9, 1983). Pivots whose columns have nearly the same structure form a *front*, which is a
 * dense matrix of their rows and of the later ones that they reach. Eliminating the pivots leaves
 * an *update* of those later rows, which is added to the parent of the front in a tree:
 *
 *     F = (its entries of A) + Σ (updates of its children),    update = F₂₂ − F₂₁ F₁₁⁻¹ F₁₂.
 *
 * The structure is that of A + Aᵀ. So a front is held as two *halves* of one shape: its lower
 * triangle, and that of its transpose. Each is packed by columns. The columns of the pivots lie
 * among the factors, and the others among the updates. A Hermitian matrix needs only one half.
 *
 * This file is plain C, so that the kernels can include it. */
#pragma once

#include <stdint.h>

typedef struct __attribute__((aligned(16))) {
    int32_t first, pivots; /* its pivots are consecutive in the order of elimination */
    int32_t size;          /* its rows, of which those of the pivots come first */
    int32_t below;         /* where its other rows start in the lists that hold those */
    int32_t offset;        /* where its pivots' columns start in a half of the factors */
    int32_t first_child, children;
    int64_t update; /* where its update starts in a half of the updates */
} bsv_front;

/* The fronts at one depth of the tree, which are independent. They are sorted from the largest on,
 * and the first `wide` of them are each a large part of the level. */
typedef struct {
    int32_t first, count, wide;
} bsv_level;

typedef struct {
    int32_t level_count, front_count, below_count, entry_count;
    int64_t half_factors,
        half_updates;  /* the numbers in a half of the factors and of the updates */
    bsv_level *levels; /* from the deepest on */
    bsv_front *fronts; /* level by level */
    int32_t *children;
    /* For each row below the pivots of a front: its place in the order of elimination, and its
     * index in the parent. */
    int32_t *places, *parent_rows;
    /* Row r of a front has the list number `first` + `below` + r, of the rows of its children that
     * are added to it. */
    int32_t *source_start, *sources;
    /* The entries of A are listed pivot by pivot. These are the index of each in that list, where
     * those of each pivot start, and for each listed one 2·(its offset in the triangle) + its half.
     */
    int32_t *slot, *entry_start, *targets;
    int32_t *row_place, *column_place; /* in the order of elimination */
} bsv_front_tree;
