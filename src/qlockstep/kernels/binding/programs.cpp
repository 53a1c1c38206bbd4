#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include <algorithm>
#include <numeric>

#include "binding/binding.h"
#include "cpu/run.h"
#include "cpu/targets.h"
#include "gpu/launches.h"

namespace qlockstep {
namespace {

using namespace nb::literals;

// Reads the tuples of circuit/gates.py. The gates point into its own storage and into the tuples' arrays.
class GateList {
  public:
    GateList(const nb::list& gates, nb::handle positions, int num_qubits)
        : positions_(positions), num_qubits_(num_qubits) {
        std::size_t num_targets = 0;
        for (const nb::handle gate : gates) num_targets += nb::cast<nb::tuple>(nb::cast<nb::tuple>(gate)[1]).size();
        targets_.reserve(num_targets);
        gates_.reserve(gates.size());
        for (const nb::handle gate : gates) read(nb::borrow<nb::tuple>(gate));
    }

    std::span<const Gate> gates() const { return gates_; }

  private:
    using Entries = nb::ndarray<const std::complex<double>, nb::c_contig, nb::device::cpu>;

    void read(const nb::tuple& fields) {
        const long kind = PyLong_AsLong(nb::handle(fields[0]).ptr());
        require(kind >= 0 && kind <= long(GateKind::kDiagonal), "unknown gate kind");
        Gate gate{GateKind(kind)};
        used_ = 0;
        const std::size_t first = targets_.size();
        for (const nb::handle qubit : nb::borrow<nb::tuple>(fields[1])) targets_.push_back(std::uint8_t(place(qubit)));
        gate.targets = std::span(targets_).subspan(first);
        for (const nb::handle qubit : nb::cast<nb::tuple>(fields[3])) gate.controls.values |= bit(place(qubit));
        gate.controls.qubits = gate.controls.values;
        for (const nb::handle qubit : nb::cast<nb::tuple>(fields[4])) gate.controls.qubits |= bit(place(qubit));
        const int width = int(gate.targets.size());
        if (gate.kind >= GateKind::kMatrix) {
            const Entries& array = arrays_.emplace_back(nb::cast<Entries>(fields[2], false));
            const bool is_matrix = gate.kind == GateKind::kMatrix;
            require(!is_matrix || width <= kMaxMatrixBits, "a matrix is too wide");
            require(width > 0 && array.size() == bit(is_matrix ? 2 * width : width),
                    "an array does not fit its targets");
            gate.entries = {reinterpret_cast<const Complex*>(array.data()), array.size()};
        } else {
            require(width == (gate.kind >= GateKind::kSwap ? 2 : kind > 0), "a gate has the wrong number of targets");
            const auto angles = nb::cast<nb::tuple>(fields[2]);
            require(angles.size() <= gate.angles.size(), "a gate has too many angles");
            for (std::size_t i = 0; i < angles.size(); i++) {
                gate.angles[i] = nb::cast<double>(angles[i]);
                require(std::abs(gate.angles[i]) < 0x1p50, "an angle is too large");
            }
        }
        gates_.push_back(gate);
        if (gates_.size() % 4096 == 0) check_signals();
    }

    int place(nb::handle qubit) {
        const int position = nb::cast<int>(positions_[qubit]);
        require(position >= 0 && position < num_qubits_ && !(used_ & bit(position)),
                "a gate's qubits are not distinct bits of the state");
        used_ |= bit(position);
        return position;
    }

    nb::handle positions_;
    int num_qubits_;
    Mask used_ = 0;
    std::vector<std::uint8_t> targets_;
    std::vector<Entries> arrays_;
    std::vector<Gate> gates_;
};

Program compile_gates(const nb::list& gates, nb::handle positions, int num_qubits, Mask live, bool single) {
    require(num_qubits >= 0 && num_qubits <= kMaxQubits && within(live, bits_below(num_qubits)), "too many qubits");
    const GateList list(gates, positions, num_qubits);
    const WithoutGil released;
    return compile(list.gates(), num_qubits, live, single ? Precision::kSingle : Precision::kDouble,
                   [&] { released.with_gil(check_signals); });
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
            return nb::make_tuple(batch.launches, to_numpy(std::move(batch.data)));
        });
    module.attr("MIN_GPU_QUBITS") = kMinTileBits;
    module.attr("BLOCK_BITS") = kBlockBits;
    module.def("workspace_bytes", workspace_bytes, "num_qubits"_a, "threads"_a);
}

}  // namespace qlockstep
