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

#include "linalg/gpu/front.cuh"

namespace bsv {

// The columns beyond a stretch of pivots are changed only once, at its end.
constexpr int PANEL = 16, STRETCH = 64, STEPS_PER_PANEL = 3, MOST_FRONT_THREADS = 256;
constexpr int TILE_ROWS = 32, TILE_COLUMNS = 16;

// The steps that a launch does, for `fronts` fronts from `first_front` on.
struct FrontalWork {
    int first_front, fronts;
    int first_step, end_step;
    int parts; // the thread blocks of a front
};

template <class T>
struct FrontFactorizer : Front<T> {
    using Front<T>::column;
    using Front<T>::halves;
    using Front<T>::pivots;
    using Front<T>::size;
    int part, parts;

    // Adds the update of a child, with `lanes` threads on each of its columns.
    BSV_INLINE void add_child(const Front<T> &child, const int32_t *parent_rows, int lanes) const {
        constexpr int AHEAD = 4;
        const int32_t *row_of = parent_rows + child.below - child.pivots;
        const int columns = (child.size - child.pivots) * halves;
        for (int at = int(threadIdx.x) / lanes; at < columns; at += int(blockDim.x) / lanes) {
            const int half = at & (halves - 1), j = child.pivots + (at >> (halves - 1));
            if ((row_of[j] & (parts - 1)) != part)
                continue;
            const T *from = child.column(half, j);
            T *to = column(half, row_of[j]);
            for (int i = j + int(threadIdx.x) % lanes; i < child.size; i += AHEAD * lanes) {
                int rows[AHEAD];
                T sums[AHEAD];
#pragma unroll
                for (int k = 0; k < AHEAD; k++)
                    rows[k] = i + k * lanes < child.size ? row_of[i + k * lanes] : -1;
#pragma unroll
                for (int k = 0; k < AHEAD; k++)
                    sums[k] = rows[k] >= 0 ? to[rows[k]] + from[i + k * lanes] : make<T>(0);
#pragma unroll
                for (int k = 0; k < AHEAD; k++)
                    if (rows[k] >= 0)
                        to[rows[k]] = sums[k];
            }
        }
    }

    // A thread block has the columns whose index leaves its `part` modulo `parts`.
    BSV_INLINE void assemble(const bsv_frontal_batch &batch, int64_t matrix) const {
        int lanes = 8;
        while (lanes * 16 < size && lanes < int(blockDim.x))
            lanes *= 2;
        const int first = pivots + ((part - pivots) & (parts - 1));
        for (int half = 0; half < halves; half++)
            for (int j = first + int(threadIdx.x) / lanes * parts; j < size;
                 j += int(blockDim.x) / lanes * parts) {
                T *own = column(half, j);
                for (int i = j + int(threadIdx.x) % lanes; i < size; i += lanes)
                    own[i] = make<T>(0);
            }
        for (int c = 0; c < this->children; c++) {
            const Front<T> child(batch, matrix, batch.tree.children[this->first_child + c]);
            __syncthreads();
            add_child(child, batch.tree.parent_rows, lanes);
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

template <class T>
__global__ void __launch_bounds__(MOST_FRONT_THREADS, sizeof(T) == 16 ? 2 : 3)
    factor_fronts(const __grid_constant__ bsv_frontal_batch batch, FrontalWork work) {
    const int place = int(blockIdx.x) / work.parts, matrix = place / work.fronts;
    if (batch.is_wanted && !batch.is_wanted[matrix])
        return;
    const FrontFactorizer<T> front = {{batch, matrix, work.first_front + place % work.fronts},
                                      int(blockIdx.x) % work.parts,
                                      work.parts};
    if (work.first_step < 0)
        front.assemble(batch, matrix);
    for (int step = max(work.first_step, 0); step < work.end_step; step++) {
        const int first = step / STEPS_PER_PANEL * PANEL, width = min(PANEL, front.pivots - first);
        if (width <= 0)
            return;
        __syncthreads();
        if (step % STEPS_PER_PANEL == 0)
            front.factor_diagonal(first, width);
        else if (step % STEPS_PER_PANEL == 1)
            front.finish_rows(first, width);
        else
            front.update(first, first + width);
    }
}

static int knob(const char *name, int value) {
    return getenv(name) ? atoi(getenv(name)) : value;
}

// Queues the launches for a batch. Its limits were measured with bench/sparse_gpu.py.
template <class T>
struct FrontalLauncher {
    const int ENOUGH_BLOCKS = knob("EB", 512), LEAST_SHARED_SIZE = knob("LS", 192),
              SIZE_PER_WARP = knob("SW", 32);
    const bsv_frontal_batch &batch;
    const bsv_front *fronts;
    int64_t matrices;
    cudaStream_t stream;

    int threads_for(int front) const {
        int threads = WARP;
        while (threads < MOST_FRONT_THREADS && threads / WARP * SIZE_PER_WARP < fronts[front].size)
            threads *= 2;
        return threads;
    }

    cudaError_t queue(FrontalWork work, int threads) const {
        return launch(factor_fronts<T>, matrices * work.fronts * work.parts, threads, stream, batch,
                      work);
    }

    cudaError_t step_by_step(int first, int count) const {
        const int size = fronts[first].size;
        int pivots = 0, parts = 1;
        for (int f = first; f < first + count; f++)
            pivots = std::max(pivots, fronts[f].pivots);
        while (matrices * count * parts < 2 * ENOUGH_BLOCKS && parts * 64 < size * (size / 64))
            parts *= 2;
        cudaError_t status = queue({first, count, -1, 0, parts}, MOST_FRONT_THREADS);
        for (int panel = 0; panel * PANEL < pivots; panel++) {
            const int step = panel * STEPS_PER_PANEL, rows = 2 * (size - panel * PANEL);
            const int of_step[] = {1, std::min(parts, rows / MOST_FRONT_THREADS + 1), parts};
            for (int k = 0; k < STEPS_PER_PANEL && status == cudaSuccess; k++)
                status = queue({first, count, step + k, step + k + 1, of_step[k]},
                               k == 0 ? WARP : MOST_FRONT_THREADS);
        }
        return status;
    }

    // Fronts go together if they take as many threads, or if they are too few to fill the GPU.
    cudaError_t factor_level(bsv_level level) const {
        const int end = level.first + level.count;
        int first = level.first, large = 0;
        while (large < level.count && fronts[first + large].size >= LEAST_SHARED_SIZE)
            large++;
        cudaError_t status = cudaSuccess;
        if (large > 0 && matrices * large < ENOUGH_BLOCKS / 2) {
            status = step_by_step(first, large);
            first += large;
        }
        while (first < end && status == cudaSuccess) {
            const bool are_few = matrices * (end - first) <= ENOUGH_BLOCKS;
            int count = 1;
            while (first + count < end &&
                   (are_few || threads_for(first + count) == threads_for(first)))
                count++;
            status = queue({first, count, -1, INT32_MAX, 1},
                           are_few ? MOST_FRONT_THREADS : threads_for(first));
            first += count;
        }
        return status;
    }
};

} // namespace bsv

cudaError_t bsv_launch_frontal_factor(const bsv_frontal_batch *batch, const bsv_front_tree *plan,
                                      bsv_type type, int64_t count, cudaStream_t stream) {
    return bsv::with_type(type, [&](auto zero) {
        const bsv::FrontalLauncher<decltype(zero)> launcher = {bsv::knob("EB", 512),
                                                               bsv::knob("LS", 192),
                                                               bsv::knob("SW", 32),
                                                               *batch,
                                                               plan->fronts,
                                                               count,
                                                               stream};
        cudaError_t status = cudaSuccess;
        for (int level = 0; level < plan->level_count && status == cudaSuccess; level++)
            status = launcher.factor_level(plan->levels[level]);
        return status;
    });
}
