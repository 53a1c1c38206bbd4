// What the compiler's stages hand to one another, and the small linear algebra that they share.
#pragma once

#include <array>
#include <vector>

#include "dense/compiler/gate.h"

namespace qlockstep {

enum class Action : std::uint8_t {
    kDiagonal,       // multiplies by an entry for each value of `qubits`
    kRotation,       // [[1, -tangent], [tangent, 1]] / sqrt(1 + tangent^2) on one qubit, never controlled
    kFlip,           // X on one qubit
    kMatrix,         // a row-major matrix
    kPauliRotation,  // a rotation of pairs of amplitudes that differ in all `qubits`; see `Parities`
    kParityPhase,    // only before `carry_bases`: entries for even and odd `qubits`, and the root of their ratio
    kEvolution,      // no stage takes it: it is a pass of its own
    // Real matrices, which only `schedule` takes. The first acts alike on real and imaginary parts. For the second,
    // the choice of part is one more qubit, below all others; it must also target qubit 0, which orders such steps.
    kRealMatrix,
    kMatrixOnParts,
};

constexpr bool is_real(Action action) { return action >= Action::kRealMatrix; }
constexpr bool is_rotation(Action action) { return action == Action::kRotation || action == Action::kPauliRotation; }

constexpr int kMaxSelectors = 3;

// Of two amplitudes that a Pauli rotation mixes, the one whose index has odd parity under `side` plays the part of 1.
// Both have the same parities under the selectors, and those are the bits of the number of their tangent.
// With no selector it is a rotation about one Pauli string; with some, about a sum of strings that commute.
struct Parities {
    Mask side = 0;
    std::array<Mask, kMaxSelectors> selectors = {};

    Mask selecting() const { return selectors[0] | selectors[1] | selectors[2]; }
    Mask qubits() const { return side | selecting(); }
    Mask selected(Mask index) const {
        Mask number = 0;
        for (int i = 0; i < kMaxSelectors; i++) number |= Mask{parity(index & selectors[i])} << i;
        return number;
    }
};

// Entries are indexed by `qubits` in ascending order, the lowest qubit as the lowest bit.
struct Operation {
    Action action;
    Mask qubits;
    Controls controls = {};
    std::vector<Complex> entries = {};
    double tangent = 0;
    // The stages divide by entries and take small ones for zeros, which only a unitary allows. Others stay as given.
    bool is_unitary = true;
    Parities parities = {};  // of a Pauli rotation, whose entries are its tangents

    // The qubits whose value it changes. Two operations commute if neither targets what the other involves.
    Mask targets() const { return action == Action::kDiagonal ? 0 : qubits; }
    Mask involved() const { return qubits | controls.qubits | parities.qubits(); }
};

using Operations = std::vector<Operation>;

// A row-major one-qubit matrix.
using Matrix2 = std::array<Complex, 4>;
constexpr Matrix2 kIdentity{{{1, 0}, {}, {}, {1, 0}}};
constexpr Matrix2 kPauliX{{{}, {1, 0}, {1, 0}, {}}};

inline Matrix2 operator*(const Matrix2& a, const Matrix2& b) {
    return {a[0] * b[0] + a[1] * b[2], a[0] * b[1] + a[1] * b[3], a[2] * b[0] + a[3] * b[2], a[2] * b[1] + a[3] * b[3]};
}

inline bool is_diagonal(const Matrix2& m) { return negligible(m[1]) && negligible(m[2]); }
inline bool is_antidiagonal(const Matrix2& m) { return negligible(m[0]) && negligible(m[3]); }
inline bool is_monomial(const Matrix2& m) { return is_diagonal(m) || is_antidiagonal(m); }
inline Matrix2 as_matrix2(const std::vector<Complex>& m) { return {m[0], m[1], m[2], m[3]}; }

// The entry of a diagonal operation at a state's index, with its controls taken into account.
inline Complex diagonal_entry(const Operation& diagonal, Mask index) {
    return diagonal.controls.hold_for(index) ? diagonal.entries[extract(index, diagonal.qubits)] : Complex{1, 0};
}

// Lists `entry(index)` for each subset of `qubits`, in the order of an operation's entries.
template <class Entry>
std::vector<Complex> tabulate(Mask qubits, Entry entry) {
    std::vector<Complex> entries(bit(count(qubits)));
    Mask index = 0;
    for (Complex& slot : entries) {
        slot = entry(index);
        index = next_subset(index, qubits);
    }
    return entries;
}

}  // namespace qlockstep
