// Factors the fronts of a batch, level by level (see frontal.h). With X for one half of a front and
// Y for the other, pivot k changes the later columns of both halves in the same way:
//
//     xᵢⱼ ← xᵢⱼ − xᵢₖ yⱼₖ / dₖ.
//
// A front is first assembled, and then takes three steps for each panel of pivots: the panel's
// first rows, its other rows, and the later columns. A thread block usually does all steps of a
// front. If that would leave the GPU idle, each step is a launch, in which several thread blocks
// share a front. Each entry gets the same arithmetic either way.
#include <algorithm>

#include "cuda/device/block.cuh"
#include "cuda/device/warp_product.cuh"
#include "linalg/gpu/front.cuh"

namespace bsv {

// The columns beyond a stretch of pivots are changed only once, at its end.
constexpr int PANEL = 16, STRETCH = 64, STEPS_PER_PANEL = 3, MOST_FRONT_THREADS = 256;
constexpr int TILE = 16;

// The steps that a launch does, for `fronts` fronts from `first_front` on.
struct FrontalWork {
    int first_front, fronts;
    int first_step, end_step;
    int parts;         // the thread blocks of a front
    bool is_in_shared; // each front is worked on in shared memory, and then stored
};

// Returns the row r of the entry `index` of a triangle that is packed by rows.
BSV_INLINE int row_in_triangle(unsigned index) {
    unsigned r = unsigned(sqrt(2 * float(index)));
    r += (r + 1) * (r + 2) / 2 <= index;
    return int(r - (r * (r + 1) / 2 > index));
}

template <class T>
struct FrontFactorizer : Front<T> {
    using Front<T>::column;
    using Front<T>::halves;
    using Front<T>::pivots;
    using Front<T>::size;
    int part, parts;

    // Calls use(half, offset, from(half)[offset]) for this thread's share of the offsets in
    // [first, end). `prepare` turns an offset into what `use` gets in its place.
    template <class From, class Prepare, class Use>
    BSV_INLINE void for_each_number(unsigned first, unsigned end, From from, Prepare prepare,
                                    Use use) const {
        constexpr int AHEAD = 32 / sizeof(Wide<T>);
        for (unsigned at = first + threadIdx.x; at < end; at += AHEAD * blockDim.x) {
            T numbers[AHEAD][2];
#pragma unroll
            for (int k = 0; k < 2 * AHEAD; k++)
                if (at + k / 2 * blockDim.x < end && k % 2 < halves)
                    numbers[k / 2][k % 2] = from(k % 2)[at + k / 2 * blockDim.x];
#pragma unroll
            for (int k = 0; k < AHEAD; k++) {
                if (at + k * blockDim.x >= end)
                    break;
                const auto place = prepare(at + k * blockDim.x);
                use(0, place, numbers[k][0]);
                if (halves == 2)
                    use(1, place, numbers[k][1]);
            }
        }
    }

    // Copies the columns in [first, end) to another place. They are all of pivots, or none is.
    BSV_INLINE void copy_to(const Front<T> &to, int first, int end) const {
        for_each_number(
            this->start_of(first), this->start_of(end),
            [&](int half) { return this->triangle(half, first); }, [](unsigned at) { return at; },
            [&](int half, unsigned at, T number) { to.triangle(half, first)[at] = number; });
    }

    // The thread blocks of a front each assemble some columns, with about as many entries.
    BSV_INLINE int first_column_of(int any_part) const {
        return size - int(float(size) * sqrt(float(parts - any_part) / float(parts)));
    }

    // Returns the first column of a child's update that goes to column j or a later one.
    static BSV_INLINE int first_to_reach(const Front<T> &child, const int32_t *row_of, int j) {
        int low = child.pivots;
        for (int high = child.size; low < high;) {
            const int middle = (low + high) / 2;
            if (row_of[middle] < j)
                low = middle + 1;
            else
                high = middle;
        }
        return low;
    }

    // Read from its end, a triangle that is packed by columns is one that is packed by rows.
    BSV_INLINE void add_child(const Front<T> &child, const int32_t *parent_rows, int first,
                              int end) const {
        const int32_t *row_of = parent_rows + child.below - child.pivots;
        const unsigned last = child.start_of(child.size) - 1;
        for_each_number(
            child.start_of(parts > 1 ? first_to_reach(child, row_of, first) : child.pivots),
            child.start_of(parts > 1 ? first_to_reach(child, row_of, end) : child.size),
            [&](int half) { return child.triangle(half, child.pivots); },
            [&](unsigned at) {
                const int r = row_in_triangle(last - at);
                const int c = int(last - at - unsigned(r) * unsigned(r + 1) / 2);
                return pair_of(row_of[child.size - 1 - c], row_of[child.size - 1 - r]);
            },
            [&](int half, Pair<int, int> place, T number) {
                T &entry = column(half, place.second)[place.first];
                entry = entry + number;
            });
    }

    // Clears the columns in [first, end), which are all of pivots or none is.
    BSV_INLINE void clear(int first, int end) const {
        T *lower = this->triangle(0, first), *upper = this->triangle(halves - 1, first);
        for (unsigned at = this->start_of(first) + threadIdx.x; at < this->start_of(end);
             at += blockDim.x)
            lower[at] = upper[at] = make<T>(0);
    }

    // Copies the entries of A in [first, end) of their list.
    BSV_INLINE void take_entries(const bsv_frontal_batch &batch, int64_t matrix, int first,
                                 int end) const {
        constexpr int AHEAD = 4;
        const T *values = static_cast<const T *>(batch.values) + matrix * batch.tree.entry_count;
        for (int64_t at = first + threadIdx.x; at < end; at += int64_t(AHEAD) * blockDim.x) {
            Pair<T, int32_t> entries[AHEAD];
#pragma unroll
            for (int k = 0; k < AHEAD; k++) {
                const int64_t own = min(at + int64_t(k) * blockDim.x, end - int64_t(1));
                entries[k] = {values[own], batch.tree.targets[own]};
            }
#pragma unroll
            for (int k = 0; k < AHEAD; k++)
                if (at + int64_t(k) * blockDim.x < end && (entries[k].second & 1) < halves)
                    this->triangle(entries[k].second & 1, 0)[entries[k].second >> 1] =
                        entries[k].first;
        }
    }

    BSV_INLINE void assemble(const bsv_frontal_batch &batch, int64_t matrix) const {
        const int first = first_column_of(part), end = first_column_of(part + 1);
        const int32_t *entry_start = batch.tree.entry_start + this->first;
        const int first_entry = entry_start[min(first, pivots)],
                  end_entry = entry_start[min(end, pivots)];
        clear(min(first, pivots), min(end, pivots));
        clear(max(first, pivots), max(end, pivots));
        __syncthreads();
        take_entries(batch, matrix, first_entry, end_entry);
        for (int c = 0; c < this->children; c++) {
            const Front<T> child(batch, matrix, batch.tree.children[this->first_child + c]);
            __syncthreads();
            add_child(child, batch.tree.parent_rows, first, end);
        }
    }

    // The diagonal block of a panel: entry (j, k) of a half is at [half][k][j].
    using DiagonalBlock = T[2][PANEL][PANEL];
    static BSV_INLINE DiagonalBlock &diagonal_block() {
        return *shared_at<DiagonalBlock>(0);
    }

    // Loads row i of a panel, as far as the diagonal.
    BSV_INLINE void load_row(int half, int first, int width, int i, T (&row)[PANEL]) const {
        const T *entry = column(half, first) + i;
        const int length = min(width, i - first + 1);
#pragma unroll
        for (int j = 0; j < PANEL; j++) {
            row[j] = j < length ? *entry : make<T>(0);
            entry += size - first - j - 1;
        }
    }

    BSV_INLINE void eliminate(int half, int k, T inverse_pivot, T (&row)[PANEL]) const {
        const T multiplier = -(row[k] * inverse_pivot),
                *other = diagonal_block()[halves - 1 - half][k];
#pragma unroll
        for (int j = k + 1; j < PANEL; j++)
            row[j] = mul_add(multiplier, this->as_other(other[j]), row[j]);
    }

    // Finishes the first rows of a panel, with one row of one half in each thread.
    BSV_INLINE void start_panel(int first, int width) const {
        const int rows = int(blockDim.x) >> (halves - 1), half = int(threadIdx.x) >= rows;
        const int own = int(threadIdx.x) - half * rows, i = first + own;
        T row[PANEL], *entry = column(half, first) + i;
        if (i < size)
            load_row(half, first, width, i, row);
#pragma unroll
        for (int k = 0; k < PANEL; k++) {
            if (k >= width)
                break;
            if (own < PANEL)
                diagonal_block()[half][k][own] = i < size && own < width ? row[k] : make<T>(0);
            __syncthreads();
            if (i < size && own >= k) {
                const T given = diagonal_block()[0][k][k];
                const T pivot = halves == 1 ? make<T>(real(given)) : given;
                T inverse_pivot =
                    make<T>(inverse(Scalar<T>::is_complex ? abs2(pivot) : real(pivot)));
                if constexpr (Scalar<T>::is_complex)
                    inverse_pivot = conj(pivot) * real(inverse_pivot);
                eliminate(half, k, inverse_pivot, row);
                *entry = own == k ? inverse_pivot : row[k];
            }
            entry += size - first - k - 1;
        }
    }

    // Finishes its other rows in the same way.
    BSV_INLINE void finish_panel(int first, int width) const {
        const int done = first + (int(blockDim.x) >> (halves - 1)), rows = size - done;
        if (rows <= 0)
            return;
        for_each_index(halves * PANEL * PANEL, [&](int at) {
            const int j = at % PANEL, k = at / PANEL % PANEL, half = at / (PANEL * PANEL);
            diagonal_block()[half][k][j] =
                j >= k && j < width ? column(half, first + k)[first + j] : make<T>(0);
        });
        __syncthreads();
        for (int at = part * int(blockDim.x) + int(threadIdx.x); at < halves * rows;
             at += parts * int(blockDim.x)) {
            const int half = at >= rows, i = done + at - half * rows;
            T row[PANEL], *entry = column(half, first) + i;
            load_row(half, first, width, i, row);
#pragma unroll
            for (int k = 0; k < PANEL; k++) {
                if (k >= width)
                    break;
                eliminate(half, k, diagonal_block()[0][k][k], row);
                *entry = row[k];
                entry += size - first - k - 1;
            }
        }
    }

    // A warp's tile is like a ProductTile of two blocks each way.
    using Tile = ProductTile<T>;
    using Sums = typename Tile::Entry[2][2][2];

    // Sums the products of the pivots in [first, end) for the tile at (top, left). Its rows and
    // columns beyond the front repeat the last.
    BSV_INLINE void multiply_tile(int half, int first, int end, int top, int left,
                                  Sums &sums) const {
        const T *own = this->triangle(half, 0), *other = this->triangle(halves - 1 - half, 0);
        const int rows[] = {min(top + Tile::group(), size - 1),
                            min(top + 8 + Tile::group(), size - 1)};
#if __CUDA_ARCH__ == 900
        constexpr int AHEAD = Scalar<T>::is_complex ? 2 : 4;
        const int columns[] = {min(left + Tile::group(), size - 1),
                               min(left + 8 + Tile::group(), size - 1)};
        for (int base = first; base < end; base += 4 * AHEAD) {
            T x[AHEAD][2], y[AHEAD][2];
#pragma unroll
            for (int a = 0; a < AHEAD; a++) {
                const int k = min(base + 4 * a + Tile::member(), end - 1);
                const unsigned start = packed_column(size, k);
                const T factor =
                    base + 4 * a + Tile::member() < end ? other[start + k] : make<T>(0);
#pragma unroll
                for (int b = 0; b < 2; b++) {
                    x[a][b] = own[start + rows[b]];
                    y[a][b] = this->as_other(other[start + columns[b]]) * factor;
                }
            }
#pragma unroll
            for (int a = 0; a < AHEAD; a++)
#pragma unroll
                for (int c = 0; c < 2; c++)
                    Tile::add_product(Tile::widen(x[a][0]), Tile::widen(x[a][1]),
                                      Tile::widen(y[a][c]), sums[0][c], sums[1][c]);
        }
#else
        for (int k = first; k < end; k++) {
            const unsigned start = packed_column(size, k);
#pragma unroll
            for (int c = 0; c < 4; c++) {
                const int j = min(left + c / 2 * 8 + 2 * Tile::member() + c % 2, size - 1);
                const T y = this->as_other(other[start + j]) * other[start + k];
#pragma unroll
                for (int r = 0; r < 2; r++)
                    sums[r][c / 2][c % 2] = mul_add(own[start + rows[r]], y, sums[r][c / 2][c % 2]);
            }
        }
#endif
    }

    // Applies those pivots to the tile, as far as it is before `end_column`.
    BSV_INLINE void update_tile(int half, int first, int end, int top, int left,
                                int end_column) const {
        Sums sums = {};
        multiply_tile(half, first, end, top, left, sums);
        const auto each_entry = [&](auto visit) {
#pragma unroll
            for (int c = 0; c < 4; c++) {
                const int j = left + c / 2 * 8 + 2 * Tile::member() + c % 2,
                          i = top + Tile::group();
                T *target = column(half, min(j, size - 1)) + i;
#pragma unroll
                for (int r = 0; r < 2; r++)
                    if (j < end_column && i + 8 * r >= j && i + 8 * r < size)
                        visit(target[int64_t(8) * r], sums[r][c / 2][c % 2]);
            }
        };
        each_entry([](const T &entry, auto &sum) { sum = Tile::widen(entry) - sum; });
        each_entry([](T &entry, const auto &sum) { entry = convert<T>(sum); });
    }

    // The warps of all parts take turns at the tiles, down each strip of columns.
    BSV_INLINE void update(int first, int end) const {
        const int stretch = first / STRETCH * STRETCH, stretch_end = min(stretch + STRETCH, pivots);
        const int end_column = end == stretch_end ? size : stretch_end;
        const int warps = parts * int(blockDim.x / WARP);
        int tile = part * int(blockDim.x / WARP) + int(threadIdx.x / WARP);
        for (int left = end; left < end_column; left += TILE) {
            const int tiles = (size - left + TILE - 1) / TILE;
            for (; tile < halves * tiles; tile += warps) {
                const int half = tile >= tiles;
                update_tile(half, end == stretch_end ? stretch : first, end,
                            left + (tile - half * tiles) * TILE, left, end_column);
            }
            tile -= halves * tiles;
        }
    }
};

template <class T>
__global__ void __launch_bounds__(MOST_FRONT_THREADS, 2)
    factor_fronts(const __grid_constant__ bsv_frontal_batch batch, FrontalWork work) {
    const int place = int(blockIdx.x) / work.parts, matrix = place / work.fronts;
    const int index = work.first_front + place % work.fronts;
    if (batch.is_wanted && !batch.is_wanted[matrix])
        return;
    FrontFactorizer<T> front = {{batch, matrix, index}, int(blockIdx.x) % work.parts, work.parts};
    if (work.is_in_shared)
        front.move_to(shared_at<T>(sizeof front.diagonal_block()));
    if (work.first_step < 0)
        front.assemble(batch, matrix);
    for (int step = max(work.first_step, 0); step < work.end_step; step++) {
        const int first = step / STEPS_PER_PANEL * PANEL, width = min(PANEL, front.pivots - first);
        __syncthreads();
        if (width <= 0)
            break;
        if (step % STEPS_PER_PANEL == 0)
            front.start_panel(first, width);
        else if (step % STEPS_PER_PANEL == 1)
            front.finish_panel(first, width);
        else
            front.update(first, first + width);
    }
    if (work.is_in_shared) {
        const Front<T> home(batch, matrix, index);
        front.copy_to(home, 0, front.pivots);
        front.copy_to(home, front.pivots, front.size);
    }
}

// Queues the launches for a batch. Its limits were measured with bench/sparse_gpu.py.
template <class T>
struct FrontalLauncher {
    static constexpr int ENOUGH_BLOCKS = 512, LEAST_SPLIT_SIZE = 160, SIZE_PER_WARP = 32;
    static constexpr int MOST_SHARED_BYTES = 100 << 10,
                         BLOCK_BYTES = sizeof(typename FrontFactorizer<T>::DiagonalBlock);
    const bsv_frontal_batch &batch;
    const bsv_front *fronts;
    int64_t matrices;
    cudaStream_t stream;
    SharedMemory shared = {};

    // Each front is served by one thread block, in shared memory if it fits.
    cudaError_t whole(int first, int count, bool are_few) const {
        const int64_t size = fronts[first].size;
        const int64_t bytes = batch.halves * size * (size + 1) / 2 * int64_t(sizeof(T));
        int threads = are_few ? MOST_FRONT_THREADS : WARP;
        while (threads < MOST_FRONT_THREADS && threads / WARP * SIZE_PER_WARP < int(size))
            threads *= 2;
        SharedMemory own = shared;
        own.take_bytes(BLOCK_BYTES);
        const bool fits = bytes <= own.room() && (are_few || bytes <= MOST_SHARED_BYTES);
        own.take_bytes(fits ? bytes : 0);
        return own.launch(factor_fronts<T>, matrices * count, threads, stream, batch,
                          {first, count, -1, INT32_MAX, 1, fits});
    }

    cudaError_t step_by_step(int first, int count) const {
        const int size = fronts[first].size;
        int pivots = 0, parts = 1;
        for (int f = first; f < first + count; f++)
            pivots = std::max(pivots, fronts[f].pivots);
        while (matrices * count * parts < int64_t(4) * ENOUGH_BLOCKS &&
               parts * 64 < size * (size / 64))
            parts *= 2;
        const auto queue = [&](int step, int own_parts) {
            return launch_sharing(factor_fronts<T>, matrices * count * own_parts,
                                  MOST_FRONT_THREADS, BLOCK_BYTES, stream, batch,
                                  {first, count, step, step + 1, own_parts, false});
        };
        cudaError_t status = queue(-1, parts);
        for (int panel = 0; panel * PANEL < pivots; panel++) {
            const int rows = 2 * (size - panel * PANEL);
            const int of_step[] = {1, std::min(parts, rows / MOST_FRONT_THREADS + 1), parts};
            for (int k = 0; k < STEPS_PER_PANEL && status == cudaSuccess; k++)
                status = queue(panel * STEPS_PER_PANEL + k, of_step[k]);
        }
        return status;
    }

    // Fronts go together if their sizes are alike, or if they are too few to fill the GPU.
    cudaError_t factor_level(bsv_level level) const {
        const int end = level.first + level.count;
        int first = level.first, large = 0;
        while (large < level.count && fronts[first + large].size >= LEAST_SPLIT_SIZE)
            large++;
        cudaError_t status = cudaSuccess;
        if (large > 0 && matrices * large < ENOUGH_BLOCKS / 2) {
            status = step_by_step(first, large);
            first += large;
        }
        while (first < end && status == cudaSuccess) {
            const bool are_few = matrices * (end - first) <= ENOUGH_BLOCKS;
            int count = 1;
            while (first + count < end && (are_few || matrices * count < ENOUGH_BLOCKS / 2 ||
                                           fronts[first + count].size > fronts[first].size * 3 / 4))
                count++;
            status = whole(first, count, are_few);
            first += count;
        }
        return status;
    }
};

} // namespace bsv

cudaError_t bsv_launch_frontal_factor(const bsv_frontal_batch *batch, const bsv_front_tree *plan,
                                      bsv_type type, int64_t count, cudaStream_t stream) {
    return bsv::with_type(type, [&](auto zero) {
        const bsv::FrontalLauncher<decltype(zero)> launcher = {*batch, plan->fronts, count, stream};
        cudaError_t status = cudaSuccess;
        for (int level = 0; level < plan->level_count && status == cudaSuccess; level++)
            status = launcher.factor_level(plan->levels[level]);
        return status;
    });
}
