/* The method `simd` of eigh, which solves one matrix in each SIMD lane. Householder reflectors
 * reduce A to a real tridiagonal matrix T, and QL iterations with Wilkinson's shift σ make T
 * diagonal:
 *
 *     T = Qᴴ A Q,   T = Z Λ Zᵀ,   V = Q Z.
 *
 * An iteration factors T − σ I = G L, with G a product of plane rotations and L lower triangular,
 * and replaces T by L G + σ I.
 *
 * Sources: Golub and Van Loan, Matrix Computations, 4th edition, 2013, section 8.3; Bowdler,
 * Martin, Reinsch and Wilkinson, "The QR and QL algorithms for symmetric matrices", Numer. Math.
 * 11, 1968. */
#include "ops/eigh/op.h"

#include "linalg/cpu/simd_group.h"

/* The method `lapack` solves the items that are not ordinary: see linalg/cpu/simd_group.h. */
extern const bsv_cpu_implementation TYPED(bsv_eigh_lapack);

/* Each reflector and rotation must wait for a square root and a division in the one before it. To
 * fill that time, a group has several sets of lanes, whose steps are interleaved. */
enum { SETS = 3, MOST_ITERATIONS = 30 };

/* The arrays of one set of lanes. */
typedef struct {
    /* For i > j, a[i][j] keeps entry (i, j) of the scaled matrix for the check. For i ≥ j, a[j][i]
     * is entry (i, j) of the matrix being reduced; below the diagonal it later becomes entry i of
     * reflector j. */
    scalars (*a)[MAX_SIZE];
    reals (*rotated)[MAX_SIZE];                 /* Zᵀ: an eigenvector of T in each row */
    reals given_diagonal[MAX_SIZE];             /* the diagonal of the scaled matrix */
    scalars factors[MAX_SIZE];                  /* τ of each reflector */
    reals diagonal[MAX_SIZE], beside[MAX_SIZE]; /* the diagonal and off-diagonal of T */
    /* Each eigenvalue's place in ascending order, counted from the start of the subset, and whether
     * it is in the subset. */
    mask place[MAX_SIZE], is_wanted[MAX_SIZE];
    reals scale, norm2; /* what A was multiplied by, and ‖scale·A‖² */
    mask is_ordinary;
} workspace;

typedef struct {
    workspace sets[SETS];
    scalars (*vectors)[MAX_SIZE]; /* the eigenvectors of one set at a time, one in each row */
} group_workspace;

/* What an iteration carries from one row to the next. */
typedef struct {
    mask is_active;           /* the lanes that still iterate */
    reals shift, pivot, c, s; /* c and s are the cosine and sine of the last rotation */
} chase;

/* Finds the reflector H = I − τ v vᴴ for which Hᴴ x is real at index k + 1 and zero after it.
 * Overwrites x[k + 1:] with v, writes that real entry to `beside`, and returns τ. */
static scalars find_reflector(int n, int k, scalars *x, reals *beside) {
    const scalars head = x[k + 1];
    reals rest = squares(minus(head, from_reals(head.re)));
    for (int i = k + 2; i < n; i++)
        rest += squares(x[i]);
    const mask is_done = rest <= TINY_SQUARE;
    const reals length = pick(is_done, each(1), root(rest + head.re * head.re));
    const reals beta = pick(head.re < 0, length, -length);
    const scalars gap = minus(head, from_reals(beta)), inverse = reciprocals(gap);
    x[k + 1] = from_reals(each(1));
    for (int i = k + 2; i < n; i++)
        x[i] = times(x[i], inverse);
    *beside = pick(is_done, head.re, beta);
    return stretched(gap, pick(is_done, each(0), -1 / beta));
}

/* Applies reflector k to both sides of the rows and columns after k. */
static void reflect(int n, int k, workspace *space) {
    scalars(*columns)[MAX_SIZE] = space->a;
    const scalars *v = columns[k], tau = space->factors[k];
    scalars w[MAX_SIZE], along = from_reals(each(0));
    for (int i = k + 1; i < n; i++) {
        scalars sum = from_reals(each(0));
        for (int j = k + 1; j < i; j++)
            sum = plus(sum, times(columns[j][i], v[j]));
        for (int j = i; j < n; j++)
            sum = plus(sum, times(mirrored(columns[i][j]), v[j]));
        w[i] = times(tau, sum);
        along = plus(along, times(mirrored(w[i]), v[i]));
    }
    along = stretched(times(tau, along), each((real)0.5));
    for (int i = k + 1; i < n; i++)
        w[i] = minus(w[i], times(along, v[i]));
    for (int j = k + 1; j < n; j++) {
        const scalars vj = mirrored(v[j]), wj = mirrored(w[j]);
        for (int i = j; i < n; i++)
            columns[j][i] = minus(columns[j][i], plus(times(v[i], wj), times(w[i], vj)));
    }
}

/* The last two rows are already tridiagonal, so column n − 2 needs a reflector only to make a
 * complex entry real. */
static int reflector_count(int n) {
    return n - (BSV_COMPLEX ? 1 : 2);
}

/* Reduces the matrices of all sets to tridiagonal form. */
static void reduce(int n, workspace *sets) {
    for (int k = 0; k < reflector_count(n); k++) {
        for (workspace *space = sets; space < sets + SETS; space++)
            space->factors[k] = find_reflector(n, k, space->a[k], &space->beside[k]);
        for (workspace *space = sets; space < sets + SETS; space++)
            reflect(n, k, space);
    }
    for (workspace *space = sets; space < sets + SETS; space++) {
        if (!BSV_COMPLEX && n > 1)
            space->beside[n - 2] = space->a[n - 2][n - 1].re;
        for (int k = 0; k < n; k++)
            space->diagonal[k] = space->a[k][k].re;
    }
}

/* Finds Wilkinson's shift from rows `top` and `top` + 1. The shift is subtracted explicitly, so
 * that all lanes go over the same rows wherever their matrices split. */
static inline chase start_iteration(int n, int top, mask is_active, const workspace *space) {
    const reals *d = space->diagonal, *e = space->beside;
    const reals half = (d[top + 1] - d[top]) * (real)0.5, coupling = e[top] * e[top];
    const reals radius = root(half * half + coupling);
    const reals shift =
        d[top] - coupling / pick(is_active, half + pick(half < 0, -radius, radius), each(1));
    return (chase){is_active, shift, d[n - 1] - shift, each(1), each(0)};
}

/* Finds the rotation of rows i and i + 1, applies it to T, and leaves it in `at`. */
static inline void rotate_band(int i, chase *at, workspace *space) {
    reals *d = space->diagonal, *e = space->beside;
    const reals turned = at->c * e[i], kept = at->c * at->pivot, own = d[i] - at->shift;
    const reals square = at->pivot * at->pivot + e[i] * e[i];
    const mask turns = at->is_active & (square > TINY_SQUARE);
    const reals length = root(square), inverse = 1 / length;
    e[i + 1] = pick(at->is_active, at->s * length, e[i + 1]);
    const reals c = at->c = pick(turns, at->pivot * inverse, each(1));
    const reals s = at->s = pick(turns, e[i] * inverse, each(0));
    at->pivot = c * own - s * turned;
    d[i + 1] = pick(at->is_active, kept + s * (c * turned + s * own) + at->shift, d[i + 1]);
}

static inline void rotate_vectors(int i, int length, reals c, reals s, workspace *space) {
    reals *x = space->rotated[i], *y = space->rotated[i + 1];
    for (int k = 0; k < length; k++) {
        const reals first = x[k], second = y[k];
        x[k] = c * first - s * second;
        y[k] = s * first + c * second;
    }
}

/* One QL iteration on the rows from `top` on. `is_active` has a mask for each set, and
 * `vector_length` is n, or 0 for values only. */
static void iterate(int n, int top, int vector_length, const mask *is_active, workspace *sets) {
    chase chases[SETS];
    for (int set = 0; set < SETS; set++)
        chases[set] = start_iteration(n, top, is_active[set], &sets[set]);
    for (int i = n - 2; i >= top; i--) {
        for (int set = 0; set < SETS; set++)
            rotate_band(i, &chases[set], &sets[set]);
        for (int set = 0; set < SETS; set++)
            rotate_vectors(i, vector_length, chases[set].c, chases[set].s, &sets[set]);
    }
    for (int set = 0; set < SETS; set++) {
        const chase at = chases[set];
        reals *d = &sets[set].diagonal[top], *e = &sets[set].beside[top];
        *e = pick(at.is_active, at.s * at.pivot, *e);
        *d = pick(at.is_active, at.c * at.pivot + at.shift, *d);
    }
}

/* Iterates until each off-diagonal entry in turn is negligible. A lane that does not converge is no
 * longer ordinary. */
static void diagonalize(int n, int vector_length, workspace *sets) {
    for (int top = 0; top < n - 1; top++)
        for (int iterations = 0;; iterations++) {
            mask is_active[SETS], in_any = {0};
            for (int set = 0; set < SETS; set++) {
                /* An absolute limit serves, as the scaled matrix has an entry of at least 1. */
                is_active[set] =
                    sets[set].is_ordinary & (absolute(sets[set].beside[top]) > REAL_EPSILON / 2);
                in_any |= is_active[set];
                if (iterations == MOST_ITERATIONS)
                    sets[set].is_ordinary &= ~is_active[set];
            }
            if (iterations == MOST_ITERATIONS || !any(in_any))
                break;
            iterate(n, top, vector_length, is_active, sets);
        }
}

/* Writes the columns of V = Q Z to the rows of `vectors`, and applies the phase rule. */
static void restore_vectors(bsv_phase rule, int n, const workspace *space,
                            scalars vectors[][MAX_SIZE]) {
    for (int j = 0; j < n; j++)
        for (int i = 0; i < n; i++)
            vectors[j][i] = from_reals(space->rotated[j][i]);
    for (int k = reflector_count(n) - 1; k >= 0; k--)
        for (int j = 0; j < n; j++) {
            scalars *x = vectors[j], along = x[k + 1];
            const scalars *v = space->a[k];
            for (int i = k + 2; i < n; i++)
                along = plus(along, times(mirrored(v[i]), x[i]));
            along = times(space->factors[k], along);
            for (int i = k + 1; i < n; i++)
                x[i] = minus(x[i], times(v[i], along));
        }
    for (int j = 0; j < n; j++)
        apply_phase(rule, n, vectors[j]);
}

/* Sets `place` and `is_wanted`. A true comparison is −1 in its lane, so subtracting it counts. */
static void rank_values(bsv_range subset, int n, workspace *space) {
    const reals *d = space->diagonal;
    for (int j = 0; j < n; j++) {
        mask place = (mask){0} - (real_bits)subset.start;
        for (int i = 0; i < n; i++)
            place -= i < j ? d[i] <= d[j] : d[i] < d[j];
        space->place[j] = place;
        space->is_wanted[j] = (place >= 0) & (place < (real_bits)(subset.stop - subset.start));
    }
}

/* The larger of ‖A V − V Λ‖ / ‖A‖ and ‖VᴴV − I‖ / √k, over the k = `wanted` eigenpairs of the
 * subset. */
static reals vector_residual(int n, int64_t wanted, const workspace *space,
                             scalars vectors[][MAX_SIZE]) {
    reals misfit2 = {0}, skew2 = {0};
    for (int j = 0; j < n; j++) {
        const scalars *x = vectors[j];
        for (int i = 0; i < n; i++) {
            scalars sum = stretched(x[i], -space->diagonal[j]);
            for (int k = 0; k < i; k++)
                sum = plus(sum, times(space->a[i][k], x[k]));
            sum = plus(sum, stretched(x[i], space->given_diagonal[i]));
            for (int k = i + 1; k < n; k++)
                sum = plus(sum, times(mirrored(space->a[k][i]), x[k]));
            misfit2 += pick(space->is_wanted[j], squares(sum), each(0));
        }
        for (int i = 0; i <= j; i++) {
            scalars sum = from_reals(each(-(real)(i == j)));
            for (int k = 0; k < n; k++)
                sum = plus(sum, times(mirrored(vectors[i][k]), x[k]));
            skew2 += pick(space->is_wanted[i] & space->is_wanted[j],
                          squares(sum) * (real)(i == j ? 1 : 2), each(0));
        }
    }
    return root(larger(misfit2 / space->norm2, skew2 / (real)wanted));
}

/* The residual for values only, which compares Σλ with the trace and √Σλ² with ‖A‖. */
static reals invariant_residual(int n, const workspace *space) {
    reals trace = {0}, values2 = {0};
    for (int i = 0; i < n; i++) {
        trace += space->diagonal[i] - space->given_diagonal[i];
        values2 += space->diagonal[i] * space->diagonal[i];
    }
    const reals norm = root(space->norm2);
    return larger(trace / LANE_SQRT((real)n), root(values2) - norm) / norm;
}

static void store(const bsv_problem *problem, const bsv_batch *group, int n, const workspace *space,
                  scalars vectors[][MAX_SIZE]) {
    const int64_t count = group->count,
                  k = problem->options.subset.stop - problem->options.subset.start;
    const strides at = strides_of(problem, n, k);
    real *values = group->results[BSV_EIGH_VALUES];
    scalar *stored = problem->options.values_only ? NULL : group->results[BSV_EIGH_VECTORS];
    for (int j = 0; j < n; j++) {
        const reals value = space->diagonal[j] / space->scale + 0;
        for (int lane = 0; lane < count; lane++) {
            if (!space->is_wanted[j][lane])
                continue;
            const int64_t place = space->place[j][lane], first = lane * k * n + place * at.column;
            values[lane * k + place] = value[lane];
            for (int i = 0; stored && i < n; i++)
                stored[first + i * at.row] = lane_of(&vectors[j][i], lane);
        }
    }
}

/* Loads and scales the matrices of one set, and starts Z as the identity. */
static void load(const bsv_problem *problem, const bsv_batch *group, int n, workspace *space) {
    space->is_ordinary = load_hermitian(problem, group, n, space->a, &space->scale);
    space->norm2 = space->beside[n - 1] = each(0);
    for (int j = 0; j < n; j++) {
        reals column2 = {0};
        for (int i = 0; i < n; i++) {
            space->a[i][j] = stretched(space->a[i][j], space->scale);
            space->rotated[j][i] = each((real)(i == j));
            column2 += squares(space->a[i][j]);
        }
        space->norm2 += column2;
        space->given_diagonal[j] = space->a[j][j].re;
    }
    for (int j = 0; j < n; j++)
        for (int i = j + 1; i < n; i++)
            space->a[j][i] = space->a[i][j];
}

/* Marks a lane as not ordinary if its matrix is graded and has a small eigenvalue in the subset:
 * see core/retry_limits.h. */
static void flag_small_values(const bsv_problem *problem, const bsv_batch *group, int n,
                              workspace *space) {
    reals largest = {0}, least = each(INFINITY);
    for (int j = 0; j < n; j++) {
        largest = larger(largest, space->diagonal[j]);
        least = smaller(least, pick(space->is_wanted[j], space->diagonal[j], least));
    }
    const mask has_small =
        space->is_ordinary & (least < largest * (real)bsv_small_value(BSV_DOUBLE));
    if (!any(has_small))
        return;
    const scalar *items = group->operands[0];
    for (int lane = 0; lane < group->count; lane++)
        if (has_small[lane] && is_graded_hermitian(problem, items + (int64_t)lane * n * n, NULL,
                                                   1.0 / space->scale[lane]))
            space->is_ordinary[lane] = 0;
}

/* Sorts and stores the results of one set, and returns their residuals. `vectors` is workspace. */
static reals finish(const bsv_problem *problem, const bsv_batch *group, int n, workspace *space,
                    scalars vectors[][MAX_SIZE]) {
    const bsv_options *options = &problem->options;
    rank_values(options->subset, n, space);
    flag_small_values(problem, group, n, space);
    if (!options->values_only)
        restore_vectors(options->phase, n, space, vectors);
    store(problem, group, n, space, vectors);
    if (!group->residual)
        return each(0);
    return options->values_only
               ? invariant_residual(n, space)
               : vector_residual(n, options->subset.stop - options->subset.start, space, vectors);
}

/* Lays out the matrices, each with n rows. The rest of the workspace is small, and stays on the
 * stack. */
static void place_matrices(int64_t n, bsv_arena *arena, group_workspace *whole) {
    for (workspace *space = whole->sets; space < whole->sets + SETS; space++) {
        space->a = bsv_arena_take(arena, n, sizeof *space->a);
        space->rotated = bsv_arena_take(arena, n, sizeof *space->rotated);
    }
    whole->vectors = bsv_arena_take(arena, n, sizeof *whole->vectors);
}

static bsv_code solve_sized(const bsv_problem *problem, const bsv_batch *group, int n, void *memory,
                            bsv_error *error) {
    bsv_arena arena = bsv_arena_at(memory);
    group_workspace whole;
    place_matrices(n, &arena, &whole);
    workspace *sets = whole.sets;
    bsv_batch parts[SETS];
    for (int64_t set = 0; set < SETS; set++) { /* a spare set repeats the last item */
        const int64_t first = bsv_min(set * LANES, group->count - 1);
        parts[set] = bsv_batch_slice(problem, group, first, bsv_min(LANES, group->count - first));
        load(problem, &parts[set], n, &sets[set]);
    }
    reduce(n, sets);
    diagonalize(n, problem->options.values_only ? 0 : n, sets);
    for (int64_t set = 0; set < SETS && set * LANES < group->count; set++) {
        const reals residual = finish(problem, &parts[set], n, &sets[set], whole.vectors);
        BSV_TRY(conclude_group(&TYPED(bsv_eigh_lapack), problem, &parts[set], sets[set].is_ordinary,
                               residual, arena, error));
    }
    return BSV_SUCCESS;
}

/* For the smallest sizes, loops cost as much as their bodies unless the compiler knows n, so
 * everything is inlined into copies for n = 3 and 4. That is left out with sanitizers, where it
 * takes minutes to compile. */
#ifndef __SANITIZE_ADDRESS__
__attribute__((flatten))
#endif
static bsv_code
solve_group(const bsv_problem *problem, const bsv_batch *group, int variant, void *memory,
            bsv_error *error) {
    (void)variant;
    const int n = (int)problem->operands[0].rows;
    if (n == 3)
        return solve_sized(problem, group, 3, memory, error);
    if (n == 4)
        return solve_sized(problem, group, 4, memory, error);
    return solve_sized(problem, group, n, memory, error);
}

static int64_t workspace_bytes(const bsv_problem *problem, int variant) {
    (void)variant;
    bsv_arena arena = {0};
    group_workspace whole;
    place_matrices(problem->operands[0].rows, &arena, &whole);
    return bytes_with_lapack(arena.used, &TYPED(bsv_eigh_lapack), problem);
}

const bsv_cpu_implementation FOR_THIS_SET(bsv_eigh_simd) = {.workspace_bytes = workspace_bytes,
                                                            .solve = solve_group,
                                                            .needs_no_blas = true,
                                                            .group = (int64_t)SETS * LANES};
