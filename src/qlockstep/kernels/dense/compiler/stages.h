// The stages of `compile`, in order. `live` is the mask of qubits that may be 1 at the start; the others are 0.
#pragma once

#include "dense/compiler/operation.h"
#include "dense/compiler/program.h"

namespace qlockstep {

// Gives each gate its numbers. Each run of one-qubit gates becomes one matrix.
Operations lower(std::span<const Gate> gates, Mask live);

// Multiplies a run of gates on one pair of qubits into a 4x4 matrix, where that is cheaper than the run.
Operations fuse_pairs(Operations operations);

// The operation times a 4x4 matrix on `pair`, which holds all its qubits.
std::array<Complex, 16> multiplied(const Operation& operation, Mask pair, const std::array<Complex, 16>& matrix);

// Splits one-qubit matrices into phase, real rotation, phase, and resolves what acts on qubits of known value.
Operations factor(Operations operations, Mask live, Precision precision);

// Moves small diagonals as late as they go and merges them, then cancels the flips that meet. If it `nests`, a
// diagonal also joins one on more qubits, which shows whether the pieces of a recovered flip cancel.
Operations merge_phases(Operations operations, bool nests = false);

// What the fifteen gates of a Toffoli gate may add up to in rounding.
constexpr double kFlipRounding = 4 * kRounding;

// Turns phases between two rotations of a qubit into a flip and phases, where they are that. Returns whether any were.
bool recover_flips(Operations& operations);

// Cuts the operations into passes, orders the steps of each, and adds them to the program.
void schedule(Operations operations, Program& program);

}  // namespace qlockstep
