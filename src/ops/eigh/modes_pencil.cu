// Loads the A and B of each item as sparse/matrices.c does, and factors them for a search as
// sparse/shifted.c does. An item that is not clearly Hermitian, that has Lagrange multipliers, or
// whose B is not clearly definite is left to the retry.
#include "linalg/gpu/condition.cuh"
#include "linalg/gpu/frontal_solve.cuh"
#include "linalg/gpu/mirrored_entry.cuh"
#include "ops/eigh/modes.cuh"

namespace bsv {

template <class W>
struct PencilLoader : ModeItem<W> {
    using Item = ModeItem<W>;
    using Item::Item, Item::along_row, Item::batch, Item::mass, Item::n, Item::search,
        Item::stiffness;

    BSV_INLINE W stored_at(const bsv_matrices &stored, int at) const {
        const int64_t index = owner_of(stored, this->item) * batch.entries + at;
        return is_single(stored) ? convert<W>(static_cast<const Narrow<W> *>(stored.data)[index])
                                 : static_cast<const W *>(stored.data)[index];
    }

    // Copies the matrix of the lower triangle, and its diagonal. Returns its largest entry, or NaN
    // unless it is finite and clearly Hermitian.
    BSV_INLINE double copy(const bsv_matrices &stored, W *values, double *diagonal) const {
        for_each_index(n, [&](int i) {
            along_row(i, [&](int j, int at) {
                if (i == j)
                    diagonal[i] = real(stored_at(stored, at));
            });
        });
        __syncthreads();
        return reduce_indices(n, Worst(), [&](int i) {
            double largest = 0;
            along_row(i, [&](int j, int at) {
                const MirroredEntry<W> entry = {i, j, stored_at(stored, at),
                                                conj(stored_at(stored, batch.position[at]))};
                const double size = largest_part(entry.own);
                const bool is_clear =
                    entry.is_clearly_hermitian(diagonal[i], diagonal[j], batch.hermitian_tolerance);
                largest = worse(largest, is_clear && isfinite(size) ? size : double(NAN));
                values[at] = entry.of_lower_triangle();
            });
            return largest;
        });
    }

    // Scales B, and sets the masses and `coupling`. Returns whether B may be semidefinite.
    BSV_INLINE bool weigh() {
        if (!batch.b) {
            for_each_index(n, [&](int i) { mass()[i] = 1; });
            return true;
        }
        W *b = this->b();
        const double largest = copy(batch.stored_b, b, mass());
        if (!(largest > 0))
            return false;
        search.b_power = -ilogb(largest) / 2 * 2;
        for_each_index(n, [&](int i) { mass()[i] = ldexp(mass()[i], search.b_power); });
        __syncthreads();
        search.coupling = reduce_indices(n, Worst(), [&](int i) {
            double sum = mass()[i] == 0 || mass()[i] >= DBL_MIN ? 0 : NAN;
            along_row(i, [&](int j, int at) {
                const bool is_filled = largest_part(b[at]) > 0;
                b[at] = times_power_of_two(b[at], search.b_power);
                if (is_filled && (i != j || mass()[i] == 0))
                    sum += magnitude(b[at]) / sqrt(mass()[i]) / sqrt(mass()[j]);
            });
            return sum;
        });
        return isfinite(search.coupling);
    }

    // Scales A, and sets the stiffnesses and `least`. Returns whether the search can take the item.
    BSV_INLINE bool scale_a() {
        constexpr int BIAS = 1 << 13; // keeps the exponents positive
        W *a = this->a();
        double *diagonal = this->scale();
        if (isnan(copy(batch.stored_a, a, diagonal)))
            return false;
        const int power = reduce_indices(n, Max(), [&](int i) {
            double size = 0;
            along_row(i, [&](int j, int at) {
                const double entry = largest_part(a[at]);
                size = entry > 0 ? max(size, entry / max(fabs(diagonal[j]), entry) * entry) : size;
            });
            stiffness()[i] = size;
            return size > 0 && mass()[i] > 0 ? BIAS + ilogb(mass()[i]) - ilogb(size) : 0;
        });
        search.a_power = power > 0 ? power - BIAS : 0;
        double lowest = INFINITY;
        bool is_unfit = false;
        const int massive_rows = reduce_indices(n, Sum(), [&](int i) {
            const double size = ldexp(stiffness()[i], search.a_power);
            stiffness()[i] = size > 0 ? size : max(mass()[i], DBL_MIN);
            double edge = 0;
            along_row(i, [&](int j, int at) {
                a[at] = times_power_of_two(a[at], search.a_power);
                edge += i == j ? real(a[at]) : -magnitude(a[at]);
            });
            is_unfit |= !isfinite(edge) || (mass()[i] == 0 && diagonal[i] == 0);
            lowest = min(lowest, edge / mass()[i]);
            return int(mass()[i] > 0);
        });
        lowest = block_reduce(lowest, Min());
        search.least = search.coupling == 0 && massive_rows == n ? lowest : double(NAN);
        return !__syncthreads_or(is_unfit) && massive_rows >= batch.most_size + 2 * BLOCK;
    }
};

// A B that is diagonally dominant needs no factorization.
template <class W>
__global__ void __launch_bounds__(MOST_BLOCK_THREADS)
    load_pencils(const __grid_constant__ bsv_mode_batch batch) {
    PencilLoader<W> own(batch, blockIdx.x);
    bsv_mode_search &search = own.search;
    search = {};
    if (threadIdx.x == 0)
        batch.outcomes.status[own.item] = BSV_INACCURATE;
    if (!own.weigh() || !own.scale_a())
        return own.give_up();
    search.base = search.least > 0 ? search.least : 0;
    search.offset = BSV_FIRST_OFFSET;
    if (!batch.b || (1 - search.coupling) / (1 + search.coupling) > 2 * batch.outcomes.least_rcond)
        return own.take_shift();
    search.purpose = BSV_TO_TEST_B;
    own.save(BSV_FACTOR_MATRIX);
}

// The scaled matrix that a search factors: A − σ B, or B with ones for its rows of zeros.
template <class W>
struct Shifted : ModeItem<W> {
    using Item = ModeItem<W>;
    using Item::Item, Item::along_row, Item::batch, Item::mass, Item::n, Item::place, Item::scale,
        Item::search;

    BSV_INLINE W entry(int i, int j, int at) const {
        const W of_b = this->b_entry(i, j, at);
        if (search.purpose != BSV_TO_TEST_B)
            return mul_add(of_b, -search.shift, this->a()[at]) * scale()[i] * scale()[j];
        return i == j ? make<W>(1) : of_b * scale()[i] * scale()[j];
    }

    BSV_INLINE void fill() const {
        W *values = this->part(batch.frontal.values, batch.entries);
        for_each_index(n, [&](int i) {
            if (search.purpose == BSV_TO_TEST_B)
                scale()[i] = mass()[i] > 0 ? 1 / sqrt(mass()[i]) : 1;
            else
                scale()[i] = root_scale(this->stiffness()[i] + fabs(search.shift) * mass()[i]);
        });
        __syncthreads();
        for_each_index(n, [&](int i) {
            along_row(
                i, [&](int j, int at) { values[batch.frontal.tree.slot[at]] = entry(i, j, at); });
        });
    }

    // It is NaN if a pivot is zero or not finite.
    BSV_INLINE double negative_pivots() const {
        return reduce_indices(batch.frontal.tree.front_count, Sum(), [&](int index) {
            const Front<W> front(batch.frontal, this->item, index);
            double count = 0;
            for (int k = 0; k < front.pivots; k++) {
                const double inverse = real(front.column(0, k)[k]);
                count += isfinite(inverse) && inverse != 0 ? double(inverse < 0) : double(NAN);
            }
            return count;
        });
    }

    // These three are the interface that linalg/gpu/condition.cuh needs. It uses only the
    // magnitudes of a transposed solve.
    BSV_INLINE int row_place(int i) const { return place(i); }
    BSV_INLINE void solve(Strided<W> y) const {
        solve_by_fronts(batch.frontal, this->item, n, false, y.first);
    }
    BSV_INLINE void solve_transposed(Strided<W> y) const {
        for_each_index(n, [&](int i) { y[i] = conj(y[i]); });
        solve(y);
    }

    BSV_INLINE double rcond_of_b() const {
        const InverseColumn largest = largest_inverse_column(
            Team(1, batch.count), *this, n, search.coupling, Strided<W>{this->work(0), 1});
        return 1 / ((1 + search.coupling) * largest.norm1);
    }

    // The test of has_inertia_of_factors in sparse/shifted.c.
    BSV_INLINE bool has_inertia_of_factors() const {
        W *error = this->work(0), *step = this->work(1);
        for_each_index(n, [&](int i) {
            error[i] = make<W>(bsv_random_uniform(bsv_estimate_key(search.shift), i));
        });
        __syncthreads();
        double size = 1;
        for (int k = 0; k < BSV_CONFIRMING_STEPS && size > BSV_CONFIRMING_ERROR && size < 0x1p20;
             k++) {
            for_each_index(n, [&](int i) {
                W sum = make<W>(0);
                along_row(i, [&](int j, int at) { sum = mul_add(entry(i, j, at), error[j], sum); });
                step[place(i)] = sum;
            });
            solve({step, 1});
            size = reduce_indices(n, Worst(), [&](int i) {
                error[i] = error[i] - step[place(i)];
                return largest_part(error[i]);
            });
        }
        return size <= BSV_CONFIRMING_ERROR;
    }

    // A shift must lie below all eigenvalues.
    BSV_INLINE void judge_shift(double count) {
        constexpr int MOST_FACTORIZATIONS = 32;
        search.size = 0;
        if (++search.factorizations > MOST_FACTORIZATIONS)
            return this->give_up();
        if (count == 0)
            return this->save(BSV_ADD_RANDOM_BLOCK);
        if (search.cycles == 0 && search.least < search.base)
            search.base = search.least;
        else
            search.offset =
                search.cycles == 0 ? bsv_grown_offset(search.offset) : 8 * search.offset;
        this->take_shift();
    }

    BSV_INLINE void judge_count(double count) {
        if (!isnan(count) && has_inertia_of_factors())
            return count == search.found ? this->succeed() : this->give_up();
        return search.count_tries < BSV_COUNT_TRIES ? this->count_in_gap() : this->give_up();
    }
};

template <class W>
__global__ void __launch_bounds__(MOST_BLOCK_THREADS)
    fill_fronts(const __grid_constant__ bsv_mode_batch batch) {
    const Shifted<W> own(batch, blockIdx.x);
    if (threadIdx.x == 0)
        batch.is_wanted[own.item] = own.search.task == BSV_FACTOR_MATRIX;
    if (own.search.task == BSV_FACTOR_MATRIX)
        own.fill();
}

template <class W>
__global__ void __launch_bounds__(MOST_BLOCK_THREADS)
    judge_factors(const __grid_constant__ bsv_mode_batch batch) {
    Shifted<W> own(batch, blockIdx.x);
    if (own.search.task != BSV_FACTOR_MATRIX)
        return;
    const double count = own.negative_pivots();
    if (own.search.purpose == BSV_TO_ITERATE)
        own.judge_shift(count);
    else if (own.search.purpose == BSV_TO_COUNT)
        own.judge_count(count);
    else if (count == 0 && own.rcond_of_b() >= batch.outcomes.least_rcond)
        own.take_shift();
    else
        own.give_up();
}

} // namespace bsv

cudaError_t bsv_launch_load_pencils(const bsv_mode_batch *batch, cudaStream_t stream) {
    return bsv::launch_modes(*batch, BSV_BY_TYPE(load_pencils), 1, 0, stream);
}

cudaError_t bsv_launch_fill_fronts(const bsv_mode_batch *batch, cudaStream_t stream) {
    return bsv::launch_modes(*batch, BSV_BY_TYPE(fill_fronts), 1, 0, stream);
}

cudaError_t bsv_launch_judge_factors(const bsv_mode_batch *batch, cudaStream_t stream) {
    return bsv::launch_modes(*batch, BSV_BY_TYPE(judge_factors), 1, 0, stream);
}
