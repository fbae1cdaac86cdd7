// A warp multiplies two matrices in global memory, and holds one tile of the product in registers.
// On Hopper it uses the tensor cores for double precision, which round as ordinary arithmetic does
// and are as fast as the ordinary units for single precision.
#pragma once

#include <type_traits>

#include "cuda/device/stored.cuh"

namespace bsv {

// A factor of a product: `count` vectors, which are the rows of the left factor or the columns of
// the right one.
template <class T>
struct Factor {
    const T *first;
    int64_t vector_step, entry_step;
    int count;

    // Returns the vector `index`. Those beyond the last repeat it.
    BSV_INLINE const T *operator[](int index) const {
        return first + min(index, count - 1) * vector_step;
    }
};

template <class T>
BSV_INLINE Factor<T> rows_of(Stored<const T> matrix, int rows) {
    return {matrix.first, matrix.row_step, matrix.column_step, rows};
}

template <class T>
BSV_INLINE Factor<T> columns_of(Stored<const T> matrix, int columns) {
    return {matrix.first, matrix.column_step, matrix.row_step, columns};
}

// The tile consists of blocks of 8 × 8 entries. In each, the lane 4 g + t has the entries (g, 2 t)
// and (g, 2 t + 1).
template <class T>
struct ProductTile {
    static constexpr int DOWN = 4, ACROSS = Scalar<T>::is_complex ? 2 : 4;
    static constexpr int ROWS = 8 * DOWN, COLUMNS = 8 * ACROSS;
#if __CUDA_ARCH__ == 900
    using Entry = std::conditional_t<Scalar<T>::is_complex, Complex<double>, double>;
#else
    using Entry = T;
#endif

    int first_row, first_column;
    Entry sums[DOWN][ACROSS][2] = {};

    static BSV_INLINE int group() {
        return int(threadIdx.x % WARP / 4);
    }
    static BSV_INLINE int member() {
        return int(threadIdx.x % 4);
    }

    // Calls use(i, j, entry) for this lane's entries, which may lie beyond the product's edges.
    template <class Use>
    BSV_INLINE void visit(Use use) {
#pragma unroll
        for (int r = 0; r < DOWN; r++)
#pragma unroll
            for (int c = 0; c < 2 * ACROSS; c++)
                use(first_row + 8 * r + group(), first_column + c / 2 * 8 + 2 * member() + c % 2,
                    sums[r][c / 2][c % 2]);
    }

    static BSV_INLINE Entry widen(T x, bool conjugates = false) {
        return make<Entry>(real(x), conjugates ? -imag(x) : imag(x));
    }

#if __CUDA_ARCH__ == 900
    // Adds a product of 16 × 4 and 4 × 8 numbers to two blocks. The lane 4 g + t gives the entry t
    // of the vector g of each block.
    static BSV_INLINE void add_product(double upper, double lower, double right, double &c0,
                                       double &c1, double &c2, double &c3) {
        asm("mma.sync.aligned.m16n8k4.row.col.f64.f64.f64.f64 {%0,%1,%2,%3}, {%4,%5}, {%6}, "
            "{%0,%1,%2,%3};"
            : "+d"(c0), "+d"(c1), "+d"(c2), "+d"(c3)
            : "d"(upper), "d"(lower), "d"(right));
    }
    static BSV_INLINE void add_product(double upper, double lower, double right, double (&top)[2],
                                       double (&bottom)[2]) {
        add_product(upper, lower, right, top[0], top[1], bottom[0], bottom[1]);
    }
    static BSV_INLINE void add_product(Complex<double> upper, Complex<double> lower,
                                       Complex<double> right, Complex<double> (&top)[2],
                                       Complex<double> (&bottom)[2]) {
        add_product(upper.re, lower.re, right.re, top[0].re, top[1].re, bottom[0].re, bottom[1].re);
        add_product(upper.re, lower.re, right.im, top[0].im, top[1].im, bottom[0].im, bottom[1].im);
        add_product(upper.im, lower.im, -right.im, top[0].re, top[1].re, bottom[0].re,
                    bottom[1].re);
        add_product(upper.im, lower.im, right.re, top[0].im, top[1].im, bottom[0].im, bottom[1].im);
    }

    // This lane's entries of the factors for one such product.
    struct Operands {
        T left[DOWN], right[ACROSS];
    };

    BSV_INLINE void add(const Operands &operands, bool conjugates_left, bool has_lower_half) {
#pragma unroll
        for (int r = 0; r < DOWN; r += 2)
            if (r == 0 || has_lower_half)
#pragma unroll
                for (int c = 0; c < ACROSS; c++)
                    add_product(widen(operands.left[r], conjugates_left),
                                widen(operands.left[r + 1], conjugates_left),
                                widen(operands.right[c]), sums[r][c], sums[r + 1][c]);
    }

    // Adds the products of the first `length` entries of the vectors. The whole warp must call it.
    BSV_INLINE void multiply(Factor<T> left, bool conjugates_left, Factor<T> right, int length) {
        constexpr int AHEAD = sizeof(T) == 4 ? 4 : sizeof(T) == 8 ? 3 : 2;
        const T *lefts[DOWN], *rights[ACROSS];
#pragma unroll
        for (int r = 0; r < DOWN; r++)
            lefts[r] = left[first_row + 8 * r + group()];
#pragma unroll
        for (int c = 0; c < ACROSS; c++)
            rights[c] = right[first_column + 8 * c + group()];
        const auto load = [&](int l, Operands &operands) {
            const int64_t of_left = l * left.entry_step, of_right = l * right.entry_step;
#pragma unroll
            for (int r = 0; r < DOWN; r++)
                operands.left[r] = l < length ? lefts[r][of_left] : T{};
#pragma unroll
            for (int c = 0; c < ACROSS; c++)
                operands.right[c] = l < length ? rights[c][of_right] : T{};
        };
        Operands loaded[AHEAD];
#pragma unroll
        for (int k = 0; k < AHEAD; k++)
            load(4 * k + member(), loaded[k]);
#pragma unroll 1
        for (int first = 0; first < length; first += 4 * AHEAD)
#pragma unroll
            for (int k = 0; k < AHEAD; k++) {
                if (first + 4 * k < length)
                    add(loaded[k], conjugates_left, first_row + ROWS / 2 < left.count);
                load(first + 4 * (AHEAD + k) + member(), loaded[k]);
            }
    }
#else
    BSV_INLINE void multiply(Factor<T> left, bool conjugates_left, Factor<T> right, int length) {
        for (int l = 0; l < length; l++) {
            T x[DOWN];
#pragma unroll
            for (int r = 0; r < DOWN; r++)
                x[r] =
                    widen(left[first_row + 8 * r + group()][l * left.entry_step], conjugates_left);
#pragma unroll
            for (int c = 0; c < 2 * ACROSS; c++) {
                const T y =
                    right[first_column + c / 2 * 8 + 2 * member() + c % 2][l * right.entry_step];
#pragma unroll
                for (int r = 0; r < DOWN; r++)
                    sums[r][c / 2][c % 2] = mul_add(x[r], y, sums[r][c / 2][c % 2]);
            }
        }
    }
#endif
};

} // namespace bsv
