// Any two-qubit unitary is two Pauli rotations and phases, after one-qubit gates:
//
//   U = M P (A (x) B),
//
// where P mixes 00 with 11 and 01 with 10, and M turns the lower qubit by a matrix that the higher one selects. A and B
// join the gate before, so the stage goes backwards, and the last of them act while the state is still small.
//
// M is what commutes with Z on the higher qubit, so the task is to bring Q = U^-1 Z U to that Z. Two-qubit gates are
// rotations of R^3 + R^3, in which Q is a plane. A direction in each R^3 is normal to it. A and B turn those to Z,
// after which Q commutes with ZZ, and P diagonalises its two halves. No step iterates or divides by a gap, so
// degenerate gates need no cases of their own.
#include <algorithm>
#include <optional>
#include <utility>

#include "dense/compiler/axes.h"
#include "dense/compiler/rotations.h"
#include "dense/compiler/stages.h"

namespace qlockstep {
namespace {

using Matrix4 = std::array<Complex, 16>;
using Locals = std::array<Matrix2, 2>;

// Masks of the pair's own index.
constexpr Mask kLow = 1, kHigh = 2, kBoth = 3;

// Rotations only beat a matrix if several blocks are ready at once, to share tables and sweeps.
constexpr double kMinBlocksPerLayer = 2.5;

// A gate that keeps the parity of some qubits is a 2x2 matrix for each value of it. This is the index of its rows.
Mask member(Mask kept, Mask kept_value, Mask side) {
    if (kept == kBoth) return side | (side ^ kept_value) << 1;
    return kept == kHigh ? side | kept_value << 1 : kept_value | side << 1;
}

Mask flipped_by(Mask kept) { return kept == kBoth ? kBoth : kBoth ^ kept; }

Matrix2 half_of(const Matrix4& m, Mask kept, Mask value) {
    const Mask zero = member(kept, value, 0), one = member(kept, value, 1);
    return {m[5 * zero], m[4 * zero + one], m[4 * one + zero], m[5 * one]};
}

bool keeps(const Matrix4& m, Mask kept) {
    for (Mask i = 0; i < m.size(); i++) {
        if (parity((i / 4 ^ i) & kept) && !is_rounding(m[i])) return false;
    }
    return true;
}

// Multiplies entries `zero` and `one`, as a row, by the inverse of a unitary.
void undo(Complex& zero, Complex& one, const Matrix2& by) {
    const Complex first = zero * conjugate(by[0]) + one * conjugate(by[1]);
    one = zero * conjugate(by[2]) + one * conjugate(by[3]);
    zero = first;
}

Matrix4 without(Matrix4 m, const Locals& earlier) {
    for (const Mask qubit : {kLow, kHigh}) {
        if (earlier[lowest(qubit)] == kIdentity) continue;
        for (Mask i = 0; i < m.size(); i++) {
            if (!(i & qubit)) undo(m[i], m[i | qubit], earlier[lowest(qubit)]);
        }
    }
    return m;
}

Matrix4 followed_by(Matrix4 m, const Locals& later) {
    for (const Mask qubit : {kLow, kHigh}) {
        const Matrix2& by = later[lowest(qubit)];
        for (Mask i = 0; i < m.size() && by != kIdentity; i++) {
            if (i & 4 * qubit) continue;
            const Complex zero = m[i], one = m[i | 4 * qubit];
            m[i] = by[0] * zero + by[1] * one;
            m[i | 4 * qubit] = by[2] * zero + by[3] * one;
        }
    }
    return m;
}

// An entry of m^-1 Z m, for Z on the given qubits.
Complex pulled_back(const Matrix4& m, Mask qubits, Mask row, Mask column) {
    Complex sum;
    for (Mask i = 0; i < 4; i++) {
        const Complex term = conjugate(m[4 * i + row]) * m[4 * i + column];
        sum = parity(i & qubits) ? sum - term : sum + term;
    }
    return sum;
}

// A Hermitian matrix in the Pauli basis, times four. `both[q][j]` is the vector on qubit q beside letter j on the
// other.
struct PauliForm {
    std::array<Axis, 2> alone;
    std::array<std::array<Axis, 3>, 2> both;
};

PauliForm pauli_form(const Matrix4& m, Mask qubits) {
    const auto entry = [&](Mask row, Mask column) { return pulled_back(m, qubits, row, column); };
    const double d0 = entry(0, 0).re, d1 = entry(1, 1).re, d2 = entry(2, 2).re, d3 = entry(3, 3).re;
    const Complex low0 = entry(1, 0) * 2, low1 = entry(3, 2) * 2, high0 = entry(2, 0) * 2, high1 = entry(3, 1) * 2;
    const Complex even = entry(3, 0) * 2, odd = entry(1, 2) * 2;
    PauliForm form;
    form.alone = {Axis{low0.re + low1.re, low0.im + low1.im, d0 - d1 + d2 - d3},
                  Axis{high0.re + high1.re, high0.im + high1.im, d0 + d1 - d2 - d3}};
    form.both[0] = {Axis{even.re + odd.re, even.im + odd.im, high0.re - high1.re},
                    Axis{even.im - odd.im, odd.re - even.re, high0.im - high1.im},
                    Axis{low0.re - low1.re, low0.im - low1.im, d0 - d1 - d2 + d3}};
    for (int i = 0; i < 9; i++) form.both[1][i / 3][i % 3] = form.both[0][i % 3][i / 3];
    return form;
}

// The gates before m that would leave it keeping the parity of `kept`, if m^-1 Z m is a product on those qubits.
std::optional<Locals> locals_to_keep(const Matrix4& m, Mask kept) {
    constexpr double kNothing = 16 * kProductRounding * kProductRounding;
    // These qubits may have no letter of their own. The weight of one Z is quick to find, and rules out most gates.
    const Mask never_alone = flipped_by(kept);
    double weight = 0;
    for (Mask i = 0; i < m.size(); i++)
        weight += parity((i / 4 & kept) ^ (i & lowest_bit(never_alone))) ? -norm(m[i]) : norm(m[i]);
    if (weight * weight > kNothing) return {};
    const PauliForm form = pauli_form(m, kept);
    for (const int qubit : Each{never_alone}) {
        if (dot(form.alone[qubit], form.alone[qubit]) > kNothing) return {};
    }
    Locals locals{kIdentity, kIdentity};
    if (kept != kBoth) {
        if (dot(form.alone[lowest(kept)], form.alone[lowest(kept)]) < 1) return {};
        locals[lowest(kept)] = turning_to_z(form.alone[lowest(kept)]);
        return locals;
    }
    const Axis low = longest(form.both[0]);
    const Axis high{dot(low, form.both[0][0]), dot(low, form.both[0][1]), dot(low, form.both[0][2])};
    return Locals{turning_to_z(low), turning_to_z(high)};
}

// The vectors beside the other qubit's letters lie in the plane, and the one that stands alone is normal to it.
Axis normal_on(const PauliForm& form, int qubit) {
    const auto& [x, y, z] = form.alone[qubit];
    const auto& beside = form.both[qubit];
    return normal_to({beside[0], beside[1], beside[2], Axis{0, z, -y}, Axis{-z, 0, x}, Axis{y, -x, 0}});
}

// A matrix that only moves amplitudes and turns their phases needs no rotation.
void add_permutation(const Matrix4& m, Mask kept, Mask pair, Operations& operations) {
    const Mask flipped = flipped_by(kept);
    const bool moves[] = {!is_diagonal(half_of(m, kept, 0)), !is_diagonal(half_of(m, kept, 1))};
    std::vector<Complex> phases(4);
    for (Mask i = 0; i < 4; i++) phases[i] = m[4 * (moves[parity(i & kept)] ? i ^ flipped : i) + i];
    operations.push_back({Action::kDiagonal, pair, {}, std::move(phases)});
    if (!moves[0] && !moves[1]) return;
    const Mask target = deposit(lowest_bit(flipped), pair), other = pair ^ target;
    const Operation to_parity{Action::kFlip, other, {target, target}};
    if (kept == kBoth) operations.push_back(to_parity);
    operations.push_back(
        {Action::kFlip, target, moves[0] == moves[1] ? Controls{} : Controls{other, moves[1] ? other : 0}});
    if (kept == kBoth) operations.push_back(to_parity);
}

bool add_keeping(const Matrix4& m, Mask kept, Mask pair, Operations& operations) {
    const Mask flipped = flipped_by(kept);
    const Parities parities{deposit(lowest_bit(flipped), pair), {deposit(kept, pair)}};
    const Matrix2 halves[] = {half_of(m, kept, 0), half_of(m, kept, 1)};
    if (!keeps(m, kept)) return false;
    if (!std::ranges::all_of(halves, is_monomial))
        return add_selected(deposit(flipped, pair), parities, halves, operations);
    add_permutation(m, kept, pair, operations);
    return true;
}

// For a matrix whose Q commutes with ZZ.
bool add_two_rotations(Matrix4 m, Mask pair, Operations& operations) {
    Matrix2 halves[2];
    for (const Mask value : {0, 1}) {
        const Mask zero = member(kBoth, value, 0), one = member(kBoth, value, 1);
        const Complex mixed = pulled_back(m, kHigh, one, zero);
        const double z = (pulled_back(m, kHigh, zero, zero).re - pulled_back(m, kHigh, one, one).re) / 2;
        // In the odd half, the higher qubit is 1 on the side where the lower is 0.
        halves[value] = turning_to_z(scaled({mixed.re, mixed.im, z}, value ? -1 : 1));
        for (Mask row = 0; row < 4; row++) undo(m[4 * row + zero], m[4 * row + one], halves[value]);
    }
    return add_selected(pair, {lowest_bit(pair), {pair}}, halves, operations) &&
           add_keeping(m, kHigh, pair, operations);
}

bool is_uncontrolled_unitary(const Operation& operation, int width) {
    return operation.action == Action::kMatrix && operation.is_unitary && !operation.controls.qubits &&
           count(operation.qubits) == width;
}

Matrix4 as_matrix4(const Operation& block) {
    Matrix4 m;
    std::ranges::copy(block.entries, m.begin());
    return m;
}

// What is last on a qubit, apart from phases and flips of that qubit alone.
enum class Neighbour : std::uint8_t { kAbsorbing, kKeepingParity, kOther };

class PairSplitting {
  public:
    PairSplitting(Operations& operations, Mask live, bool splits_generic)
        : operations_(operations), splits_generic_(splits_generic) {
        owed_.fill(kIdentity);
        std::array<Neighbour, kMaxQubits> last;
        for (int qubit = 0; qubit < kMaxQubits; qubit++)
            last[qubit] = live & bit(qubit) ? Neighbour::kOther : Neighbour::kAbsorbing;
        std::array<std::size_t, kMaxQubits> layers{};
        for (const Operation& operation : operations) {
            if (is_uncontrolled_unitary(operation, 1) && is_monomial(as_matrix2(operation.entries))) continue;
            Neighbour own = is_uncontrolled_unitary(operation, 1) ? Neighbour::kAbsorbing : Neighbour::kOther;
            const bool is_block = is_uncontrolled_unitary(operation, 2);
            if (is_block) {
                Neighbour* before = neighbours_.emplace_back().data();
                for (const int qubit : Each{operation.qubits}) *before++ = last[qubit];
                own = keeps(as_matrix4(operation), kBoth) ? Neighbour::kKeepingParity : Neighbour::kAbsorbing;
            }
            std::size_t layer = 0;
            for (const int qubit : Each{operation.involved()}) layer = std::max(layer, layers[qubit] + is_block);
            for (const int qubit : Each{operation.involved()}) last[qubit] = own, layers[qubit] = layer;
        }
        is_parallel_ = double(neighbours_.size()) >= kMinBlocksPerLayer * double(std::ranges::max(layers));
    }

    void run() {
        if (neighbours_.empty()) return;
        reversed_.reserve(operations_.size() + 5 * neighbours_.size());
        for (auto operation = operations_.rbegin(); operation != operations_.rend(); ++operation) {
            if (is_uncontrolled_unitary(*operation, 1)) {
                Matrix2& owed = owed_[lowest(operation->qubits)];
                owed = owed * as_matrix2(operation->entries);
            } else if (is_uncontrolled_unitary(*operation, 2)) {
                add_block(*operation);
            } else {
                pay(operation->involved());
                reversed_.push_back(std::move(*operation));
            }
        }
        pay(bits_below(kMaxQubits));
        std::ranges::reverse(reversed_);
        operations_ = std::move(reversed_);
    }

  private:
    void pay(Mask qubits) {
        for (const int qubit : Each{qubits}) {
            const Matrix2 owed = std::exchange(owed_[qubit], kIdentity);
            if (owed != kIdentity) reversed_.push_back({Action::kMatrix, bit(qubit), {}, {owed.begin(), owed.end()}});
        }
    }

    void add_block(Operation& block) {
        const std::array<Neighbour, 2> neighbours = neighbours_.back();
        neighbours_.pop_back();
        Matrix2 &low = owed_[lowest(block.qubits)], &high = owed_[highest(block.qubits)];
        // Handing one-qubit gates on would double the cost of a whole circuit of fSim or Givens gates.
        if (std::ranges::count(neighbours, Neighbour::kKeepingParity) == 2 && keeps(as_matrix4(block), kBoth))
            pay(block.qubits);
        const Matrix4 m = followed_by(as_matrix4(block), {low, high});
        const std::size_t start = reversed_.size();
        const std::optional<Locals> earlier = split(m, block.qubits, neighbours);
        low = earlier ? (*earlier)[0] : kIdentity;
        high = earlier ? (*earlier)[1] : kIdentity;
        if (earlier) return std::reverse(reversed_.begin() + start, reversed_.end());
        reversed_.resize(start);
        block.entries.assign(m.begin(), m.end());
        reversed_.push_back(std::move(block));
    }

    // Adds the rotations in their own order, and returns the one-qubit gates that come before them.
    std::optional<Locals> split(const Matrix4& m, Mask pair, std::array<Neighbour, 2> neighbours) {
        for (const Mask kept : {kBoth, kHigh, kLow}) {
            if (add_keeping(m, kept, pair, reversed_)) return Locals{kIdentity, kIdentity};
        }
        const auto unabsorbed = std::ranges::count(neighbours, Neighbour::kOther);
        if (unabsorbed == 2 || !is_parallel_) return {};
        for (const Mask kept : {kBoth, kLow, kHigh}) {
            const std::optional<Locals> locals = locals_to_keep(m, kept);
            if (locals && add_keeping(without(m, *locals), kept, pair, reversed_)) return locals;
        }
        if (unabsorbed || !splits_generic_) return {};
        const PauliForm form = pauli_form(m, kHigh);
        const Locals locals{turning_to_z(normal_on(form, 0)), turning_to_z(normal_on(form, 1))};
        if (add_two_rotations(without(m, locals), pair, reversed_)) return locals;
        return {};
    }

    Operations& operations_;
    Operations reversed_;
    std::vector<std::array<Neighbour, 2>> neighbours_;  // before each block that is still to come
    bool splits_generic_, is_parallel_;
    std::array<Matrix2, kMaxQubits> owed_;  // comes after all that is still to come
};

}  // namespace

void split_pairs(Operations& operations, Mask live, bool splits_generic) {
    PairSplitting(operations, live, splits_generic).run();
}

}  // namespace qlockstep
