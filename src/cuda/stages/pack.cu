// The kernel that packs matrices, and the small kernels that NVIDIA's batched routines need around
// them. cuda/device/packed.h describes the launchers.
//
// Packing screens a matrix A and writes R A C by columns, where R and C are diagonal and hold
// powers of two. The scalings of rows and columns follow LAPACK's ?geequb and ?poequb.
#include "cuda/device/source.cuh"

namespace bsv {

// Returns the scale of the matrix as a whole, and a status that says whether the matrix is finite
// and, if it must be, Hermitian. It also sets `is_zero`.
template <class T, bool AVERAGES>
BSV_INLINE Screened<RealOf<T>> screen(const bsv_stored &stored, const Source<T, AVERAGES> &a,
                                      bool &is_zero) {
    const int rows = stored.matrices.rows, columns = stored.matrices.columns;
    // The lowest bit is set for any entry but zero, as magnitude_bits is 0 for a denormal one too.
    const int bits = reduce_entries(rows, columns, Max(), [&](int i, int j) {
        const T entry = a.at(i, j);
        return a.is_read(i, j)
                   ? magnitude_bits(entry) | int((real(entry) != 0) | (imag(entry) != 0))
                   : 0;
    });
    is_zero = bits == 0;
    // A zero matrix would take the largest scale, and so overflow what is scaled along with it.
    const Scale<RealOf<T>> scale(is_zero ? magnitude_bits(RealOf<T>(1)) : bits);
    if (!scale.finite)
        return {scale, BSV_NONFINITE};
    if (stored.form != BSV_FORM_HERMITIAN || stored.uplo != BSV_UPLO_BOTH)
        return {scale, BSV_OK};
    return {scale, judge_asymmetry(stored, a.at, largest_gap_bits(a.at, rows), scale.factor)};
}

// Sets the diagonals of R and C. They take either the diagonal of A near 1, or the largest entry of
// each row and then of each column.
template <class T, bool AVERAGES>
BSV_INLINE void equilibrate(const Source<T, AVERAGES> &a, int n, bsv_scaling scaling,
                            RealOf<T> *row_scale, RealOf<T> *column_scale) {
    using Real = RealOf<T>;
    if (scaling == BSV_SCALE_DIAGONAL) {
        for_each_index(n,
                       [&](int i) { column_scale[i] = row_scale[i] = root_scale(real(a(i, i))); });
    } else {
        for_each_line(0, n, [&](Line row) {
            const int bits =
                row.reduce(0, n, Max(), [&](int j) { return magnitude_bits(a(row.index, j)); });
            if (row.leads())
                row_scale[row.index] = Scale<Real>(bits).factor;
        });
        __syncthreads();
        for_each_line(0, n, [&](Line column) {
            const int bits = column.reduce(0, n, Max(), [&](int i) {
                return magnitude_bits(a(i, column.index) * row_scale[i]);
            });
            if (column.leads())
                column_scale[column.index] = Scale<Real>(bits).factor;
        });
    }
    __syncthreads();
}

// Sets the three norms in `properties`, which must be 0 before.
template <class T, bool AVERAGES>
BSV_INLINE void measure(const Source<T, AVERAGES> &a, int n, const RealOf<T> *row_scale,
                        const RealOf<T> *column_scale, bsv_matrix_properties &properties) {
    for_each_line(0, n, [&](Line line) {
        const int k = line.index;
        const double row =
            line.reduce(0, n, Sum(), [&](int j) { return magnitude(a(k, j) * row_scale[k]); });
        const double column = line.reduce(0, n, Sum(), [&](int i) {
            return magnitude(scaled_by(a(i, k), row_scale[i], column_scale[k]));
        });
        properties.scaled_norm = max(properties.scaled_norm, row);
        properties.plain_norm =
            max(properties.plain_norm,
                row * (properties.least_scale * reciprocal_of_scale(row_scale[k])));
        properties.norm1 = max(properties.norm1, column);
    });
    properties.scaled_norm = block_reduce(properties.scaled_norm, Max());
    properties.plain_norm = block_reduce(properties.plain_norm, Max());
    properties.norm1 = block_reduce(properties.norm1, Max());
}

// Sets `is_uneven` for a matrix that will be factored with pivoting. `scale` is that of its largest
// row. If there will be no check, rows that differ widely in size leave the item to the retry.
template <class Real>
BSV_INLINE void judge_spread(const bsv_packed &packed, Real scale, const Real *row_scale,
                             const Real *column_scale, bsv_matrix_properties &properties) {
    const int spread = reduce_indices(packed.matrices.rows, Max(), [&](int k) {
        const int of_column = packed.copy ? exponent_of(column_scale[k]) - Limits<Real>::bias : 0;
        return max(exponent_of(row_scale[k]) - exponent_of(scale), of_column);
    });
    properties.is_uneven = spread >= BSV_UNEVEN_BITS;
    if (properties.status == BSV_OK && !packed.copy && spread >= BSV_UNCHECKED_UNEVEN_BITS)
        properties.status = BSV_INACCURATE;
}

// Combines a matrix's own `status` with that of matrix `owner` of `earlier`, and returns the
// result.
//
// If `earlier` is scaled as a whole, this matrix was computed from it, so it can fail its screening
// only by overflow, which is left to the retry. Otherwise `earlier` is the B of a generalized
// problem, which is scaled by its diagonal and whose `info` comes from its Cholesky factorization.
template <class T>
BSV_INLINE int inherit(int status, const bsv_packed &earlier, int64_t owner) {
    const int before = earlier.properties[owner].status;
    if (earlier.scaling == BSV_SCALE_WHOLE)
        return before != BSV_OK ? before : (status == BSV_OK ? BSV_OK : BSV_INACCURATE);
    if (status != BSV_OK && before != BSV_NONFINITE)
        return status;
    const Stored<T> factor = matrix_of<T>(earlier.matrices, owner);
    const bool is_singular = reduce_indices(earlier.matrices.rows, Max(), [&](int i) {
        return int(!(abs2(factor(i, i)) >= BSV_LEAST_PIVOT_EPSILONS * Limits<RealOf<T>>::epsilon));
    });
    return before == BSV_OK && (earlier.info[owner] != 0 || is_singular) ? BSV_NOT_POSITIVE_DEFINITE
                                                                         : before;
}

// A thread block packs one matrix. An `earlier` that is absent is all zeros.
template <class T, bool AVERAGES = false>
__global__ void __launch_bounds__(MOST_BLOCK_THREADS, 2)
    pack(const __grid_constant__ bsv_stored stored, const __grid_constant__ bsv_packed packed,
         const __grid_constant__ bsv_packed earlier) {
    using Real = RealOf<T>;
    const int64_t item = blockIdx.x, owner = owner_of(earlier.matrices, item);
    if (is_skipped(packed.gate, item))
        return;
    const int rows = packed.matrices.rows, columns = packed.matrices.columns;
    const Source<T, AVERAGES> a(stored, item);
    bool is_zero = false;
    const Screened<Real> screened = screen(stored, a, is_zero);
    const Real scale = screened.scale.factor;
    bsv_matrix_properties properties = {scale, 0, 0, 0, 1, false, false, screened.status, 0};
    properties.is_hermitian = stored.compares_mirrors && is_exactly_hermitian(stored, a.at);
    if (earlier.properties)
        properties.status = inherit<T>(properties.status, earlier, owner);

    const Stored<T> target = matrix_of<T>(packed.matrices, item);
    const Stored<T> copy = matrix_of<T>(packed.matrices, item, packed.copy);
    double squares = 0;
    const auto write = [&](auto entry) {
        for_each_loaded(rows, columns, entry, [&](int i, int j, T loaded) {
            const T value = target(i, j) = properties.status == BSV_OK ? loaded : make<T>(0);
            if (packed.copy)
                copy(i, j) = value;
            squares += abs2(value);
        });
    };
    if (packed.scaling != BSV_SCALE_WHOLE) {
        Real *row_scale = static_cast<Real *>(packed.row_scale) + item * rows;
        Real *column_scale = static_cast<Real *>(packed.column_scale) + item * rows;
        equilibrate(a, rows, packed.scaling, row_scale, column_scale);
        if (packed.scaling == BSV_SCALE_ROWS_AND_COLUMNS && stored.form != BSV_FORM_LOWER &&
            stored.form != BSV_FORM_UPPER)
            judge_spread(packed, scale, row_scale, column_scale, properties);
        if (packed.is_measured)
            measure(a, rows, row_scale, column_scale, properties);
        write([&](int i, int j) { return scaled_by(a(i, j), row_scale[i], column_scale[j]); });
    } else if (earlier.row_scale) {
        const Real *balance = static_cast<const Real *>(earlier.row_scale) + owner * rows;
        const auto balanced = [&](int i, int j) {
            return scaled_by(a(i, j), balance[i], balance[j]);
        };
        const int bits = reduce_entries(
            rows, rows, Max(), [&](int i, int j) { return magnitude_bits(balanced(i, j)); });
        const Real again = is_zero ? 1 : Scale<Real>(bits).factor;
        properties.least_scale = again;
        // The balanced entries are about as large as the eigenvalues. If the entries underflow or
        // overflow, the eigenvalues are outside the type's range too.
        if (properties.status == BSV_OK && !is_zero && (bits == 0 || !Scale<Real>(bits).finite))
            properties.status = BSV_INACCURATE;
        write([&](int i, int j) { return balanced(i, j) * again; });
    } else {
        properties.least_scale *= earlier.properties ? earlier.properties[owner].least_scale : 1;
        write([&](int i, int j) { return a(i, j) * scale; });
        properties.squared_norm = block_reduce(squares, Sum());
    }
    if (threadIdx.x == 0) {
        packed.properties[item] = properties;
        packed.info[item] = 0;
    }
}

constexpr int PLAIN_THREADS = 128;
BSV_INLINE int64_t plain_index() {
    return int64_t(blockIdx.x) * PLAIN_THREADS + threadIdx.x;
}

template <class T>
__global__ void list_addresses(bsv_matrices matrices, int64_t count, void **addresses) {
    if (plain_index() < count)
        addresses[plain_index()] = matrix_of<T>(matrices, plain_index()).first;
}

// Step k of the factorization swapped row k with row pivots[k] − 1. Each thread follows one row
// through all the steps.
template <class Index>
__global__ void place_rows(int n, int64_t count, const void *all_pivots, int32_t *places) {
    if (plain_index() >= count * n)
        return;
    const Index *pivots = static_cast<const Index *>(all_pivots) + plain_index() / n * n;
    int place = int(plain_index() % n);
    for (int k = 0; k < n; k++) {
        const int other = min(max(int(pivots[k]) - 1, 0), n - 1);
        place = place == k ? other : (place == other ? k : place);
    }
    places[plain_index()] = place;
}

} // namespace bsv

using namespace bsv;

cudaError_t bsv_launch_pack(const bsv_stored *stored, const bsv_packed *packed,
                            const bsv_packed *earlier, cudaStream_t stream) {
    const auto pick = [&](auto zero) {
        using T = decltype(zero);
        return stored->form == BSV_FORM_HERMITIAN_PART ? pack<T, true> : pack<T>;
    };
    return launch_blocks(packed->matrices, stream, pick, *stored, *packed,
                         earlier ? *earlier : bsv_packed{});
}

cudaError_t bsv_launch_list_addresses(const bsv_matrices *matrices, int64_t count, void **addresses,
                                      cudaStream_t stream) {
    return with_type(matrices->type, [&](auto zero) {
        return launch(list_addresses<decltype(zero)>, (count + PLAIN_THREADS - 1) / PLAIN_THREADS,
                      PLAIN_THREADS, stream, *matrices, count, addresses);
    });
}

cudaError_t bsv_launch_place_rows(int n, int64_t count, const void *pivots, int pivot_bytes,
                                  int32_t *places, cudaStream_t stream) {
    return launch(pivot_bytes == sizeof(int32_t) ? place_rows<int32_t> : place_rows<int64_t>,
                  (count * n + PLAIN_THREADS - 1) / PLAIN_THREADS, PLAIN_THREADS, stream, n, count,
                  pivots, places);
}
