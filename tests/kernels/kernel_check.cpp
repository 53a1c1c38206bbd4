// Runs random circuits on every word type, against a naive simulation and against one another. Prints a digest of all
// results, which must be the same for every compiler and CPU.
#include <algorithm>
#include <cstring>
#include <deque>
#include <numeric>

#include "checking.h"
#include "dense/cpu/measure.h"
#include "dense/cpu/pauli.h"
#include "dense/cpu/reduced.h"
#include "dense/cpu/sample.h"

namespace qlockstep {
namespace {

// The identity, mixed by rotations of pairs of rows.
std::vector<Complex> random_unitary(int width) {
    const Mask size = bit(width);
    std::vector<Complex> matrix(size * size);
    for (Mask i = 0; i < size; i++) matrix[i * (size + 1)] = phase(random_angle());
    for (int level = 0; level < width; level++) {
        for (Mask row = 0; row < size; row++) {
            if (row & bit(level)) continue;
            const auto [cosine, sine] = phase(random_angle());
            const Complex twist = phase(random_angle());
            for (Mask column = 0; column < size; column++) {
                Complex &a = matrix[row * size + column], &b = matrix[(row | bit(level)) * size + column];
                const Complex new_a = a * cosine - b * twist * sine;
                b = a * sine + b * twist * cosine;
                a = new_a;
            }
        }
    }
    return matrix;
}

// Flips, diagonals, matrices and evolutions with any controls, and the state that they make.
struct RandomCircuit {
    RandomCircuit(int qubits, int length, int widest) : expected(bit(qubits)) {
        expected[0] = {1, 0};
        for (int i = 0; i < length; i++) add(qubits, i == length / 2 ? widest : 1 + (below(3) ? 0 : int(below(3))));
        add_evolution(qubits);
        add(qubits, 1);
    }

    // Layers of blocks, and rotations about strings.
    RandomCircuit(int qubits, int layers) : expected(bit(qubits)) {
        expected[0] = {1, 0};
        for (int layer = 0; layer < layers; layer++) {
            for (int repeat = 0; repeat < 3; repeat++) add_blocks(shuffled(qubits), layer % 2);
            const std::span<const std::uint8_t> support = shuffled(qubits).first(2 + below(qubits - 1));
            for (int repeat = 0; repeat < 4; repeat++) add_string(support);
        }
    }

    std::span<const std::uint8_t> shuffled(int qubits) {
        std::vector<std::uint8_t>& order = orders.emplace_back(qubits);
        std::iota(order.begin(), order.end(), 0);
        for (int i = 0; i < qubits; i++) std::swap(order[i], order[i + below(qubits - i)]);
        return order;
    }

    void add_blocks(std::span<const std::uint8_t> order, bool are_generic) {
        for (; order.size() >= 2; order = order.subspan(2)) {
            if (are_generic) {
                gates.push_back({GateKind::kMatrix, order.first(2), {}, {}, matrices.emplace_back(random_unitary(2))});
                apply(gates.back());
                continue;
            }
            add_named({GateKind::kMatrix, order.first(1)}, random_unitary(1));
            add_cx(order);
        }
    }

    void add_string(std::span<const std::uint8_t> support) {
        const Mask xs = below(bit(int(support.size()))), ys = below(bit(int(support.size()))) & ~xs;
        const double half = std::sqrt(0.5), angle = random_angle();
        const auto change_basis = [&](double sign) {
            const Complex same{0.5, sign / 2}, other = conjugate(same);
            for (const int i : Each{xs})
                add_named({GateKind::kH, support.subspan(i, 1)}, {{half, 0}, {half, 0}, {half, 0}, {-half, 0}});
            for (const int i : Each{ys})
                add_named({sign > 0 ? GateKind::kSx : GateKind::kSxdg, support.subspan(i, 1)},
                          {same, other, other, same});
        };
        change_basis(1);
        for (std::size_t i = 0; i + 1 < support.size(); i++) add_cx(support.subspan(i));
        add_named({GateKind::kRz, support.last(1), {}, {angle}}, {phase(-angle / 2), {}, {}, phase(angle / 2)});
        for (std::size_t i = support.size() - 1; i--;) add_cx(support.subspan(i));
        change_basis(-1);
    }

    void add_cx(std::span<const std::uint8_t> pair) {
        add_named({GateKind::kX, pair.subspan(1, 1), {bit(pair[0]), bit(pair[0])}}, {kPauliX.begin(), kPauliX.end()});
    }

    // The compiler sees the matrix only if the gate has no name.
    void add_named(Gate gate, std::vector<Complex> matrix) {
        gates.push_back(gate);
        gate.entries = matrices.emplace_back(std::move(matrix));
        if (gate.kind == GateKind::kMatrix) gates.back() = gate;
        apply(gate);
    }

    // Its norm is small enough for a Taylor series.
    void add_evolution(int qubits) {
        Gate gate{GateKind::kEvolution};
        const Mask control = qubits > 1 && below(2) ? bit(int(below(qubits))) : 0;
        const Mask flipped = (below(2) ? below(bit(qubits)) : bits_below(qubits)) & ~control;
        gate.controls = {control, below(2) ? control : 0};
        for (int i = 0; i < 6; i++) {
            const Mask x = i % 2 ? strings.back().x : below(bit(qubits)) & flipped;
            strings.push_back({x, below(bit(qubits)) & ~control, phase(random_angle()).re / 8});
        }
        gate.strings = &strings;
        gates.push_back(gate);
        std::vector<Complex> term = expected;
        for (int order = 1; order < 18; order++) {
            std::vector<Complex> next(term.size());
            for (const auto [x, z, weight] : strings) {
                Complex factor{0, -weight / order};
                for (int ys = count(x & z); ys; ys--) factor = factor * Complex{0, 1};
                for (Mask i = 0; i < term.size(); i++)
                    next[i ^ x] = next[i ^ x] + term[i] * (count(i & z) % 2 ? -factor : factor);
            }
            term = next;
            for (Mask i = 0; i < term.size(); i++) expected[i] = expected[i] + term[i] * gate.controls.hold_for(i);
        }
    }

    void add(int qubits, int wanted_width) {
        const int width = std::min(qubits, wanted_width),
                  controls = std::min(qubits - width, below(2) ? 0 : int(below(4)));
        const std::span<const std::uint8_t> order = shuffled(qubits);
        Gate gate{GateKind::kMatrix, order.first(width)};
        for (int i = width; i < width + controls; i++) {
            gate.controls.qubits |= bit(order[i]);
            gate.controls.values |= below(4) ? bit(order[i]) : 0;
        }
        std::vector<Complex>& matrix = matrices.emplace_back(random_unitary(width));
        const std::uint64_t shape = width > 3 ? 2 : below(4);
        for (Mask i = 0; shape == 0 && i < matrix.size(); i++)
            matrix[i] = i % (bit(width) + 1) ? Complex{} : phase(random_angle());
        if (shape == 1 && width == 1) matrix.assign(kPauliX.begin(), kPauliX.end());
        gate.entries = matrix;
        gates.push_back(gate);
        apply(gate);
    }

    void apply(const Gate& gate) {
        std::vector<Mask> offsets{0};
        for (const int target : gate.targets) {
            for (std::size_t i = 0, size = offsets.size(); i < size; i++) offsets.push_back(offsets[i] | bit(target));
        }
        const std::vector<Complex> before = expected;
        for (Mask base = 0; base < before.size(); base++) {
            if (base & offsets.back() || !gate.controls.hold_for(base)) continue;
            const Complex* entry = gate.entries.data();
            for (const Mask row : offsets) {
                Complex sum;
                for (const Mask column : offsets) sum = sum + *entry++ * before[base | column];
                expected[base | row] = sum;
            }
        }
    }

    std::deque<std::vector<std::uint8_t>> orders;
    std::deque<std::vector<Complex>> matrices;
    std::vector<PauliString> strings;
    std::vector<Gate> gates;
    std::vector<Complex> expected;
};

// The Python tests hold these against an oracle. Here they meet the sanitizers and the other CPU.
template <class Real>
void record_measurements(std::vector<Amplitude<Real>> amplitudes, int qubits) {
    Team team(3, {});
    const State<Real> state{amplitudes.data(), qubits};
    std::vector<Pauli> paulis(30);
    // The first ones share an X mask, which takes another way through the kernels.
    for (std::size_t i = 0; i < paulis.size(); i++) paulis[i] = {i < 12 ? 1 : below(state.size()), below(state.size())};
    std::vector<double> means(paulis.size());
    PauliPlan(paulis, qubits).evaluate(state, simd_levels().back().loops->paulis, team, means.data());
    record(means);
    record(sample(state, below(state.size()), {1001, 2, 3}, team));
    std::vector<int> kept;
    for (int qubit = qubits - 1; qubit >= 0; qubit -= qubits <= 9 ? 1 : 5) kept.push_back(qubit);
    std::vector<Amplitude<Real>> matrix(bit(2 * int(kept.size())));
    reduced_matrix(state, kept, matrix.data(), team);
    record(matrix);
    const int qubit[] = {int(below(qubits))};
    const std::array<double, 2> weights = outcome_weights(state, qubit[0], team);
    record(std::vector{count_ones({1001, 2, 3}, weights, team)});
    const int outcome = weights[1] > weights[0];
    collapse(state, qubit[0], outcome, weights[outcome], true, team);
    const Complex prepared[] = {{0.6, 0}, {0, 0.8}};
    prepare(state, qubit, prepared, team);
    std::vector<Amplitude<Real>> wider(2 * state.size());
    copy(state, {wider.data(), qubits}, team);
    spread<Real>({wider.data(), qubits + 1}, bits_below(qubits + 1) ^ bit(qubit[0]), team);
    record(wider);
}

// A program for a wider state, whose other qubits stay 0, has been through the stages that small states skip.
template <class Real>
void check(const RandomCircuit& circuit, int qubits, const std::vector<SimdLevel>& levels, bool as_if_wide = false) {
    const bool single = sizeof(Real) == 4;
    Program program =
        compile(circuit.gates, as_if_wide ? 30 : qubits, 0, single ? Precision::kSingle : Precision::kDouble);
    program.num_qubits = qubits;
    const bool has_strings = std::ranges::count(program.steps, Action::kPauliRotation, &Step::action);
    expect(has_strings || !as_if_wide, "the program has no Pauli rotation", qubits);
    const auto state = simulate<Real>(program, {&kScalarLoops}, 1);
    double error = 0;
    for (Mask i = 0; i < state.size(); i++) error += norm(Complex{state[i].re, state[i].im} - circuit.expected[i]);
    expect(std::sqrt(error) < (single ? 2e-5 : 1e-12), "the state differs from the naive one", qubits);
    for (const SimdLevel& level : levels) {
        for (const bool generic : {false, true}) {
            const auto other = simulate<Real>(program, {level.loops, generic}, generic ? 2 : 5);
            expect(!std::memcmp(other.data(), state.data(), state.size() * sizeof(state[0])), level.name, qubits);
        }
    }
    record(state);
    record_measurements(state, qubits);
}

void check_all() {
    // A known answer from the generator's authors (Random123, kat_vectors).
    const RandomBits known = philox(0x299f31d0a4093822, 0x85a308d3243f6a88, 0x0370734413198a2e);
    expect(known.low == 0x94fdccebd16cfe09 && known.high == 0x24126ea15001e420, "Philox", 0);
    const std::vector<SimdLevel> levels = all_levels();
    for (int qubits = 1; qubits <= 16; qubits++) {
        for (int repeat = 0; repeat < (qubits <= 10 ? 8 : 1); repeat++) {
            const RandomCircuit circuit(qubits, 8 * qubits, qubits <= 10 ? 1 + repeat : 5);
            check<float>(circuit, qubits, levels);
            check<double>(circuit, qubits, levels);
        }
    }
    for (const int qubits : {3, 6, 7, 8, 9, 11, 15}) {
        const RandomCircuit circuit(qubits, qubits < 15 ? 6 : 2);
        check<float>(circuit, qubits, levels, true);
        check<double>(circuit, qubits, levels, true);
    }
    for (const SimdLevel& level : levels)
        std::fprintf(stderr, "%.*s agrees\n", int(level.name.size()), level.name.data());
    std::printf("%016llx\n", static_cast<unsigned long long>(digest));
}

}  // namespace
}  // namespace qlockstep

int main() { qlockstep::check_all(); }
