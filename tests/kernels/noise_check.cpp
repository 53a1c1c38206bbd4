// Runs real maps against a naive product, and noisy histories on every word type and in every grouping. Prints a digest
// of all results, which must be the same for every compiler and CPU.
#include <algorithm>
#include <cstring>
#include <map>
#include <numeric>

#include "checking.h"
#include "density/fusion.h"
#include "trajectories/sampler.h"

namespace qlockstep {
namespace {

constexpr std::uint8_t kQubits[] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};

density::Map random_map(int bits) {
    if (below(3) == 0) {
        const Mask control = bits > 3 ? bit(1 + int(below(bits / 2 - 1))) : 0;
        return density::transfer_of({GateKind::kU, {kQubits, 1}, {control, control}, {random_angle(), 1, 2}});
    }
    std::vector<int> order(bits - 1);
    std::iota(order.begin(), order.end(), 1);
    for (std::size_t i = 0; i < order.size(); i++) std::swap(order[i], order[i + below(order.size() - i)]);
    const int width = 1 + int(below(std::min(bits - 1, 3)));
    density::Map map{{order.begin(), order.begin() + width}, {}};
    if (std::ranges::count(map.bits, 1)) map.bits.push_back(0);
    if (width < bits - 1 && below(2)) map.guard = {bit(order[width]), below(2) ? bit(order[width]) : 0};
    const Mask size = bit(int(map.bits.size()));
    for (Mask i = 0; i < size * size; i++)
        map.entries.push_back((i % (size + 1) == 0) + (below(3) ? (random_angle() - 4) / double(8 * size) : 0));
    return map;
}

void apply(const density::Map& map, std::vector<double>& numbers) {
    std::vector<Mask> offsets{0};
    for (const int own : map.bits) {
        for (std::size_t i = 0, size = offsets.size(); i < size; i++) offsets.push_back(offsets[i] | bit(own));
    }
    const std::vector<double> before = numbers;
    for (Mask base = 0; base < before.size(); base++) {
        if (base & offsets.back() || !map.guard.hold_for(base)) continue;
        const double* entry = map.entries.data();
        for (const Mask row : offsets) {
            numbers[base | row] = 0;
            for (const Mask column : offsets) numbers[base | row] += *entry++ * before[base | column];
        }
    }
}

template <class Real>
void check_maps(int bits) {
    const bool single = sizeof(Real) == 4;
    density::Fusion fusion(bits - 1, bits_below(bits - 1), single ? Precision::kSingle : Precision::kDouble);
    std::vector<double> expected(bit(bits));
    expected[0] = 1;
    for (int i = 0; i < 4 * bits; i++) {
        const density::Map map = random_map(bits);
        fusion.add(map);
        apply(map, expected);
    }
    const Program program = std::move(fusion).finish();
    const auto state = simulate<Real>(program, {&kScalarLoops}, 1);
    double error = 0, size = 0;
    for (Mask i = 0; i < state.size(); i++) {
        const Complex wanted{expected[2 * i], expected[2 * i + 1]};
        error += norm(Complex{state[i].re, state[i].im} - wanted);
        size += norm(wanted);
    }
    expect(std::sqrt(error / size) < (single ? 2e-5 : 1e-12), "the numbers differ from the naive ones", bits);
    for (const SimdLevel& level : all_levels()) {
        const auto other = simulate<Real>(program, {level.loops}, 3);
        expect(!std::memcmp(other.data(), state.data(), state.size() * sizeof(state[0])), level.name, bits);
    }
    record(state);
}

// Each layer is a segment: a rotation, a CX, a Pauli channel and damping on each qubit in turn.
struct NoisyLayers {
    explicit NoisyLayers(int qubits) : circuit{qubits, 2} {
        using trajectories::Step;
        circuit.channels.push_back({0.03, {0.01, 0.03}, {{1, 0}, {1, 1}}});
        const trajectories::Channel::Operator jump{{{}, {0.28}, {}, {}}, {{}, {}, {}, {0.0784}}},
            usual{{{1}, {}, {}, {0.96}}, {{1}, {}, {}, {0.9216}}};
        circuit.channels.push_back({0.0784, {}, {}, {jump, usual}});
        for (int layer = 0; layer < 2; layer++) {
            Step segment{Step::kSegment, gates.size(), 0, circuit.sites.size(), {1}};
            for (std::uint8_t qubit = 0; qubit < qubits; qubit++) {
                const Mask control = bit((qubit + 1) % qubits);
                gates.push_back({GateKind::kRy, {&kQubits[qubit], 1}, {}, {random_angle()}});
                gates.push_back({GateKind::kX, {&kQubits[qubit], 1}, {control, control}});
                for (const bool damps : {false, true}) {
                    circuit.sites.push_back({gates.size(), damps, {qubit}, damps, -1});
                    segment.survival.push_back(segment.survival.back() * (1 - circuit.channels[damps].rate));
                }
                gates.push_back({GateKind::kDiagonal, {&kQubits[qubit], 1}, {}, {}, kUsual, true});
            }
            segment.end_gate = gates.size();
            circuit.steps.push_back(segment);
        }
        circuit.tail = circuit.steps.size();
        for (std::size_t qubit = 0; qubit < std::size_t(qubits); qubit++)
            circuit.steps.push_back({.kind = Step::kFinalMeasurement, .qubit = qubit, .clbit = qubit});
        circuit.steps.push_back({.kind = Step::kMisread, .misreading = {{0}, {0.9, 1, 0.2, 1}}});
    }

    static constexpr Complex kUsual[] = {{1, 0}, {0.96, 0}};
    trajectories::Circuit circuit;
    std::vector<Gate> gates;
};

template <class Real>
std::vector<std::int64_t> outputs_of(const NoisyLayers& noisy, const TargetLoops& loops, int walks,
                                     std::size_t states) {
    using namespace trajectories;
    const auto new_state = [&] { return new_host_state<Real>(noisy.circuit.num_qubits, loops); };
    const Surroundings<Real> around{noisy.circuit, noisy.gates, 7, 0, loops, new_state, {}};
    const Pauli products[] = {{0, 1}, {3, 2}};
    const std::uint64_t shots = noisy.circuit.num_qubits < 10 ? 200 : 10;
    Team team(3, {});
    std::atomic<double> done = 0;
    std::vector<std::int64_t> outputs = sample(around, {shots, products, 3, 0, 1, walks, states}, team, done).sums;
    const auto counts = sample(around, {shots, {}, 1, 0, 1, walks, states}, team, done).counts;
    for (const auto& [memory, tally] : std::map(counts.begin(), counts.end()))
        outputs.insert(outputs.end(), {std::uint8_t(memory[0]), std::uint8_t(memory[1]), std::int64_t(tally)});
    return outputs;
}

template <class Real>
void check_histories(int qubits) {
    const NoisyLayers noisy(qubits);
    const std::vector<std::int64_t> expected = outputs_of<Real>(noisy, kScalarLoops, 1, 1);
    for (const SimdLevel& level : all_levels())
        expect(outputs_of<Real>(noisy, *level.loops, 3, 4) == expected, level.name, qubits);
    record(expected);
}

}  // namespace
}  // namespace qlockstep

int main() {
    using namespace qlockstep;
    for (int bits = 2; bits <= 16; bits++) {
        check_maps<float>(bits);
        check_maps<double>(bits);
    }
    for (const int qubits : {2, 5, 14}) {
        check_histories<float>(qubits);
        check_histories<double>(qubits);
    }
    std::printf("%016llx\n", static_cast<unsigned long long>(digest));
}
