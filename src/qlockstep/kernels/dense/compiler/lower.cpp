#include <numbers>
#include <numeric>

#include "dense/compiler/rotations.h"
#include "dense/compiler/stages.h"

namespace qlockstep {
namespace {

constexpr double kRootHalf = std::numbers::sqrt2 / 2;
constexpr Matrix2 kHadamard{{{kRootHalf, 0}, {kRootHalf, 0}, {kRootHalf, 0}, {-kRootHalf, 0}}};
constexpr Matrix2 kRootX{{{0.5, 0.5}, {0.5, -0.5}, {0.5, -0.5}, {0.5, 0.5}}};
constexpr Matrix2 kRootXInverse{{{0.5, -0.5}, {0.5, 0.5}, {0.5, 0.5}, {0.5, -0.5}}};

Matrix2 diagonal(Complex zero, Complex one) { return {zero, {}, {}, one}; }

Matrix2 one_qubit_matrix(const Gate& gate) {
    const auto [theta, phi, lambda] = gate.angles;
    switch (gate.kind) {
        case GateKind::kX:
            return kPauliX;
        case GateKind::kY:
            return {{{}, {0, -1}, {0, 1}, {}}};
        case GateKind::kZ:
            return diagonal({1, 0}, {-1, 0});
        case GateKind::kH:
            return kHadamard;
        case GateKind::kS:
            return diagonal({1, 0}, {0, 1});
        case GateKind::kSdg:
            return diagonal({1, 0}, {0, -1});
        case GateKind::kT:
            return diagonal({1, 0}, {kRootHalf, kRootHalf});
        case GateKind::kTdg:
            return diagonal({1, 0}, {kRootHalf, -kRootHalf});
        case GateKind::kSx:
            return kRootX;
        case GateKind::kSxdg:
            return kRootXInverse;
        case GateKind::kPhase:
            return diagonal({1, 0}, phase(theta));
        case GateKind::kDiagonal:
            return diagonal(gate.entries[0], gate.entries[1]);
        case GateKind::kMatrix:
            return {gate.entries[0], gate.entries[1], gate.entries[2], gate.entries[3]};
        default:
            break;
    }
    const auto [cosine, sine] = phase(theta / 2);
    if (gate.kind == GateKind::kRx) return {{{cosine, 0}, {0, -sine}, {0, -sine}, {cosine, 0}}};
    if (gate.kind == GateKind::kRy) return {{{cosine, 0}, {-sine, 0}, {sine, 0}, {cosine, 0}}};
    if (gate.kind == GateKind::kRz) return diagonal({cosine, -sine}, {cosine, sine});
    const Complex after = phase(phi), before = phase(lambda);
    return {Complex{cosine, 0}, before * -sine, after * sine, after * before * cosine};
}

// The root of the ratio of a phase gate's two entries.
Complex half_turn_of(const Gate& gate) {
    constexpr double kEighth = std::numbers::pi / 8;
    switch (gate.kind) {
        case GateKind::kZ:
            return {0, 1};
        case GateKind::kS:
            return {kRootHalf, kRootHalf};
        case GateKind::kSdg:
            return {kRootHalf, -kRootHalf};
        case GateKind::kT:
            return phase(kEighth);
        case GateKind::kTdg:
            return phase(-kEighth);
        default:
            return phase(gate.angles[0] / 2);
    }
}

// Wider than the readers' tolerance, and narrow enough that the product of all the gates in a part is well conditioned.
constexpr double kUnitarySlack = 1e-4;

// Matrices on more than two qubits are never multiplied, so for them the norms of the rows are enough.
bool is_nearly_unitary(const Gate& gate) {
    const auto is_near = [](Complex value, double wanted) {
        return norm(value - Complex{wanted, 0}) <= kUnitarySlack * kUnitarySlack;
    };
    const std::size_t size = bit(int(gate.targets.size())), columns = gate.entries.size() / size;
    for (std::size_t row = 0; row < size; row++) {
        for (std::size_t other = columns > 1 && size <= 4 ? 0 : row; other <= row; other++) {
            Complex overlap;
            for (std::size_t i = 0; i < columns; i++) {
                overlap = overlap + gate.entries[row * columns + i] * conjugate(gate.entries[other * columns + i]);
            }
            if (!is_near(overlap, row == other)) return false;
        }
    }
    return true;
}

class Lowering {
  public:
    // While all qubits are 0, their order is free. Starting from the order that the swaps undo makes swaps free.
    Lowering(std::span<const Gate> gates, Mask live, bool finds_strings)
        : swaps_are_free_(live == 0), finds_strings_(finds_strings) {
        std::iota(position_.begin(), position_.end(), 0);
        open_run_.fill(kNone);
        for (auto gate = gates.rbegin(); gate != gates.rend(); ++gate) relabel(*gate);
        operations_.reserve(gates.size() + 1);
    }

    void add(const Gate& gate) {
        if (relabel(gate)) return;
        const Controls controls{placed(gate.controls.qubits), placed(gate.controls.values)};
        if (!gate.entries.empty() && !gate.is_mild && !is_nearly_unitary(gate)) return add_array(gate, controls, false);
        if (gate.targets.size() == 1)
            return add_one_qubit(position_[gate.targets[0]], one_qubit_matrix(gate), controls);
        switch (gate.kind) {
            case GateKind::kGlobalPhase:
                return emit({Action::kDiagonal, 0, controls, {phase(gate.angles[0])}});
            case GateKind::kSwap:
                return add_swap(gate, controls);
            case GateKind::kRxx:
                return add_pair_rotation(gate, controls, kHadamard, kHadamard);
            case GateKind::kRyy:
                return add_pair_rotation(gate, controls, kRootX, kRootXInverse);
            case GateKind::kRzz:
                return add_zz(gate, controls);
            default:
                return add_array(gate, controls, true);
        }
    }

    void add_on_parity(const Gate& gate, Mask qubits) {
        const Matrix2 matrix = one_qubit_matrix(gate);
        if (count(qubits) == 1) return add_one_qubit(position_[lowest(qubits)], matrix);
        const Complex half_turn = gate.kind == GateKind::kRz ? matrix[3] : half_turn_of(gate);
        emit({Action::kParityPhase, placed(qubits), {}, {matrix[0], matrix[3], half_turn}});
    }

    Operations finish() { return std::move(operations_); }

  private:
    static constexpr std::size_t kNone = SIZE_MAX;

    bool relabel(const Gate& gate) {
        if (!swaps_are_free_ || gate.kind != GateKind::kSwap || gate.controls.qubits) return false;
        std::swap(position_[gate.targets[0]], position_[gate.targets[1]]);
        return true;
    }

    Mask placed(Mask qubits) const {
        Mask result = 0;
        for (const int qubit : Each{qubits}) result |= bit(position_[qubit]);
        return result;
    }

    Mask target(const Gate& gate, std::size_t which) const { return bit(position_[gate.targets[which]]); }

    void emit(Operation operation) {
        for (const int qubit : Each{operation.involved()}) open_run_[qubit] = kNone;
        operations_.push_back(std::move(operation));
    }

    void add_one_qubit(int qubit, const Matrix2& matrix, Controls controls = {}) {
        if (controls.qubits) {
            if (matrix == kPauliX) return emit({Action::kFlip, bit(qubit), controls});
            if (is_diagonal(matrix)) return emit({Action::kDiagonal, bit(qubit), controls, {matrix[0], matrix[3]}});
            return emit({Action::kMatrix, bit(qubit), controls, {matrix.begin(), matrix.end()}});
        }
        if (open_run_[qubit] == kNone || may_start_string(matrix, operations_[open_run_[qubit]])) {
            emit({Action::kMatrix, bit(qubit), {}, {matrix.begin(), matrix.end()}});
            open_run_[qubit] = operations_.size() - 1;
            return;
        }
        std::vector<Complex>& run = operations_[open_run_[qubit]].entries;
        const Matrix2 product = matrix * as_matrix2(run);
        run.assign(product.begin(), product.end());
    }

    // A change of basis stays apart from an arbitrary gate before it, where `carry_bases` can still see it.
    bool may_start_string(const Matrix2& matrix, const Operation& run) const {
        if (!finds_strings_ || !is_balanced(matrix)) return false;
        const Matrix2 before = as_matrix2(run.entries);
        return !is_monomial(before) && !is_balanced(before);
    }

    void add_swap(const Gate& gate, Controls controls) {
        const Mask first = target(gate, 0), second = target(gate, 1);
        emit({Action::kFlip, first, {second, second}});
        emit({Action::kFlip, second, {controls.qubits | first, controls.values | first}});
        emit({Action::kFlip, first, {second, second}});
    }

    void add_zz(const Gate& gate, Controls controls) {
        const Complex odd = phase(gate.angles[0] / 2), even = conjugate(odd);
        const Mask pair = target(gate, 0) | target(gate, 1);
        if (finds_strings_ && !controls.qubits) return emit({Action::kParityPhase, pair, {}, {even, odd, odd}});
        emit({Action::kDiagonal, pair, controls, {even, odd, odd, even}});
    }

    void add_pair_rotation(const Gate& gate, Controls controls, const Matrix2& to_z, const Matrix2& from_z) {
        for (const int qubit : gate.targets) add_one_qubit(position_[qubit], to_z);
        add_zz(gate, controls);
        for (const int qubit : gate.targets) add_one_qubit(position_[qubit], from_z);
    }

    // Reorders the gate's own array from the order of its targets to ascending qubits.
    void add_array(const Gate& gate, Controls controls, bool is_unitary) {
        Mask qubits = 0;
        for (std::size_t which = 0; which < gate.targets.size(); which++) qubits |= target(gate, which);
        std::vector<std::size_t> given{0};
        for (const int qubit : Each{qubits}) {
            std::size_t which = 0;
            while (target(gate, which) != bit(qubit)) which++;
            for (std::size_t i = 0, size = given.size(); i < size; i++) given.push_back(given[i] | bit(int(which)));
        }
        std::vector<Complex> entries;
        entries.reserve(gate.entries.size());
        const bool is_matrix = gate.kind == GateKind::kMatrix;
        for (std::size_t row = 0; row < (is_matrix ? given.size() : 1); row++) {
            for (const std::size_t column : given) entries.push_back(gate.entries[given[row] * given.size() + column]);
        }
        emit({is_matrix ? Action::kMatrix : Action::kDiagonal, qubits, controls, std::move(entries), 0, is_unitary});
    }

    bool swaps_are_free_, finds_strings_;
    std::array<int, kMaxQubits> position_;
    std::array<std::size_t, kMaxQubits> open_run_;  // the one-qubit matrix that was last on each qubit
    Operations operations_;
};

}  // namespace

Operations lower(std::span<const Gate> gates, Mask live, std::span<const Mask> ladders) {
    Lowering lowering(gates, live, !ladders.empty());
    for (std::size_t i = 0; i < gates.size(); i++) {
        if (ladders.empty() || !ladders[i]) {
            lowering.add(gates[i]);
        } else if (ladders[i] != kRung) {
            lowering.add_on_parity(gates[i], ladders[i]);
        }
    }
    return lowering.finish();
}

}  // namespace qlockstep
