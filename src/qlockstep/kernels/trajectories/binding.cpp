#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include "dense/binding/gate_list.h"
#include "trajectories/sampler.h"

namespace qlockstep {
namespace {

using namespace nb::literals;
using namespace trajectories;
using Operators = nb::ndarray<const std::complex<double>, nb::ndim<3>, nb::c_contig, nb::device::cpu>;

Memory memory_of(const nb::bytes& bytes, const Circuit& circuit) {
    require(bytes.size() == circuit.memory_bytes, "a memory has the wrong size");
    return {bytes.c_str(), bytes.size()};
}

// A state that an object of engines/trajectories/device.py holds. Only the calling thread uses it.
template <class Real>
class DeviceState final : public HeldState<Real> {
  public:
    explicit DeviceState(nb::handle make) {
        const nb::gil_scoped_acquire gil;
        try {
            held_ = make();
        } catch (nb::python_error& error) {
            if (error.matches(PyExc_MemoryError)) throw std::bad_alloc();
            throw;
        }
    }
    ~DeviceState() override {
        const nb::gil_scoped_acquire gil;
        held_.reset();
    }

    void clear(Team&) override { call("clear"); }
    void copy(HeldState<Real>& from, Team&) override { call("copy", static_cast<DeviceState&>(from).held_); }
    void run(Runnable<Real>& program, Team&, TileBuffers&) override { call("run", program.program()); }
    State<Real> on_host() override {
        const nb::gil_scoped_acquire gil;
        const auto array = nb::cast<Vector<std::complex<Real>>>(held_.attr("on_host")(), false);
        return {reinterpret_cast<Amplitude<Real>*>(array.data()), lowest(array.size())};
    }

  private:
    void call(const char* method, const auto&... arguments) {
        const nb::gil_scoped_acquire gil;
        held_.attr(method)(arguments...);
    }

    nb::object held_;
};

class NoisyCircuit {
  public:
    NoisyCircuit(int num_qubits, std::size_t memory_bytes) : circuit_{num_qubits, memory_bytes} {
        require(num_qubits >= 0 && num_qubits <= kMaxQubits, "too many qubits");
    }

    void add_paulis(const std::vector<double>& ends, const std::vector<Mask>& x_masks, const std::vector<Mask>& z_masks,
                    int width) {
        require(!ends.empty() && ends.size() == x_masks.size(), "each product has a probability");
        Channel& channel = add_channel(std::min(ends.back(), 1.0), width);
        channel.ends = ends;
        for (const auto [x, z] : checked_paulis(x_masks, z_masks, width)) channel.paulis.push_back({x, z});
    }

    void add_operators(double rate, const Operators& operators) {
        const std::size_t size = operators.shape(1);
        require(operators.shape(0) && std::has_single_bit(size) && size == operators.shape(2), "operators are square");
        Channel& channel = add_channel(rate, lowest(size));
        const auto* matrix = reinterpret_cast<const Complex*>(operators.data());
        for (std::size_t each = 0; each < operators.shape(0); each++, matrix += size * size) {
            std::vector<Complex> effect(size * size);
            for (std::size_t i = 0; i < size * size; i++) {
                for (std::size_t k = 0; k < size; k++)
                    effect[i] = effect[i] + conjugate(matrix[k * size + i / size]) * matrix[k * size + i % size];
                channel.reads_populations_only &= i % (size + 1) == 0 || effect[i] == Complex{};
            }
            channel.operators.push_back({{matrix, matrix + size * size}, std::move(effect)});
        }
    }

    void add_site(std::size_t gate, std::size_t channel, const std::vector<std::uint8_t>& targets, bool has_gate,
                  std::ptrdiff_t clbit) {
        require(channel < widths_.size() && std::size_t(widths_[channel]) == targets.size(), "no such channel");
        Mask qubits = 0;
        for (const int target : targets) qubits |= target < circuit_.num_qubits ? bit(target) : 0;
        require(std::size_t(count(qubits)) == targets.size(), "a site's qubits are not distinct bits of the state");
        if (clbit >= 0) require_clbit(clbit);
        require(gate >= least_gate_, "sites are out of order");
        least_gate_ = gate + has_gate;
        circuit_.sites.push_back({gate, channel, targets, has_gate, clbit});
    }

    // It takes the gates and the sites since the last one.
    void add_segment(std::size_t end_gate) {
        require(end_gate >= least_gate_, "segments are out of order");
        trajectories::Step segment{trajectories::Step::kSegment, first_gate_, end_gate, first_site_, {1}};
        for (; first_site_ < circuit_.sites.size(); first_site_++) {
            require(segment.survival.back() > 0, "a certain event must end its segment");
            const double rate = circuit_.channels[circuit_.sites[first_site_].channel].rate;
            segment.survival.push_back(segment.survival.back() * (1 - rate));
        }
        first_gate_ = least_gate_ = end_gate;
        add_step(std::move(segment), false);
    }

    void add_misreading(const std::vector<std::size_t>& clbits, const std::vector<double>& ends, bool is_final) {
        require(clbits.size() < 16 && ends.size() == bit(2 * int(clbits.size())), "a matrix does not fit its clbits");
        for (const std::size_t clbit : clbits) require_clbit(clbit);
        add_step({.kind = trajectories::Step::kMisread, .misreading = {clbits, ends}}, is_final);
    }

    void add_classical(const nb::bytes& reads, const nb::bytes& writes, bool starts_turns) {
        add_step({.kind = trajectories::Step::kClassical,
                  .reads = memory_of(reads, circuit_),
                  .writes = memory_of(writes, circuit_),
                  .starts_turns = starts_turns},
                 false);
    }

    void add_final_measurement(std::size_t qubit, std::size_t clbit) {
        require_clbit(clbit);
        add_step({.kind = trajectories::Step::kFinalMeasurement,
                  .qubit = std::min<std::size_t>(qubit, kMaxQubits),
                  .clbit = clbit},
                 true);
    }

    const Circuit& circuit() const { return circuit_; }

    std::vector<Gate> gates(const GateList& list, std::span<const double> angles) const {
        require(list.num_qubits() == circuit_.num_qubits && list.size() == least_gate_,
                "the gates are another circuit's");
        std::vector<Gate> gates = list.with_angles(angles);
        for (const Site& site : circuit_.sites) {
            if (site.has_gate) gates[site.gate].is_mild = circuit_.channels[site.channel].rate <= kMildRate;
        }
        return gates;
    }

  private:
    // An operator that acts unless an event this rare comes up shrinks no state by more than a tenth.
    static constexpr double kMildRate = 0.1;

    Channel& add_channel(double rate, int width) {
        require(rate >= 0 && rate <= 1 && width > 0 && width <= kMaxQubits, "no such rate or width");
        widths_.push_back(width);
        return circuit_.channels.emplace_back(Channel{rate});
    }

    void add_step(trajectories::Step step, bool is_final) {
        require(is_final || circuit_.tail == circuit_.steps.size(), "final steps come last");
        circuit_.steps.push_back(std::move(step));
        circuit_.tail += !is_final;
    }

    void require_clbit(std::size_t clbit) const { require(clbit / 8 < circuit_.memory_bytes, "no such clbit"); }

    Circuit circuit_;
    std::vector<int> widths_;
    std::size_t first_gate_ = 0, least_gate_ = 0, first_site_ = 0;
};

// Sorted, with each memory spelt as `columns` say: a clbit, or -1 for a space.
nb::dict keyed(const Outputs& outputs, const std::vector<std::ptrdiff_t>& columns) {
    std::vector<std::pair<std::string, std::uint64_t>> rows;
    for (const auto& [memory, tally] : outputs.counts) {
        std::string& key = rows.emplace_back("", tally).first;
        for (const std::ptrdiff_t clbit : columns) key += clbit < 0 ? ' ' : "01"[clbit_of(memory, clbit)];
    }
    std::ranges::sort(rows);
    nb::dict counts;
    for (std::size_t i = 0; i < rows.size(); i++) {
        if (i + 1 < rows.size() && rows[i + 1].first == rows[i].first) {
            rows[i + 1].second += rows[i].second;
        } else {
            counts[nb::str(rows[i].first.c_str())] = rows[i].second;
        }
    }
    return counts;
}

// `run` is a `Run` of engines/trajectories/job.py.
template <class Real>
nb::tuple run_with(const NoisyCircuit& noisy, const GateList& list, nb::handle run) {
    const auto field = [&]<class T>(const char* name, T) { return nb::cast<T>(run.attr(name)); };
    const Circuit& circuit = noisy.circuit();
    const auto angles = field("angles", Vector<const double>{});
    const std::vector<Gate> gates = noisy.gates(list, {angles.data(), angles.size()});
    const std::vector<Pauli> products = checked_paulis(field("x_masks", std::vector<Mask>{}),
                                                       field("z_masks", std::vector<Mask>{}), circuit.num_qubits);
    const auto columns = field("columns", std::vector<std::ptrdiff_t>{});
    for (const std::ptrdiff_t clbit : columns)
        require(clbit < std::ptrdiff_t(8 * circuit.memory_bytes), "no such clbit");
    const nb::object simd = run.attr("simd"), new_device_state = run.attr("new_device_state"),
                     decide = run.attr("decide"), progress = run.attr("progress");
    const TargetLoops& loops = loops_named(nb::cast<std::string_view>(simd));
    const Request request{field("shots", Mask{}),
                          products,
                          field("batches", std::size_t{}),
                          field("rank", Mask{}),
                          field("ranks", Mask{}),
                          field("walks", int{}),
                          field("states_each", std::size_t{})};
    require(request.batches && request.ranks && request.walks > 0 && request.states_each, "a count is not positive");
    const Surroundings<Real> around{
        circuit,
        gates,
        field("seed", Mask{}),
        field("max_turns", Mask{}),
        loops,
        [&]() -> std::unique_ptr<HeldState<Real>> {
            if (new_device_state.is_none()) return new_host_state<Real>(circuit.num_qubits, loops);
            return std::make_unique<DeviceState<Real>>(new_device_state);
        },
        [&](std::size_t step, const Memory& memory, bool has_too_many_turns) {
            const nb::gil_scoped_acquire gil;
            const nb::object answer = decide(step, nb::bytes(memory.data(), memory.size()), has_too_many_turns);
            return Decision{nb::cast<std::size_t>(answer[0]), memory_of(nb::cast<nb::bytes>(answer[1]), circuit)};
        }};
    std::atomic<double> done = 0;
    Outputs outputs = with_team(
        field("threads", int{}), [&](Team& team) { return sample(around, request, team, done); },
        [&] {
            if (!progress.is_none()) progress(std::min(done / double(request.shots), 1.0));
        });
    return nb::make_tuple(keyed(outputs, columns), to_numpy(std::move(outputs.sums)));
}

}  // namespace

void bind_trajectories(nb::module_& module) {
    nb::class_<NoisyCircuit>(module, "NoisyCircuit")
        .def(nb::init<int, std::size_t>(), "num_qubits"_a, "memory_bytes"_a)
        .def("add_paulis", &NoisyCircuit::add_paulis)
        .def("add_operators", &NoisyCircuit::add_operators)
        .def("add_site", &NoisyCircuit::add_site)
        .def("add_segment", &NoisyCircuit::add_segment)
        .def("add_misreading", &NoisyCircuit::add_misreading)
        .def("add_classical", &NoisyCircuit::add_classical)
        .def("add_final_measurement", &NoisyCircuit::add_final_measurement)
        .def("run", [](const NoisyCircuit& noisy, const GateList& gates, bool single, nb::handle run) {
            return (single ? run_with<float> : run_with<double>)(noisy, gates, run);
        });
    module.attr("MEAN_BITS") = kMeanBits;
    module.attr("WALK_BYTES") = 2 * kKeptProgramBytes;
    module.attr("SHOTS_PER_ROUND") = kShotsPerRound;
}

}  // namespace qlockstep
