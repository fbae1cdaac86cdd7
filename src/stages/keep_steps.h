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

/* Returns the size of the largest of the `rows` entries in one column. */
BSV_ANYWHERE double bsv_column_size(const bsv_items *items, int64_t item, int64_t rows,
                                    int64_t column) {
    double size = 0;
    for (int64_t i = 0; i < rows; i++)
        size = bsv_larger(bsv_size(bsv_load(items, item, i, column)), size);
    return size;
}

/* Returns the smallest normal number of a result's type. */
BSV_ANYWHERE double bsv_least_kept(const bsv_kept *kept) {
    return bsv_is_single(&kept->items) ? FLT_MIN : DBL_MIN;
}

/* Spoils an item whose result is a product of factors with these sizes, if that underflows. */
BSV_ANYWHERE void bsv_judge_product(const bsv_kept *kept, int64_t item, double one, double other) {
    if (one > 0 && other > 0 && one * other < bsv_least_kept(kept))
        kept->is_spoiled[item] = 1;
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
    if (bsv_size(sum) < bsv_least_kept(&job->to))
        bsv_judge_product(&job->to, at.item, bsv_column_size(&job->b, at.item, job->n, at.column),
                          bsv_column_size(&job->x, at.item, job->n, at.column));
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

BSV_ANYWHERE double bsv_row_weight(const bsv_rss_job *job, int64_t item, int64_t row) {
    return job->weights.data ? bsv_load(&job->weights, item, row, 0).re : 1;
}

BSV_ANYWHERE void bsv_square_misfit_step(const bsv_rss_job *job, bsv_position at) {
    const double weight = bsv_row_weight(job, at.item, at.row);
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
    if (sum >= bsv_least_kept(&job->to))
        return;
    /* A perfect fit has a small sum too, but its b is in range. */
    double size = 0;
    for (int64_t row = 0; row < job->recipe.rows; row++) {
        const double weight = bsv_row_weight(job, at.item, row);
        if (weight > 0)
            size = bsv_larger(sqrt(weight) * bsv_size(bsv_load(&job->b, at.item, row, at.column)),
                              size);
    }
    bsv_judge_product(&job->to, at.item, size, size);
}

/* ---- Groups of eigenvalues that are equal to rounding.
 *
 * The eigenvectors of a group are any basis of their space, so only the group's mean of a property
 * has a meaning. The rounding of the terms of A moves an eigenvalue by about eps times its *size*,
 *
 *     uⱼ = Σᵢ |vᵢⱼ|² (sᵢ + |λⱼ|·bᵢᵢ),
 *
 * where sᵢ is the largest term in row i of A, and B is the identity if there is none. Neighbours
 * are in one group if they differ by no more than that. A method's own error can be larger, up to
 * eps times the largest value (core/retry_limits.h). Where that leaves the answer open, the
 * Rayleigh quotients vᴴA v / vᴴB v are compared, whose errors are of second order (Parlett, "The
 * Symmetric Eigenvalue Problem", chapter 4). */

/* The members of a group are the eigenvalues from `first` up to `stop`. */
typedef struct {
    int32_t first, stop;
} bsv_group;

typedef struct {
    int64_t n;
    bsv_items values, vectors, a, b; /* `values` is one row, and `b` may have no data */
    bsv_uplo uplo;                   /* the triangle of `a` and `b` that the method has read */
    bsv_items row_sizes;             /* one row */
    double *value_sizes;             /* uⱼ */
    double *quotients;               /* of the eigenvalues that need one */
    bsv_group *groups;               /* of each eigenvalue */
    bool *has_close;                 /* for each item, whether the later steps must look at it */
} bsv_group_job;

/* Returns the share of an eigenvalue's size that counts as rounding. */
BSV_ANYWHERE double bsv_rounding_of(const bsv_group_job *job) {
    return (bsv_is_single(&job->vectors) ? FLT_EPSILON : DBL_EPSILON) *
           (16 + 2 * sqrt((double)job->n));
}

BSV_ANYWHERE double bsv_largest_value(const bsv_group_job *job, int64_t item) {
    return bsv_larger(fabs(bsv_load(&job->values, item, 0, 0).re),
                      fabs(bsv_load(&job->values, item, 0, job->n - 1).re));
}

/* Finds out whether two eigenvalues of an item may be closer than rounding.
 * Without a B no size is above the largest term or value, so this needs no eigenvectors. */
BSV_ANYWHERE void bsv_find_close_step(const bsv_group_job *job, bsv_position at) {
    double bound = bsv_largest_value(job, at.item), least_gap = INFINITY, below = -HUGE_VAL;
    for (int64_t j = 0; j < job->n; j++) {
        const double value = bsv_load(&job->values, at.item, 0, j).re;
        bound = bsv_larger(bsv_load(&job->row_sizes, at.item, 0, j).re, bound);
        least_gap = value - below < least_gap ? value - below : least_gap;
        below = value;
    }
    job->has_close[at.item] = job->b.data || !(least_gap > 2 * bsv_rounding_of(job) * bound);
}

/* Sets the size of the eigenvalue `at.column`. */
BSV_ANYWHERE void bsv_size_value_step(const bsv_group_job *job, bsv_position at) {
    if (!job->has_close[at.item])
        return;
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

/* How an eigenvalue relates to the one below it. `limit` is the largest gap within a group. */
typedef struct {
    double gap, limit;
    bool is_open; /* the gap is above the limit, but may be the method's error */
} bsv_neighbours;

BSV_ANYWHERE bsv_neighbours bsv_neighbours_at(const bsv_group_job *job, int64_t item, int64_t j) {
    const bool is_double = !bsv_is_single(&job->vectors);
    const double rounding = bsv_rounding_of(job);
    const double *sizes = job->value_sizes + item * job->n;
    const double size = bsv_larger(sizes[j - 1], sizes[j]);
    const double value = bsv_load(&job->values, item, 0, j).re;
    const double gap = value - bsv_load(&job->values, item, 0, j - 1).re;
    const double largest = bsv_largest_value(job, item);
    /* An item with a value that is smaller than this in both ways has been retried. */
    const double unretried = bsv_larger((double)(1 << bsv_graded_bits(is_double)) * size,
                                        fabs(value) / bsv_small_value(is_double));
    const bsv_neighbours found = {gap, rounding * size,
                                  gap > rounding * size && gap <= rounding * largest &&
                                      gap <= rounding * unretried};
    return found;
}

/* Returns vᴴM v for the eigenvector `at.column`, or vᴴv if M has no data. */
BSV_ANYWHERE double bsv_quadratic_form(const bsv_group_job *job, const bsv_items *m,
                                       bsv_position at) {
    double sum = 0;
    for (int64_t i = 0; i < job->n; i++) {
        const bsv_number own = bsv_load(&job->vectors, at.item, i, at.column);
        bsv_number product = m->data ? bsv_number_of(0, 0) : own;
        for (int64_t k = 0; m->data && k < job->n; k++)
            product = bsv_plus(product, bsv_times(bsv_load_mirrored(m, job->uplo, at.item, i, k),
                                                  bsv_load(&job->vectors, at.item, k, at.column)));
        sum += bsv_times(bsv_conjugate(own), product).re;
    }
    return sum;
}

/* Sets the Rayleigh quotient of the eigenvector `at.column`, if it needs one. */
BSV_ANYWHERE void bsv_find_quotient_step(const bsv_group_job *job, bsv_position at) {
    if (!job->has_close[at.item])
        return;
    if ((at.column > 0 && bsv_neighbours_at(job, at.item, at.column).is_open) ||
        (at.column + 1 < job->n && bsv_neighbours_at(job, at.item, at.column + 1).is_open))
        job->quotients[at.item * job->n + at.column] =
            bsv_quadratic_form(job, &job->a, at) / bsv_quadratic_form(job, &job->b, at);
}

/* Sets the groups of an item. */
BSV_ANYWHERE void bsv_find_groups_step(const bsv_group_job *job, bsv_position at) {
    if (!job->has_close[at.item])
        return;
    const double *quotients = job->quotients + at.item * job->n;
    bsv_group *groups = job->groups + at.item * job->n;
    groups[0].first = 0;
    for (int64_t j = 1; j < job->n; j++) {
        const bsv_neighbours pair = bsv_neighbours_at(job, at.item, j);
        const double gap = pair.is_open ? fabs(quotients[j] - quotients[j - 1]) : pair.gap;
        groups[j].first = gap <= pair.limit ? groups[j - 1].first : (int32_t)j;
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
    const bsv_group *groups; /* of the items that have close eigenvalues */
    const bool *has_close;
    bsv_items values;
    /* A projection is Re(conj(left)·right), entry by entry. */
    bsv_items left, right;
    bsv_items onto; /* the columns that are projected on, if they are given */
    /* Mₐ = Vᴴ (∂A/∂pₐ) V for each coordinate a, one after the other, `velocity_step` items apart.
     */
    bsv_items velocities;
    int64_t velocity_step;
    int coordinates;
    bool column_major; /* the results are stored with their axes reversed */
    bsv_kept to;
} bsv_property_job;

BSV_ANYWHERE bsv_group bsv_group_of_value(const bsv_property_job *job, int64_t item, int64_t j) {
    const bsv_group alone = {(int32_t)j, (int32_t)j + 1};
    return job->has_close[item] ? job->groups[item * job->n + j] : alone;
}

BSV_ANYWHERE bsv_group bsv_group_at(const bsv_property_job *job, bsv_position at) {
    return bsv_group_of_value(job, at.item, job->first + at.column);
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
    if (job->onto.data && sum < bsv_least_kept(&job->to)) {
        const double size = bsv_column_size(&job->onto, at.item, job->n, at.row);
        bsv_judge_product(&job->to, at.item, size, size);
    }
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

/* For the fused step. The `velocities` of `gradient` are the matrices ∂A/∂pₐ themselves. */
typedef struct {
    bsv_property_job gradient;
    bsv_kept curvature;
    bsv_items vectors;
    int64_t columns; /* of both results */
} bsv_derivatives_job;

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
