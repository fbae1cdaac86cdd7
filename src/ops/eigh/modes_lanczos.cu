// Block Lanczos with thick restarts, as in sparse/lanczos.h, for a shift below all eigenvalues. A
// new block W loses its parts along the basis V, and is made orthonormal through a Cholesky factor:
//
//     W ← W − V (B V)ᴴ W,    Wᴴ B W = Rᴴ R,    W ← W R⁻¹.
//
// That is repeated until it changes little (Barlow and Smoktunowicz, "Reorthogonalized block
// classical Gram–Schmidt", Numer. Math. 123, 2013). No vector is locked, as a block is wide enough
// for the copies that most values have.
#include "base/random.h"
#include "linalg/gpu/frontal_solve.cuh"
#include "linalg/gpu/two_sided.cuh"
#include "ops/eigh/modes.cuh"

namespace bsv {

// A thread block serves one vector of the new block. The rows without mass are kept zero until the
// last product with T, for the reason that sparse/lanczos.c gives.
template <class W>
__global__ void __launch_bounds__(1024)
    project_block(const __grid_constant__ bsv_mode_batch batch, bsv_mode_task task) {
    const ModeItem<W> own(batch, blockIdx.x / BLOCK);
    if (own.search.task != task)
        return;
    const int k = int(blockIdx.x % BLOCK), size = own.search.size, n = own.n;
    const bool is_last = own.search.found > 0;
    const double *mass = own.mass(), *scale = own.scale();
    W *w = own.vector(size + k), *parts = own.parts(k);
    if (task == BSV_ADD_RANDOM_BLOCK) {
        for_each_index(n, [&](int i) {
            w[i] = make<W>(
                mass[i] > 0 ? bsv_random_uniform(bsv_random_bits(0, k), i) / sqrt(mass[i]) : 0);
        });
    } else if (task == BSV_ADD_BLOCK) {
        const W *given = own.weighted(size + k - (is_last ? 0 : BLOCK));
        W *y = own.work(k);
        for_each_index(n, [&](int i) { y[own.place(i)] = given[i] * scale[i]; });
        solve_by_fronts(batch.frontal, own.item, n, false, y);
        for_each_index(n, [&](int i) {
            w[i] = is_last || mass[i] > 0 ? y[own.place(i)] * scale[i] : make<W>(0);
        });
    }
    __syncthreads();
    for_each_in_warps(size, [&](int j) {
        const W part = warp_dot(n, own.weighted(j), w);
        if (threadIdx.x % WARP != 0)
            return;
        parts[j] = part;
        if (task == BSV_ADD_BLOCK && !is_last)
            own.h(size - BLOCK + k)[j] = part;
    });
    __syncthreads();
    const W *basis = own.vector(0);
    for_each_index(n, [&](int i) {
        W sum = w[i];
#pragma unroll 4
        for (int j = 0; j < size; j++)
            sum = mul_add(-parts[j], basis[j * batch.pitch + i], sum);
        w[i] = sum;
    });
}

// Replaces the upper triangle of Wᴴ B W, which is listed by columns, by R. A pivot that rounding
// has ruined is raised, which leaves that vector to the next pass. Returns the least share of its
// square that any vector has kept in this pass, or NaN if one has vanished.
template <class W>
BSV_INLINE double factor_gram(const ModeItem<W> &own, W (*r)[BLOCK]) {
    double least = 1;
    for (int j = 0; j < BLOCK; j++) {
        double whole = real(r[j][j]), pivot = whole;
        for (int i = 0; i < j; i++) {
            for (int k = 0; k < i; k++)
                r[j][i] = mul_add(-conj(r[i][k]), r[j][k], r[j][i]);
            r[j][i] = r[j][i] * (1 / real(r[i][i]));
            pivot -= abs2(r[j][i]);
        }
        pivot = max(pivot, 0x1p-44 * whole);
        r[j][j] = make<W>(sqrt(pivot));
        for (int k = 0; k < own.search.size; k++)
            whole += abs2(own.parts(j)[k]);
        if (!(pivot > 0 && isfinite(whole)))
            return NAN;
        least = min(least, pivot / whole);
    }
    return least;
}

// E ← R E, where E is I before the first pass.
template <class W>
BSV_INLINE void update_coupling(const ModeItem<W> &own, const W (*r)[BLOCK]) {
    for_each_index(BLOCK, [&](int j) {
        W *column = own.e(j);
        for (int i = 0; i < BLOCK; i++) {
            W sum = own.search.passes == 0 && i <= j ? r[j][i] : make<W>(0);
            for (int k = i; k <= j && own.search.passes > 0; k++)
                sum = mul_add(r[k][i], column[k], sum);
            column[i] = sum;
        }
    });
}

template <class W>
BSV_INLINE void divide_block(int n, W *block, int64_t pitch, const W (*r)[BLOCK]) {
    for_each_index(n, [&](int i) {
        W row[BLOCK];
#pragma unroll
        for (int j = 0; j < BLOCK; j++)
            row[j] = block[j * pitch + i];
#pragma unroll
        for (int j = 0; j < BLOCK; j++) {
#pragma unroll
            for (int k = 0; k < j; k++)
                row[j] = mul_add(-row[k], r[j][k], row[j]);
            block[j * pitch + i] = row[j] = row[j] * inverse(real(r[j][j]));
        }
    });
}

template <class W>
__global__ void __launch_bounds__(MOST_BLOCK_THREADS)
    normalize_block(const __grid_constant__ bsv_mode_batch batch, bsv_mode_task task) {
    constexpr int MOST_PASSES = 6;
    __shared__ W r[BLOCK][BLOCK];
    __shared__ double kept_share;
    ModeItem<W> own(batch, blockIdx.x);
    bsv_mode_search &search = own.search;
    if (search.task != task)
        return;
    for_each_in_warps(BLOCK * BLOCK, [&](int at) {
        const int i = at / BLOCK, j = at % BLOCK;
        if (i > j)
            return;
        const W product =
            warp_dot(own.n, own.vector(search.size + i), own.weighted(search.size + j));
        if (threadIdx.x % WARP == 0)
            r[j][i] = product;
    });
    __syncthreads();
    if (threadIdx.x == 0)
        kept_share = factor_gram(own, r);
    __syncthreads();
    if (isnan(kept_share) || search.passes == MOST_PASSES)
        return own.give_up();
    update_coupling(own, r);
    divide_block(own.n, own.vector(search.size), batch.pitch, r);
    if (batch.b)
        divide_block(own.n, own.weighted(search.size), batch.pitch, r);
    search.passes = kept_share < 0.5 ? search.passes + 1 : 0;
    if (search.passes > 0)
        return own.save(BSV_PROJECT_AGAIN);
    search.size += BLOCK;
    if (search.found > 0)
        return own.save(search.size < search.found ? BSV_ADD_BLOCK : BSV_MEASURE_PAIRS);
    own.save(search.size > batch.most_size ? BSV_FIND_RITZ_PAIRS : BSV_ADD_BLOCK);
}

// What follows once the basis is full.
template <class W>
struct RitzPairs : ModeItem<W> {
    using Item = ModeItem<W>;
    using Item::Item, Item::batch, Item::h, Item::n, Item::search, Item::thetas, Item::wanted;
    static_assert(sizeof(PlaneRotation<W>) <= BSV_MODE_TURN_BYTES);

    BSV_INLINE Working<W> rotations() const {
        const int m = batch.most_size;
        return {this->part(batch.ritz, int64_t(m) * m), m, m};
    }
    BSV_INLINE int *order() const { return this->template part<int>(batch.order, batch.most_size); }
    BSV_INLINE double *errors() const {
        return this->template part<double>(batch.errors, batch.most_size);
    }

    // Sets `thetas`, `errors` and `order`. Returns false if that fails. It ends with a barrier.
    BSV_INLINE bool find() const {
        const int m = batch.most_size;
        for_each_entry(m, m, [&](int i, int j) {
            rotations()[j][i] = make<W>(i == j ? 1 : 0);
            if (i >= j)
                h(j)[i] = i == j ? make<W>(real(h(j)[j])) : conj(h(i)[j]);
        });
        __syncthreads();
        if (!diagonalize_by_rotations(Working<W>(h(0), m, m), rotations(),
                                      this->template part<PlaneRotation<W>>(batch.turns, m / 2)) ||
            !isfinite(reduce_indices(m, Sum(), [&](int k) { return real(h(k)[k]); })))
            return false;
        for_each_index(m, [&](int k) {
            const double theta = real(h(k)[k]);
            int place = 0;
            for (int j = 0; j < m; j++)
                place += real(h(j)[j]) > theta || (real(h(j)[j]) == theta && j < k);
            double square = 0;
            for (int i = 0; i < BLOCK; i++) {
                W sum = make<W>(0);
                for (int j = i; j < BLOCK; j++)
                    sum = mul_add(this->e(j)[i], rotations()[k][m - BLOCK + j], sum);
                square += abs2(sum);
            }
            order()[place] = k;
            thetas()[place] = theta;
            errors()[place] = sqrt(square);
        });
        __syncthreads();
        return true;
    }

    // Replaces the first `count` vectors by those of the Ritz pairs, and moves the next block
    // behind them. A thread has whole rows.
    BSV_INLINE void rotate(W *vectors, int count) const {
        const int64_t pitch = batch.pitch;
        W *staged =
            this->part(batch.staged, int64_t(BSV_MODE_STAGED_ROWS) * batch.kept) + threadIdx.x;
        for_each_index(n, [&](int i) {
            for (int first = 0; first < count; first += BLOCK) {
                const W *columns[BLOCK];
                W sums[BLOCK] = {};
#pragma unroll
                for (int k = 0; k < BLOCK; k++)
                    columns[k] = rotations()[order()[first + k]];
#pragma unroll 4
                for (int j = 0; j < batch.most_size; j++) {
                    const W entry = vectors[j * pitch + i];
#pragma unroll
                    for (int k = 0; k < BLOCK; k++)
                        sums[k] = mul_add(entry, columns[k][j], sums[k]);
                }
#pragma unroll
                for (int k = 0; k < BLOCK; k++)
                    staged[int64_t(first + k) * BSV_MODE_STAGED_ROWS] = sums[k];
            }
            for (int k = 0; k < count + BLOCK; k++)
                vectors[k * pitch + i] = k < count
                                             ? staged[int64_t(k) * BSV_MODE_STAGED_ROWS]
                                             : vectors[(batch.most_size + k - count) * pitch + i];
        });
    }

    BSV_INLINE void keep(int count) const {
        rotate(this->vector(0), count);
        if (batch.b)
            rotate(this->weighted(0), count);
        for_each_entry(count, count,
                       [&](int i, int j) { h(j)[i] = make<W>(i == j ? thetas()[i] : 0); });
    }

    // Returns the number of values before the first clear gap from the K-th on, or 0 if a block's
    // length of copies follow it.
    BSV_INLINE int before_gap() const {
        for (int count = wanted; count <= wanted + BLOCK; count++) {
            const double lower = 1 / thetas()[count - 1], gap = 1 / thetas()[count] - lower;
            if (gap > 0x1p-20 * lower && gap > 0x1p-42 * max(fabs(search.shift + lower), 1.0))
                return count;
        }
        return 0;
    }

    // The limits on errors and on the range of θ are those of `assess` in sparse/lanczos.c.
    static BSV_INLINE double gain_of(double theta) {
        return min(max(theta, 1.0), 0x1p9);
    }

    BSV_INLINE bool have_converged(int count) const {
        for (int k = 0; k < count; k++)
            if (!(errors()[k] <= 0x1p-49 * gain_of(thetas()[k]) * thetas()[k]))
                return false;
        return true;
    }

    // A shift that is too far from the values, compared with their spread, tells them apart slowly.
    // Rounding along the lowest vector drowns the others if it is too near.
    BSV_INLINE void go_on() {
        constexpr int MOST_CYCLES = 30;
        const double *theta = thetas();
        const int found = before_gap(), last = max(found, wanted) - 1;
        const bool have_values = have_converged(last + 1);
        const double distance = 1 / theta[0], spread = 1 / fabs(theta[wanted + BLOCK]) - distance;
        const double lowest = search.shift + distance, size = max(fabs(lowest), 1.0);
        const double better =
            max(max(spread / 16, 2 * errors()[0] * distance * distance), BSV_FIRST_OFFSET * size);
        const bool is_near = theta[0] > 8 * gain_of(theta[last]) * theta[last];
        const bool is_done =
            have_values && found > 0 && errors()[found] < (theta[last] - theta[found]) / 4;
        if (++search.cycles > MOST_CYCLES)
            return this->give_up();
        if (is_near || (!is_done && distance > 64 * better)) {
            search.base = lowest;
            search.offset = (is_near ? max(better, 1 / fabs(theta[last]) / 4) : better) / size;
            return this->take_shift();
        }
        if (have_values && found == 0 && have_converged(wanted + BLOCK))
            return this->give_up();
        search.found = is_done ? found : 0;
        keep(is_done ? (found + BLOCK - 1) / BLOCK * BLOCK : batch.kept);
        search.size = is_done ? 0 : batch.kept + BLOCK;
        this->save(BSV_ADD_BLOCK);
    }
};

template <class W>
__global__ void __launch_bounds__(BSV_MODE_STAGED_ROWS)
    find_ritz_pairs(const __grid_constant__ bsv_mode_batch batch) {
    RitzPairs<W> own(batch, blockIdx.x);
    if (own.search.task != BSV_FIND_RITZ_PAIRS)
        return;
    if (own.find())
        own.go_on();
    else
        own.give_up();
}

} // namespace bsv

cudaError_t bsv_launch_project_block(const bsv_mode_batch *batch, bsv_mode_task task,
                                     cudaStream_t stream) {
    return bsv::launch_modes(*batch, BSV_BY_TYPE(project_block), BSV_MODE_BLOCK,
                             batch->solving_threads, stream, task);
}

cudaError_t bsv_launch_normalize_block(const bsv_mode_batch *batch, bsv_mode_task task,
                                       cudaStream_t stream) {
    return bsv::launch_modes(*batch, BSV_BY_TYPE(normalize_block), 1, 0, stream, task);
}

cudaError_t bsv_launch_find_ritz_pairs(const bsv_mode_batch *batch, cudaStream_t stream) {
    return bsv::launch_modes(*batch, BSV_BY_TYPE(find_ritz_pairs), 1, 0, stream);
}
