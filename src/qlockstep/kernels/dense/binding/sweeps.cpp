// One list of gates under many sets of angles, a set to a thread.
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include "dense/binding/gate_list.h"
#include "dense/cpu/run.h"

namespace qlockstep {
namespace {

using namespace nb::literals;
using AngleSets = nb::ndarray<const double, nb::ndim<2>, nb::c_contig, nb::device::cpu>;

// Compiling a gate takes about as long as handling this many amplitudes.
constexpr double kCostPerGate = 1 << 9;

template <class Real>
void run_one(const Program& program, const PauliPlan& paulis, const TargetLoops& loops, Team& alone, double* means) {
    const Pages memory(sizeof(Amplitude<Real>) << program.num_qubits);
    const State<Real> state{static_cast<Amplitude<Real>*>(memory.data()), program.num_qubits};
    state[0] = {1, 0};
    double done = 0;
    run(program, state, {&loops}, alone, done);
    paulis.evaluate(state, loops.paulis, alone, means);
}

auto expectations_of_each(const GateList& list, const AngleSets& sets, const std::vector<Mask>& x_masks,
                          const std::vector<Mask>& z_masks, bool single, std::string_view simd, int threads) {
    const TargetLoops& loops = loops_named(simd);
    const std::vector<Pauli> products = checked_paulis(x_masks, z_masks, list.num_qubits());
    const std::size_t num_sets = sets.shape(0), width = sets.shape(1);
    std::vector<double> means(num_sets * products.size());
    with_team(threads, [&](Team& team) {
        const PauliPlan paulis(products, list.num_qubits());
        const double cost = double(num_sets * list.size()) * (kCostPerGate + double(bit(list.num_qubits())) / 4);
        team.for_each(num_sets, cost, [&](std::size_t set, int worker) {
            // The team has its own error by then, and reports that one.
            const auto poll = [&] { require(!team.should_stop(worker), "stopped"); };
            const Program program = list.compile({sets.data() + set * width, width}, 0, single, poll);
            Team alone(1, poll);
            (single ? run_one<float> : run_one<double>)(program, paulis, loops, alone,
                                                        means.data() + set * products.size());
        });
    });
    return to_numpy(std::move(means));
}

}  // namespace

void bind_sweeps(nb::module_& module) {
    module.def("expectations_of_each", expectations_of_each, "gates"_a, "angle_sets"_a, "x_masks"_a, "z_masks"_a,
               "single"_a, "simd"_a, "threads"_a);
}

}  // namespace qlockstep
