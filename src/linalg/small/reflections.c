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

/* Applies I − τ v vᴴ to `count` columns from `j`, where v is zero before its pack `first`. */
static inline void reflect_some_columns(padded a, int64_t j, int count, int64_t first,
                                        const pack *v, scalar tau) {
    const int64_t stop = packs_for(a.rows);
    /* Narrow packs take turns, so that every instruction set adds in the same order. */
    enum { TURNS = BSV_PADDING_BYTES / BSV_VECTOR_BYTES };
    pack re[4][TURNS] = {0}, im[4][TURNS] = {0};
    scalar products[4];
    for (int64_t at = first - first % TURNS; at < stop; at += TURNS)
        for (int turn = 0; turn < TURNS; turn++)
            for (int k = 0; k < count; k++) {
                re[k][turn] += v[at + turn] * packs_of(a, j + k)[at + turn];
                im[k][turn] += times_i(v[at + turn]) * packs_of(a, j + k)[at + turn];
            }
    for (int k = 0; k < count; k++)
        products[k] = tau * scalar_from(sum_of(re[k]), sum_of(im[k]));
    for (int64_t at = first; at < stop; at++) {
        const pack part = v[at];
        for (int k = 0; k < count; k++)
            packs_of(a, j + k)[at] -= times(products[k], part);
    }
}

/* Multiplies the columns from `j` by reflection `index` from the left, or by its `adjoint`. */
static void reflect_columns(const reflections *all, int64_t index, bool adjoint, padded a,
                            int64_t j) {
    const scalar tau = adjoint ? conjugate(all->factors[index]) : all->factors[index];
    const int64_t first = (index + all->offset) / PER_PACK;
    const pack *v = packs_of(all->vectors, index);
    for (; tau != 0 && j + 4 <= a.columns; j += 4)
        reflect_some_columns(a, j, 4, first, v, tau);
    for (; tau != 0 && j < a.columns; j++)
        reflect_some_columns(a, j, 1, first, v, tau);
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

/* Makes reflection j, which clears the end of column j, and applies it to the later columns. */
static void clear_column(const reflections *all, padded a, int64_t j) {
    const int64_t head = j + all->offset;
    scalar *x = entry(a, head, j), *v = entry(all->vectors, head, j);
    all->factors[j] = FOR_THIS_SET(bsv_make_reflection)(a.rows - head, x);
    v[0] = 1;
    for (int64_t i = 1; i < a.rows - head; i++) {
        v[i] = x[i];
        x[i] = 0;
    }
    reflect_columns(all, j, true, a, j + 1);
}

/* Turns the zeros of `q` into the first columns of the product of all reflections. */
static void form_q(const reflections *all, padded q) {
    for (int64_t j = 0; j < q.columns; j++)
        *entry(q, j, j) = 1;
    for (int64_t j = all->vectors.columns - 1; j >= 0; j--)
        reflect_columns(all, j, false, q, j + all->offset);
}

void FOR_THIS_SET(bsv_reduce_to_hessenberg)(padded a, bool is_hermitian, padded q, scalar *work) {
    const padded sums = take_padded(a.rows, 1, &work);
    const reflections all = take_reflections(a.rows, a.rows - 1, 1, &work);
    for (int64_t j = 0; j < all.vectors.columns; j++) {
        clear_column(&all, a, j);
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
    for (int64_t j = 0; j < k; j++)
        clear_column(&all, a, j);
    form_q(&all, padded_q);
    unpad(a, matrix);
    unpad(padded_q, q);
}
