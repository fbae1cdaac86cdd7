/* The Schur form of a small matrix, by implicit QR steps on its Hessenberg form (Golub and Van
 * Loan, Matrix Computations, 4th ed., 2013, section 7.5). A complex matrix takes one shift at a
 * time. A real one takes Francis's double steps, and keeps a block [a b; c a] with b c < 0 for each
 * conjugate pair. */
#include "cpu/typed/entries.h"
#include "linalg/small/reflections.h"

/* Shifts that have brought no deflation for this many steps are replaced once by another. */
enum { PATIENCE = 10, MOST_STEPS_PER_VALUE = 30 };

/* With a largest entry in this range no square overflows, and anything below LEAST_SQUARES is
 * negligible. */
#define LEAST_NORM 0x1p-400
#define MOST_NORM 0x1p440

typedef struct {
    padded t, z;         /* z has no columns if only the eigenvalues are wanted */
    int64_t first, last; /* of the block that has not split yet */
} iteration;

/* The rows and columns of T that a step changes are from `top_of` up to `stop_of`. */
static int64_t top_of(const iteration *it) {
    return it->z.columns > 0 ? 0 : it->first;
}

static int64_t stop_of(const iteration *it) {
    return it->z.columns > 0 ? it->t.columns : it->last + 1;
}

static double size_at(padded t, int64_t i, int64_t j) {
    return largest_part(*entry(t, i, j));
}

/* Whether entry (k, k − 1) may become zero. It must be small beside its neighbours, and also move
 * the eigenvalue at k by less than its rounding, which keeps the small values of a graded matrix
 * (Ahues and Tisseur, LAPACK Working Note 122, 1997). */
static bool is_negligible(padded t, int64_t k) {
    const double below = size_at(t, k, k - 1), value = size_at(t, k, k);
    double around = size_at(t, k - 1, k - 1) + value;
    if (below <= LEAST_SQUARES)
        return true;
    if (around == 0)
        around =
            (k > 1 ? size_at(t, k - 1, k - 2) : 0) + (k + 1 < t.rows ? size_at(t, k + 1, k) : 0);
    if (below > DBL_EPSILON * around)
        return false;
    const double above = size_at(t, k - 1, k),
                 gap = largest_part(*entry(t, k - 1, k - 1) - *entry(t, k, k));
    const double scale = unit_scale(max_of(max_of(below, above), max_of(value, gap)));
    return below * scale * above <= max_of(LEAST_SQUARES, DBL_EPSILON * (value * scale * gap));
}

/* T ← G T Gᴴ and Z ← Z Gᴴ for a rotation of k and k + 1. Columns before k are left out. */
static void rotate(const iteration *it, int64_t k, rotation g) {
    for (int64_t j = k; j < stop_of(it); j++) {
        scalar *x = entry(it->t, k, j);
        const scalar upper = x[0], lower = x[1];
        x[0] = g.c * upper + g.s * lower;
        x[1] = g.c * lower - conjugate(g.s) * upper;
    }
    rotate_columns(it->t, k, top_of(it), bsv_min(k + 2, it->last) + 1, g.c, g.s);
    if (it->z.columns > 0)
        rotate_columns(it->z, k, 0, it->z.rows, g.c, g.s);
}

/* Clears entry (k + 1, k − 1) by a rotation of k and k + 1. */
static void rotate_bulge_away(const iteration *it, int64_t k) {
    scalar *bulge = entry(it->t, k, k - 1);
    const rotation g = rotation_of(bulge[0], bulge[1]);
    bulge[0] = g.r;
    bulge[1] = 0;
    rotate(it, k, g);
}

/* The last block [a b; c d] has the eigenvalues d + p ± √(p² + b c), with p = (a − d) / 2. */
typedef struct {
    double scale;              /* a power of two */
    scalar half_gap, coupling; /* p times the scale, and b c times its square */
} corner;

static corner corner_of(const iteration *it) {
    const scalar *left = entry(it->t, it->last - 1, it->last - 1), *right = left + it->t.step;
    const scalar p = (left[0] - right[1]) / 2, b = right[0], c = left[1];
    const double scale =
        unit_scale(max_of(largest_part(p), sqrt(largest_part(b)) * sqrt(largest_part(c))));
    return (corner){scale, p * scale, b == 0 || c == 0 ? 0 : (b * scale) * (c * scale)};
}

static scalar discriminant_of(corner block) {
    return block.half_gap * block.half_gap + block.coupling;
}

/* Returns p ± √(p² + b c) with the sign that does not cancel, times the scale. */
static scalar far_offset(corner block) {
#if BSV_COMPLEX
    const scalar root = csqrt(discriminant_of(block));
#else
    const scalar root = sqrt(discriminant_of(block));
#endif
    return block.half_gap + (real_part(conjugate(block.half_gap) * root) < 0 ? -root : root);
}

/* Returns the eigenvalue nearer to d, less d. */
static scalar near_offset(corner block) {
    return block.coupling == 0 ? 0 : -block.coupling / far_offset(block) / block.scale;
}

/* Makes the `block` of two rows triangular, by the rotation to an eigenvector. Steps would stall
 * where the shift rounds to the diagonal. */
static void split_pair(const iteration *it, corner block) {
    scalar *left = entry(it->t, it->first, it->first), *right = left + it->t.step;
    const scalar far = far_offset(block) / block.scale, a = left[0], d = right[1];
    rotate(it, it->first, rotation_of(far, left[1]));
    left[0] = a - near_offset(block);
    left[1] = 0;
    right[1] = d + near_offset(block);
}

/* Returns a shift that has nothing to do with the block's eigenvalues, to break a cycle. */
static double complex exceptional_shift(const iteration *it, int steps) {
    const int64_t k = steps / PATIENCE % 2 ? it->last : it->first + 1;
    return *entry(it->t, k, k) + size_at(it->t, k, k - 1) * cexp((double)steps * I);
}

#if BSV_COMPLEX
static void take_step(const iteration *it, int steps) {
    const scalar shift = steps % PATIENCE == 0
                             ? exceptional_shift(it, steps)
                             : *entry(it->t, it->last, it->last) + near_offset(corner_of(it));
    const scalar *top = entry(it->t, it->first, it->first);
    rotate(it, it->first, rotation_of(top[0] - shift, top[1]));
    for (int64_t k = it->first + 1; k < it->last; k++)
        rotate_bulge_away(it, k);
}

static void settle_pair(const iteration *it) {
    split_pair(it, corner_of(it));
}
#else
/* Multiplies three columns from j by I − τ v vᵀ from the right, with v = (1, v₁, v₂). */
static inline void reflect_three_columns(padded matrix, int64_t j, int64_t first, int64_t stop,
                                         double v1, double v2, double tau) {
    pack *x = packs_of(matrix, j), *y = packs_of(matrix, j + 1), *z = packs_of(matrix, j + 2);
    for (int64_t at = first / PER_PACK; at < packs_for(stop); at++) {
        const pack old_x = x[at], old_y = y[at], old_z = z[at],
                   sum = tau * (old_x + v1 * old_y + v2 * old_z);
        x[at] = old_x - sum;
        y[at] = old_y - v1 * sum;
        z[at] = old_z - v2 * sum;
    }
}

/* Applies to the rows and columns from k the reflection that clears the end of `bulge`. */
static void chase(const iteration *it, int64_t k, double *bulge) {
    const double tau = FOR_THIS_SET(bsv_make_reflection)(3, bulge), v1 = bulge[1], v2 = bulge[2];
    bulge[1] = bulge[2] = 0;
    for (int64_t j = k; j < stop_of(it); j++) {
        double *x = entry(it->t, k, j);
        const double sum = tau * (x[0] + v1 * x[1] + v2 * x[2]);
        x[0] -= sum;
        x[1] -= v1 * sum;
        x[2] -= v2 * sum;
    }
    reflect_three_columns(it->t, k, top_of(it), bsv_min(k + 3, it->last) + 1, v1, v2, tau);
    if (it->z.columns > 0)
        reflect_three_columns(it->z, k, 0, it->z.rows, v1, v2, tau);
}

static double complex shift_of(const iteration *it) {
    const corner block = corner_of(it);
    const double d = *entry(it->t, it->last, it->last), discriminant = discriminant_of(block);
    return discriminant >= 0 ? d + near_offset(block)
                             : d + (block.half_gap + sqrt(-discriminant) * I) / block.scale;
}

/* The first bulge is the first column of (T − μ I)(T − μ̄ I), scaled so as not to underflow. */
static void take_step(const iteration *it, int steps) {
    const double complex shift = steps % PATIENCE ? shift_of(it) : exceptional_shift(it, steps);
    const double *left = entry(it->t, it->first, it->first), *right = left + it->t.step;
    const double gap = left[0] - creal(shift), im = cimag(shift),
                 scale = unit_scale(fabs(gap) + fabs(im) + fabs(left[1])), below = left[1] * scale;
    double start[] = {gap * scale * gap + im * scale * im + below * right[0],
                      below * (gap + (right[1] - creal(shift))), below * right[2]};
    for (int64_t k = it->first; k < it->last - 1; k++)
        chase(it, k, k == it->first ? start : entry(it->t, k, k - 1));
    rotate_bulge_away(it, it->last - 1);
}

/* Gives a block of two rows its final form. The rotation by θ with tan 2θ = −2 p / (b + c) makes
 * its diagonal entries equal. If its values are real, which that rotation may also reveal, the one
 * to an eigenvector makes it triangular. */
static void settle_pair(const iteration *it) {
    double *left = entry(it->t, it->first, it->first), *right = left + it->t.step;
    if (left[0] != right[1] && discriminant_of(corner_of(it)) < 0) {
        const double mean = (left[0] + right[1]) / 2, sum = right[0] + left[1];
        const rotation twice = rotation_of(fabs(sum), copysign(1, sum) * (right[1] - left[0]));
        rotate(it, it->first, rotation_of(1 + twice.c, twice.s));
        left[0] = right[1] = mean;
    }
    const corner block = corner_of(it);
    if (left[1] == 0 || discriminant_of(block) < 0)
        return;
    const double skew = right[0] - left[1]; /* which no rotation changes */
    split_pair(it, block);
    right[0] = skew;
}
#endif

static bool make_triangular(iteration *it) {
    int64_t steps_left = MOST_STEPS_PER_VALUE * it->t.rows;
    int steps = 0; /* since the last eigenvalue was found */
    for (it->last = it->t.rows - 1; it->last > 0 && steps_left >= 0;) {
        it->first = it->last;
        while (it->first > 0 && !is_negligible(it->t, it->first))
            it->first--;
        if (it->first > 0)
            *entry(it->t, it->first, it->first - 1) = 0;
        if (it->first + 1 == it->last)
            settle_pair(it);
        if (it->first + 1 >= it->last) {
            it->last = it->first - 1;
            steps = 0;
        } else {
            take_step(it, ++steps);
            steps_left--;
        }
    }
    return steps_left >= 0;
}

bool FOR_THIS_SET(bsv_small_schur)(int64_t n, void *matrix, void *z, void *work) {
    const double norm = largest_of(matrix, n * n);
    if (!(norm >= LEAST_NORM && norm <= MOST_NORM))
        return false;
    scalar *room = work;
    iteration it = {.t = take_padded(n, n, &room)};
    it.z = take_padded(n, z ? n : 0, &room);
    pad(matrix, it.t);
    FOR_THIS_SET(bsv_reduce_to_hessenberg)(it.t, false, it.z, room);
    if (!make_triangular(&it))
        return false;
    unpad(it.t, matrix);
    unpad(it.z, z);
    return true;
}
