// Kernels of the summing stage that add the items of a box to its leaves. They load many terms at
// once, and add them in the order that stages/sum_steps.h prescribes.
#include "cuda/device/block.cuh"
#include "cuda/stages/places.cuh"

namespace bsv {

// A warp serves a leaf. Its lanes load the heads of as many items, and then each of the first lanes
// adds one entry of them all.
__global__ void __launch_bounds__(WARP)
    add_heads(const __grid_constant__ bsv_sum_job job, Box box) {
    __shared__ double heads[WARP][BSV_RECORD_HEAD];
    const bsv_leaf leaf = bsv_leaf_at(&job, box[blockIdx.x]);
    const int lane = int(threadIdx.x), terms = int((leaf.stop - leaf.first) / job.term_step);
    const bool adds = lane < BSV_RECORD_HEAD;
    double entry = adds ? leaf.record[lane] : 0;
    for (int first = 0; first < terms; first += WARP) {
        if (first + lane < terms)
            bsv_write_head(&job, leaf.first + (first + lane) * job.term_step, heads[lane]);
        __syncwarp();
        for (int k = 0; adds && k < min(WARP, terms - first); k++)
            entry = bsv_combine(lane, entry, heads[k][lane]);
        __syncwarp();
    }
    if (adds)
        leaf.record[lane] = entry;
}

cudaError_t launch_add_head(const bsv_step &step, cudaStream_t stream) {
    return launch(add_heads, box_of(step).count(), WARP, stream, step.sum, box_of(step));
}

template <class Real, bool HAS_WEIGHTS>
__global__ void add_numbers(const __grid_constant__ bsv_sum_job job, Box box) {
    constexpr int AHEAD = HAS_WEIGHTS ? 8 : 16;
    for_each_place(box, [&](bsv_position at) {
        const bsv_leaf leaf = bsv_leaf_at(&job, at);
        double sum = leaf.record[job.start + at.column];
        for (int64_t first = leaf.first; first < leaf.stop; first += AHEAD * job.term_step) {
            Real amounts[AHEAD];
            double weights[AHEAD];
            uint8_t statuses[AHEAD];
#pragma unroll
            for (int k = 0; k < AHEAD; k++) {
                const int64_t item = first + k * job.term_step;
                const bool exists = item < leaf.stop;
                amounts[k] = exists ? entry_of<Real>(job.amounts[0], item, 0, at.column) : NAN;
                statuses[k] = exists ? job.status[item] : 0;
                weights[k] = HAS_WEIGHTS && exists ? bsv_weight_of(&job, item) : 1;
            }
#pragma unroll
            for (int k = 0; k < AHEAD; k++)
                if (statuses[k] == BSV_OK && !isnan(amounts[k]))
                    sum = fma(weights[k], job.marks ? 1 : double(amounts[k]), sum);
        }
        leaf.record[job.start + at.column] = sum;
    });
}

cudaError_t launch_add_number(const bsv_step &step, cudaStream_t stream) {
    static void (*const kernels[2][2])(bsv_sum_job, Box) = {
        {add_numbers<double, false>, add_numbers<double, true>},
        {add_numbers<float, false>, add_numbers<float, true>}};
    return launch_places(kernels[bsv_is_single(step.sum.amounts)][step.sum.weights.data != nullptr],
                         box_of(step), stream, step.sum, box_of(step));
}

// ---- Histograms.
//
// The values of a leaf's items form one list, and a warp adds a *chunk* of 32 of them at once.
// Those of a chunk that share a slot take *turns*, in the order of the list. The turns serve all
// quantities, so a first kernel finds them, and stores them in the upper bits of the slots.

constexpr int TURN_SHIFT = 16, CHUNKS_AHEAD = 8;
static_assert(BSV_MOST_FUSED_BINS + 2 <= 1 << TURN_SHIFT);

// The list of a leaf, as one lane goes through it. The lists of a box follow each other in `slots`.
struct List {
    int32_t *slots;
    int64_t first_item;
    int length;

    BSV_INLINE List(const bsv_sum_job &job, bsv_position at) {
        const int64_t start = at.row * job.leaf_terms - job.first_term % job.leaf_terms;
        const int64_t first = max(start, int64_t(0)), stop = min(start + job.leaf_terms, job.terms);
        slots = job.slots + (at.item * job.terms + first) * job.value_count;
        first_item = at.item * job.sum_step + first * job.term_step;
        length = int((stop - first) * job.value_count);
    }
};

// The columns of the box are the positions in a leaf's list, in whole chunks.
__global__ void find_turns(const __grid_constant__ bsv_sum_job job, Box box) {
    for_each_place(box, [&](bsv_position at) {
        const List list(job, at);
        const int position = int(at.column), count = int(job.value_count);
        const int32_t slot =
            position < list.length
                ? bsv_slot_of_value(&job, list.first_item + position / count * job.term_step,
                                    position % count)
                : -1;
        const unsigned earlier = __match_any_sync(ALL_LANES, slot) & ((1U << position % WARP) - 1);
        if (position < list.length)
            list.slots[position] = slot < 0 ? slot : slot | __popc(earlier) << TURN_SHIFT;
    });
}

// Goes through one lane's entries of an array that has a number for each value of each term.
struct Cursor {
    int64_t offset, step, carry; // `carry` is added where the index passes the last value
    int index, index_step, count;

    BSV_INLINE Cursor(int lane, int count, int64_t term_step, int64_t value_step)
        : offset(lane / count * term_step + lane % count * value_step),
          step(WARP / count * term_step + WARP % count * value_step),
          carry(term_step - count * value_step), index(lane % count), index_step(WARP % count),
          count(count) {}
    BSV_INLINE int64_t next() {
        const int64_t current = offset;
        index += index_step;
        offset += index >= count ? step + carry : step;
        index -= index >= count ? count : 0;
        return current;
    }
};

// A warp serves one quantity of one leaf, and holds its slots in shared memory.
template <class Real, bool HAS_WEIGHTS>
__global__ void __launch_bounds__(WARP)
    add_in_turns(const __grid_constant__ bsv_sum_job job, Box box) {
    const bsv_position at = box[blockIdx.x];
    const bsv_leaf leaf = bsv_leaf_at(&job, at);
    const bsv_quantity quantity = bsv_quantity_of(&job, leaf, at.column);
    const int slot_count = int(job.bins.count + 2), lane = int(threadIdx.x);
    double *slots = shared_at<double>(0);
    const bool continues = bsv_continues_leaf(&job, at);
    const double *unfinished =
        bsv_stack_entry(&job, {at.item, 0, quantity.slots - leaf.record}, job.levels);
    for (int slot = lane; slot < slot_count; slot += WARP)
        slots[slot] = continues ? unfinished[slot] : 0;
    __syncwarp();

    const List list(job, at);
    const bsv_items &given = quantity.amounts;
    const Real *first_amount =
        given.data ? &entry_of<Real>(given, list.first_item, quantity.row, 0) : nullptr;
    Cursor of_amount(lane, int(job.value_count), job.term_step * given.item_step,
                     given.column_step);
    Cursor of_item(lane, int(job.value_count), job.term_step, 0);
    for (int first = 0; first < list.length; first += CHUNKS_AHEAD * WARP) {
        int32_t targets[CHUNKS_AHEAD];
        Real amounts[CHUNKS_AHEAD];
        double weights[CHUNKS_AHEAD];
#pragma unroll
        for (int k = 0; k < CHUNKS_AHEAD; k++) {
            const int position = first + k * WARP + lane;
            const bool exists = position < list.length;
            const int64_t offset = of_amount.next(), item = list.first_item + of_item.next();
            targets[k] = exists ? list.slots[position] : -1;
            amounts[k] = exists && given.data ? first_amount[offset] : 1;
            weights[k] = HAS_WEIGHTS && exists ? bsv_weight_of(&job, item) : 1;
        }
#pragma unroll
        for (int k = 0; k < CHUNKS_AHEAD; k++) {
            const int own_turn = isnan(amounts[k]) ? -1 : targets[k] >> TURN_SHIFT;
            const int slot = targets[k] & ((1 << TURN_SHIFT) - 1), last_turn = warp_max(own_turn);
#pragma unroll 1
            for (int turn = 0; turn <= last_turn; turn++) {
                if (turn == own_turn)
                    slots[slot] = fma(weights[k], double(amounts[k]), slots[slot]);
                __syncwarp();
            }
        }
    }
    for (int slot = lane; slot < slot_count; slot += WARP)
        quantity.slots[slot] = slots[slot];
}

// All binned results have the real type of the values.
cudaError_t launch_bin(const bsv_step &step, cudaStream_t stream) {
    const bsv_sum_job &job = step.sum;
    const int64_t length = std::min(job.leaf_terms, job.terms) * job.value_count;
    const Box lists = {step.items, step.rows, (length + WARP - 1) / WARP * WARP};
    const cudaError_t status = launch_places(find_turns, lists, stream, job, lists);
    if (status != cudaSuccess)
        return status;
    static void (*const kernels[2][2])(bsv_sum_job, Box) = {
        {add_in_turns<double, false>, add_in_turns<double, true>},
        {add_in_turns<float, false>, add_in_turns<float, true>}};
    return launch_sharing(kernels[bsv_is_single(&job.values)][job.weights.data != nullptr],
                          box_of(step).count(), WARP, size_t(job.bins.count + 2) * sizeof(double),
                          stream, job, box_of(step));
}

} // namespace bsv
