// Writes gates as phases and Pauli rotations, for the stages that find such gates.
#pragma once

#include <span>

#include "dense/compiler/operation.h"

namespace qlockstep {

constexpr int kMaxSelected = 1 << kMaxSelectors;

// A large tangent is as accurate as a small one. This only keeps unnormalised amplitudes in the range of a float.
constexpr double kMaxPauliTangent = 256;

// What a few products of matrices may be off by. A form that misses a matrix by more is not used.
constexpr double kProductRounding = 4 * kRounding;

inline bool is_rounding(Complex a) { return norm(a) <= kProductRounding * kProductRounding; }
inline bool is_steep(double cosine_squared) { return cosine_squared * kMaxPauliTangent * kMaxPauliTangent < 1; }

// The lower left entry of m^-1 Z m.
inline Complex twist_of(const Matrix2& m) { return m[0] * m[2] * 2 / (m[1] * m[2] - m[0] * m[3]); }

// Whether m^-1 Z m is X, Y or a mix of the two, as for a Hadamard gate between phases.
inline bool is_balanced(const Matrix2& m) {
    const Complex straight = m[0] * m[3], across = m[1] * m[2];
    return norm(straight + across) <= kProductRounding * kProductRounding * norm(straight - across) &&
           std::abs(norm(twist_of(m)) - 1) <= kProductRounding;
}

// Rotates each pair of amplitudes that differ in `flipped` by the selected angle, which is given as cos + i sin.
void add_rotation(Mask flipped, const Parities& parities, std::span<const Complex> turns, Operations& operations);

// Applies the selected matrix to each such pair. Adds nothing and returns false unless all are unitary to rounding.
bool add_selected(Mask flipped, const Parities& parities, std::span<const Matrix2> matrices, Operations& operations);

}  // namespace qlockstep
