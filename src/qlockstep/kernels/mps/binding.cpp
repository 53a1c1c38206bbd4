// The module `_mps`. _mps.pyi describes it.
#include "common/binding.h"

#include <nanobind/stl/array.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include <algorithm>
#include <complex>

#include "mps/algebra/singular.h"
#include "mps/readings.h"
#include "mps/run.h"

namespace qlockstep::mps {
namespace {

using Entries = nb::ndarray<const std::complex<double>, nb::c_contig, nb::device::cpu>;
using Positions = std::vector<int>;

constexpr long kChannelKind = long(GateKind::kEvolution) + 1;
constexpr std::size_t kMostEntryBits = 24;

std::span<const Complex> entries_of(const Entries& array) {
    return {reinterpret_cast<const Complex*>(array.data()), array.size()};
}

auto complex_array(const std::vector<Complex>& values) {
    std::vector<std::complex<double>> converted;
    for (const auto [re, im] : values) converted.emplace_back(re + 0.0, im + 0.0);
    return to_numpy(std::move(converted));
}

const Loops& loops_named(std::string_view simd) {
    static const auto levels = simd_levels();
    const auto level = std::ranges::find(levels, simd, [](const auto& own) { return own.first; });
    require(level != levels.end(), "this CPU lacks that instruction set");
    return *level->second;
}

void require_distinct(Positions positions, int size) {
    std::ranges::sort(positions);
    require(positions.empty() || (positions.front() >= 0 && positions.back() < size), "the state has no such qubit");
    require(std::ranges::adjacent_find(positions) == positions.end(), "the qubits are not distinct");
}

void require_entries(std::size_t entries, std::size_t bits) {
    require(bits && bits <= kMostEntryBits && entries == std::size_t(1) << bits, "an array does not fit its qubits");
}

// Reads the tuples of circuit/gates.py. The gates point into the tuples' arrays.
struct BoundCircuit {
    Circuit circuit;
    std::vector<Entries> arrays;
    int qubits, slots = 0;

    BoundCircuit(int qubits, bool relabels) : circuit{.relabels = relabels}, qubits(qubits) {}

    std::size_t add_gates(const nb::list& gates, const nb::dict& positions, nb::handle channel_number) {
        for (const nb::handle fields : gates) {
            const long kind = nb::cast<long>(nb::int_(fields[0]));
            require(kind >= 0 && kind <= kChannelKind && kind != long(GateKind::kEvolution), "unknown gate kind");
            Gate gate{kind == kChannelKind ? GateKind::kMatrix : GateKind(kind)};
            Positions all;
            for (const auto& [field, own] :
                 {std::pair{1, &gate.targets}, {3, &gate.controls}, {4, &gate.open_controls}}) {
                for (const nb::handle qubit : fields[field])
                    own->push_back(all.emplace_back(nb::cast<int>(positions[qubit])));
            }
            require_distinct(std::move(all), qubits);
            const std::size_t width = gate.targets.size();
            if (kind == kChannelKind) {
                gate.channel = nb::cast<int>(channel_number(fields[2]));
                for (const auto& own : circuit.channels.at(gate.channel).operators)
                    require_entries(own.size(), 2 * width);
                require(width <= 64, "a channel is too wide");
            } else if (gate.kind >= GateKind::kMatrix) {
                gate.entries = entries_of(arrays.emplace_back(nb::cast<Entries>(fields[2], false)));
                require_entries(gate.entries.size(), gate.kind == GateKind::kMatrix ? 2 * width : width);
            } else {
                require(width == (gate.kind >= GateKind::kSwap ? 2u : kind > 0),
                        "a gate has the wrong number of targets");
                read_angles(fields[2], gate);
            }
            circuit.gates.push_back(std::move(gate));
            if (circuit.gates.size() % 4096 == 0) check_signals();
        }
        return circuit.gates.size();
    }

    void read_angles(nb::handle angles, Gate& gate) {
        std::size_t index = 0;
        for (const nb::handle angle : angles) {
            if (PyFloat_Check(angle.ptr()) || !nb::hasattr(angle, "slot")) {
                gate.angles.at(index++) = nb::cast<double>(angle);
            } else {
                slots = std::max(slots, 1 + (gate.slots.at(index++) = nb::cast<int>(angle.attr("slot"))));
            }
        }
    }

    std::size_t add_paulis(std::vector<double> ends, std::vector<std::pair<std::uint64_t, std::uint64_t>> paulis) {
        require(!ends.empty() && ends.size() == paulis.size(), "each product has a share");
        circuit.channels.push_back({ends.back(), ends, std::move(paulis)});
        return circuit.channels.size() - 1;
    }

    std::size_t add_operators(double rate, const std::vector<Entries>& operators) {
        require(!operators.empty(), "a channel has an operator");
        Channel& channel = circuit.channels.emplace_back(Channel{rate});
        for (const Entries& own : operators)
            channel.operators.emplace_back(entries_of(own).begin(), entries_of(own).end());
        return circuit.channels.size() - 1;
    }
};

struct BoundState {
    State state;
    const Loops* loops;
    int threads;

    template <class Work>
    auto with_workers(Work work, const std::function<void()>& report = {}) {
        return with_team(threads, [&](Team& team) { return work(Workers{*loops, team}); }, report);
    }

    int site_of(int position) const {
        require_distinct({position}, state.size());
        return state.site_of(position);
    }
};

void bind_circuit(nb::module_& module) {
    nb::class_<BoundCircuit>(module, "Circuit")
        .def(nb::init<int, bool>())
        .def("add_gates", &BoundCircuit::add_gates)
        .def("add_paulis", &BoundCircuit::add_paulis)
        .def("add_operators", &BoundCircuit::add_operators)
        .def("leaders", [](const BoundCircuit& own, std::uint64_t seed, std::uint64_t first_shot, std::size_t shots,
                           bool may_part) {
            return to_numpy(with_team(1, [&](Team& team) {
                return leaders(own.circuit.gates, own.circuit.channels, seed, first_shot, shots, may_part, team);
            }));
        });
}

void bind_changes(nb::class_<BoundState>& type) {
    type.def(
        "run",
        [](BoundState& own, const BoundCircuit& gates, std::size_t first, std::size_t end, Vector<const double> angles,
           std::uint64_t seed, std::uint64_t turn, Vector<const std::int64_t> shots, Vector<std::int64_t> partings,
           nb::handle progress) {
            require(gates.qubits == own.state.size() && end <= gates.circuit.gates.size(), "the gates do not fit");
            require(angles.size() >= std::size_t(gates.slots), "an open angle has no value");
            require(shots.size() && shots.size() == partings.size(), "each shot may part");
            const History history{seed, turn, {shots.data(), shots.size()}, {partings.data(), partings.size()}};
            double done = 0;
            own.with_workers(
                [&](Workers workers) {
                    run(gates.circuit, first, end, {angles.data(), angles.size()}, history, own.state, workers, done);
                },
                [&] {
                    if (!progress.is_none()) progress(std::min(done, 1.0));
                });
        },
        nb::arg(), nb::arg(), nb::arg(), nb::arg(), nb::arg(), nb::arg(), nb::arg(), nb::arg().noconvert(),
        nb::arg().none());
    type.def("prepare", [](BoundState& own, const Positions& positions, const Entries& amplitudes) {
        require_distinct(positions, own.state.size());
        require_entries(amplitudes.size(), positions.size());
        own.with_workers([&](Workers workers) { prepare(own.state, positions, entries_of(amplitudes), workers); });
    });
    type.def("collapse", [](BoundState& own, int position, bool outcome, double weight, bool reset) {
        Single projector{};
        projector[reset ? outcome : 3 * outcome] = {1 / std::sqrt(weight), 0};
        own.with_workers(
            [&, site = own.site_of(position)](Workers workers) { own.state.apply(projector, site, workers); });
    });
}

template <class Real>
void bind_statevector(nb::class_<BoundState>& type) {
    type.def(
        "write_statevector",
        [](BoundState& own, Vector<std::complex<Real>> amplitudes) {
            require(own.state.size() < 60 && amplitudes.size() >> own.state.size(), "the array is too short");
            own.with_workers([&](Workers workers) {
                write_statevector(own.state, reinterpret_cast<Real*>(amplitudes.data()), workers);
            });
        },
        nb::arg().noconvert());
}

void bind_readings(nb::class_<BoundState>& type) {
    bind_statevector<float>(type);
    bind_statevector<double>(type);
    type.def("outcome_weights", [](BoundState& own, int position) {
        const int site = own.site_of(position);
        return own.with_workers([&](Workers workers) { return own.state.outcome_weights(site, workers); });
    });
    type.def("expectations", [](BoundState& own, std::vector<Product> products) {
        for (const Product& product : products) {
            for (const auto& [position, letter] : product)
                require(position >= 0 && position < own.state.size() && letter >= 0 && letter < 4, "no such letter");
        }
        return to_numpy(
            own.with_workers([&](Workers workers) { return expectations(own.state, std::move(products), workers); }));
    });
    type.def("reduced", [](BoundState& own, const Positions& positions, bool is_diagonal) {
        require_distinct(positions, own.state.size());
        require(positions.size() <= (is_diagonal ? 48 : 24), "too many qubits");
        return complex_array(
            own.with_workers([&](Workers workers) { return reduced(own.state, positions, is_diagonal, workers); }));
    });
    type.def("amplitudes", [](BoundState& own, nb::ndarray<const std::uint8_t, nb::ndim<2>, nb::c_contig> values) {
        require(values.shape(1) == std::size_t(own.state.size()), "each qubit has a value");
        return complex_array(own.with_workers(
            [&](Workers workers) { return amplitudes(own.state, values.data(), int(values.shape(0)), workers); }));
    });
    type.def("sample", [](BoundState& own, const Positions& positions, std::uint64_t seed, std::uint64_t place,
                          std::uint64_t first_shot, std::uint64_t shots) {
        require_distinct(positions, own.state.size());
        require(!positions.empty(), "a sample has a qubit");
        Samples samples = own.with_workers(
            [&](Workers workers) { return sample(own.state, positions, {seed, place, first_shot, shots}, workers); });
        return std::pair(to_numpy(std::move(samples.values)), to_numpy(std::move(samples.tallies)));
    });
}

void bind_state(nb::module_& module) {
    nb::class_<BoundState> type(module, "State");
    type.def("__init__", [](BoundState* own, Positions positions, double rounding, double cutoff, int max_bond,
                            int limit, double room_bytes, std::string_view simd, int threads) {
        require_distinct(positions, int(positions.size()));
        const Cuts cuts{rounding, cutoff, max_bond > 0 ? max_bond : kAnyBond, limit > 0 ? limit : kAnyBond};
        new (own) BoundState{State(std::move(positions), cuts, room_bytes), &loops_named(simd), threads};
    });
    type.def("copy", [](const BoundState& own) { return own; });
    type.def_prop_ro("bytes", [](const BoundState& own) { return own.state.bytes(); });
    type.def_prop_ro("discarded_weight", [](const BoundState& own) { return own.state.discarded(); });
    bind_changes(type);
    bind_readings(type);
}

nb::tuple singular(const Entries& array, std::string_view simd, int threads) {
    require(array.ndim() == 2 && array.shape(0) && array.shape(0) <= array.shape(1), "the matrix is not wide");
    const int rows = int(array.shape(0)), columns = int(array.shape(1));
    const Matrix matrix(rows, columns);
    for (int index = 0; index < rows * columns; index++)
        matrix.set(index / columns, index % columns, entries_of(array)[index]);
    std::vector<double> values;
    std::vector<Complex> vectors, rest;
    with_team(threads, [&, &loops = loops_named(simd)](Team& team) {
        const Workers workers{loops, team};
        const Singular found(matrix, workers);
        const Matrix left = found.left_vectors(rows, workers), right = product_of(adjoint_of(left), matrix, workers);
        values = found.values();
        for (int index = 0; index < rows * rows; index++) vectors.push_back(left.get(index / rows, index % rows));
        for (int index = 0; index < rows * columns; index++)
            rest.push_back(right.get(index / columns, index % columns));
    });
    return nb::make_tuple(complex_array(vectors), to_numpy(std::move(values)), complex_array(rest));
}

}  // namespace
}  // namespace qlockstep::mps

NB_MODULE(_mps, module) {
    using namespace qlockstep;
    nb::set_leak_warnings(false);
    PyObject* type = PyErr_NewException("qlockstep.kernels._mps.OutgrownError", nullptr, nullptr);
    module.attr("OutgrownError") = nb::handle(type);
    nb::register_exception_translator(
        [](const std::exception_ptr& thrown, void* type) {
            try {
                std::rethrow_exception(thrown);
            } catch (const mps::Outgrown& error) {
                const nb::tuple fields = nb::make_tuple(error.gate, error.first, error.second, error.bond, error.bytes);
                PyErr_SetObject(static_cast<PyObject*>(type), fields.ptr());
            }
        },
        type);
    mps::bind_circuit(module);
    mps::bind_state(module);
    module.def("singular", &mps::singular);
    module.def("uniforms", [](std::uint64_t seed, std::uint64_t stream, std::uint64_t first_shot, std::size_t shots) {
        std::vector<double> draws(shots);
        for (std::size_t shot = 0; shot < shots; shot++) draws[shot] = mps::uniform(seed, first_shot + shot, stream);
        return to_numpy(std::move(draws));
    });
}
