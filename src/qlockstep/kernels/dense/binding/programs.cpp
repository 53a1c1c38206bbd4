#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include <algorithm>
#include <numeric>

#include "dense/binding/gate_list.h"
#include "dense/cpu/run.h"
#include "dense/cpu/targets.h"
#include "dense/cuda/launches.h"

namespace qlockstep {
namespace {

using namespace nb::literals;

Program compile_list(const GateList& list, const Vector<const double>& angles, Mask live, bool single) {
    const WithoutGil released;
    return list.compile({angles.data(), angles.size()}, live, single, [&] { released.with_gil(check_signals); });
}

Program compile_gates(const nb::list& gates, nb::handle positions, int num_qubits, Mask live, bool single) {
    return compile_list(GateList(gates, positions, num_qubits), {}, live, single);
}

void run_program(const Program& program, const StateArray& array, std::string_view simd, int threads,
                 nb::handle progress, const Slice* part) {
    const TargetLoops& loops = loops_named(simd);
    const Slice slice = part ? *part : Slice{};
    double done = 0;
    with_state(array, [&]<class Real>(State<Real> state) {
        require(state.num_qubits + count(slice.fixed.qubits) == program.num_qubits &&
                    (sizeof(Real) == 4) == (program.precision == Precision::kSingle),
                "the program was compiled for another state");
        with_team(
            threads, [&](Team& team) { run(program, state, {&loops, false, slice}, team, done); },
            [&] {
                if (!progress.is_none()) progress(done);
            });
    });
}

template <auto kMeasure>
double total_over_passes(const Program& program) {
    double total = 0;
    for (const Pass& pass : program.passes) total += std::invoke(kMeasure, pass);
    return total;
}

}  // namespace

void bind_programs(nb::module_& module) {
    nb::class_<Program>(module, "Program")
        .def_ro("live_after", &Program::live_after)
        .def_prop_ro("passes", [](const Program& program) { return program.passes.size(); })
        .def_prop_ro("steps", [](const Program& program) { return program.steps.size(); })
        .def_prop_ro("multiply_adds", total_over_passes<&Pass::multiply_adds>)
        .def_prop_ro("amplitudes_moved", total_over_passes<&Pass::amplitudes>);
    module.def("simd_levels", [] {
        std::vector<std::string_view> names;
        for (const SimdLevel& level : simd_levels()) names.push_back(level.name);
        return names;
    });
    nb::class_<GateList>(module, "GateList")
        .def(nb::init<const nb::list&, nb::handle, int>(), "gates"_a, "positions"_a, "num_qubits"_a)
        .def("compile", compile_list, "angles"_a, "live"_a, "single"_a);
    module.def("compile_gates", compile_gates, "gates"_a, "positions"_a, "num_qubits"_a, "live"_a, "single"_a);
    module.def("run_program", run_program, "program"_a, "state"_a.noconvert(), "simd"_a, "threads"_a,
               "progress"_a.none(), "part"_a.none() = nb::none());

    nb::class_<Launch>(module, "Launch")
        .def_ro("kernel", &Launch::kernel)
        .def_ro("blocks", &Launch::blocks)
        .def_ro("threads", &Launch::threads)
        .def_ro("shared_bytes", &Launch::shared_bytes)
        .def_prop_ro("arguments",
                     [](const Launch& launch) { return nb::bytes(launch.arguments.data(), launch.arguments.size()); });
    nb::class_<GpuLowering>(module, "GpuLowering")
        .def(nb::init<const Program&, std::size_t, bool, bool, const Slice*>(), "program"_a, "shared_bytes"_a,
             "step_by_step"_a = false, "generic_matrices"_a = false, "part"_a.none() = nb::none(),
             nb::keep_alive<1, 2>())
        .def_prop_ro("done", &GpuLowering::done)
        .def("next_batch", [](GpuLowering& lowering) {
            Batch batch = (WithoutGil(), lowering.next_batch());
            return nb::make_tuple(batch.launches, to_numpy(std::move(batch.data)), batch.scratch_bytes);
        });
    module.attr("MIN_GPU_QUBITS") = kMinTileBits;
    module.attr("BLOCK_BITS") = kBlockBits;
    module.def("workspace_bytes", workspace_bytes, "num_qubits"_a, "threads"_a);
}

}  // namespace qlockstep
