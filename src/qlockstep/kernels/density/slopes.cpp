// The entry of a product Q moves by -i tr([Q, P] rho). Where Q P = i^k R, that is twice the entry of R, times Im i^k.
#include "density/slopes.h"

#include <vector>

#include "dense/cpu/sums.h"

namespace qlockstep::density {
namespace {

// These fix the order of the sum.
constexpr Mask kSlot = 16, kMaxChunks = 256, kLeastChunk = 1 << 12;
constexpr Mask kXBits = 0x5555555555555555;

// The k of two products, as indices.
int quarter_turns(Mask first, Mask second) {
    const auto ys = [](Mask product) { return __builtin_popcountll(product & product >> 1 & kXBits); };
    return (ys(first) + ys(second) - ys(first ^ second) + 2 * __builtin_parityll(first >> 1 & second & kXBits)) & 3;
}

template <Mask kFlips, class Real>
void add_slot(const double* signs, const Real* weights, const Real* entries, double* sums) {
    for (Mask i = 0; i < kSlot; i++) sums[i] += signs[i] * weights[i] * entries[i ^ kFlips];
}

template <class Real, Mask... kFlips>
auto slot_adder(Mask flips, std::integer_sequence<Mask, kFlips...>) {
    return std::array{add_slot<kFlips, Real>...}[flips];
}

}  // namespace

template <class Real>
double rotation_slope(State<Real> weights, State<Real> state, Mask x, Mask z, Controls guard, Team& team) {
    Amplitude<Real> padded[2][kSlot / 2]{};
    if (state.size() < kSlot / 2) {
        std::copy_n(weights.amplitudes, state.size(), padded[0]);
        std::copy_n(state.amplitudes, state.size(), padded[1]);
        weights = {padded[0], lowest(kSlot / 2)}, state = {padded[1], lowest(kSlot / 2)};
    }
    const Mask product = deposit(x, kXBits) | deposit(z, kXBits << 1), high = product & -kSlot;
    const Controls outer = guard.among(-kSlot);
    double signs[4][kSlot];
    for (int turns = 0; turns < 4; turns++) {
        for (Mask i = 0; i < kSlot; i++) {
            const int k = (turns + quarter_turns(i, product % kSlot)) % 4;
            signs[turns][i] = k % 2 && guard.among(kSlot - 1).hold_for(i) ? 2 - k : 0;
        }
    }
    const auto add = slot_adder<Real>(product % kSlot, std::make_integer_sequence<Mask, kSlot>{});
    const Mask size = 2 * state.size(), chunk = std::min(size, std::max(kLeastChunk, size / kMaxChunks));
    // The sign and the guard hold for this many numbers in a row.
    const Mask run = lowest_bit(chunk | outer.qubits | ((high | high >> 1) & kXBits));
    std::vector<double> totals(size / chunk);
    team.for_each(totals.size(), double(size), [&](std::size_t item, int) {
        double sums[kSlot]{};
        for (Mask first = item * chunk; first < (item + 1) * chunk; first += run) {
            const int turns = quarter_turns(first, high);
            if (!outer.hold_for(first) || (product == high && turns % 2 == 0)) continue;
            for (Mask i = first; i < first + run; i += kSlot)
                add(signs[turns], &weights[0].re + i, &state[0].re + (i ^ high), sums);
        }
        totals[item] = fold(sums);
    });
    return 2 * fold(totals) + 0.0;
}

template double rotation_slope(State<float>, State<float>, Mask, Mask, Controls, Team&);
template double rotation_slope(State<double>, State<double>, Mask, Mask, Controls, Team&);

}  // namespace qlockstep::density
