#include <algorithm>
#include <utility>

#include "dense/compiler/stages.h"

namespace qlockstep {
namespace {

// A steeper rotation is written as a flip after a shallow one, which bounds the growth of unnormalised amplitudes.
constexpr double kMaxTangent = 8;

// A matrix that its factors miss by more than this is not unitary to rounding, and is applied as it was given.
constexpr double kFactoringError = 4 * kRounding;

bool is_diagonal(const Operation& matrix) {
    const std::size_t size = bit(count(matrix.qubits));
    for (std::size_t i = 0; i < matrix.entries.size(); i++) {
        const bool is_zero = matrix.is_unitary ? negligible(matrix.entries[i]) : matrix.entries[i] == Complex{};
        if (i % (size + 1) && !is_zero) return false;
    }
    return true;
}

// Each qubit has a matrix that is still owed to the state. A pending X is never paid before the end: later
// operations are rewritten to act through it, so X gates and the flips of known qubits cost nothing.
class Factoring {
  public:
    Factoring(std::size_t expected, Mask live, Precision precision) : live_(live), precision_(precision) {
        owed_.fill(kIdentity);
        factored_.reserve(2 * expected);
    }

    void add(Operation& operation) {
        if (!resolve_controls(operation.controls)) return;
        if (operation.action == Action::kMatrix) return add_matrix(operation);
        if (operation.action == Action::kFlip) return add_flip(operation.qubits, operation.controls);
        if (operation.action == Action::kPauliRotation) return add_pauli_rotation(operation);
        add_diagonal(operation);
    }

    Operations finish() {
        for (const int qubit : Each{settle(bits_below(kMaxQubits))}) emit({Action::kFlip, bit(qubit)});
        return std::move(factored_);
    }

  private:
    void emit(Operation operation) {
        live_ |= operation.targets();
        factored_.push_back(std::move(operation));
    }

    void owe(int qubit, const Matrix2& matrix) {
        owed_[qubit] = matrix * owed_[qubit];
        unsettled_ |= bit(qubit);
    }

    // Returns false if the controls can never hold.
    bool resolve_controls(Controls& controls) {
        controls.values ^= settle(controls.qubits);
        if (!within(controls.values, live_)) return false;
        controls = controls.among(live_);
        return true;
    }

    void add_flip(Mask target, Controls controls) {
        if (!controls.qubits) return owe(lowest(target), kPauliX);
        settle(target);
        emit({Action::kFlip, target, controls});
    }

    void add_diagonal(Operation& diagonal) {
        if (diagonal.is_unitary && count(diagonal.qubits) == 1 && !diagonal.controls.qubits) {
            return owe(lowest(diagonal.qubits), {diagonal.entries[0], {}, {}, diagonal.entries[1]});
        }
        const Mask flipped = settle(diagonal.qubits), kept = diagonal.qubits & live_;
        if (flipped || kept != diagonal.qubits) {
            diagonal.entries =
                tabulate(kept, [&](Mask index) { return diagonal.entries[extract(index ^ flipped, diagonal.qubits)]; });
            diagonal.qubits = kept;
        }
        emit(std::move(diagonal));
    }

    // A selector whose qubits are all still 0 has only one value.
    void add_pauli_rotation(Operation& rotation) {
        const Parities given = rotation.parities;
        const Mask flipped = settle(rotation.involved()), awake = live_ | rotation.qubits;
        Mask varying = 0;
        rotation.parities = {given.side & awake};
        for (int i = 0; i < kMaxSelectors; i++) {
            if (!(given.selectors[i] & live_)) continue;
            rotation.parities.selectors[count(varying)] = given.selectors[i] & awake;
            varying |= bit(i);
        }
        if (flipped || bit(count(varying)) != rotation.entries.size()) {
            const double sign = parity(flipped & given.side) ? -1 : 1;
            rotation.entries = tabulate(
                varying, [&](Mask number) { return rotation.entries[number ^ given.selected(flipped)] * sign; });
        }
        if (std::ranges::any_of(rotation.entries, &Complex::re)) emit(std::move(rotation));
    }

    void add_matrix(Operation& matrix) {
        const std::size_t size = bit(count(matrix.qubits));
        const bool is_small_unitary = size == 2 && matrix.is_unitary;
        if (is_small_unitary && !matrix.controls.qubits) return owe(lowest(matrix.qubits), as_matrix2(matrix.entries));
        if (is_diagonal(matrix)) {
            Operation diagonal{Action::kDiagonal, matrix.qubits, matrix.controls, {}, 0, matrix.is_unitary};
            for (std::size_t i = 0; i < size; i++) diagonal.entries.push_back(matrix.entries[i * (size + 1)]);
            return add_diagonal(diagonal);
        }
        if (is_small_unitary && is_antidiagonal(as_matrix2(matrix.entries))) {
            Operation diagonal{
                Action::kDiagonal, matrix.qubits, matrix.controls, {matrix.entries[2], matrix.entries[1]}};
            add_diagonal(diagonal);
            return add_flip(matrix.qubits, matrix.controls);
        }
        if (matrix.controls.qubits) {
            const std::size_t flipped = extract(settle(matrix.qubits), matrix.qubits) * (size + 1);
            for (std::size_t i = 0; i < size * size; i++) {
                if (i < (i ^ flipped)) std::swap(matrix.entries[i], matrix.entries[i ^ flipped]);
            }
        } else {
            for (const int qubit : Each{matrix.qubits}) absorb_owed(matrix, qubit);
        }
        emit(std::move(matrix));
    }

    void absorb_owed(Operation& matrix, int qubit) {
        const Matrix2 owed = std::exchange(owed_[qubit], kIdentity);
        unsettled_ &= ~bit(qubit);
        flipped_ &= ~bit(qubit);
        if (owed == kIdentity) return;
        const std::size_t stride = extract(bit(qubit), matrix.qubits);
        for (std::size_t i = 0; i < matrix.entries.size(); i++) {
            if (i & stride) continue;
            const Complex zero = matrix.entries[i], one = matrix.entries[i | stride];
            matrix.entries[i] = zero * owed[0] + one * owed[2];
            matrix.entries[i | stride] = zero * owed[1] + one * owed[3];
        }
    }

    // Pays what the qubits are owed, but for an X. Returns those that are still owed one.
    Mask settle(Mask qubits) {
        for (const int qubit : Each{qubits & unsettled_}) {
            const Matrix2 owed = owed_[qubit];
            const bool steep = norm(owed[2]) > kMaxTangent * kMaxTangent * norm(owed[0]);
            emit_shallow(bit(qubit), steep ? Matrix2{owed[2], owed[3], owed[0], owed[1]} : owed);
            owed_[qubit] = steep ? kPauliX : kIdentity;
            flipped_ = steep ? flipped_ | bit(qubit) : flipped_ & ~bit(qubit);
        }
        unsettled_ &= ~qubits;
        return flipped_ & qubits;
    }

    // m = diag(after0, after1) [[cos, -sin], [sin, cos]] diag(1, before)
    void emit_shallow(Mask qubit, const Matrix2& m) {
        if (qlockstep::is_diagonal(m)) return emit_phases(qubit, m[0], m[3]);
        const Complex ratio = -m[1] / m[0];
        // The sign goes into the tangent, so that a real matrix needs no phase before it.
        const double tangent = ratio.re < 0 ? -magnitude(ratio) : magnitude(ratio);
        const double secant = std::sqrt(1 + tangent * tangent);
        const Complex before = tangent == 0 ? Complex{1, 0} : ratio * (1 / tangent);
        const Complex after0 = m[0] * secant, after1 = m[3] * conjugate(before) * secant;
        if (magnitude(after1 * (tangent / secant) - m[2]) > kFactoringError) {
            return emit({Action::kMatrix, qubit, {}, {m.begin(), m.end()}});
        }
        emit_phases(qubit, {1, 0}, before);
        // The cosine is later taken from the rounded tangent, so that the rounding does not change the norm.
        emit({Action::kRotation, qubit, {}, {}, precision_ == Precision::kSingle ? double(float(tangent)) : tangent});
        emit_phases(qubit, after0, after1);
    }

    void emit_phases(Mask qubit, Complex zero, Complex one) {
        if (qubit & live_ && !negligible(one - zero)) {
            emit({Action::kDiagonal, qubit, {}, {zero, one}});
        } else if (zero != Complex{1, 0}) {
            emit({Action::kDiagonal, 0, {}, {zero}});
        }
    }

    std::array<Matrix2, kMaxQubits> owed_;
    Mask unsettled_ = 0;  // qubits that may be owed more than an X
    Mask flipped_ = 0;    // among the others, those that are owed an X
    Mask live_;
    Precision precision_;
    Operations factored_;
};

}  // namespace

Operations factor(Operations operations, Mask live, Precision precision) {
    Factoring factoring(operations.size(), live, precision);
    for (Operation& operation : operations) factoring.add(operation);
    return factoring.finish();
}

}  // namespace qlockstep
