// A *crew* is the threads that solve one item together, on matrices that they hold in shared
// memory. For a small item it is a group of a warp's lanes, and for a larger one a thread block.
// Both kinds have the same functions, so an algorithm is written once for either.
//
// The crews of a warp run in step. So `sync`, `reduce`, `load` and `store` may be called only under
// conditions that `any` has made the same for all of them, and a crew that has nothing to do in a
// step must leave its numbers as they are.
#pragma once

#include <cuda_pipeline_primitives.h>

#include "cuda/device/block.cuh"
#include "cuda/device/warp_product.cuh"

// Offsets within one crew's memory are 32-bit, which saves registers.
// NOLINTBEGIN(bugprone-implicit-widening-of-multiplication-result)
namespace bsv {

// A column-major matrix in a crew's memory.
template <class W>
struct Held {
    W *data;
    int pitch;

    BSV_INLINE W &operator()(int i, int j) const { return data[i + j * pitch]; }
};

// Returns the same matrices with their rows and columns exchanged.
BSV_INLINE bsv_matrices transposed(const bsv_matrices &of) {
    return {of.type, of.columns, of.rows, !of.row_major, of.count, of.data};
}

// The memory of one thread block. Each array goes to shared memory if it still fits there, and
// otherwise to the thread block's slot in global memory. On the host it only counts the bytes.
struct Scratch {
    char *shared, *slot;
    int64_t shared_room, shared_used = 0, slot_used = 0;

    template <class V>
    BSV_HOST_AND_DEVICE V *take(int64_t count) {
        const int64_t bytes = (count * int64_t(sizeof(V)) + 15) / 16 * 16;
        const bool fits = shared_used + bytes <= shared_room;
        char *start = nullptr;
        if (shared)
            start = fits ? shared + shared_used : slot + slot_used;
        shared_used += fits ? bytes : 0;
        slot_used += fits ? 0 : bytes;
        return reinterpret_cast<V *>(start);
    }

    template <class W>
    BSV_HOST_AND_DEVICE Held<W> take_matrix(int rows, int columns) {
        return {take<W>(int64_t(rows | 1) * columns), rows | 1};
    }
};

struct BlockCrew {
    using Memory = Scratch;
    static constexpr bool IS_TINY = false; // whether its items have 8 rows at most
    // A product is computed in tiles, each by ROW_LANES × COLUMN_LANES lanes, of which each has up
    // to TILE_ROWS × TILE_COLUMNS entries.
    static constexpr int ROW_LANES = 8, COLUMN_LANES = 4, TILE_ROWS = 4, TILE_COLUMNS = 4;

    // This thread's number in the crew, and the number of its threads.
    static BSV_INLINE int member() { return int(threadIdx.x); }
    static BSV_INLINE int members() { return int(blockDim.x); }

    // Makes the crew's writes visible to all its threads.
    static BSV_INLINE void sync() { __syncthreads(); }

    // Whether a condition, on which a crew's threads agree, holds for any crew that runs in step.
    static BSV_INLINE bool any(bool condition) { return condition; }

    // Combines `value` over the crew. It does not stand for `sync`.
    template <class V, class Combine>
    static BSV_INLINE V reduce(V value, Combine combine) {
        return block_reduce(value, combine);
    }

    // Calls visit(i) for this thread's share of [first, last), a range within a matrix's size.
    template <class Visit>
    static BSV_INLINE void each(int first, int last, Visit visit) {
        for (int i = first + member(); i < last; i += members())
            visit(i);
    }

    // The same, for a `visit` that is too long to be repeated in the code.
    template <class Visit>
    static BSV_INLINE void each_in_turn(int first, int last, Visit visit) {
        each(first, last, visit);
    }

    // Calls visit(line) for the lines in [first, last), where `line` is like a Line.
    template <class Visit>
    static BSV_INLINE void each_line(int first, int last, Visit visit) {
        for_each_line(first, last, visit);
    }

    // Calls visit(i, j) for this thread's share of a matrix.
    template <class Visit>
    static BSV_INLINE void each_entry(int rows, int columns, Visit visit) {
        for_each_entry(rows, columns, visit);
    }

    // Copies an item's matrix, which is stored in the type T. It begins and ends with `sync`.
    template <class T, class W>
    static BSV_INLINE void load(const bsv_matrices &from, int64_t item, Held<W> to) {
        sync();
        const Stored<const T> stored = matrix_of<const T>(from, item);
        for_each_loaded(
            from.rows, from.columns, [&](int i, int j) { return stored(i, j); },
            [&](int i, int j, T entry) { to(i, j) = convert<W>(entry); });
        sync();
    }

    // Does the reverse. The matrix must lie at the same place in the memory of every crew.
    template <class T, class W>
    static BSV_INLINE void store(Held<W> from, const bsv_matrices &to, int64_t item) {
        const Stored<T> stored = matrix_of<T>(to, item);
        sync();
        each_entry(to.rows, to.columns,
                   [&](int i, int j) { stored(i, j) = convert<T>(from(i, j)); });
        sync();
    }
};

// Memory whose arrays all lie in shared memory, where the compiler can then address them directly.
// On the host it only counts the bytes.
struct SharedScratch {
    char *shared;
    int used = 0, alignment = 1;

    template <class V>
    BSV_HOST_AND_DEVICE V *take(int count) {
        constexpr int ALIGNMENT = alignof(V);
        alignment = alignment < ALIGNMENT ? ALIGNMENT : alignment;
        const int start = (used + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
        used = start + count * int(sizeof(V));
#ifdef __CUDA_ARCH__
        return reinterpret_cast<V *>(shared + start);
#else
        return reinterpret_cast<V *>(shared ? shared + start : nullptr);
#endif
    }

    template <class W>
    BSV_HOST_AND_DEVICE Held<W> take_matrix(int rows, int columns) {
        return {take<W>((rows | 1) * columns), rows | 1};
    }
};

// A thread block whose item fits its shared memory.
struct SharedBlockCrew : BlockCrew {
    using Memory = SharedScratch;
};

template <class Crew>
constexpr bool IS_BLOCK = std::is_base_of_v<BlockCrew, Crew>;

// A line that one thread has to itself, with the functions of Line.
struct WholeLine {
    int index;
    static constexpr bool live = true;

    static BSV_INLINE bool leads() { return true; }

    template <class Visit>
    static BSV_INLINE void share(int first, int last, Visit visit) {
#pragma unroll 4
        for (int i = first; i < last; i++)
            visit(i);
    }

    template <class Combine, class Entry>
    static BSV_INLINE auto reduce(int first, int last, Combine combine, Entry entry) {
        decltype(entry(0)) value = {};
        share(first, last, [&](int i) { value = combine(value, entry(i)); });
        return value;
    }
};

// A crew of LANES lanes, for matrices of up to SIZE rows and columns. BlockCrew describes the
// functions. The crews of a warp have neighbouring items, and those beyond the batch repeat its
// last.
template <int SIZE_, int LANES_>
struct GroupCrew {
    static constexpr int SIZE = SIZE_, LANES = LANES_, CREWS = WARP / LANES;
    static constexpr int COLUMN_LANES = LANES >= 16 ? 4 : (LANES >= 4 ? 2 : 1);
    static constexpr int ROW_LANES = LANES / COLUMN_LANES;
    static constexpr int TILE_ROWS = std::min(SIZE / ROW_LANES, 4);
    static constexpr int TILE_COLUMNS = std::min(SIZE / COLUMN_LANES, 4);
    static constexpr bool IS_TINY = SIZE <= 8;
    static constexpr int PITCH = LANES == 1 ? SIZE : SIZE + 1;

    // Every array has room for SIZE or SIZE × SIZE elements, so that its place is a constant.
    struct Memory : SharedScratch {
        template <class V>
        BSV_HOST_AND_DEVICE V *take(int) {
            return SharedScratch::take<V>(SIZE);
        }
        template <class W>
        BSV_HOST_AND_DEVICE Held<W> take_matrix(int, int columns) {
            return {SharedScratch::take<W>(columns > 0 ? PITCH * SIZE : 0), PITCH};
        }
    };

    int item_bytes; // from the memory of one crew to that of the next

    static BSV_INLINE int member() { return int(threadIdx.x % LANES); }
    static BSV_INLINE int members() { return LANES; }
    static BSV_INLINE void sync() { group_sync<LANES>(); }
    static BSV_INLINE bool any(bool condition) {
        return LANES == WARP ? condition : bool(__any_sync(ALL_LANES, condition));
    }

    template <class V, class Combine>
    static BSV_INLINE V reduce(V value, Combine combine) {
        return group_reduce<LANES>(value, combine);
    }

    template <class Visit>
    static BSV_INLINE void each(int first, int last, Visit visit) {
#pragma unroll
        for (int turn = 0; turn < SIZE / LANES; turn++)
            if (const int i = first + turn * LANES + member(); i < last)
                visit(i);
    }

    template <class Visit>
    static BSV_INLINE void each_in_turn(int first, int last, Visit visit) {
#pragma unroll 1
        for (int i = first + member(); i < last; i += LANES)
            visit(i);
    }

    template <class Visit>
    static BSV_INLINE void each_line(int first, int last, Visit visit) {
        each_in_turn(first, last, [&](int i) { visit(WholeLine{i}); });
    }

    template <class Visit>
    static BSV_INLINE void each_entry(int rows, int columns, Visit visit) {
#pragma unroll 4
        for (int j = 0; j < columns; j++)
            each(0, rows, [&](int i) { visit(i, j); });
    }

    // Calls visit(stored, held) for the entries of all the warp's items, in the order in which they
    // are stored, so that the accesses to global memory coalesce.
    template <class T, class W, class Visit>
    BSV_INLINE void each_stored(const bsv_matrices &matrices, int64_t item, Held<W> own,
                                Visit visit) const {
        const int64_t first = __shfl_sync(ALL_LANES, item, 0);
        const int lane = int(threadIdx.x % WARP), elements = matrices.rows * matrices.columns;
        const int length = matrices.row_major ? matrices.columns : matrices.rows;
        const int along = matrices.row_major ? PITCH : 1, across = matrices.row_major ? 1 : PITCH;
        const int total = int(min(matrices.count - first, int64_t(CREWS))) * elements;
        T *stored = static_cast<T *>(matrices.data) + first * elements;
        char *of_first = reinterpret_cast<char *>(own.data) - lane / LANES * item_bytes;
        const auto held = [&](int crew, int line, int place) -> W & {
            return reinterpret_cast<W *>(of_first +
                                         crew * item_bytes)[line * across + place * along];
        };
        __syncwarp();
        if (total == CREWS * SIZE * SIZE) { // then the places differ by constants from turn to turn
            const int lane_crew = lane / (SIZE * SIZE), lane_line = lane / SIZE % SIZE;
#pragma unroll
            for (int at = 0; at < CREWS * SIZE * SIZE; at += WARP)
                visit(stored[at + lane], held(at / (SIZE * SIZE) + lane_crew,
                                              at / SIZE % SIZE + lane_line, lane % SIZE));
            return;
        }
        const float per_item = inverse(float(elements)), per_line = inverse(float(length));
#pragma unroll 4
        for (int at = lane; at < total; at += WARP) {
            const int crew = CREWS == 1 ? 0 : quotient(at, per_item), within = at - crew * elements;
            const int line = quotient(within, per_line);
            visit(stored[at], held(crew, line, within - line * length));
        }
    }

    // Divides a small number, by way of the divisor's inverse.
    static BSV_INLINE int quotient(int number, float per_divisor) {
        return int((float(number) + 0.5F) * per_divisor);
    }

    template <class T>
    BSV_INLINE void load(const bsv_matrices &from, int64_t item, Held<T> to) const {
        each_stored<T>(from, item, to, [](const T &stored, T &held) {
            __pipeline_memcpy_async(&held, &stored, sizeof(T));
        });
        if (item != __shfl_sync(ALL_LANES, item, 0) + int(threadIdx.x % WARP) / LANES)
            each_entry(from.rows, from.columns,
                       [&](int i, int j) { to(i, j) = matrix_of<const T>(from, item)(i, j); });
        __pipeline_commit();
        __pipeline_wait_prior(0);
        __syncwarp();
    }

    template <class T>
    BSV_INLINE void store(Held<T> from, const bsv_matrices &to, int64_t item) const {
        each_stored<T>(to, item, from, [](T &stored, const T &held) { stored = held; });
        __syncwarp();
    }
};

// Combines entry(i) over [first, last), starting from zero.
template <class Crew, class Combine, class Entry>
BSV_INLINE auto reduce_range(int first, int last, Combine combine, Entry entry) {
    decltype(entry(0)) value = {};
    Crew::each(first, last, [&](int i) { value = combine(value, entry(i)); });
    return Crew::reduce(value, combine);
}

// Combines entry(i, j) over a matrix, starting from zero. It evaluates each entry once.
template <class Crew, class Combine, class Entry>
BSV_INLINE auto reduce_matrix(int rows, int columns, Combine combine, Entry entry) {
    decltype(entry(0, 0)) value = {};
    Crew::each_entry(rows, columns, [&](int i, int j) { value = combine(value, entry(i, j)); });
    return Crew::reduce(value, combine);
}

// Returns the scale of a matrix's largest entry.
template <class Crew, class W>
BSV_INLINE Scale<RealOf<W>> scale_of(int rows, int columns, Held<W> a) {
    return Scale<RealOf<W>>(reduce_matrix<Crew>(
        rows, columns, Max(), [&](int i, int j) { return magnitude_bits(a(i, j)); }));
}

// Returns the Frobenius norm, for entries whose squares are within the range of their type.
template <class Crew, class Entry>
BSV_INLINE auto frobenius_norm(int rows, int columns, Entry entry) {
    return sqrt(
        reduce_matrix<Crew>(rows, columns, Sum(), [&](int i, int j) { return abs2(entry(i, j)); }));
}

// Returns the largest sum of a column of the real numbers size(i, j), or NaN if there is one.
template <class Crew, class Size>
BSV_INLINE auto one_norm(int n, Size size) {
    decltype(size(0, 0)) norm = 0;
    Crew::each_line(0, n, [&](auto column) {
        norm =
            worse(norm, column.reduce(0, n, Sum(), [&](int i) { return size(i, column.index); }));
    });
    return Crew::reduce(norm, Worst());
}

// Whether aᵢⱼ = sign·conj(aⱼᵢ) exactly. One pair of entries rules out most matrices.
template <class Crew, class Entry>
BSV_INLINE bool equals_its_adjoint(int n, Entry a, int sign) {
    const auto differs = [&](int i, int j) {
        return int(real(a(i, j)) != sign * real(a(j, i)) || imag(a(i, j)) != -sign * imag(a(j, i)));
    };
    return Crew::any(!differs(n - 1, 0)) && !reduce_matrix<Crew>(n, n, Max(), differs);
}

// Makes the first n rows and columns Hermitian. It ends with `sync`.
template <class Crew, class W>
BSV_INLINE void mirror_lower_triangle(int n, Held<W> x) {
    Crew::each_entry(n, max(n, 1), [&](int i, int j) {
        if (i <= j)
            x(i, j) = i == j ? make<W>(real(x(i, i))) : conj(x(j, i));
    });
    Crew::sync();
}

// Divides the tiles of a matrix among the crew's sets of LANES lanes, which each call
// visit(first_row, first_column). With `lower_only`, it leaves out tiles above the diagonal.
template <class Crew, int LANES, class Visit>
BSV_INLINE void each_tile(int rows, int columns, int height, int width, bool lower_only,
                          Visit visit) {
    int waiting = Crew::member() / LANES; // the tiles until this set's next
#pragma unroll 1
    for (int first_column = 0; first_column < columns; first_column += width)
#pragma unroll 1
        for (int first_row = lower_only ? first_column / height * height : 0; first_row < rows;
             first_row += height)
            if (waiting-- == 0) {
                waiting = Crew::members() / LANES - 1;
                visit(first_row, first_column);
            }
}

// Calls use(i, j, Σₖ left(i, k)·right(k, j)) once for each entry of a product of that many `rows`
// and `columns`, where k < `length`. With `lower_only`, it may leave out entries with i < j.
template <class Crew, class Left, class Right, class Use>
BSV_INLINE void multiply(int rows, int columns, int length, Left left, Right right, Use use,
                         bool lower_only = false) {
    using W = std::decay_t<decltype(left(0, 0))>;
    constexpr int DOWN = Crew::TILE_ROWS, LANES = Crew::ROW_LANES * Crew::COLUMN_LANES;
    constexpr int ACROSS = sizeof(W) == 16 ? (Crew::TILE_COLUMNS + 1) / 2 : Crew::TILE_COLUMNS;
    const int lane = Crew::member() % LANES;
    each_tile<Crew, LANES>(rows, columns, DOWN * Crew::ROW_LANES, ACROSS * Crew::COLUMN_LANES,
                           lower_only, [&](int first_row, int first_column) {
                               const auto row = [&](int r) {
                                   return first_row + r * Crew::ROW_LANES + lane % Crew::ROW_LANES;
                               };
                               const auto column = [&](int c) {
                                   return first_column + c * Crew::COLUMN_LANES +
                                          lane / Crew::ROW_LANES;
                               };
                               W sums[DOWN][ACROSS] = {};
#pragma unroll 4
                               for (int k = 0; k < length; k++) {
                                   W of_left[DOWN];
#pragma unroll
                                   for (int r = 0; r < DOWN; r++)
                                       of_left[r] = left(min(row(r), rows - 1), k);
#pragma unroll
                                   for (int c = 0; c < ACROSS; c++) {
                                       const W of_right = right(k, min(column(c), columns - 1));
#pragma unroll
                                       for (int r = 0; r < DOWN; r++)
                                           sums[r][c] = mul_add(of_left[r], of_right, sums[r][c]);
                                   }
                               }
#pragma unroll
                               for (int c = 0; c < ACROSS; c++)
#pragma unroll
                                   for (int r = 0; r < DOWN; r++)
                                       if (row(r) < rows && column(c) < columns)
                                           use(row(r), column(c), sums[r][c]);
                           });
}

// The same for two matrices of a thread block, on the tensor cores where the GPU has them.
template <class Crew, class W, class Use, class = std::enable_if_t<IS_BLOCK<Crew>>>
BSV_INLINE void multiply(int rows, int columns, int length, Held<W> left, Held<W> right, Use use,
                         bool lower_only = false) {
    using Tile = ProductTile<W>;
    each_tile<Crew, WARP>(rows, columns, Tile::ROWS, Tile::COLUMNS, lower_only,
                          [&](int first_row, int first_column) {
                              Tile tile = {first_row, first_column};
                              tile.multiply({left.data, 1, left.pitch, rows}, false,
                                            {right.data, right.pitch, 1, columns}, length);
                              tile.visit([&](int i, int j, typename Tile::Entry entry) {
                                  if (i < rows && j < columns)
                                      use(i, j, convert<W>(entry));
                              });
                          });
}

// Returns the size of a thread block that has a warp for each tile of such a product of size n.
template <class W>
int threads_for_products(int n) {
    using Tile = ProductTile<W>;
    const int tiles = ((n - 1) / Tile::ROWS + 1) * ((n - 1) / Tile::COLUMNS + 1);
    return std::min(tiles * WARP, MOST_BLOCK_THREADS);
}

// Returns ‖left·right − expected‖ in the Frobenius norm.
template <class Crew, class Left, class Right, class Expected>
BSV_INLINE auto misfit_of_product(int rows, int columns, int length, Left left, Right right,
                                  Expected expected) {
    decltype(abs2(expected(0, 0))) sum = 0;
    multiply<Crew>(rows, columns, length, left, right,
                   [&](int i, int j, auto entry) { sum += abs2(entry - expected(i, j)); });
    return sqrt(Crew::reduce(sum, Sum()));
}

// Returns the entries of the adjoint of a matrix, and of the identity.
template <class Entry>
BSV_INLINE auto adjoint_of(Entry a) {
    return [=](int i, int j) { return conj(a(j, i)); };
}
template <class W>
BSV_INLINE W identity(int i, int j) {
    return make<W>(i == j ? 1 : 0);
}

} // namespace bsv
// NOLINTEND(bugprone-implicit-widening-of-multiplication-result)
