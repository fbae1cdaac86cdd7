#include "linalg/wide/exponential.h"

#include <string.h>

#include "linalg/wide/product.h"

enum { BLOCK = 4, MOST_BLOCKS = 4 };

/* The largest ‖B‖₁ for a polynomial of degree 4, 8, 12 and 16. */
static const double reach[MOST_BLOCKS] = {3.3e-4, 0.049, 0.299, 0.78};

/* With a larger norm, A is balanced first, so that its small entries do not underflow. */
#define LARGEST_UNBALANCED_NORM 0x1p30

typedef struct {
    int64_t n;
    scalar *powers[BLOCK]; /* B to B⁴. The squarings use all but the first as scratch. */
    scalar *y, *next, *error;
    double *ones;   /* the diagonal of D */
    double *scales; /* of the balancing */
    int squarings;
    bool is_triangular;
} workspace;

static workspace lay_out(int64_t n, bsv_arena *arena) {
    workspace space = {.n = n};
    for (int k = 0; k < BLOCK; k++)
        space.powers[k] = bsv_arena_take(arena, bsv_mul(n, n), sizeof(scalar));
    space.y = bsv_arena_take(arena, bsv_mul(n, n), sizeof(scalar));
    space.next = bsv_arena_take(arena, bsv_mul(n, n), sizeof(scalar));
    space.error = bsv_arena_take(arena, bsv_mul(n, n), sizeof(scalar));
    space.ones = bsv_arena_take(arena, n, sizeof(double));
    space.scales = bsv_arena_take(arena, n, sizeof(double));
    return space;
}

int64_t TYPED(bsv_exponential_bytes)(int64_t n) {
    bsv_arena arena = {0};
    lay_out(n, &arena);
    return arena.used;
}

/* sum ← sum + left·right, or with `keep` = 0 the product alone. */
static void add_product(int64_t n, const scalar *left, const scalar *right, real keep,
                        scalar *sum) {
    wide_multiply(CblasNoTrans, CblasNoTrans, n, n, n, left, right, -keep, sum);
}

static void take_next(workspace *space) {
    scalar *old = space->y;
    space->y = space->next;
    space->next = old;
}

/* Returns the sum of the larger parts of a column's entries, from partial sums that need not wait
 * for each other. */
static double size_of_column(int64_t n, const scalar *column) {
    enum { AT_ONCE = 4 };
    double sums[AT_ONCE] = {0};
    int64_t i = 0;
    for (; i + AT_ONCE <= n; i += AT_ONCE)
#pragma GCC unroll 1
        for (int lane = 0; lane < AT_ONCE; lane++)
            sums[lane] += largest_part(column[i + lane]);
    double sum = (sums[0] + sums[1]) + (sums[2] + sums[3]);
    for (; i < n; i++)
        sum += largest_part(column[i]);
    return sum;
}

/* The truncation error depends only on ‖B³‖^⅓ and ‖B⁴‖^¼, which may be far below ‖B‖. Returns how
 * many squarings T can therefore take over. More than two would let its terms cancel too much. */
static int spared_squarings(const workspace *space) {
    enum { MOST_SPARED = 2 };
    const int64_t n = space->n;
    double third = 0, fourth = 0;
    for (int64_t j = 0; space->squarings > 0 && j < n; j++) {
        third = worse(third, size_of_column(n, space->powers[2] + j * n));
        fourth = worse(fourth, size_of_column(n, space->powers[3] + j * n));
    }
    const double modulus =
        BSV_COMPLEX ? M_SQRT2 : 1; /* of an entry, at most, over its larger part */
    double limit = reach[MOST_BLOCKS - 1] / 2;
    int spared = 0;
    for (; spared < bsv_min(space->squarings, MOST_SPARED); spared++, limit /= 2) {
        const double cube = limit * limit * limit;
        if (!(modulus * third <= cube && modulus * fourth <= cube * limit))
            break;
    }
    return spared;
}

/* Sets Y = T(2ᵖ B) − I and D = I, by Horner's rule in B⁴. Returns that p. */
static int evaluate_polynomial(workspace *space, int blocks) {
    const int64_t n = space->n;
    scalar *const *b = space->powers;
    add_product(n, b[0], b[0], 0, b[1]);
    add_product(n, b[1], b[0], 0, b[2]);
    add_product(n, b[1], b[1], 0, b[3]);
    const int spared = spared_squarings(space);
    double terms[BLOCK * MOST_BLOCKS + 1] = {1};
    for (int k = 1; k <= BLOCK * blocks; k++)
        terms[k] = terms[k - 1] * ((double)(1 << spared) / k);
    for (int64_t block = blocks - 1; block >= 0; block--) {
        const double *c = terms + BLOCK * block + 1;
        for (int64_t at = 0; at < n * n; at++)
            space->next[at] = c[3] * b[3][at] + c[2] * b[2][at] + c[1] * b[1][at] + c[0] * b[0][at];
        if (block < blocks - 1)
            add_product(n, b[3], space->y, 1, space->next);
        take_next(space);
    }
    for (int64_t i = 0; i < n; i++)
        space->ones[i] = 1;
    return spared;
}

/* Moves into Y each 1 of D whose entry has decayed. The diagonal of a triangular matrix is known
 * after any number of `squarings`. Returns ‖Y + D‖₁, with the larger part of each entry. */
static double settle_diagonal(const workspace *space, int squarings) {
    const int64_t n = space->n;
    double norm = 0;
    for (int64_t j = 0; j < n; j++) {
        scalar *diagonal = &space->y[j + j * n];
        if (space->ones[j] != 0 && largest_part(*diagonal + 1) < 0.5) {
            *diagonal += 1;
            space->ones[j] = 0;
        }
        if (space->is_triangular) {
            const scalar exponent = shifted(space->powers[0][j + j * n], squarings);
            *diagonal = space->ones[j] != 0 ? exp_minus_1(exponent) : (scalar)cexp(exponent);
        }
        const double of_one = largest_part(*diagonal + space->ones[j]) - largest_part(*diagonal);
        norm = worse(norm, of_one + size_of_column(n, space->y + j * n));
    }
    return norm;
}

/* Sets `sum` = D M + M D. */
static void set_to_shifts(const workspace *space, const scalar *m, scalar *sum) {
    const int64_t n = space->n;
    for (int64_t j = 0; j < n; j++)
        for (int64_t i = 0; i < n; i++)
            sum[i + j * n] = (space->ones[i] + space->ones[j]) * m[i + j * n];
}

/* Adds to E a random error of up to eps times each of `sizes`. */
static void add_rounding(const workspace *space, const scalar *sizes, int step) {
    const int64_t n = space->n;
    for (int64_t at = 0; at < n * n; at++) {
        const uint64_t place = 2 * (uint64_t)at;
        const scalar direction = scalar_from(bsv_random_uniform((uint64_t)step, place),
                                             bsv_random_uniform((uint64_t)step, place + 1));
        space->error[at] += DBL_EPSILON * largest_part(sizes[at]) * direction;
    }
    for (int64_t i = 0; space->is_triangular && i < n; i++)
        space->error[i + i * n] = 0;
}

/* Takes E through the squaring that has made `next` from Y. */
static void carry_error(const workspace *space, int step) {
    const int64_t n = space->n;
    scalar *carried = space->powers[1], *sizes = space->powers[2], *products = space->powers[3];
    set_to_shifts(space, space->error, carried);
    add_product(n, space->y, space->error, 1, carried);
    add_product(n, space->error, space->y, 1, carried);
    memcpy(space->error, carried, (size_t)(n * n) * sizeof(scalar));
    for (int64_t at = 0; at < n * n; at++)
        sizes[at] = largest_part(space->y[at]);
    set_to_shifts(space, sizes, products);
    add_product(n, sizes, sizes, 1, products);
    add_rounding(space, products, step);
}

/* Computes Y and D. Returns a bound on their relative error or, if it `estimates`, an estimate.
 * That is the largest of any step, as a result that has lost its digits may later decay to 0. */
static double scale_and_square(workspace *space, int blocks, bool estimates) {
    const int64_t n = space->n;
    const int spared = evaluate_polynomial(space, blocks);
    if (estimates) {
        memset(space->error, 0, (size_t)(n * n) * sizeof(scalar));
        add_rounding(space, space->y, 0);
    }
    double norm = settle_diagonal(space, spared), error = DBL_EPSILON * (1 << 2 * spared);
    for (int step = spared + 1; step <= space->squarings && isfinite(norm); step++) {
        set_to_shifts(space, space->y, space->next);
        add_product(n, space->y, space->y, 1, space->next);
        if (estimates)
            carry_error(space, step);
        take_next(space);
        const double before = norm;
        norm = settle_diagonal(space, step);
        if (norm > DBL_MIN / DBL_EPSILON)
            error = estimates ? worse(error, one_norm(n, space->error, 0) / norm)
                              : 3 * error * (before / norm * before);
        else if (!estimates && before > 0x1p-400) /* which is cancellation, and not decay */
            error = INFINITY;
    }
    return error;
}

static bool is_triangular(int64_t n, const scalar *a) {
    bool has_lower = false, has_upper = false;
    for (int64_t j = 0; j < n && !(has_lower && has_upper); j++)
        for (int64_t i = j + 1; i < n; i++) {
            has_lower |= a[i + j * n] != 0;
            has_upper |= a[j + i * n] != 0;
        }
    return !(has_lower && has_upper);
}

/* Sets `*lost` to the size of an entry of X that the balancing may have let underflow. */
static double exponential(const bsv_function_item *item, bool may_balance, double *lost) {
    const int64_t n = item->n;
    bsv_arena scratch = item->scratch;
    workspace space = lay_out(n, &scratch);
    scalar *b = memcpy(space.powers[0], item->a, (size_t)(n * n) * sizeof(scalar)), *x = item->x;
    double norm = one_norm(n, b, 0);
    lapack_int first = 0, last = 0;
    const bool is_balanced =
        may_balance && norm > LARGEST_UNBALANCED_NORM &&
        LAPACK(gebal)(LAPACK_COL_MAJOR, 'S', (int)n, b, (int)n, &first, &last, space.scales) == 0;
    if (is_balanced)
        norm = one_norm(n, b, 0);
    int blocks = 1;
    while (blocks < MOST_BLOCKS && norm > reach[blocks - 1])
        blocks++;
    if (norm > reach[blocks - 1]) /* the norm itself may have overflowed */
        space.squarings = norm < DBL_MAX / 2 ? ilogb(norm / reach[blocks - 1]) + 1
                                             : DBL_MAX_EXP + ilogb((double)n) + 2;
    shift_all(n * n, b, -space.squarings);
    space.is_triangular = is_triangular(n, b);
    double error = item->estimates ? INFINITY : scale_and_square(&space, blocks, false);
    error = item->checks && !(error <= BSV_MOST_FUNCTION_ERROR)
                ? scale_and_square(&space, blocks, true)
                : 0;
    memcpy(x, space.y, (size_t)(n * n) * sizeof(scalar));
    for (int64_t i = 0; i < n; i++)
        x[i + i * n] += space.ones[i];
    for (int64_t at = 0; is_balanced && at < n * n; at++) {
        const int power = ilogb(space.scales[at % n]) - ilogb(space.scales[at / n]);
        x[at] = shifted(x[at], power);
        *lost = fmax(*lost, power > 0 ? ldexp(DBL_TRUE_MIN, power) : 0);
    }
    return error;
}

double TYPED(bsv_exponential)(const bsv_function_item *item) {
    double lost = 0;
    const double error = exponential(item, true, &lost);
    return lost > 0 && lost > DBL_EPSILON * largest_of(item->x, item->n * item->n)
               ? exponential(item, false, &lost)
               : error;
}
