// Jacobi's method for a Hermitian matrix, in double precision. A rotation J of rows and columns p
// and q makes aₚq zero, and A ← Jᴴ A J is repeated until A is diagonal (Golub and Van Loan, Matrix
// Computations, 4th edition, 2013, section 8.5). It follows linalg/wide/jacobi.c, but rotates the
// pairs of a round at once. The rounds go by p + q, which has the effect of going row by row (Luk
// and Park, SIAM J. Sci. Stat. Comput. 10, 1989). So if the rows are sorted by size, the large ones
// are dealt with first, which keeps the digits of the small ones.
//
// A thread block serves one matrix, whose size must be even.
#pragma once

#include "cuda/device/retry.cuh"
#include "linalg/gpu/jacobi.cuh"

namespace bsv {

// (x, y) ← (c x − s̄ y, s x + c y). The diagonal entries p and q then differ by ∓`shift`.
template <class W>
struct PlaneRotation {
    int p, q;
    double c, shift;
    W s;
    bool is_needed;

    BSV_INLINE void apply(W &x, W &y) const {
        const W first = x, second = y;
        x = mul_add(-conj(s), second, first * c);
        y = mul_add(s, first, second * c);
    }
};

// Whether column p has an entry that is far above both `size` and its diagonal entry.
template <class W>
BSV_INLINE bool has_larger_coupling(const Working<W> &a, int p, double size) {
    double largest = 0;
    for (int i = 0; i < a.rows; i++)
        largest = max(largest, largest_part(a[p][i]));
    return largest / 4 > max(size, fabs(real(a[p][p])));
}

// Completes the rotation of turn.p and turn.q, and returns whether their entry is not negligible.
//
// In an indefinite matrix, a small entry may call for a large angle, which would mix a far larger
// entry into a small row. With `may_wait`, such a rotation is put off until the larger entry is
// gone.
template <class W>
BSV_INLINE bool find_rotation(const Working<W> &a, bool may_wait, PlaneRotation<W> &turn) {
    const double first = real(a[turn.p][turn.p]), second = real(a[turn.q][turn.q]);
    const W entry = a[turn.q][turn.p];
    const double size = magnitude(entry), mean = sqrt(fabs(first)) * sqrt(fabs(second));
    if (size <= DBL_EPSILON * mean || size < 0x1p-900)
        return false;
    if (may_wait && size > mean &&
        (has_larger_coupling(a, turn.p, size) || has_larger_coupling(a, turn.q, size)))
        return true;
    const double half_gap = second / 2 - first / 2;
    const double radius = magnitude(Complex<double>{half_gap, size});
    const double tangent = size / (half_gap + copysign(radius, half_gap));
    turn.c = 1 / sqrt(1 + tangent * tangent);
    turn.s = entry * (1 / size) * (tangent * turn.c);
    turn.shift = tangent * size;
    turn.is_needed = true;
    return true;
}

// Applies `left` to the rows and `right` to the columns of their 2 × 2 block, and mirrors it.
template <class W>
BSV_INLINE void rotate_block(const Working<W> &a, PlaneRotation<W> left,
                             const PlaneRotation<W> &right) {
    const int rows[2] = {left.p, left.q}, columns[2] = {right.p, right.q};
    if (left.p == right.p) {
        a[left.p][left.p] = make<W>(real(a[left.p][left.p]) - left.shift);
        a[left.q][left.q] = make<W>(real(a[left.q][left.q]) + left.shift);
        a[left.p][left.q] = a[left.q][left.p] = make<W>(0);
        return;
    }
    W block[2][2];
    for (int i = 0; i < 2; i++) {
        block[i][0] = a[right.p][rows[i]];
        block[i][1] = a[right.q][rows[i]];
        right.apply(block[i][0], block[i][1]);
    }
    left.s = conj(left.s);
    for (int j = 0; j < 2; j++) {
        left.apply(block[0][j], block[1][j]);
        for (int i = 0; i < 2; i++) {
            a[columns[j]][rows[i]] = block[i][j];
            a[rows[i]][columns[j]] = conj(block[i][j]);
        }
    }
}

// Makes `a` diagonal, and applies the same rotations to the columns of `vectors`, which may have no
// rows. `turns` is workspace for n / 2 rotations. Returns whether it has converged, after a
// barrier.
template <class W>
BSV_INLINE bool diagonalize_by_rotations(const Working<W> &a, const Working<W> &vectors,
                                         PlaneRotation<W> *turns) {
    constexpr int MOST_CYCLES = 100;
    const Tournament tournament(a.rows);
    const int pairs = tournament.pairs();
    bool is_unfinished = true;
    for (int cycle = 0; is_unfinished && cycle < MOST_CYCLES; cycle++) {
        is_unfinished = false;
        for (int sum = 1; sum <= tournament.rounds; sum++) {
            // In this round p + q is `sum`, or `sum` + rounds, or q is the last index. The first
            // cycle takes only the first kind.
            const int round = (sum + sum % 2 * tournament.rounds) / 2 % tournament.rounds;
            for_each_index(pairs, [&](int pair) {
                PlaneRotation<W> turn = {tournament.first(round, pair),
                                         tournament.second(round, pair),
                                         1,
                                         0,
                                         make<W>(0),
                                         false};
                is_unfinished |= (cycle == 0 && turn.p + turn.q != sum) ||
                                 find_rotation(a, cycle < MOST_CYCLES / 2, turn);
                turns[pair] = turn;
            });
            __syncthreads();
            for_each_pair(pairs, [&](int i, int j) {
                if (turns[i].is_needed || turns[j].is_needed)
                    rotate_block(a, turns[i], turns[j]);
            });
            for_each_entry(vectors.rows, pairs, [&](int i, int pair) {
                if (turns[pair].is_needed)
                    turns[pair].apply(vectors[turns[pair].p][i], vectors[turns[pair].q][i]);
            });
            __syncthreads();
        }
        is_unfinished = __syncthreads_or(is_unfinished);
    }
    return !is_unfinished;
}

} // namespace bsv
