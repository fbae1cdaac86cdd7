/* The steps of the keeping stage, which makes small results from those of the method. This file is
 * plain C, so that the kernels can include it. */
#pragma once

#include <float.h>

#include "core/bounds.h"
#include "core/retry_limits.h"
#include "stages/build_steps.h"

/* A result of this stage, and a flag for each item, which is set if the result is not finite. */
typedef struct {
    bsv_items items;
    int32_t *is_spoiled;
} bsv_kept;

BSV_ANYWHERE void bsv_keep(const bsv_kept *kept, bsv_position at, bsv_number value) {
    const double most = bsv_is_single(&kept->items) ? FLT_MAX : DBL_MAX;
    bsv_store(&kept->items, at.item, at.row, at.column, value);
    if (!(fabs(value.re) <= most && fabs(value.im) <= most))
        kept->is_spoiled[at.item] = 1;
}

/* Keeps bᴴx for the right-hand side `at.column`. */
typedef struct {
    bsv_items b, x;
    int64_t n;
    bsv_kept to;
} bsv_quadratic_job;

BSV_ANYWHERE void bsv_quadratic_step(const bsv_quadratic_job *job, bsv_position at) {
    bsv_number sum = {0, 0};
    for (int64_t i = 0; i < job->n; i++)
        sum = bsv_plus(sum, bsv_times(bsv_conjugate(bsv_load(&job->b, at.item, i, at.column)),
                                      bsv_load(&job->x, at.item, i, at.column)));
    bsv_keep(&job->to, at, sum);
}

/* What the steps for the residual sum of squares share. It is Σ w·|A x − b|², from the entries of A
 * before they were rounded. */
typedef struct {
    bsv_recipe recipe; /* of A without its weights */
    bsv_items b, x;
    bsv_items weights; /* one column; it may have no data */
    bsv_items squares; /* the terms of the sum, with the shape of b */
    bsv_kept to;
} bsv_rss_job;

BSV_ANYWHERE void bsv_square_misfit_step(const bsv_rss_job *job, bsv_position at) {
    const double weight = job->weights.data ? bsv_load(&job->weights, at.item, at.row, 0).re : 1;
    const bsv_line row = bsv_line_of(&job->recipe, true, at.row);
    const bsv_number b = bsv_load(&job->b, at.item, at.row, at.column);
    bsv_number misfit = {-b.re, -b.im};
    for (int64_t k = row.first; k < row.stop; k++) {
        const bsv_entry entry = bsv_entry_of(&job->recipe, row, k);
        misfit = bsv_plus(misfit, bsv_times(bsv_build_entry(&job->recipe, at.item, entry).value,
                                            bsv_load(&job->x, at.item, entry.column, at.column)));
    }
    bsv_store_at(&job->squares, at,
                 weight == 0 ? 0 : weight * misfit.re * misfit.re + weight * misfit.im * misfit.im);
}

BSV_ANYWHERE void bsv_add_squares_step(const bsv_rss_job *job, bsv_position at) {
    double sum = 0;
    for (int64_t row = 0; row < job->recipe.rows; row++)
        sum += bsv_load(&job->squares, at.item, row, at.column).re;
    bsv_keep(&job->to, at, bsv_number_of(sum, 0));
}

/* ---- Groups of eigenvalues that are equal to rounding.
 *
 * The eigenvectors of a group are any basis of their space, so only the group's mean of a property
 * has a meaning. An eigenvalue's rounding error is about eps times the size of the terms of A. But
 * a graded matrix has its small eigenvalues to better than that (core/retry_limits.h), and those
 * must stay apart. So each value also has a size of its own,
 *
 *     uⱼ = Σᵢ |vᵢⱼ|² (sᵢ + |λⱼ|·bᵢᵢ),
 *
 * where sᵢ is the largest term in row i of A, and B is the identity if there is none. */

/* The members of a group are the eigenvalues from `first` up to `stop`. */
typedef struct {
    int32_t first, stop;
} bsv_group;

typedef struct {
    int64_t n;
    bsv_items values, vectors, b; /* `values` is one row, and `b` may have no data */
    bsv_items row_sizes;          /* one row */
    double *value_sizes;          /* uⱼ */
    bsv_group *groups;            /* of each eigenvalue */
} bsv_group_job;

/* Sets the size of the eigenvalue `at.column`. */
BSV_ANYWHERE void bsv_size_value_step(const bsv_group_job *job, bsv_position at) {
    const double value = fabs(bsv_load(&job->values, at.item, 0, at.column).re);
    double size = 0;
    for (int64_t i = 0; i < job->n; i++) {
        const bsv_number v = bsv_load(&job->vectors, at.item, i, at.column);
        const double b = job->b.data ? bsv_load(&job->b, at.item, i, i).re : 1;
        const double share = v.re * v.re + v.im * v.im;
        /* The two terms are compared and not added, so that nothing overflows. */
        size += bsv_larger(share * bsv_load(&job->row_sizes, at.item, 0, i).re, share * b * value);
    }
    job->value_sizes[at.item * job->n + at.column] = size;
}

/* Sets the groups of an item. Neighbours are in one group if they differ by rounding. */
BSV_ANYWHERE void bsv_find_groups_step(const bsv_group_job *job, bsv_position at) {
    const bool is_double = !bsv_is_single(&job->vectors);
    const double *sizes = job->value_sizes + at.item * job->n;
    const double rounding =
        (is_double ? DBL_EPSILON : FLT_EPSILON) * (16 + 2 * sqrt((double)job->n));
    const double grading = (double)(1 << bsv_graded_bits(is_double));
    bsv_group *groups = job->groups + at.item * job->n;
    double largest = 0;
    for (int64_t j = 0; j < job->n; j++)
        largest = bsv_larger(sizes[j], largest);
    groups[0].first = 0;
    for (int64_t j = 1; j < job->n; j++) {
        const double below = bsv_load(&job->values, at.item, 0, j - 1).re,
                     value = bsv_load(&job->values, at.item, 0, j).re;
        const double own = bsv_larger(grading * bsv_larger(sizes[j - 1], sizes[j]),
                                      fabs(value) / bsv_small_value(is_double));
        const bool joins = value - below <= rounding * (own < largest ? own : largest);
        groups[j].first = joins ? groups[j - 1].first : (int32_t)j;
    }
    groups[job->n - 1].stop = (int32_t)job->n;
    for (int64_t j = job->n - 2; j >= 0; j--)
        groups[j].stop =
            groups[j].first == groups[j + 1].first ? groups[j + 1].stop : (int32_t)j + 1;
}

/* What the steps for the properties of eigenvectors share. Column c of a result belongs to the
 * eigenvalue `first` + c, and holds the mean over its group. */
typedef struct {
    int64_t n, first;
    const bsv_group *groups;
    bsv_items values;
    /* A projection is Re(conj(left)·right), entry by entry. */
    bsv_items left, right;
    /* Mₐ = Vᴴ (∂A/∂pₐ) V for each coordinate a, one after the other, `velocity_step` items apart.
     */
    bsv_items velocities;
    int64_t velocity_step;
    int coordinates;
    bool column_major; /* the results are stored with their axes reversed */
    bsv_kept to;
} bsv_property_job;

BSV_ANYWHERE bsv_group bsv_group_at(const bsv_property_job *job, bsv_position at) {
    return job->groups[at.item * job->n + job->first + at.column];
}

BSV_ANYWHERE void bsv_keep_mean(const bsv_property_job *job, bsv_position at, double sum) {
    const bsv_group group = bsv_group_at(job, at);
    bsv_keep(&job->to, at, bsv_number_of(sum / (group.stop - group.first), 0));
}

BSV_ANYWHERE void bsv_project_step(const bsv_property_job *job, bsv_position at) {
    const bsv_group group = bsv_group_at(job, at);
    double sum = 0;
    for (int64_t j = group.first; j < group.stop; j++)
        sum += bsv_times(bsv_conjugate(bsv_load(&job->left, at.item, at.row, j)),
                         bsv_load(&job->right, at.item, at.row, j))
                   .re;
    bsv_keep_mean(job, at, sum);
}

/* ∂λⱼ/∂pₐ = Mₐ(j, j), by the Hellmann-Feynman theorem. The row is a. */
BSV_ANYWHERE void bsv_gradient_step(const bsv_property_job *job, bsv_position at) {
    const bsv_group group = bsv_group_at(job, at);
    double sum = 0;
    for (int64_t j = group.first; j < group.stop; j++)
        sum += bsv_load(&job->velocities, at.row * job->velocity_step + at.item, j, j).re;
    bsv_keep_mean(job, at, sum);
}

/* Berry's curvature (Proc. R. Soc. Lond. A 392, 1984) is
 *
 *     Ωₐᵦ(j) = −2 Im Σₘ Mₐ(j, m) Mᵦ(m, j) / (λⱼ − λₘ)²,
 *
 * where m runs over the other groups. The row stands for the pair (a, b). Both orders of a pair
 * take the same sum, so that Ω is exactly antisymmetric. */
BSV_ANYWHERE void bsv_curvature_step(const bsv_property_job *job, bsv_position at) {
    const bsv_group group = bsv_group_at(job, at);
    const int64_t outer = at.row / job->coordinates, inner = at.row % job->coordinates;
    const int64_t a = outer < inner ? outer : inner, b = outer + inner - a;
    double sum = 0;
    for (int64_t j = group.first; a != b && j < group.stop; j++)
        for (int64_t m = 0; m < job->n; m++) {
            if (m >= group.first && m < group.stop)
                continue;
            const double inverse_gap = 1 / (bsv_load(&job->values, at.item, 0, j).re -
                                            bsv_load(&job->values, at.item, 0, m).re);
            const bsv_number there =
                                 bsv_load(&job->velocities, a * job->velocity_step + at.item, j, m),
                             back =
                                 bsv_load(&job->velocities, b * job->velocity_step + at.item, m, j);
            sum += (there.re * inverse_gap) * (back.im * inverse_gap) +
                   (there.im * inverse_gap) * (back.re * inverse_gap);
        }
    bsv_keep_mean(job, at, (outer < inner) != job->column_major ? -2 * sum : 2 * sum);
}

/* The last step. An item that is spoiled, or whose weight is not finite, becomes nonfinite. Every
 * failed item gets NaN in all its results, except that an ill-conditioned one keeps its rcond. */
typedef struct {
    uint8_t *status;
    float *residual;
    const int32_t *is_spoiled;
    bsv_items weights;
    bool keeps_ill_conditioned;
    int result_count, rcond_result;
    bsv_items results[BSV_MAX_SOLVED_RESULTS]; /* each item is one row */
    int64_t lengths[BSV_MAX_SOLVED_RESULTS];
} bsv_settle_job;

BSV_ANYWHERE void bsv_settle_step(const bsv_settle_job *job, bsv_position at) {
    uint8_t *status = &job->status[at.item];
    const bool has_results =
        *status == BSV_OK || (*status == BSV_ILL_CONDITIONED && job->keeps_ill_conditioned);
    const bool is_spoiled =
        job->is_spoiled[at.item] ||
        (job->weights.data && !isfinite(bsv_load(&job->weights, at.item, 0, 0).re));
    if (has_results && !is_spoiled)
        return;
    if (has_results)
        *status = BSV_NONFINITE;
    if (has_results && job->residual)
        job->residual[at.item] = NAN;
    for (int i = 0; i < job->result_count; i++) {
        if (i > 0 && i == job->rcond_result && *status == BSV_ILL_CONDITIONED)
            continue;
        for (int64_t k = 0; k < job->lengths[i]; k++)
            bsv_store(&job->results[i], at.item, 0, k, bsv_number_of(NAN, NAN));
    }
}
