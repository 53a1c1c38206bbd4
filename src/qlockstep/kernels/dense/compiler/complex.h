// Coefficient arithmetic with a fixed order of roundings. std::complex and libm leave that order to the platform.
#pragma once

#include <cmath>

namespace qlockstep {

// Entries of a unitary that differ by less than this differ by the rounding of a few products.
constexpr double kRounding = 1e-15;

struct Complex {
    double re = 0, im = 0;

    bool operator==(const Complex&) const = default;
};

inline Complex operator+(Complex a, Complex b) { return {a.re + b.re, a.im + b.im}; }
inline Complex operator-(Complex a, Complex b) { return {a.re - b.re, a.im - b.im}; }
inline Complex operator-(Complex a) { return {-a.re, -a.im}; }
inline Complex operator*(Complex a, double scale) { return {a.re * scale, a.im * scale}; }
inline Complex operator*(Complex a, Complex b) { return {a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re}; }
inline Complex conjugate(Complex a) { return {a.re, -a.im}; }
inline double norm(Complex a) { return a.re * a.re + a.im * a.im; }
inline double magnitude(Complex a) { return std::sqrt(norm(a)); }
inline Complex operator/(Complex a, double size) { return {a.re / size, a.im / size}; }
inline Complex operator/(Complex a, Complex b) { return a * conjugate(b) * (1 / norm(b)); }
inline bool negligible(Complex a) { return norm(a) <= kRounding * kRounding; }

// cos(angle) + i sin(angle), to about one unit in the last place of 1 for |angle| <= 1e14.
Complex phase(double angle);

}  // namespace qlockstep
