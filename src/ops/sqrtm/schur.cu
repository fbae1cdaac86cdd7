// The root of a general matrix on the GPU: see linalg/gpu/schur_function.cuh. The residual is
//
//     ‖X² − A‖ / ‖X‖².
#include "linalg/gpu/schur_function.cuh"
#include "ops/sqrtm/kernels.h"

namespace bsv {

template <class W, class Crew>
struct RootSolver : SchurFunction<Crew> {
    using Base = SchurFunction<Crew>;
    using Base::batch;
    using Base::n;
    using Base::spare;
    using Base::t;

    BSV_HOST_AND_DEVICE RootSolver(const bsv_crew_batch &batch, Crew, typename Crew::Memory &memory)
        : Base(batch, memory) {}

    // A is multiplied by `unit` squared.
    BSV_INLINE Verdict solve(int64_t item) const {
        const bool is_taken = Base::takes(batch, item);
        this->load(item, t);
        const double unit = root_scale(scale_of<Crew>(n, n, t).inverse);
        this->assign(t, [&](int i, int j) { return is_taken ? t(i, j) * unit * unit : W{}; });
        bool is_sound = this->decompose();
        this->take_root(is_sound);
        is_sound &= this->restore(frobenius_norm<Crew>(n, n, this->error));
        double residual = 0;
        if (batch.outcomes.residual) {
            this->load(item, spare);
            const auto a = [&](int i, int j) { return spare(i, j) * unit * unit; };
            residual =
                misfit_of_product<Crew>(n, n, n, t, t, a) / abs2(frobenius_norm<Crew>(n, n, t));
        }
        this->assign(t, [&](int i, int j) { return t(i, j) * inverse_of_scale(unit); });
        is_sound &= this->store(item, is_taken);
        return {is_sound ? BSV_OK : BSV_INACCURATE, residual};
    }
};

} // namespace bsv

cudaError_t bsv_launch_sqrtm(const bsv_crew_batch *batch, bsv_crew_needs *needs,
                             cudaStream_t stream) {
    return bsv::launch_schur_function<bsv::RootSolver>(*batch, needs, stream);
}
