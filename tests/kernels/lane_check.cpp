// Runs random flat programs against the tile kernels, and on every word type against one another. Prints a digest of
// all results, which must be the same for every compiler and CPU.
#include <algorithm>
#include <cstring>
#include <deque>
#include <numeric>

#include "checking.h"
#include "lanes/cpu/run.h"
#include "lanes/portable/classical.h"

namespace qlockstep {
namespace {

using lanes::Bits;

constexpr std::size_t kSlots = 3, kSets = 11;
constexpr unsigned kMemoryWords = 2;

std::vector<double> random_angles(std::size_t count) {
    std::vector<double> angles(count);
    std::ranges::generate(angles, random_angle);
    return angles;
}

// Writes each gate to a flat program, and keeps it with the values of the first set.
struct RandomGates {
    int qubits;
    lanes::Builder builder{qubits, kMemoryWords};
    std::vector<double> sets = random_angles(kSlots * kSets);
    std::vector<Gate> gates;
    std::deque<std::vector<std::uint8_t>> orders;
    std::deque<std::vector<Complex>> arrays;

    void add(int count) {
        for (int added = 0; added < count;) added += try_one();
    }

    bool try_one() {
        Gate gate{below(4) ? GateKind(below(int(GateKind::kEvolution))) : GateKind::kX};
        const bool has_entries = gate.kind >= GateKind::kMatrix;
        const int width = has_entries                           ? 1 + int(below(3))
                          : gate.kind >= GateKind::kSwap        ? 2
                          : gate.kind == GateKind::kGlobalPhase ? 0
                                                                : 1;
        if (width > qubits) return false;
        std::vector<std::uint8_t>& order = orders.emplace_back(qubits);
        std::iota(order.begin(), order.end(), 0);
        for (int i = 0; i < qubits; i++) std::swap(order[i], order[i + below(qubits - i)]);
        gate.targets = {order.data(), std::size_t(width)};
        for (int i = width; i < qubits && !below(3); i++) {
            gate.controls.qubits |= bit(order[i]);
            gate.controls.values |= below(4) ? bit(order[i]) : 0;
        }
        if (has_entries) gate.entries = arrays.emplace_back(random_entries(width, gate.kind == GateKind::kMatrix));
        lanes::Slots slots;
        for (int i = 0; i < 3; i++) {
            slots[i] = static_cast<long long>(below(kSlots + 1)) - 1;
            gate.angles[i] = slots[i] == lanes::kNoSlot ? random_angle() : sets[slots[i]];
        }
        builder.add_gate(gate, slots);
        gates.push_back(gate);
        return true;
    }

    // Random phases, alone or on the rows of a Fourier matrix.
    static std::vector<Complex> random_entries(int width, bool is_matrix) {
        const double size = double(bit(width));
        std::vector<Complex> entries;
        for (Mask row = 0; row < bit(width); row++) {
            const double own = random_angle();
            if (!is_matrix) entries.push_back(phase(own));
            for (Mask column = 0; is_matrix && column < bit(width); column++)
                entries.push_back(phase(own + 6.283185307179586 * double(row * column) / size) * (1 / std::sqrt(size)));
        }
        return entries;
    }
};

std::vector<Amplitude<double>> state_of(const lanes::Program& program, const double* slots, const lanes::Loops& loops) {
    Team team(1, {});
    std::vector<Amplitude<double>> state(bit(program.num_qubits));
    const lanes::Room pairs = lanes::Filled(program, slots, loops).shared_state({team, 0});
    lanes::write_state(program, slots, loops, pairs.data(), state.data());
    return state;
}

void check_state(const RandomGates& random, const lanes::Program& program) {
    const int qubits = random.qubits;
    const auto state = state_of(program, random.sets.data(), lanes::kScalarLoops);
    const auto expected = simulate<double>(compile(random.gates, qubits, 0, Precision::kDouble), {&kScalarLoops}, 1);
    double error = 0;
    for (Mask i = 0; i < state.size(); i++)
        error += norm(Complex{state[i].re - expected[i].re, state[i].im - expected[i].im});
    expect(std::sqrt(error) < 1e-12, "the state differs from that of the tile kernels", qubits);
    for (const SimdLevel& level : simd_levels()) {
        const auto other = state_of(program, random.sets.data(), lanes::loops_of(level.name));
        expect(!std::memcmp(other.data(), state.data(), state.size() * sizeof(state[0])), level.name, qubits);
    }
    record(state);
}

void check_means(const RandomGates& random, const lanes::Program& program) {
    const int qubits = random.qubits;
    std::vector<Pauli> products;
    for (int i = 0; i < 6; i++) products.push_back({i % 3 ? below(bit(qubits)) : 0, below(bit(qubits))});
    const lanes::Means means(products, qubits);
    const auto of_sets = [&](const SimdLevel& level, std::size_t at_once) {
        std::vector<double> values(kSets * products.size());
        Team team(3, {});
        double done = 0;
        for (std::size_t set = 0; set < kSets; set += at_once) {
            means.of_sets(program, &random.sets[set * kSlots], kSlots, at_once, lanes::loops_of(level.name),
                          level.loops->paulis, team, done, &values[set * products.size()]);
        }
        return values;
    };
    const std::vector<double> expected = of_sets({"scalar", &kScalarLoops}, 1);
    for (const SimdLevel& level : simd_levels()) expect(of_sets(level, kSets) == expected, level.name, qubits);
    record(expected);
}

// Every kind of step, in a loop that about half of the shots leave at each turn.
lanes::Program program_of_shots(RandomGates& random) {
    constexpr long long kLoop = 0, kBody = 1, kThen = 2, kElse = 3, kExit = 4;
    constexpr Complex kDamping[] = {{}, {0.6}, {}, {}, {1}, {}, {}, {0.8}};
    const auto qubit = [&] { return std::uint8_t(below(random.qubits)); };
    lanes::Builder& out = random.builder;
    random.add(3 * random.qubits);
    out.add_loop_label(kLoop);
    out.add_branch({lanes::kClbits, 1, 64}, kBody, {{1, kExit}});
    out.add_label(kBody);
    out.add_turn();
    random.add(random.qubits);
    out.add_measurement(qubit(), 0, false);
    const unsigned noisy = 1u << qubit();
    out.add_paulis(std::array{0.1, 0.2, 0.3}, std::array{noisy, noisy, 0u}, std::array{0u, noisy, noisy});
    out.add_measurement(qubit(), 63, true);
    out.add_branch({lanes::kClbits, 2, 0, 63, lanes::kLookUp, 4, 1, 0, 0, 1}, kThen, {{0, kElse}});
    out.add_label(kThen);
    random.add(3);
    out.add_operators(0.36, std::array{qubit()}, kDamping);
    out.add_label(kElse);
    out.add_reset(qubit());
    out.add_store({lanes::kClbits, 3, 1, 2, 3, lanes::kConstant, 1, lanes::kSum}, {1, 2, 3});
    out.add_misreading({64}, std::array{0.5, 1.0, 0.5, 1.0});
    out.add_branch({lanes::kConstant, 0}, kLoop, {});
    out.add_label(kExit);
    out.add_sample();
    for (int own = 0; own < random.qubits; own++) out.add_copy(1u << own, 70 + own);
    return out.finish();
}

void check_shots(int qubits) {
    RandomGates random{qubits};
    const lanes::Program program = program_of_shots(random);
    std::vector<long long> columns(64 * kMemoryWords);
    std::iota(columns.begin(), columns.end(), 0);
    const Bits shots = qubits < 9 ? 301 : 13;
    const auto counts_of = [&](const lanes::Loops& loops, int threads) {
        Team team(threads, {});
        double done = 0;
        lanes::Tallies tallies(columns, kMemoryWords);
        expect(lanes::run_shots(program, random.sets.data(), loops, 7, 5, shots, team, done, tallies), "gave up",
               qubits);
        std::vector<char> keys;
        tallies.for_each([&](std::string_view key, Bits count) {
            while (count--) keys.insert(keys.end(), key.begin(), key.end());
        });
        return keys;
    };
    const std::vector<char> expected = counts_of(lanes::kScalarLoops, 1);
    expect(expected.size() == shots * columns.size(), "shots are missing", qubits);
    for (const SimdLevel& level : simd_levels())
        expect(counts_of(lanes::loops_of(level.name), 3) == expected, level.name, qubits);
    record(expected);
}

}  // namespace
}  // namespace qlockstep

int main() {
    using namespace qlockstep;
    for (int qubits = 1; qubits <= 12; qubits++) {
        for (int round = 0; round < (qubits < 7 ? 8 : 1); round++) {
            RandomGates random{qubits};
            random.add(10 * qubits);
            const lanes::Program program = random.builder.finish();
            check_state(random, program);
            check_means(random, program);
            check_shots(qubits);
        }
    }
    std::printf("%016llx\n", static_cast<unsigned long long>(digest));
}
