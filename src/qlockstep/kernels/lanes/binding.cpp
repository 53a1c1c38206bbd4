// _native.pyi describes these classes.
#include <nanobind/stl/map.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include "dense/binding/gate_list.h"
#include "lanes/cpu/run.h"
#include "lanes/cpu/slopes.h"
#include "lanes/portable/classical.h"

namespace qlockstep::lanes {
namespace {

using namespace nb::literals;
using Values = Vector<const double>;
using ValueSets = nb::ndarray<const double, nb::ndim<2>, nb::c_contig, nb::device::cpu>;
using Indices = Vector<const std::int64_t>;
using Results = nb::ndarray<double, nb::c_contig, nb::device::cpu>;
using Operators = nb::ndarray<const std::complex<double>, nb::ndim<3>, nb::c_contig, nb::device::cpu>;

// `work(team, done)` keeps the share that is done up to date.
template <class Work>
void with_progress(int threads, nb::handle progress, Work work) {
    double done = 0;
    const auto report = [&] {
        if (!progress.is_none()) progress(done);
    };
    with_team(
        threads,
        [&](Team& team) {
            work(team, done);
            team.stop_if_asked();
        },
        report);
}

const double* slots_for(const Program& program, const Values& values) {
    require(values.size() >= program.num_slots, "an open angle has no value");
    return values.data();
}

void add_gates(Builder& builder, const nb::list& gates, nb::handle positions, int num_qubits) {
    GateList(gates, positions, num_qubits).for_each([&](const Gate& gate, const Slots& slots) {
        require(gate.kind < GateKind::kEvolution, "a flat program has no evolutions");
        require(gate.kind != GateKind::kMatrix || gate.targets.size() <= kMaxMatrixQubits, "a matrix is too wide");
        builder.add_gate(gate, slots);
    });
}

void add_operators(Builder& builder, double rate, const std::vector<std::uint8_t>& targets, const Operators& all) {
    const std::size_t size = bit(int(targets.size()));
    require(targets.size() <= kMaxMatrixQubits && all.size() && all.shape(1) == size && all.shape(2) == size,
            "the operators do not fit their targets");
    builder.add_operators(rate, targets, {reinterpret_cast<const Complex*>(all.data()), all.size()});
}

// From the (re, im) pairs before the global phase, to the means and to the state if there is an array for it.
nb::list outputs_of(const Program& program, const double* slots, const Means* means, nb::handle array,
                    std::string_view simd, int threads, nb::handle progress, double* pairs) {
    const PauliLoops& wide_loops = loops_named(simd).paulis;
    const Loops& loops = loops_of(simd);
    require(program.first_own_step == program.steps.size(), "the program has steps of shots");
    require(!means || means->num_qubits() == program.num_qubits, "the products are for another state");
    std::vector<double> values(means ? means->size() : 0);
    std::optional<Room> own;
    with_progress(threads, progress, [&](Team& team, double& done) {
        const Worker worker{team, 0, &done};
        if (!pairs) pairs = own.emplace(Filled(program, slots, loops).shared_state(worker)).data();
        if (means) means->of_state(pairs, loops, wide_loops, worker, values.data());
    });
    if (!array.is_none()) {
        with_state(nb::cast<StateArray>(array, false), [&](auto state) {
            require(state.num_qubits >= int(program.num_qubits), "the array is too short");
            write_state(program, slots, loops, pairs, state.amplitudes);
        });
    }
    return nb::borrow<nb::list>(nb::cast(values));
}

nb::list run(const Program& program, const Values& values, const Means* means, nb::handle state, std::string_view simd,
             int threads, nb::handle progress) {
    return outputs_of(program, slots_for(program, values), means, state, simd, threads, progress, nullptr);
}

nb::list finish(const Program& program, const Values& values, const Means* means, nb::handle state,
                std::string_view simd, const Vector<double>& pairs) {
    require(pairs.size() == 2 * bit(program.num_qubits), "the pairs are of another state");
    return outputs_of(program, slots_for(program, values), means, state, simd, 1, nb::none(), pairs.data());
}

auto means_of_each(const Program& program, const ValueSets& sets, const Means& means, std::string_view simd,
                   int threads, nb::handle progress) {
    const PauliLoops& wide_loops = loops_named(simd).paulis;
    require(sets.shape(1) >= program.num_slots, "an open angle has no value");
    require(program.first_own_step == program.steps.size(), "the program has steps of shots");
    require(means.num_qubits() == program.num_qubits, "the products are for another state");
    std::vector<double> values(sets.shape(0) * means.size());
    with_progress(threads, progress, [&](Team& team, double& done) {
        means.of_sets(program, sets.data(), sets.shape(1), sets.shape(0), loops_of(simd), wide_loops, team, done,
                      values.data());
    });
    return to_numpy(std::move(values));
}

void run_slopes(const Slopes& slopes, const ValueSets& sets, const Indices& starts, const Indices& members,
                const Values& weights, const Results& means, const Results& by_slot, std::string_view simd, int threads,
                nb::handle progress) {
    const PauliLoops& wide_loops = loops_named(simd).paulis;
    const Sums sums{{starts.data(), starts.size()}, {members.data(), members.size()}, weights.data()};
    require(sets.shape(1) >= slopes.program().num_slots, "an open angle has no value");
    require(starts.size() && starts(0) == 0 && std::ranges::is_sorted(sums.starts) &&
                std::size_t(sums.starts.back()) == members.size() && weights.size() == members.size() &&
                std::ranges::all_of(sums.members, [&](std::size_t member) { return member < slopes.products(); }),
            "the sums do not fit the products");
    require(means.size() == sets.shape(0) * slopes.products() && by_slot.size() == sets.size() * sums.size(),
            "the results do not fit their arrays");
    const SlopeRequest request{sets.data(), sets.shape(1), sets.shape(0), sums, means.data(), by_slot.data()};
    with_progress(threads, progress,
                  [&](Team& team, double& done) { slopes.run(request, loops_of(simd), wide_loops, team, done); });
}

bool add_shots(const Program& program, const Values& values, Bits key, Bits first, Bits count, Tallies& tallies,
               std::string_view simd, int threads, nb::handle progress) {
    loops_named(simd);
    const double* const slots = slots_for(program, values);
    bool is_done = false;
    with_progress(threads, progress, [&](Team& team, double& done) {
        is_done = run_shots(program, slots, loops_of(simd), key, first, count, team, done, tallies);
    });
    return is_done;
}

nb::dict counts_of(const Tallies& tallies) {
    nb::dict counts;
    tallies.for_each(
        [&](std::string_view key, std::uint64_t shots) { counts[nb::str(key.data(), key.size())] = shots; });
    return counts;
}

nb::tuple arrays_of(const Program& program, const Values& values, std::string_view simd) {
    loops_named(simd);
    const Filled filled(program, slots_for(program, values), loops_of(simd));
    const auto bytes = []<class T>(const T* data, std::size_t size) { return nb::bytes(data, size * sizeof(T)); };
    const Steps steps = filled.steps();
    return nb::make_tuple(bytes(steps.steps, steps.size), bytes(steps.numbers, program.numbers.size()),
                          bytes(steps.code, program.code.size()), bytes(steps.matrices, 8 * program.steps.size()));
}

}  // namespace
}  // namespace qlockstep::lanes

void qlockstep::bind_lanes(nb::module_& module) {
    using namespace lanes;
    module.attr("LANE_MATRIX_QUBITS") = kMaxMatrixQubits;
    module.attr("LANE_OPERANDS") = kMaxOperands;
    module.attr("LANE_ROUND_BYTES") = kRoundBytes;
    nb::class_<Builder>(module, "LaneBuilder")
        .def("__init__",
             [](Builder* self, int num_qubits, unsigned memory_words) {
                 require(num_qubits >= 0 && num_qubits <= lanes::kMaxQubits, "too many qubits");
                 new (self) Builder(num_qubits, memory_words);
             })
        .def("add_gates", add_gates)
        .def("add_barrier", &Builder::add_barrier)
        .def("add_measurement", &Builder::add_measurement)
        .def("add_reset", &Builder::add_reset)
        .def("add_sample", &Builder::add_sample)
        .def("add_copy", &Builder::add_copy)
        .def("add_paulis",
             [](Builder& self, const std::vector<double>& ends, const std::vector<unsigned>& x_masks,
                const std::vector<unsigned>& z_masks) {
                 require(!ends.empty() && x_masks.size() == ends.size() && z_masks.size() == ends.size(),
                         "each product has two masks");
                 self.add_paulis(ends, x_masks, z_masks);
             })
        .def("add_operators", add_operators)
        .def("add_misreading",
             [](Builder& self, const Code& clbits, const std::vector<double>& ends) {
                 require(ends.size() == bit(2 * int(clbits.size())), "the chances do not fit the clbits");
                 self.add_misreading(clbits, ends);
             })
        .def("add_store", &Builder::add_store)
        .def("add_branch", &Builder::add_branch)
        .def("add_label", &Builder::add_label)
        .def("add_loop_label", &Builder::add_loop_label)
        .def("add_turn", &Builder::add_turn)
        .def("finish", &Builder::finish);
    nb::class_<Means>(module, "LaneMeans")
        .def("__init__",
             [](Means* self, const std::vector<Mask>& x_masks, const std::vector<Mask>& z_masks, int num_qubits) {
                 new (self) Means(checked_paulis(x_masks, z_masks, num_qubits), num_qubits);
             });
    nb::class_<Slopes>(module, "LaneSlopes")
        .def(
            "__init__",
            [](Slopes* self, const lanes::Program& program, const Means& means) {
                require(program.first_own_step == program.steps.size(), "the program has steps of shots");
                require(means.num_qubits() == program.num_qubits, "the products are for another state");
                new (self) Slopes(program, means);
            },
            nb::keep_alive<1, 2>(), nb::keep_alive<1, 3>())
        .def("run", run_slopes, "angle_sets"_a, "starts"_a, "products"_a, "weights"_a, "means"_a.noconvert(),
             "by_slot"_a.noconvert(), "simd"_a, "threads"_a, "progress"_a.none());
    nb::class_<Tallies>(module, "LaneTallies")
        .def(nb::init<std::vector<long long>, unsigned>())
        .def("add", [](Tallies& self, const Vector<Bits>& memories) { self.add({memories.data(), memories.size()}); })
        .def("counts", counts_of);
    nb::class_<lanes::Program>(module, "LaneProgram")
        .def_ro("num_qubits", &lanes::Program::num_qubits)
        .def_ro("memory_words", &lanes::Program::memory_words)
        .def_ro("multiply_adds", &lanes::Program::multiply_adds)
        .def_prop_ro("steps", [](const lanes::Program& self) { return self.steps.size(); })
        .def("run", lanes::run, "angles"_a, "means"_a.none(), "state"_a.none(), "simd"_a, "threads"_a,
             "progress"_a.none())
        .def("finish", finish, "angles"_a, "means"_a.none(), "state"_a.none(), "simd"_a, "pairs"_a)
        .def("means_of_each", means_of_each, "angle_sets"_a, "means"_a, "simd"_a, "threads"_a, "progress"_a.none())
        .def("add_shots", add_shots, "angles"_a, "key"_a, "first"_a, "count"_a, "tallies"_a, "simd"_a, "threads"_a,
             "progress"_a.none())
        .def("arrays", arrays_of);
}
