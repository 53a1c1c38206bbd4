// The stages of `compile`, in order. `live` is the mask of qubits that may be 1 at the start; the others are 0.
#pragma once

#include "dense/compiler/operation.h"
#include "dense/compiler/program.h"

namespace qlockstep {

// For each gate: `kRung` for a CX that another undoes, with only phases in its way; the qubits on whose parity a phase
// acts, if such CX gates change them; or else 0.
constexpr Mask kRung = ~Mask{0};
std::vector<Mask> find_ladders(std::span<const Gate> gates);

// Gives each gate its numbers. Each run of one-qubit gates becomes one matrix. With `ladders`, it makes parity phases.
Operations lower(std::span<const Gate> gates, Mask live, std::span<const Mask> ladders = {});

// The one-qubit gates that one part of a long circuit leaves to the next.
struct OwedBases {
    OwedBases() { matrices.fill(kIdentity); }

    Mask qubits() const {
        Mask owed = 0;
        for (int qubit = 0; qubit < kMaxQubits; qubit++) owed |= matrices[qubit] == kIdentity ? 0 : bit(qubit);
        return owed;
    }

    std::array<Matrix2, kMaxQubits> matrices;
};

// Turns parity phases into Pauli rotations where that saves their changes of basis, and the others into diagonals.
void carry_bases(Operations& operations, OwedBases& bases, bool is_last);

// Multiplies a run of gates on one pair of qubits into a 4x4 matrix, where that is cheaper than the run. Shorter runs
// are worth it if generic blocks will be split.
Operations fuse_pairs(Operations operations, bool will_split);

// Writes 4x4 matrices as one or two Pauli rotations, where that is cheaper. Two only if it `splits_generic`.
void split_pairs(Operations& operations, Mask live, bool splits_generic);

// The operation times a 4x4 matrix on `pair`, which holds all its qubits.
std::array<Complex, 16> multiplied(const Operation& operation, Mask pair, const std::array<Complex, 16>& matrix);

// Splits one-qubit matrices into phase, real rotation, phase, and resolves what acts on qubits of known value.
Operations factor(Operations operations, Mask live, Precision precision);

// Moves small diagonals as late as they go and merges them, then cancels the flips that meet. A diagonal passes a
// flip by taking in its controls, up to `passing_qubits` in all. If it `nests`, a diagonal also joins one on more
// qubits, which shows whether the pieces of a recovered flip cancel.
Operations merge_phases(Operations operations, int passing_qubits, bool nests = false);

// What the fifteen gates of a Toffoli gate may add up to in rounding.
constexpr double kFlipRounding = 4 * kRounding;

// Turns phases between two rotations of a qubit into a flip and phases, where they are that. Returns whether any were.
bool recover_flips(Operations& operations);

// Makes one Pauli rotation of two rotations of a qubit and what lies between them.
void join_rotations(Operations& operations);

// Scales operations with Pauli rotations among them, so that they change the norm as the gates do that they came from.
void keep_norm(std::span<const Gate> gates, Operations& operations);

// Cuts the operations into passes, orders the steps of each, and adds them to the program.
void schedule(Operations operations, Program& program);

}  // namespace qlockstep
