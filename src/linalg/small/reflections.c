#include "linalg/small/reflections.h"

#include "cpu/typed/lapack.h"

/* Reflection j has its v in column j, with the 1 in row j + `offset` and zeros above. */
typedef struct {
    padded vectors;
    scalar *factors; /* τ */
    int64_t offset;
} reflections;

static reflections take_reflections(int64_t rows, int64_t count, int64_t offset, scalar **work) {
    const padded vectors = take_padded(rows, count, work);
    *work += count;
    return (reflections){vectors, *work - count, offset};
}

/* LAPACK rescales a column whose squares would underflow. */
scalar FOR_THIS_SET(bsv_make_reflection)(int64_t length, scalar *x) {
    double squares = 0;
    for (int64_t i = 1; i < length; i++)
        squares += abs2(x[i]);
    scalar tau = 0;
    if (squares < LEAST_SQUARES) {
        LAPACK(larfg)((int)length, x, x + 1, 1, &tau);
        return tau;
    }
    const double beta = -copysign(sqrt(squares + abs2(x[0])), real_part(x[0]));
    const scalar head = x[0] - beta,
                 scale = BSV_COMPLEX ? conjugate(head) / abs2(head) : 1 / real_part(head);
    for (int64_t i = 1; i < length; i++)
        x[i] *= scale;
    x[0] = beta;
    return -head / beta;
}

/* One reflection, or two that are applied in one pass over the matrix: first I − τ₀ v₀ v₀ᴴ, and
 * then I − τ₁ v₁ v₁ᴴ. The vectors are zero before their pack `first`. */
typedef struct {
    const pack *v[2];
    scalar tau[2];
    scalar overlap; /* v₁ᴴ v₀ */
    int64_t first;
} pass;

enum { MOST_COLUMNS = 4 };

/* Sets the `products` vᴴx, for `depth` vectors and for `count` columns x from `j`. */
static inline void project(const pass *own, int depth, padded a, int64_t j, int count,
                           scalar products[][MOST_COLUMNS]) {
    /* Narrow packs take turns, so that every instruction set adds in the same order. */
    enum { TURNS = BSV_PADDING_BYTES / BSV_VECTOR_BYTES };
    pack re[2][MOST_COLUMNS][TURNS], im[2][MOST_COLUMNS][TURNS];
    for (int r = 0; r < depth; r++)
        for (int k = 0; k < count; k++)
            for (int turn = 0; turn < TURNS; turn++)
                re[r][k][turn] = im[r][k][turn] = (pack){0};
    for (int64_t at = own->first - own->first % TURNS; at < packs_for(a.rows); at += TURNS)
        for (int turn = 0; turn < TURNS; turn++)
            for (int r = 0; r < depth; r++)
                for (int k = 0; k < count; k++) {
                    re[r][k][turn] += own->v[r][at + turn] * packs_of(a, j + k)[at + turn];
                    im[r][k][turn] += times_i(own->v[r][at + turn]) * packs_of(a, j + k)[at + turn];
                }
    for (int r = 0; r < depth; r++)
        for (int k = 0; k < count; k++)
            products[r][k] = scalar_from(sum_of(re[r][k]), BSV_COMPLEX ? sum_of(im[r][k]) : 0);
}

/* Applies `depth` reflections to `count` columns from `j`. */
static inline __attribute__((always_inline)) void
reflect_some_columns(pass own, int depth, padded a, int64_t j, int count) {
    scalar parts[2][MOST_COLUMNS];
    project(&own, depth, a, j, count, parts);
    for (int k = 0; k < count; k++) {
        parts[0][k] *= own.tau[0];
        if (depth == 2)
            parts[1][k] = own.tau[1] * (parts[1][k] - own.overlap * parts[0][k]);
    }
    for (int64_t at = own.first; at < packs_for(a.rows); at++) {
        const pack earlier = own.v[0][at], later = own.v[depth - 1][at];
        for (int k = 0; k < count; k++) {
            pack rest = packs_of(a, j + k)[at] - times(parts[0][k], earlier);
            if (depth == 2)
                rest -= times(parts[1][k], later);
            packs_of(a, j + k)[at] = rest;
        }
    }
}

static pass pass_of(const reflections *all, int64_t earlier, int64_t later, bool adjoint) {
    const scalar *tau = all->factors;
    return (pass){{packs_of(all->vectors, earlier), packs_of(all->vectors, later)},
                  {adjoint ? conjugate(tau[earlier]) : tau[earlier],
                   adjoint ? conjugate(tau[later]) : tau[later]},
                  .first = (bsv_min(earlier, later) + all->offset) / PER_PACK};
}

/* Multiplies the columns from `j` up to `stop` by reflection `index` from the left, or by its
 * `adjoint`. */
static void reflect_columns(const reflections *all, int64_t index, bool adjoint, padded a,
                            int64_t j, int64_t stop) {
    const pass own = pass_of(all, index, index, adjoint);
    for (; own.tau[0] != 0 && j + MOST_COLUMNS <= stop; j += MOST_COLUMNS)
        reflect_some_columns(own, 1, a, j, MOST_COLUMNS);
    for (; own.tau[0] != 0 && j < stop; j++)
        reflect_some_columns(own, 1, a, j, 1);
}

/* Does that for two reflections, and for all columns from `j`. */
static void reflect_columns_twice(const reflections *all, int64_t earlier, int64_t later,
                                  bool adjoint, padded a, int64_t j) {
    enum { COUNT = MOST_COLUMNS / (1 + BSV_COMPLEX) }; /* their sums must fit the registers */
    pass own = pass_of(all, earlier, later, adjoint);
    scalar products[2][MOST_COLUMNS];
    project(&own, 2, all->vectors, earlier, 1, products);
    own.overlap = products[1][0];
    for (; j + COUNT <= a.columns; j += COUNT)
        reflect_some_columns(own, 2, a, j, COUNT);
    for (; j < a.columns; j++)
        reflect_some_columns(own, 2, a, j, 1);
}

/* Multiplies the rows from the pack `first` by reflection `index` from the right. `sums` is a
 * column of scratch. */
static void reflect_rows(const reflections *all, int64_t index, padded a, int64_t first,
                         pack *sums) {
    const scalar tau = all->factors[index], *v = entry(all->vectors, 0, index);
    const int64_t head = index + all->offset, stop = packs_for(a.rows);
    if (tau == 0)
        return;
    for (int64_t at = first; at < stop; at++)
        sums[at] = packs_of(a, head)[at];
    for (int64_t j = head + 1; j < a.columns; j++) {
        const scalar factor = v[j];
        for (int64_t at = first; at < stop; at++)
            sums[at] += times(factor, packs_of(a, j)[at]);
    }
    for (int64_t j = head; j < a.columns; j++) {
        const scalar factor = tau * conjugate(v[j]);
        for (int64_t at = first; at < stop; at++)
            packs_of(a, j)[at] -= times(factor, sums[at]);
    }
}

/* Makes reflection j, which clears the end of column j, and applies it to the later columns
 * up to `stop`. */
static void clear_column(const reflections *all, padded a, int64_t j, int64_t stop) {
    const int64_t head = j + all->offset;
    scalar *x = entry(a, head, j), *v = entry(all->vectors, head, j);
    all->factors[j] = FOR_THIS_SET(bsv_make_reflection)(a.rows - head, x);
    v[0] = 1;
    for (int64_t i = 1; i < a.rows - head; i++) {
        v[i] = x[i];
        x[i] = 0;
    }
    reflect_columns(all, j, true, a, j + 1, stop);
}

/* Turns the zeros of `q` into the first columns of the product of all reflections. */
static void form_q(const reflections *all, padded q) {
    for (int64_t j = 0; j < q.columns; j++)
        *entry(q, j, j) = 1;
    int64_t j = all->vectors.columns - 1;
    for (; j >= 1; j -= 2)
        reflect_columns_twice(all, j, j - 1, false, q, j - 1 + all->offset);
    if (j == 0)
        reflect_columns(all, 0, false, q, all->offset, q.columns);
}

void FOR_THIS_SET(bsv_reduce_to_hessenberg)(padded a, bool is_hermitian, padded q, scalar *work) {
    const padded sums = take_padded(a.rows, 1, &work);
    const reflections all = take_reflections(a.rows, a.rows - 1, 1, &work);
    for (int64_t j = 0; j < all.vectors.columns; j++) {
        clear_column(&all, a, j, a.columns);
        reflect_rows(&all, j, a, is_hermitian ? (j + 1) / PER_PACK : 0, packs_of(sums, 0));
    }
    form_q(&all, q);
}

void FOR_THIS_SET(bsv_small_qr)(int64_t m, int64_t n, void *matrix, void *q, void *work) {
    scalar *room = work;
    const int64_t k = bsv_min(m, n);
    const padded a = take_padded(m, n, &room), padded_q = take_padded(m, k, &room);
    const reflections all = take_reflections(m, k, 0, &room);
    pad(matrix, a);
    for (int64_t j = 0; j + 1 < k; j += 2) {
        clear_column(&all, a, j, j + 2);
        clear_column(&all, a, j + 1, j + 2);
        reflect_columns_twice(&all, j, j + 1, true, a, j + 2);
    }
    if (k % 2 == 1)
        clear_column(&all, a, k - 1, n);
    form_q(&all, padded_q);
    unpad(a, matrix);
    unpad(padded_q, q);
}
