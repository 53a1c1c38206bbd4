// A Toffoli gate that is spelt in CX and T, or a CX that is spelt with CZ, has by now become phases between two
// rotations of its target. As a flip it takes no arithmetic.
#include <algorithm>

#include "dense/compiler/stages.h"

namespace qlockstep {
namespace {

constexpr int kMaxControls = 3;

// A rotation, and the terms that are all that has met its qubit since.
struct Opening {
    std::size_t rotation;
    Mask qubits = 0;
    std::vector<std::size_t> terms = {};
};

class FlipRecovery {
  public:
    explicit FlipRecovery(Operations& operations) : operations_(operations) {}

    bool run() {
        for (std::size_t i = 0; i < operations_.size(); i++) {
            const Operation& operation = operations_[i];
            const Mask involved = operation.involved(), targets = operation.targets();
            if (operation.action == Action::kDiagonal && !operation.controls.qubits && operation.is_unitary) {
                for (const int qubit : Each{involved & open_}) add_term(qubit, i);
                continue;
            }
            const bool is_rotation = operation.action == Action::kRotation;
            const bool is_replaced = is_rotation && targets & open_ && replace(lowest(targets), i);
            open_ &= ~involved;
            for (const int qubit : Each{targets}) changed_[qubit] = i + 1;
            if (!is_rotation || is_replaced) continue;
            Opening& opening = openings_[lowest(targets)];
            opening.rotation = i;
            opening.qubits = targets;
            opening.terms.clear();
            open_ |= targets;
        }
        if (has_replaced_)
            std::erase_if(operations_, [](const Operation& it) { return !it.qubits && it.entries.empty(); });
        return has_replaced_;
    }

  private:
    void add_term(int qubit, std::size_t term) {
        Opening& opening = openings_[qubit];
        opening.terms.push_back(term);
        opening.qubits |= operations_[term].qubits;
        if (count(opening.qubits) > kMaxControls + 1) open_ &= ~bit(qubit);
    }

    bool replace(int qubit, std::size_t closing) {
        const Opening& opening = openings_[qubit];
        const Mask target = bit(qubit), others = opening.qubits ^ target;
        const double first = operations_[opening.rotation].tangent, second = operations_[closing].tangent;
        // Only then can the two undo each other for some phases, and add up to a flip for others.
        if (!others || std::abs(first * first - 1) + std::abs(second * second - 1) > 4 * kFlipRounding) return false;
        for (const std::size_t term : opening.terms) {
            for (const int other : Each{operations_[term].qubits ^ target}) {
                if (changed_[other] > term) return false;
            }
        }

        const double scale = 1 / std::sqrt((1 + first * first) * (1 + second * second));
        std::vector<Complex> phases(bit(count(opening.qubits)));
        Mask always = others, ever = 0, flips = 0, values = 0;
        do {
            Complex zero{scale, 0}, one{scale, 0};
            for (const std::size_t term : opening.terms) {
                zero = zero * diagonal_entry(operations_[term], values);
                one = one * diagonal_entry(operations_[term], values | target);
            }
            const Matrix2 m{zero - one * (first * second), -(zero * first + one * second), zero * second + one * first,
                            one - zero * (first * second)};
            const bool flips_here = norm(m[0]) < norm(m[1]);
            if (std::max(norm(m[!flips_here]), norm(m[2 + flips_here])) > kFlipRounding * kFlipRounding) return false;
            phases[extract(values, opening.qubits)] = m[flips_here];
            phases[extract(values | target, opening.qubits)] = m[3 - flips_here];
            if (flips_here) always &= values, ever |= values, flips++;
        } while ((values = next_subset(values, others)));
        const Mask free = ever & ~always;
        if (flips != bit(count(free))) return false;

        operations_[opening.rotation] = {Action::kDiagonal, 0};
        for (const std::size_t term : opening.terms) operations_[term] = {Action::kDiagonal, 0};
        operations_[opening.terms.back()] = {Action::kFlip, target, {others ^ free, always}};
        operations_[closing] = {Action::kDiagonal, opening.qubits, {}, std::move(phases)};
        open_ &= ~others;
        return has_replaced_ = true;
    }

    Operations& operations_;
    std::array<Opening, kMaxQubits> openings_;
    std::array<std::size_t, kMaxQubits> changed_{};  // one more than the last operation that has targeted each qubit
    Mask open_ = 0;
    bool has_replaced_ = false;
};

}  // namespace

bool recover_flips(Operations& operations) { return FlipRecovery(operations).run(); }

}  // namespace qlockstep
