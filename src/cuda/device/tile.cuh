// Helpers for the fused kernels, which keep small matrices in registers. A group of LANES lanes of
// a warp serves one item, and lane l holds rows l, l + LANES, ... Each item has a tile in shared
// memory, through which it passes to and from global memory, so that the warp's accesses coalesce.
// Warps are independent of each other.
#pragma once

#include <cstdint>
#include <cuda_pipeline_primitives.h>

#include "cuda/device/launch.cuh"

namespace bsv {

// How a group holds an item. A layout serves every n up to SIZE, and pads smaller items with zeros.
// Fewer lanes repeat less scalar work, but need more registers.
template <class Element, int SIZE, int LANES>
struct Layout {
    using T = Element;
    using Real = RealOf<T>;
    static constexpr int size = SIZE, lanes = LANES;
    static constexpr int rows = (SIZE + LANES - 1) / LANES; // that each lane holds
    static constexpr int items_per_warp = WARP / LANES;
    static constexpr int stride = LANES == 1 ? SIZE : SIZE | 1; // odd, to avoid bank conflicts
    static constexpr int alignment = LANES * sizeof(T) < 16 ? LANES * sizeof(T) : 16;
    using Tile = T[SIZE][stride];
    using Rows = T[rows][SIZE]; // one lane's rows; the first index is called a slot

    // This thread's position in its group.
    static BSV_INLINE int lane() { return int(threadIdx.x % LANES); }

    // Returns the row of the matrix that this lane holds in `slot`.
    static BSV_INLINE int row(int slot) { return slot * LANES + lane(); }

    // Whether the row in `slot` exists in the tile. It may not in the last slot, if LANES does not
    // divide SIZE.
    static BSV_INLINE bool holds(int slot) {
        return (slot + 1) * LANES <= SIZE || row(slot) < SIZE;
    }
};

// One item's shared memory. It is padded to an odd multiple of a group's width, so that the groups
// of a warp use different banks. `Storage` must have a member `tile`.
template <class L, class Storage>
union alignas(L::alignment) Padded {
    static constexpr int unit = L::lanes * sizeof(typename L::T);
    static constexpr int units = (sizeof(Storage) + unit - 1) / unit;
    Storage storage;
    char padding[L::lanes == WARP ? 1 : (units | 1) * unit];
};

// A thread's place in a kernel that keeps a `Storage` in shared memory for each item. Launch such a
// kernel with blocks(count) thread blocks of `threads` threads.
template <class L, class Storage>
struct Place {
    static constexpr int warp_bytes = sizeof(Padded<L, Storage>) * L::items_per_warp;
    static constexpr int warps = warp_bytes <= 12 * 1024 ? 4 : (warp_bytes <= 24 * 1024 ? 2 : 1);
    static constexpr int threads = warps * WARP, items_per_block = warps * L::items_per_warp;
    static int64_t blocks(int64_t count) { return (count + items_per_block - 1) / items_per_block; }

    Padded<L, Storage> *warp_storage; // of the warp's items
    int64_t first_item;               // the warp's first item
    int warp_items;                   // how many items the warp has; 0 beyond the batch
    int group;                        // which of the warp's items this thread serves

    // `count` is the number of items in the batch.
    BSV_INLINE explicit Place(int64_t count) {
        __shared__ Padded<L, Storage> shared[items_per_block];
        const int first_in_block = int(threadIdx.x / WARP) * L::items_per_warp;
        warp_storage = shared + first_in_block;
        first_item = int64_t(blockIdx.x) * items_per_block + first_in_block;
        warp_items = int(max(min(count - first_item, int64_t(L::items_per_warp)), int64_t(0)));
        group = int(threadIdx.x % WARP) / L::lanes;
    }

    // The shared memory of this thread's item.
    BSV_INLINE Storage &storage() const { return warp_storage[group].storage; }

    // The index of this thread's item in the batch.
    BSV_INLINE int64_t item() const { return first_item + group; }

    // False for a spare group, which must not write results.
    BSV_INLINE bool in_batch() const { return group < warp_items; }

    // Whether the warp has no item that `gate` lets in.
    BSV_INLINE bool is_idle(const uint8_t *gate) const {
        return warp_items == 0 ||
               (gate && !__any_sync(ALL_LANES, in_batch() && !is_skipped(gate, item())));
    }
};

// The Storage of a kernel that needs only the tile.
template <class L>
struct TileOnly {
    typename L::Tile tile;
};
template <class L>
using TilePlace = Place<L, TileOnly<L>>;

// Maps the elements of stored items to entries of tiles. It is built on the host, which computes
// reciprocals so that the kernel multiplies instead of dividing.
struct TileMap {
    int rows, columns;           // of the tile's contents
    bool transposed;             // the items are stored column by column
    unsigned per_item, per_line; // 2³¹ over the elements of an item, and of a stored row or column

    TileMap(int rows, int columns, bool transposed)
        : rows(rows), columns(columns), transposed(transposed),
          per_item((1U << 31) / (rows * columns) + 1),
          per_line((1U << 31) / (transposed ? rows : columns) + 1) {}

    // Calls visit(index, item, i, j) for this lane's share of the elements of the warp's `items`.
    // `index` counts elements, and `item` counts items, from the warp's first item.
    template <class Visit>
    BSV_INLINE void for_each(int items, Visit visit) const {
        const int elements = rows * columns, line = transposed ? rows : columns;
#pragma unroll 4
        for (int index = int(threadIdx.x % WARP); index < items * elements; index += WARP) {
            const int item = int(__umulhi(2 * index, per_item)), within = index - item * elements;
            const int major = int(__umulhi(2 * within, per_line)), minor = within - major * line;
            visit(index, item, transposed ? minor : major, transposed ? major : minor);
        }
    }
};

// Fills the warp's tiles from the array `batch`, and pads them with zeros. With `lower_only`, the
// entries above a tile's diagonal are not read. With `is_shared`, `batch` is one matrix for all
// items. The whole warp must call it.
template <class L, class Storage>
BSV_INLINE void load_tiles(const Place<L, Storage> &place, const TileMap &map, const void *batch,
                           bool lower_only = false, bool is_shared = false) {
    using T = typename L::T;
    if (lower_only || map.rows * map.columns < L::size * L::size ||
        place.warp_items < L::items_per_warp) {
        T *tile = &place.storage().tile[0][0];
        for (int i = L::lane(); i < L::size * L::stride; i += L::lanes)
            tile[i] = make<T>(0);
        __syncwarp();
    }
    const int elements = map.rows * map.columns;
    const T *source = static_cast<const T *>(batch) + (is_shared ? 0 : place.first_item * elements);
    map.for_each(place.warp_items, [&](int index, int item, int i, int j) {
        if (!lower_only || i >= j)
            __pipeline_memcpy_async(&place.warp_storage[item].storage.tile[i][j],
                                    source + (is_shared ? index - item * elements : index),
                                    sizeof(T));
    });
    __pipeline_commit();
    __pipeline_wait_prior(0);
    __syncwarp();
}

// Copies the warp's tiles to its items in the array `batch`. The whole warp must call it.
template <class L, class Storage>
BSV_INLINE void store_tiles(const Place<L, Storage> &place, const TileMap &map, void *batch) {
    using T = typename L::T;
    T *target = static_cast<T *>(batch) + place.first_item * (map.rows * map.columns);
    __syncwarp();
    map.for_each(place.warp_items, [&](int index, int item, int i, int j) {
        target[index] = place.warp_storage[item].storage.tile[i][j];
    });
}

} // namespace bsv
