/* The method `simd` of svd, which decomposes one matrix in each SIMD lane by one-sided Jacobi. Let
 * G be A, or Aᴴ if A is wide. Plane rotations from the right, whose product is V, make its columns
 * orthogonal:
 *
 *     G V = W S,   where W has orthonormal columns.
 *
 * Then A = W S Vᴴ, or V S Wᴴ if A is wide. Columns x and y, with γ = xᴴy and δ = (‖y‖² − ‖x‖²) / 2,
 * become c (x − t̄ y) and c (y + t x), where
 *
 *     t = γ / (δ + sign(δ) √(δ² + |γ|²)),   c = 1 / √(1 + |t|²).
 *
 * Sources: Hestenes, "Inversion of matrices by biorthogonalization and related results", J. SIAM 6,
 * 1958; for the order of the pairs, Brent and Luk, SIAM J. Sci. Stat. Comput. 6, 1985. */
#include "ops/svd/op.h"

#include "linalg/cpu/simd_group.h"

/* The method `lapack` solves the items that are not ordinary: see linalg/cpu/simd_group.h. */
extern const bsv_cpu_implementation TYPED(bsv_svd_lapack);

enum { MOST_SWEEPS = 30 };

/* The least squared length of a column in an ordinary item, whose largest entry is about 1. The
 * product of two such squares and eps² does not underflow. */
#define LEAST_SQUARE ((real)(BSV_DOUBLE ? 0x1p-400 : 0x1p-36))

/* Each array holds one column of its matrix in each of its rows. */
typedef struct {
    scalars (*given)[MAX_SIZE]; /* the scaled G, for the check */
    scalars (*w)[MAX_SIZE], (*v)[MAX_SIZE];
    reals values[MAX_SIZE];
    reals scale, norm2; /* what A was multiplied by, and ‖scale·A‖² */
    mask is_ordinary;
} workspace;

/* The sizes of G, and how it relates to the stored A. */
typedef struct {
    int rows, columns;
    bool is_wide, has_vectors;
} layout;

/* The rotation of two columns. */
typedef struct {
    int x, y;
    reals c;
    scalars s; /* c·t */
} rotation;

/* Returns xᴴy. */
static inline scalars dot(int length, const scalars *x, const scalars *y) {
    scalars sum = from_reals(each(0));
    for (int i = 0; i < length; i++)
        sum = plus(sum, times(mirrored(x[i]), y[i]));
    return sum;
}

static void load(const bsv_problem *problem, const bsv_batch *group, layout size,
                 workspace *space) {
    const strides at = strides_of(problem, problem->operands[0].rows, problem->operands[0].columns);
    const lane_sources sources = sources_of(problem, group, 0);
    reals largest = {0};
    for (int j = 0; j < size.columns; j++)
        for (int i = 0; i < size.rows; i++) {
            space->w[j][i] = size.is_wide
                                 ? mirrored(load_entry(&sources, j * at.row + i * at.column))
                                 : load_entry(&sources, i * at.row + j * at.column);
            largest = larger(largest, largest_parts(space->w[j][i]));
        }
    space->is_ordinary = is_within(largest, REAL_EPSILON * REAL_EPSILON / REAL_MIN * LEAST_SQUARE);
    space->scale = unit_scales(largest);
    space->norm2 = each(0);
    for (int j = 0; j < size.columns; j++) {
        for (int i = 0; i < size.rows; i++)
            space->given[j][i] = space->w[j][i] = stretched(space->w[j][i], space->scale);
        for (int i = 0; i < size.columns; i++)
            space->v[j][i] = from_reals(each((real)(i == j)));
        space->norm2 += dot(size.rows, space->w[j], space->w[j]).re;
    }
}

/* Completes the rotation of the columns `turn->x` and `turn->y`, and returns the lanes that need
 * it. In the others it is the identity. A lane with a tiny column is no longer ordinary. */
static inline mask find_rotation(int rows, workspace *space, rotation *turn) {
    const scalars *x = space->w[turn->x], *y = space->w[turn->y];
    reals x2 = {0}, y2 = {0};
    scalars gamma = from_reals(each(0));
    for (int i = 0; i < rows; i++) {
        x2 += squares(x[i]);
        y2 += squares(y[i]);
        gamma = plus(gamma, times(mirrored(x[i]), y[i]));
    }
    space->is_ordinary &= (x2 >= LEAST_SQUARE) & (y2 >= LEAST_SQUARE);
    const reals gamma2 = squares(gamma), delta = (y2 - x2) * (real)0.5;
    const mask is_needed =
        space->is_ordinary & (gamma2 > x2 * y2 * (REAL_EPSILON * REAL_EPSILON * (real)rows));
    const reals radius = root(delta * delta + gamma2);
    const scalars t =
        pick_scalars(is_needed, stretched(gamma, 1 / (delta + pick(delta < 0, -radius, radius))),
                     from_reals(each(0)));
    turn->c = 1 / root(1 + squares(t));
    turn->s = stretched(t, turn->c);
    return is_needed;
}

static inline void rotate(int length, const rotation *turn, scalars columns[][MAX_SIZE]) {
    scalars *x = columns[turn->x], *y = columns[turn->y];
    const reals c = turn->c;
    const scalars s = turn->s;
    for (int i = 0; i < length; i++) {
        const scalars first = x[i], second = y[i];
        x[i] = minus(stretched(first, c), times(mirrored(s), second));
        y[i] = plus(stretched(second, c), times(s, first));
    }
}

/* Visits every pair of columns once, and returns the lanes in which any was rotated. The pairs of a
 * round share no column, so their square roots and divisions overlap. */
static mask sweep(layout size, workspace *space) {
    const int last = (size.columns + 1) / 2 * 2 - 1; /* with an odd count, this column is absent */
    mask has_rotated = {0};
    for (int round = 0; round < last; round++) {
        rotation turns[MAX_SIZE / 2];
        mask is_needed[MAX_SIZE / 2];
        int count = 0;
        for (int pair = last < size.columns ? 0 : 1; 2 * pair < last; pair++, count++) {
            turns[count].x = round + pair - (round + pair < last ? 0 : last);
            turns[count].y = pair == 0 ? last : round - pair + (round < pair ? last : 0);
            is_needed[count] = find_rotation(size.rows, space, &turns[count]);
        }
        for (int k = 0; k < count; k++) {
            if (!any(is_needed[k]))
                continue;
            has_rotated |= is_needed[k];
            rotate(size.rows, &turns[k], space->w);
            if (size.has_vectors)
                rotate(size.columns, &turns[k], space->v);
        }
    }
    return has_rotated;
}

static void normalize(int length, reals norm, scalars *x) {
    const reals inverse = 1 / norm;
    for (int i = 0; i < length; i++)
        x[i] = stretched(x[i], inverse);
}

/* Finds S, and the columns of W and V with the phase rule applied to those that become U. */
static void separate(bsv_phase rule, layout size, workspace *space) {
    for (int j = 0; j < size.columns; j++) {
        scalars *w = space->w[j], *v = space->v[j];
        const reals square = dot(size.rows, w, w).re;
        space->is_ordinary &= square >= LEAST_SQUARE;
        space->values[j] = root(square);
        if (!size.has_vectors)
            continue;
        normalize(size.rows, space->values[j], w);
        normalize(size.columns, root(dot(size.columns, v, v).re), v);
        const scalars turn =
            size.is_wide ? apply_phase(rule, size.columns, v) : apply_phase(rule, size.rows, w);
        scalars *other = size.is_wide ? w : v;
        for (int i = 0; i < (size.is_wide ? size.rows : size.columns); i++)
            other[i] = plus(times(other[i], turn), from_reals(each(0))); /* as in apply_phase */
    }
}

/* Marks a lane as not ordinary if its matrix is graded and has a small singular value: see
 * core/retry_limits.h. */
static void flag_small_values(const bsv_problem *problem, const bsv_batch *group, int count,
                              workspace *space) {
    reals largest = {0}, least = each(INFINITY);
    for (int j = 0; j < count; j++) {
        largest = larger(largest, space->values[j]);
        least = smaller(least, space->values[j]);
    }
    const mask has_small =
        space->is_ordinary & (least < largest * (real)bsv_small_value(BSV_DOUBLE));
    const lane_sources sources = sources_of(problem, group, 0);
    for (int lane = 0; any(has_small) && lane < group->count; lane++)
        if (has_small[lane] && TYPED(bsv_has_light_line)(
                                   problem, sources.items[lane],
                                   ldexp(1.0 / space->scale[lane], -bsv_graded_bits(BSV_DOUBLE))))
            space->is_ordinary[lane] = 0;
}

/* Stores the values in descending order, with their vectors. */
static void store(const bsv_problem *problem, const bsv_batch *group, layout size,
                  const workspace *space) {
    const int64_t m = problem->operands[0].rows, n = problem->operands[0].columns, k = size.columns;
    const strides in_u = strides_of(problem, m, k), in_vh = strides_of(problem, k, n);
    const reals *values = space->values;
    for (int j = 0; j < k; j++) {
        const scalars *left = size.is_wide ? space->v[j] : space->w[j];
        const scalars *right = size.is_wide ? space->w[j] : space->v[j];
        mask places = {0}; /* a true comparison is −1 in its lane, so subtracting it counts */
        for (int i = 0; i < k; i++)
            places -= i < j ? values[i] >= values[j] : values[i] > values[j];
        const reals value = values[j] / space->scale;
        for (int lane = 0; lane < group->count; lane++) {
            const int64_t place = places[lane];
            ((real *)group->results[BSV_SVD_S])[lane * k + place] = value[lane];
            if (!size.has_vectors)
                continue;
            scalar *u = (scalar *)group->results[BSV_SVD_U] + lane * m * k + place * in_u.column;
            scalar *vh = (scalar *)group->results[BSV_SVD_VH] + lane * k * n + place * in_vh.row;
            for (int i = 0; i < m; i++)
                u[i * in_u.row] = lane_of(&left[i], lane);
            for (int i = 0; i < n; i++)
                vh[i * in_vh.column] = conjugate(lane_of(&right[i], lane));
        }
    }
}

/* Returns ‖XᴴX − I‖² for `count` columns of that `length`. */
static reals skew2_of(int length, int count, scalars x[][MAX_SIZE]) {
    reals sum = {0};
    for (int j = 0; j < count; j++)
        for (int i = 0; i <= j; i++)
            sum += squares(minus(dot(length, x[i], x[j]), from_reals(each((real)(i == j))))) *
                   (real)(i == j ? 1 : 2);
    return sum;
}

/* docs/operations.md gives the formulas. It overwrites the given matrix. */
static reals residual_of(layout size, workspace *space) {
    reals sum = {0};
    if (!size.has_vectors) {
        for (int j = 0; j < size.columns; j++)
            sum += space->values[j] * space->values[j];
        return absolute(root(sum) - root(space->norm2)) / root(space->norm2);
    }
    for (int j = 0; j < size.columns; j++) {
        scalars *rest = space->given[j];
        for (int k = 0; k < size.columns; k++) {
            const scalars weight = stretched(mirrored(space->v[k][j]), space->values[k]);
            for (int i = 0; i < size.rows; i++)
                rest[i] = minus(rest[i], times(space->w[k][i], weight));
        }
        sum += dot(size.rows, rest, rest).re;
    }
    const reals skew2 = larger(skew2_of(size.rows, size.columns, space->w),
                               skew2_of(size.columns, size.columns, space->v));
    return root(larger(sum / space->norm2, skew2 / (real)size.columns));
}

/* Lays out the matrices. The rest of the workspace is small, and stays on the stack. */
static void place_matrices(const bsv_problem *problem, bsv_arena *arena, workspace *space) {
    const int64_t columns = bsv_min(problem->operands[0].rows, problem->operands[0].columns);
    space->given = bsv_arena_take(arena, columns, sizeof *space->given);
    space->w = bsv_arena_take(arena, columns, sizeof *space->w);
    space->v = bsv_arena_take(arena, columns, sizeof *space->v);
}

static bsv_code solve_group(const bsv_problem *problem, const bsv_batch *group, int variant,
                            void *memory, bsv_error *error) {
    (void)variant;
    bsv_arena arena = bsv_arena_at(memory);
    workspace whole, *space = &whole;
    place_matrices(problem, &arena, space);
    const int64_t m = problem->operands[0].rows, n = problem->operands[0].columns;
    const layout size = {(int)bsv_max(m, n), (int)bsv_min(m, n), m < n,
                         !problem->options.values_only};
    load(problem, group, size, space);
    mask has_rotated = space->is_ordinary;
    for (int sweeps = 0; sweeps < MOST_SWEEPS && any(has_rotated); sweeps++)
        has_rotated = sweep(size, space);
    space->is_ordinary &= ~has_rotated;
    separate(problem->options.phase, size, space);
    flag_small_values(problem, group, size.columns, space);
    store(problem, group, size, space);
    const reals residual = group->residual ? residual_of(size, space) : each(0);
    return conclude_group(&TYPED(bsv_svd_lapack), problem, group, space->is_ordinary, residual,
                          arena, error);
}

static int64_t workspace_bytes(const bsv_problem *problem, int variant) {
    (void)variant;
    bsv_arena arena = {0};
    workspace space;
    place_matrices(problem, &arena, &space);
    return bytes_with_lapack(arena.used, &TYPED(bsv_svd_lapack), problem);
}

const bsv_cpu_implementation FOR_THIS_SET(bsv_svd_simd) = {.workspace_bytes = workspace_bytes,
                                                           .solve = solve_group,
                                                           .needs_no_blas = true,
                                                           .group = LANES};
