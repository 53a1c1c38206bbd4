// Directions on the Bloch sphere.
#pragma once

#include <algorithm>
#include <array>
#include <span>

#include "dense/compiler/operation.h"

namespace qlockstep {

// The weights of X, Y and Z.
using Axis = std::array<double, 3>;

inline double dot(const Axis& a, const Axis& b) { return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]; }
inline Axis scaled(const Axis& a, double scale) { return {a[0] * scale, a[1] * scale, a[2] * scale}; }
inline Axis normalised(const Axis& a) { return scaled(a, 1 / std::sqrt(dot(a, a))); }

inline Axis cross(const Axis& a, const Axis& b) {
    return {a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]};
}

inline Axis longest(std::span<const Axis> axes) {
    return std::ranges::max(axes, {}, [](const Axis& axis) { return dot(axis, axis); });
}

// A direction normal to vectors that lie in one plane, none much longer than 1. If they span less, their rounding does
// not choose it: it is then as near to Z as it can be.
inline Axis normal_to(std::array<Axis, 6> vectors) {
    const auto is_nothing = [](const Axis& axis) { return dot(axis, axis) <= 4 * kRounding * kRounding; };
    if (is_nothing(longest(vectors))) return {0, 0, 1};
    const Axis first = normalised(longest(vectors));
    for (Axis& vector : vectors) vector = cross(first, vector);
    Axis normal = longest(vectors);
    if (is_nothing(normal)) normal = std::abs(first[2]) < 0.9 ? Axis{0, 0, 1} : Axis{1, 0, 0};
    // A short cross product is not normal to its factors to rounding.
    return cross(first, cross(normal, first));
}

// A unitary V for which V (axis . sigma) V^-1 is a positive multiple of Z. It is a phase and then a real rotation.
inline Matrix2 turning_to_z(const Axis& axis) {
    const Complex across{axis[0], -axis[1]};
    if (norm(across) <= kRounding * kRounding * axis[2] * axis[2]) return axis[2] < 0 ? kPauliX : kIdentity;
    const double width = magnitude(across), sum = std::sqrt(dot(axis, axis)) + std::abs(axis[2]);
    const double length = std::sqrt(sum * sum + norm(across));
    const double cosine = (axis[2] < 0 ? width : sum) / length, sine = (axis[2] < 0 ? sum : width) / length;
    const Complex before{across.re / width, across.im / width};
    return {Complex{cosine, 0}, before * sine, Complex{-sine, 0}, before * cosine};
}

}  // namespace qlockstep
