// Cuppen's divide and conquer for a real symmetric tridiagonal matrix T (Numer. Math. 36, 1981). A
// cut at the off-diagonal entry e leaves two halves and a term of rank one. If the halves have the
// eigenvalues D and the eigenvectors Z₁ and Z₂, then a *merge* solves
//
//     D + ρ z zᵀ = U Λ Uᵀ,    Z = diag(Z₁, Z₂) U,
//
// where ρ = |e|, and z is the last row of Z₁ followed by the first of Z₂, times the sign of e. The
// new values are the roots of the secular equation, and U(i, j) is zᵢ / (dᵢ − λⱼ) up to the length
// of its column. U is orthogonal if z is first replaced by the vector for which the computed roots
// are exact (Gu and Eisenstat, SIAM J. Matrix Anal. Appl. 16, 1995).
//
// A thread block serves one item, and a thread one column. The halves go down to single rows, and
// all merges of one level run side by side. U is never stored.
#include "cuda/device/block.cuh"
#include "linalg/gpu/eigensolver.h"
#include "linalg/gpu/secular.cuh"

// Offsets within one matrix are 32-bit, which saves registers.
// NOLINTBEGIN(bugprone-implicit-widening-of-multiplication-result)
namespace bsv {

// The rows and columns of a merge, whose second half starts at `middle`.
struct Merge {
    int first, middle, stop;

    // The merge that has the column j, where the n columns form 2^level merges.
    BSV_INLINE Merge(int n, int level, int j) {
        // NOLINTNEXTLINE(clang-analyzer-core.DivideZero): no launch has a matrix without rows
        const int index = (((j + 1) << level) - 1) / n;
        first = index * n >> level;
        middle = (2 * index + 1) * n >> (level + 1);
        stop = (index + 1) * n >> level;
    }
    BSV_INLINE bool has_cut() const { return first < middle && middle < stop; }
};

// Deflation goes through a merge's columns in the order of their values, in which each has a
// *place*. A column whose zᵢ is negligible is an eigenvector already. The others form *clusters*
// of nearly equal values. Plane rotations gather the z of a cluster in one direction, which gives a
// pole of the secular equation, and each rotation leaves an eigenvector behind.
template <class R>
struct Place {
    R value, z;
    R earlier; // the sum of zᵢ² over the earlier places of the cluster
    int16_t column, cluster, cluster_start;
};
constexpr int NO_CLUSTER = -1;

// Z is multiplied in *strips* of this many rows.
constexpr int STRIP = 16;

// One column of a strip. The padding puts neighbouring columns in different banks.
template <class R>
struct alignas(16) StripColumn {
    R rows[STRIP];
    char padding[16];
};

// The shared memory of an item. A merge uses the entries of each array from its `first` on.
template <class R>
struct MergeArrays {
    Pole<R> *poles;
    Root<R> *roots;
    Pole<R> *columns; // for each old column, its cluster's pole and its entry of the corrected z
    R *values;
    R *gains;      // of each cluster: the factor that corrects its z
    R *outer_rows; // the first row of Z₁, and the last of Z₂
    Place<R> *places;
    int16_t *place_of_column, *pole_counts;
    StripColumn<R> *strip;

    static constexpr int BYTES_A_COLUMN = 9 * sizeof(R) + sizeof(Place<R>) + 2 * sizeof(int16_t);

    // `length` must be a multiple of 16.
    BSV_INLINE explicit MergeArrays(int length)
        : poles(shared_at<Pole<R>>(0)), roots(reinterpret_cast<Root<R> *>(poles + length)),
          columns(poles + 2 * length), values(reinterpret_cast<R *>(columns + length)),
          gains(values + length), outer_rows(gains + length),
          places(reinterpret_cast<Place<R> *>(outer_rows + length)),
          place_of_column(reinterpret_cast<int16_t *>(places + length)),
          pole_counts(place_of_column + length),
          strip(shared_at<StripColumn<R>>(BYTES_A_COLUMN * length)) {}
};

// Returns the index that the value j has once those from `first` up to `stop` are sorted.
template <class R>
BSV_INLINE int sorted_index(const R *values, int first, int stop, int j) {
    const R own = values[j];
    int index = first;
#pragma unroll 4
    for (int i = first; i < stop; i++)
        index += values[i] < own || (values[i] == own && i < j);
    return index;
}

// Finds the clusters and poles of a merge, and the values of the rotated columns. One thread calls
// it. It drops entries of D + ρ z zᵀ that are below `tolerance`, as LAPACK's ?laed2 does.
template <class R>
BSV_INLINE void deflate(const MergeArrays<R> &arrays, Merge merge, R rho, R tolerance) {
    int cluster = merge.first - 1, start = 0;
    R pole = 0, length2 = 0;
    for (int p = merge.first; p < merge.stop; p++) {
        Place<R> &place = arrays.places[p];
        const R z2 = abs2(place.z), gap = place.value - pole, total = length2 + z2;
        if (!(rho * fabs(place.z) > tolerance)) {
            place.cluster = NO_CLUSTER;
            continue;
        }
        // The rotation leaves the entry gap·cos·sin, where sin² is z² / total.
        const R unit_gap = gap * inverse(tolerance);
        if (length2 > 0 && abs2(unit_gap) * length2 * z2 <= abs2(total)) {
            const R shift = min(z2 * inverse(total), R(1)) * gap;
            const R moved = min(pole + shift, place.value);
            place.value -= shift;
            place.earlier = length2;
            pole = moved;
            length2 = total;
        } else {
            cluster++;
            start = p;
            pole = place.value;
            length2 = z2;
        }
        place.cluster = int16_t(cluster);
        place.cluster_start = int16_t(start);
        arrays.poles[cluster] = {pole, rho * length2};
    }
    arrays.pole_counts[merge.first] = int16_t(cluster + 1 - merge.first);
}

// Returns the factor that takes the z of the pole k to that for which the roots are exact:
//
//     ρ zₖ² = (λₖ − dₖ) Πⱼ (λⱼ − dₖ) / (dⱼ − dₖ),   over j ≠ k.
template <class R>
BSV_INLINE R gain_of(const Pole<R> *poles, const Root<R> *roots, int count, int k) {
    const Pole<R> own = poles[k];
    R product = 1;
#pragma unroll 4
    for (int j = 0; j < count; j++) {
        const Root<R> root = roots[j];
        product *= root.distance_to(own.value) *
                   inverse(j == k ? -own.weight : own.value - poles[j].value);
    }
    return sqrt(product);
}

// A column of U, before it is normalized. Its entry i is a multiple of the corrected zᵢ, except at
// `own_column`.
template <class R>
struct NewColumn {
    bool has_root = false;
    Root<R> root = {};
    // Without a root, it has `factor` times z at `span` places from `start` on, and `own_entry`.
    int start = 0, own_column = 0;
    unsigned span = 0;
    R factor = 0, own_entry = 0;

    BSV_INLINE R entry(const MergeArrays<R> &arrays, int i) const {
        const Pole<R> old = arrays.columns[i];
        const R rotated = unsigned(arrays.place_of_column[i] - start) < span ? factor : 0;
        const R closeness = inverse(root.distance_to(old.value));
        return old.weight * (has_root ? closeness : rotated);
    }

    // Makes it the column that deflation has left at the place p.
    BSV_INLINE void deflate(const MergeArrays<R> &arrays, int p) {
        const Place<R> place = arrays.places[p];
        own_column = place.column;
        own_entry = 1;
        if (place.cluster == NO_CLUSTER)
            return;
        const R of_earlier = inverse_sqrt(place.earlier),
                of_total = inverse_sqrt(place.earlier + abs2(place.z));
        start = place.cluster_start;
        span = p - start;
        factor = place.z * of_earlier * of_total * inverse(arrays.gains[place.cluster]);
        own_entry = -place.earlier * of_earlier * of_total;
    }
};

// Multiplies the strip's columns from `first` up to `stop` by the new column, and stores the first
// `rows` entries of the product, `pitch` apart.
template <class R>
BSV_INLINE void multiply_strip(const MergeArrays<R> &arrays, const NewColumn<R> &column, int first,
                               int stop, R normalizer, int rows, R *to, int pitch) {
    if (rows <= 0)
        return;
    R sums[STRIP] = {};
    const auto add = [&](int i, R entry) {
        const StripColumn<R> &old = arrays.strip[i];
#pragma unroll
        for (int r = 0; r < STRIP; r++)
            sums[r] = fma(old.rows[r], entry, sums[r]);
    };
#pragma unroll 2
    for (int i = first; i < stop; i++)
        add(i, column.entry(arrays, i));
    if (!column.has_root && column.own_column >= first && column.own_column < stop)
        add(column.own_column, column.own_entry);
#pragma unroll
    for (int r = 0; r < STRIP; r++)
        if (r < rows)
            to[r * pitch] = sums[r] * normalizer;
}

// What a thread knows of its column of Z.
template <class R>
struct ColumnState {
    R value, first_row = 1, last_row = 1;
    bool has_converged = true;
};

// The work of one thread in one level of merges. Spare threads only join the barriers.
template <class R>
struct Merger {
    const MergeArrays<R> &arrays;
    int n, j;
    Merge merge;
    R z = 0, normalizer = 1;
    int cluster = NO_CLUSTER;
    NewColumn<R> column;

    BSV_INLINE Merger(const MergeArrays<R> &arrays, int n, int level)
        : arrays(arrays), n(n), j(int(threadIdx.x)), merge(n, level, min(j, n - 1)) {}

    // Sets the new value. `cut` is the off-diagonal entry between the halves.
    BSV_INLINE void find_value(R cut, R tolerance, ColumnState<R> &state) {
        z = j < merge.middle ? state.last_row : state.first_row * copysign(R(1), cut);
        arrays.values[j] = state.value;
        __syncthreads();
        if (j < n) {
            const int p = sorted_index(arrays.values, merge.first, merge.stop, j);
            arrays.places[p] = {state.value, z, 0, int16_t(j), NO_CLUSTER, 0};
            arrays.place_of_column[j] = int16_t(p);
        }
        __syncthreads();
        if (j == merge.first)
            deflate(arrays, merge, fabs(cut), tolerance);
        __syncthreads();
        if (j >= n)
            return;
        const Place<R> place = arrays.places[j];
        state.value = place.value;
        cluster = place.cluster;
        column.has_root = cluster != NO_CLUSTER && place.cluster_start == j;
        if (!column.has_root)
            return;
        state.has_converged &=
            solve_secular(arrays.poles + merge.first, arrays.pole_counts[merge.first],
                          cluster - merge.first, column.root);
        arrays.roots[cluster] = column.root;
        state.value = column.root.origin + column.root.offset;
    }

    // Completes the new column of U, and sets the first and the last entry of that of Z.
    BSV_INLINE void find_column(ColumnState<R> &state) {
        __syncthreads();
        if (column.has_root)
            arrays.gains[cluster] = gain_of(arrays.poles + merge.first, arrays.roots + merge.first,
                                            arrays.pole_counts[merge.first], cluster - merge.first);
        __syncthreads();
        if (j < n) {
            constexpr R FAR_FROM_ALL_ROOTS = 1024;
            const int of_old = arrays.places[arrays.place_of_column[j]].cluster;
            arrays.columns[j] = of_old == NO_CLUSTER
                                    ? Pole<R>{FAR_FROM_ALL_ROOTS, 0}
                                    : Pole<R>{arrays.poles[of_old].value, z * arrays.gains[of_old]};
            arrays.outer_rows[j] = j < merge.middle ? state.first_row : state.last_row;
            if (!column.has_root)
                column.deflate(arrays, j);
        }
        __syncthreads();
        if (j >= n || !merge.has_cut())
            return;
        R length2 = 0;
        const auto outer_entry = [&](int first, int stop) {
            R sum = 0;
#pragma unroll 4
            for (int i = first; i < stop; i++) {
                const R entry = column.entry(arrays, i);
                length2 = fma(entry, entry, length2);
                sum = fma(arrays.outer_rows[i], entry, sum);
            }
            if (!column.has_root && column.own_column >= first && column.own_column < stop)
                sum = fma(arrays.outer_rows[column.own_column], column.own_entry, sum);
            return sum;
        };
        const R top = outer_entry(merge.first, merge.middle),
                bottom = outer_entry(merge.middle, merge.stop);
        normalizer = inverse_sqrt(fma(column.own_entry, column.own_entry, length2));
        state.first_row = top * normalizer;
        state.last_row = bottom * normalizer;
    }

    // Overwrites the merge's part of `vectors`, which is Z by rows, a strip of each half at a time.
    // The new column goes to the index `target`, unless that is negative.
    BSV_INLINE void multiply(R *vectors, int tallest_half, int target) const {
        const bool is_left = j < merge.middle;
        const int own_first = is_left ? merge.first : merge.middle;
        const int own_stop = j >= n ? 0 : is_left ? merge.middle : merge.stop;
        for (int done = 0; done < tallest_half; done += STRIP) {
            R own[STRIP];
#pragma unroll
            for (int r = 0; r < STRIP; r++)
                own[r] =
                    own_first + done + r < own_stop ? vectors[(own_first + done + r) * n + j] : 0;
            __syncthreads();
#pragma unroll
            for (int r = 0; r < STRIP; r++)
                arrays.strip[j].rows[r] = own[r];
            __syncthreads();
#pragma unroll 1
            for (int half = 0; half < 2 && target >= 0; half++) {
                const int first = half ? merge.middle : merge.first,
                          stop = half ? merge.stop : merge.middle;
                multiply_strip(arrays, column, first, stop, normalizer, stop - first - done,
                               vectors + (first + done) * n + target, n);
            }
        }
    }
};

template <class R>
__global__ void __launch_bounds__(MOST_BLOCK_THREADS, sizeof(R) == 4 ? 2 : 1)
    divide_and_conquer(const __grid_constant__ bsv_eigensolver solver, int64_t scratch_bytes) {
    const int n = solver.matrices.rows, j = int(threadIdx.x);
    const int64_t item = blockIdx.x;
    if (is_skipped(solver.gate, item))
        return;
    const MergeArrays<R> arrays(int(blockDim.x));
    const R *d = static_cast<const R *>(solver.bands) + 2 * item * n, *e = d + n;
    R *vectors = reinterpret_cast<R *>(static_cast<char *>(solver.scratch) + item * scratch_bytes);
    const bool has_vectors = solver.vectors.data != nullptr;

    // With T scaled to a largest entry near 1, deflation keeps all numbers within the type's range.
    const R diagonal = j < n ? d[j] : 0, above = j > 0 && j < n ? fabs(e[j - 1]) : 0,
            below = j < n - 1 ? fabs(e[j]) : 0;
    const Scale<R> scale(block_reduce(max(magnitude_bits(diagonal), magnitude_bits(below)), Max()));
    const R tolerance = 2 * Limits<R>::epsilon;
    ColumnState<R> state = {(diagonal - above - below) * scale.factor};
    if (has_vectors && j < n)
        vectors[j * n + j] = 1;

    int level = 0, rank = 0;
    while (2 << level < n)
        level++;
    for (; level >= 0; level--) {
        Merger<R> merger(arrays, n, level);
        const R cut = merger.merge.has_cut() ? e[merger.merge.middle - 1] * scale.factor : 0;
        merger.find_value(cut, tolerance, state);
        int target = j < n ? j : -1;
        if (level == 0) {
            arrays.values[j] = state.value;
            __syncthreads();
            rank = j < n ? sorted_index(arrays.values, 0, n, j) : -1;
            target = rank - solver.first < solver.vectors.columns ? rank - solver.first : -1;
        }
        if (has_vectors || level > 0)
            merger.find_column(state);
        if (has_vectors)
            merger.multiply(vectors, ((n - 1) >> (level + 1)) + 1, target);
    }
    if (j < n)
        static_cast<R *>(solver.spectrum)[item * n + rank] = state.value * scale.inverse;
    if (!state.has_converged || !scale.finite || !isfinite(state.value))
        solver.info[item] = 1;
}

template <class R>
cudaError_t launch_divide_and_conquer(const bsv_eigensolver &solver, cudaStream_t stream) {
    const int n = solver.matrices.rows, threads = whole_warps(n);
    SharedMemory shared;
    shared.take_bytes(threads * (MergeArrays<R>::BYTES_A_COLUMN +
                                 (solver.vectors.data ? sizeof(StripColumn<R>) : 0)));
    return shared.launch(divide_and_conquer<R>, solver.matrices.count, threads, stream, solver,
                         bsv_eigensolver_scratch_bytes(solver.matrices.type, n));
}

} // namespace bsv

cudaError_t bsv_launch_divide_and_conquer(const bsv_eigensolver *solver, cudaStream_t stream) {
    return bsv::with_type(solver->matrices.type, [&](auto zero) {
        return bsv::launch_divide_and_conquer<bsv::RealOf<decltype(zero)>>(*solver, stream);
    });
}
// NOLINTEND(bugprone-implicit-widening-of-multiplication-result)
