// Factors the fronts of a batch, level by level (see frontal.h). With X for one half of a front and
// Y for the other, pivot k changes the later columns of both halves in the same way:
//
//     xᵢⱼ ← xᵢⱼ − xᵢₖ yⱼₖ / dₖ.
//
// A front is first assembled, and then takes three steps for each panel of pivots: the panel's
// diagonal block, its other rows, and the later columns. A thread block usually does all steps of a
// front. If that would leave the GPU idle, each step is a launch, in which several thread blocks
// share a front. Each entry gets the same arithmetic either way.
#include <algorithm>
#include <cstdlib>
#include <cstdio>

#include "cuda/device/block.cuh"
#include "linalg/gpu/front.cuh"

namespace bsv {

// The columns beyond a stretch of pivots are changed only once, at its end.
constexpr int PANEL = 16, STRETCH = 64, STEPS_PER_PANEL = 3, MOST_FRONT_THREADS = 256;
constexpr int TILE_ROWS = 32, TILE_COLUMNS = 16;

// The steps that a launch does, for `fronts` fronts from `first_front` on.
struct FrontalWork {
    int first_front, fronts;
    int first_step, end_step;
    int parts;         // the thread blocks of a front
    bool is_in_shared; // each front is copied to shared memory and back
};

// Returns the row r of the entry `index` of a triangle that is packed by rows.
BSV_INLINE int row_in_triangle(unsigned index) {
    unsigned r = unsigned(sqrtf(2 * float(index)));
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

    // Copies the columns in [first, end) from one place of a front to another. They are all of
    // pivots, or none is.
    BSV_INLINE void copy(const Front<T> &from, const Front<T> &to, int first, int end) const {
        for_each_number(
            this->start_of(first), this->start_of(end),
            [&](int half) { return from.triangle(half, first); }, [](unsigned at) { return at; },
            [&](int half, unsigned at, T number) { to.triangle(half, first)[at] = number; });
    }

    // The thread blocks of a front each assemble some columns, with about as many entries.
    BSV_INLINE int first_column_of(int any_part) const {
        return size - int(float(size) * sqrtf(float(parts - any_part) / float(parts)));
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

    BSV_INLINE void assemble(const bsv_frontal_batch &batch, int64_t matrix) const {
        const int first = first_column_of(part), end = first_column_of(part + 1);
        for (unsigned at = this->start_of(max(first, pivots)) + threadIdx.x; at < this->start_of(end);
             at += blockDim.x)
            this->triangle(0, pivots)[at] = this->triangle(halves - 1, pivots)[at] = make<T>(0);
        for (int c = 0; c < this->children; c++) {
            const Front<T> child(batch, matrix, batch.tree.children[this->first_child + c]);
            __syncthreads();
            add_child(child, batch.tree.parent_rows, first, end);
        }
    }

    // One warp factors the block, with a row in each lane.
    BSV_INLINE void factor_diagonal(int first, int width) const {
        if (part != 0 || threadIdx.x >= WARP)
            return;
        const int lane = int(threadIdx.x), i = first + min(lane, width - 1);
        T *mirrored = column(halves - 1, i);
        T row[PANEL];
#pragma unroll
        for (int j = 0; j < PANEL; j++) {
            row[j] = make<T>(0);
            if (j < width && lane < width)
                row[j] = j <= lane ? column(0, first + j)[i] : this->as_other(mirrored[first + j]);
        }
#pragma unroll
        for (int k = 0; k < PANEL; k++) {
            if (k >= width)
                break;
            const T pivot = group_broadcast<WARP>(row[k], k);
            const T inverse = reciprocal(halves == 1 ? make<T>(real(pivot)) : pivot);
            const T multiplier = lane > k ? -(row[k] * inverse) : make<T>(0);
#pragma unroll
            for (int j = k + 1; j < PANEL; j++)
                row[j] = mul_add(multiplier, group_broadcast<WARP>(row[j], k), row[j]);
            row[k] = lane == k ? inverse : row[k];
        }
#pragma unroll
        for (int j = 0; j < PANEL; j++) {
            if (j <= lane && lane < width)
                column(0, first + j)[i] = row[j];
            if (j >= lane && j < width && halves == 2)
                mirrored[first + j] = row[j];
        }
    }

    // A thread finishes one row of one half.
    BSV_INLINE void finish_rows(int first, int width) const {
        __shared__ T multipliers[2][PANEL][PANEL];
        for (int at = int(threadIdx.x); at < halves * PANEL * width; at += int(blockDim.x)) {
            const int j = at % PANEL, half = at / PANEL & (halves - 1),
                      k = at / PANEL >> (halves - 1);
            const T *other = column(halves - 1 - half, first + k) + first;
            if (j > k && j < width)
                multipliers[half][j][k] = -(this->as_other(other[j]) * other[k]);
        }
        __syncthreads();
        const int rows = size - first - width;
        for (int at = part * int(blockDim.x) + int(threadIdx.x); at < halves * rows;
             at += parts * int(blockDim.x)) {
            const int half = at >= rows, i = first + width + at - half * rows;
            T row[PANEL];
#pragma unroll
            for (int j = 0; j < PANEL; j++)
                row[j] = j < width ? column(half, first + j)[i] : make<T>(0);
#pragma unroll
            for (int j = 1; j < PANEL; j++) {
                if (j >= width)
                    break;
#pragma unroll
                for (int k = 0; k < j; k++)
                    row[j] = mul_add(row[k], multipliers[half][j][k], row[j]);
                column(half, first + j)[i] = row[j];
            }
        }
    }

    // Applies the pivots in [first, end) to the tile of a warp, as far as it is before
    // `end_column`. A lane has every eighth row and every fourth column.
    BSV_INLINE void update_tile(int half, int first, int end, int top, int left,
                                int end_column) const {
        constexpr int DOWN = 8, ACROSS = WARP / DOWN;
        constexpr int ROWS = TILE_ROWS / DOWN, COLUMNS = TILE_COLUMNS / ACROSS;
        top += int(threadIdx.x % DOWN);
        left += int(threadIdx.x % WARP / DOWN);
        const T *own = column(half, first), *other = column(halves - 1 - half, first);
        T sums[ROWS][COLUMNS] = {};
#pragma unroll 2
        for (int k = first; k < end; k++) {
            const T inverse = other[k];
            T x[ROWS], y[COLUMNS];
#pragma unroll
            for (int a = 0; a < ROWS; a++)
                x[a] = top + a * DOWN < size ? own[top + a * DOWN] : make<T>(0);
#pragma unroll
            for (int b = 0; b < COLUMNS; b++)
                y[b] = left + b * ACROSS < size ? other[left + b * ACROSS] : make<T>(0);
#pragma unroll
            for (int b = 0; b < COLUMNS; b++) {
                const T multiplier = this->as_other(y[b]) * inverse;
#pragma unroll
                for (int a = 0; a < ROWS; a++)
                    sums[a][b] = mul_add(x[a], multiplier, sums[a][b]);
            }
            own += size - k - 1;
            other += size - k - 1;
        }
        const auto each_entry = [&](auto visit) {
#pragma unroll
            for (int b = 0; b < COLUMNS; b++) {
                const int j = left + b * ACROSS;
                T *target = column(half, min(j, size - 1));
#pragma unroll
                for (int a = 0; a < ROWS; a++)
                    if (j < end_column && top + a * DOWN >= j && top + a * DOWN < size)
                        visit(target[top + a * DOWN], sums[a][b]);
            }
        };
        each_entry([](const T &entry, T &sum) { sum = entry - sum; });
        each_entry([](T &entry, const T &sum) { entry = sum; });
    }

    // The warps of all parts take turns at the tiles, down each strip of columns.
    BSV_INLINE void update(int first, int end) const {
        const int stretch = first / STRETCH * STRETCH, stretch_end = min(stretch + STRETCH, pivots);
        const int end_column = end == stretch_end ? size : stretch_end;
        const int warps = parts * int(blockDim.x / WARP);
        int tile = part * int(blockDim.x / WARP) + int(threadIdx.x / WARP);
        for (int left = end; left < end_column; left += TILE_COLUMNS) {
            const int tiles = (size - left + TILE_ROWS - 1) / TILE_ROWS;
            for (; tile < halves * tiles; tile += warps) {
                const int half = tile >= tiles;
                update_tile(half, end == stretch_end ? stretch : first, end,
                            left + (tile - half * tiles) * TILE_ROWS, left, end_column);
            }
            tile -= halves * tiles;
        }
    }
};

#ifdef __CUDACC__
__device__ unsigned long long clocks[8];
#define TICK(k) if (threadIdx.x == 0 && blockIdx.x % 61 == 0) { long long now = clock64(); atomicAdd(clocks + (k), now - then); then = now; }
#define START long long then = clock64(); if (threadIdx.x == 0 && blockIdx.x % 61 == 0) atomicAdd(clocks + 7, 1);
#else
#define TICK(k)
#define START
#endif
template <class T>
__global__ void __launch_bounds__(MOST_FRONT_THREADS, sizeof(T) == 16 ? 2 : 3)
    factor_fronts(const __grid_constant__ bsv_frontal_batch batch, FrontalWork work) {
    const int place = int(blockIdx.x) / work.parts, matrix = place / work.fronts;
    const int index = work.first_front + place % work.fronts;
    if (batch.is_wanted && !batch.is_wanted[matrix])
        return;
    START
    FrontFactorizer<T> front = {{batch, matrix, index}, int(blockIdx.x) % work.parts, work.parts};
    if (work.is_in_shared) {
        front.move_to(shared_at<T>(0));
        front.copy(Front<T>(batch, matrix, index), front, 0, front.pivots);
    }
    TICK(0)
    if (work.first_step < 0)
        front.assemble(batch, matrix);
    for (int step = max(work.first_step, 0); step < work.end_step; step++) {
        const int first = step / STEPS_PER_PANEL * PANEL, width = min(PANEL, front.pivots - first);
        __syncthreads();
        TICK(step == 0 ? 1 : 2 + (step - 1) % 3)
        if (width <= 0)
            break;
        if (step % STEPS_PER_PANEL == 0)
            front.factor_diagonal(first, width);
        else if (step % STEPS_PER_PANEL == 1)
            front.finish_rows(first, width);
        else
            front.update(first, first + width);
    }
    if (work.is_in_shared) {
        const Front<T> home(batch, matrix, index);
        front.copy(front, home, 0, front.pivots);
        front.copy(front, home, front.pivots, front.size);
        TICK(5)
    }
}

static int knob(const char *name, int value) {
    return getenv(name) ? atoi(getenv(name)) : value;
}

// Queues the launches for a batch. Its limits were measured with bench/sparse_gpu.py.
template <class T>
struct FrontalLauncher {
    int ENOUGH_BLOCKS, LEAST_SPLIT_SIZE, SIZE_PER_WARP, MOST_SHARED_BYTES;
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
        while (threads < MOST_FRONT_THREADS && threads / WARP * SIZE_PER_WARP < size)
            threads *= 2;
        SharedMemory own = shared;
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
        while (matrices * count * parts < 4 * ENOUGH_BLOCKS && parts * 64 < size * (size / 64))
            parts *= 2;
        const auto queue = [&](int step, int own_parts, int threads) {
            return launch(factor_fronts<T>, matrices * count * own_parts, threads, stream, batch,
                          {first, count, step, step + 1, own_parts, false});
        };
        cudaError_t status = queue(-1, parts, MOST_FRONT_THREADS);
        for (int panel = 0; panel * PANEL < pivots; panel++) {
            const int rows = 2 * (size - panel * PANEL);
            const int of_step[] = {1, std::min(parts, rows / MOST_FRONT_THREADS + 1), parts};
            for (int k = 0; k < STEPS_PER_PANEL && status == cudaSuccess; k++)
                status = queue(panel * STEPS_PER_PANEL + k, of_step[k],
                               k == 0 ? WARP : MOST_FRONT_THREADS);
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
        const bsv::FrontalLauncher<decltype(zero)> launcher = {bsv::knob("EB", 512), bsv::knob("LS", 160), bsv::knob("SW", 16), bsv::knob("SH", 100) << 10, *batch, plan->fronts, count, stream};
        cudaError_t status = cudaSuccess;
        for (int level = 0; level < plan->level_count && status == cudaSuccess; level++)
            status = launcher.factor_level(plan->levels[level]);
#ifdef __CUDACC__
        if (getenv("CK")) { unsigned long long c[8], z[8] = {}; cudaDeviceSynchronize(); cudaMemcpyFromSymbol(c, bsv::clocks, 64); cudaMemcpyToSymbol(bsv::clocks, z, 64);
           if (c[7]) printf("fronts %llu in %llu asm %llu diag %llu rows %llu upd %llu out %llu\n", c[7], c[0]/c[7], c[1]/c[7], c[2]/c[7], c[3]/c[7], c[4]/c[7], c[5]/c[7]); fflush(stdout); }
#endif
        return status;
    });
}
