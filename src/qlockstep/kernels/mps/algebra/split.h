// Writes a matrix as orthonormal columns times a rest, with as few columns as the cuts allow.
//
// QR with column pivoting finds the rank, and is all that an exact state needs. Only a real cut takes singular values.
#pragma once

#include <limits>
#include <optional>

#include "mps/algebra/matrix.h"

namespace qlockstep::mps {

constexpr int kAnyBond = std::numeric_limits<int>::max();

// Weights are shares of the matrix's squared norm. A split may drop `rounding` unreported. It cuts up to `cutoff`, and
// all that is past `max_bond`. It fails if it would keep more than `limit`.
struct Cuts {
    double rounding, cutoff = 0;
    int max_bond = kAnyBond, limit = kAnyBond;
};

struct Factors {
    Matrix isometry, rest;
    double discarded = 0;
};

// If it `expects_cut`, it does not first look whether the rank is low enough to do without.
std::optional<Factors> split(Matrix matrix, const Cuts& cuts, bool expects_cut, Workers workers);

}  // namespace qlockstep::mps
