// Sparse LU on the GPU. Factoring and solving both follow lists of tasks, whose formula is in
// sparse/steps.h. SparseFactors gives the factors the same interface as DenseFactors.
#pragma once

#include "linalg/gpu/sparse_system.cuh"

namespace bsv {

// A bsv_term, unpacked. It stands for `length` products, whose factors start at the indices `left`
// and `right`.
struct Term {
    int left, right, length;

    BSV_INLINE explicit Term(bsv_term packed)
        : left(int(packed & MASK)), right(int(packed >> BSV_TERM_INDEX_BITS & MASK)),
          length(int(packed >> 2 * BSV_TERM_INDEX_BITS)) {}
    static constexpr bsv_term MASK = (bsv_term(1) << BSV_TERM_INDEX_BITS) - 1;
};

// Returns `sum` − Σ f[left + t]·f[right + t], over the `count` terms and all t below their lengths.
// Four pairs are loaded at a time, as the latency of the loads, and not the arithmetic, limits the
// speed.
template <class T>
BSV_INLINE T subtract_runs(const bsv_term *terms, unsigned count, Strided<T> f, T sum) {
    bsv_term next = count > 0 ? terms[0] : 0;
    for (unsigned t = 1; t <= count; t++) {
        const Term term(next);
        next = t < count ? terms[t] : 0;
        for (int done = 0; done < term.length; done += 4) {
            T left[4], right[4];
#pragma unroll
            for (int i = 0; i < 4; i++) {
                left[i] = done + i < term.length ? f[term.left + done + i] : make<T>(0);
                right[i] = done + i < term.length ? f[term.right + done + i] : make<T>(0);
            }
#pragma unroll
            for (int i = 0; i < 4; i++)
                sum = mul_add(-left[i], right[i], sum);
        }
    }
    return sum;
}

// Returns `sum` − Σ f[left]·y[right], over `count` terms of length 1.
template <class T>
BSV_INLINE T subtract_singles(const bsv_term *terms, unsigned count, Strided<T> f, Strided<T> y,
                              T sum) {
    for (unsigned done = 0; done < count; done += 4) {
        T left[4], right[4];
#pragma unroll
        for (unsigned i = 0; i < 4; i++) {
            const Term term(terms[min(done + i, count - 1)]);
            left[i] = done + i < count ? f[term.left] : make<T>(0);
            right[i] = done + i < count ? y[term.right] : make<T>(0);
        }
#pragma unroll
        for (int i = 0; i < 4; i++)
            sum = mul_add(-left[i], right[i], sum);
    }
    return sum;
}

// Carries out the tasks of `steps` on y, level by level. `f` holds the factors, and with FACTORING
// y is f itself. It is a barrier for the thread block.
template <bool FACTORING, class T>
BSV_INLINE void follow(const Team &team, const bsv_steps &steps, Strided<T> f, Strided<T> y) {
    __syncthreads();
    for (int level = 0, first = 0; level < steps.levels; level++) {
        const int end = steps.level_start[level + 1];
        for (int at = first + team.worker; at < end; at += team.workers) {
            const bsv_task task = steps.tasks[at];
            const bsv_term *terms = steps.terms + task.first_term;
            const T scale = task.scale >= 0 ? f[task.scale] : make<T>(1);
            const T sum = FACTORING ? subtract_runs(terms, task.terms, f, y[task.target])
                                    : subtract_singles(terms, task.terms, f, y, y[task.target]);
            y[task.target] = FACTORING && task.scale == BSV_INVERT ? reciprocal(sum) : sum * scale;
        }
        first = end;
        __syncthreads();
    }
}

// The factors of one matrix, with the pivots that the batch shares.
template <class T>
struct SparseFactors : SharedPlaces {
    const Team &team;
    Strided<T> f;

    BSV_INLINE SparseFactors(const bsv_sparse_batch &batch, const Team &team, int64_t matrix)
        : SharedPlaces(batch, team, matrix), team(team),
          f(team.part<T>(batch.factors, batch.slots, matrix)) {}

    // Replaces y by U⁻¹ L⁻¹ y.
    BSV_INLINE void solve(Strided<T> y) const { two_triangles(BSV_SOLVE_L, y); }
    // Replaces y by L⁻ᵀ U⁻ᵀ y.
    BSV_INLINE void solve_transposed(Strided<T> y) const { two_triangles(BSV_SOLVE_UT, y); }
    // Calls visit(1 / pivot) for this worker's share of the pivots.
    template <class Visit>
    BSV_INLINE void share_inverse_pivots(Visit visit) const {
        team.share(batch.rows, [&](int k) { visit(f[int(batch.slots) - batch.rows + k]); });
    }
    // Does two triangular solves: batch.steps[first], and then batch.steps[first + 1].
    BSV_INLINE void two_triangles(int first, Strided<T> y) const {
#pragma unroll 1
        for (int sweep = first; sweep < first + 2; sweep++)
            follow<false>(team, batch.steps[sweep], f, y);
    }
};

} // namespace bsv
