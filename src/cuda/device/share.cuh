// How the thread blocks of a kernel divide a batch's statuses among themselves, to find the few
// items that need the retry.
#pragma once

#include "cuda/device/launch.cuh"

namespace bsv {

BSV_INLINE bool is_for_retry(int status) {
    return status == BSV_NO_CONVERGENCE || status == BSV_INACCURATE;
}

// The items of one thread block. In a large batch it takes 32 neighbours at a time, whose statuses
// are one sector of memory. In a small one it takes them singly, which spreads the work.
struct Share {
    const uint8_t *statuses;
    int64_t count;  // of the batch
    int shift;      // 2^shift neighbours go together
    int64_t length; // the most items of any thread block

    BSV_INLINE Share(const uint8_t *statuses, int64_t count)
        : statuses(statuses), count(count), shift(count >= int64_t(gridDim.x) * 4 * WARP ? 5 : 0),
          length((((count - 1) >> shift) / gridDim.x + 1) << shift) {}

    // Returns the thread block's item number k, which may be beyond the batch.
    BSV_INLINE int64_t item(int64_t k) const {
        return (((k >> shift) * gridDim.x + blockIdx.x) << shift) + (k & ((1 << shift) - 1));
    }

    // Returns the status of that item, or BSV_OK beyond the batch.
    BSV_INLINE int status(int64_t k) const {
        return item(k) < count ? statuses[item(k)] : int(BSV_OK);
    }

    // Whether two wide loads show that the 32 neighbours from number k on are all BSV_OK.
    BSV_INLINE bool are_plainly_ok(int64_t k) const {
        const uint8_t *first = statuses + min(item(k), count);
        if (item(k) + WARP > count || reinterpret_cast<uintptr_t>(first) % sizeof(uint4) != 0)
            return false;
        const uint4 low = reinterpret_cast<const uint4 *>(first)[0];
        const uint4 high = reinterpret_cast<const uint4 *>(first)[1];
        return (low.x | low.y | low.z | low.w | high.x | high.y | high.z | high.w) == 0;
    }

    // Returns a set with the bit 1 << s for each failing status s among this thread's part of the
    // items.
    BSV_INLINE unsigned survey() const {
        unsigned seen = 0;
        for (int64_t k = int64_t(threadIdx.x) << shift; k < length;
             k += int64_t(blockDim.x) << shift) {
            if (shift > 0 && are_plainly_ok(k))
                continue;
#pragma unroll 8
            for (int within = 0; within < 1 << shift; within++)
                seen |= 1U << status(k + within) % WARP;
        }
        return seen & ~(1U << BSV_OK);
    }
    static constexpr unsigned FOR_RETRY = 1 << BSV_NO_CONVERGENCE | 1 << BSV_INACCURATE;

    // Returns a bit for each of the 32 items from number `first` on that needs the retry. The whole
    // warp must call it.
    BSV_INLINE unsigned find_retries(int64_t first) const {
        return __ballot_sync(ALL_LANES, is_for_retry(status(first + threadIdx.x % WARP)));
    }
};

} // namespace bsv
