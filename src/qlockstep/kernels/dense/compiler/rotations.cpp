#include "dense/compiler/rotations.h"

#include <algorithm>
#include <optional>

namespace qlockstep {
namespace {

// diag(after0, after1) [[cos, -sin], [sin, cos]] diag(1, before)
struct Factors {
    Complex after0, after1, turn, before;
};

// The phase of a small entry is inexact, so it is only used where that entry's size scales the error down.
std::optional<Factors> factors_of(const Matrix2& m) {
    if (is_diagonal(m)) return Factors{m[0], m[3], {1, 0}, {1, 0}};
    if (is_antidiagonal(m)) return Factors{-m[1], m[2], {0, 1}, {1, 0}};
    const double cosine = magnitude(m[0]);
    double sine = magnitude(m[1]);
    if (cosine == 0 || sine == 0) return {};
    const Complex after0 = m[0] / cosine;
    Complex before = -m[1] * conjugate(after0) / sine;
    // The sign goes into the angle, so that a real matrix needs no phase before it.
    if (before.re < 0) before = -before, sine = -sine;
    const bool is_shallow = cosine >= std::abs(sine);
    const Complex after1 = is_shallow ? m[3] * conjugate(before) / cosine : m[2] / sine;
    const Complex miss = is_shallow ? after1 * sine - m[2] : after1 * before * cosine - m[3];
    if (!is_rounding(miss) || !is_rounding({cosine * cosine + sine * sine - 1, 0})) return {};
    return Factors{after0, after1, {cosine, sine}, before};
}

template <class Entry>
void add_phases(Mask qubits, Entry entry, Operations& operations) {
    std::vector<Complex> entries = tabulate(qubits, entry);
    if (std::ranges::all_of(entries, [](Complex it) { return it == Complex{1, 0}; })) return;
    operations.push_back({Action::kDiagonal, qubits, {}, std::move(entries)});
}

// For a cosine that is not negative.
double tangent_of_half(Complex turn) { return turn.im / (magnitude(turn) + turn.re); }

}  // namespace

void add_rotation(Mask flipped, const Parities& parities, std::span<const Complex> turns, Operations& operations) {
    const bool is_halved = std::ranges::any_of(turns, [](Complex turn) { return is_steep(turn.re * turn.re); });
    Operation rotation{Action::kPauliRotation, flipped};
    rotation.parities = parities;
    rotation.entries.reserve(turns.size());
    bool has_angle = false, has_sign = false;
    for (const Complex turn : turns) {
        const Complex forward = turn.re < 0 ? -turn : turn;
        const double tangent = is_halved ? tangent_of_half(forward) : forward.im / forward.re;
        const bool is_zero = std::abs(tangent) <= kRounding;
        rotation.entries.push_back({is_zero ? 0 : tangent, 0});
        has_angle |= !is_zero;
        has_sign |= turn.re < 0;
    }
    if (is_halved) operations.push_back(rotation);
    if (has_angle) operations.push_back(std::move(rotation));
    const auto sign = [&](Mask index) { return Complex{turns[parities.selected(index)].re < 0 ? -1. : 1., 0}; };
    if (has_sign) add_phases(parities.selecting(), sign, operations);
}

bool add_selected(Mask flipped, const Parities& parities, std::span<const Matrix2> matrices, Operations& operations) {
    std::array<Factors, kMaxSelected> factors;
    std::array<Complex, kMaxSelected> turns;
    for (std::size_t i = 0; i < matrices.size(); i++) {
        const std::optional<Factors> found = factors_of(matrices[i]);
        if (!found) return false;
        factors[i] = *found;
        turns[i] = found->turn;
    }
    const auto before = [&](Mask index) {
        return parity(index & parities.side) ? factors[parities.selected(index)].before : Complex{1, 0};
    };
    const auto after = [&](Mask index) {
        const Factors& own = factors[parities.selected(index)];
        return parity(index & parities.side) ? own.after1 : own.after0;
    };
    add_phases(parities.qubits(), before, operations);
    add_rotation(flipped, parities, {turns.data(), matrices.size()}, operations);
    add_phases(parities.qubits(), after, operations);
    return true;
}

}  // namespace qlockstep
