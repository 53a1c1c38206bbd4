// The one ordered program that every backend runs. It depends on the gates, the live qubits and the precision alone.
#pragma once

#include <functional>
#include <span>
#include <vector>

#include "dense/compiler/evolution.h"
#include "dense/compiler/operation.h"

namespace qlockstep {

enum class Precision : std::uint8_t { kSingle, kDouble };

// A pass targets no more qubits than these, unless one matrix does: 128 KiB of amplitudes.
constexpr int pass_width(Precision precision) { return precision == Precision::kSingle ? 14 : 13; }

// The lowest qubits are part of every pass, so that memory is read in runs of whole cache lines.
constexpr Mask contiguous_qubits(Precision precision) { return bits_below(precision == Precision::kSingle ? 4 : 3); }

// Carrying the state through the cache takes about as long as this many multiply-adds for each amplitude.
constexpr double kPassCost = 24;

// A rotation step leaves out its cosine (see arithmetic.h). A diagonal step multiplies by one table: the product of
// `factor`, which restores those cosines, and its terms. A matrix or a Pauli rotation has one term, which holds its
// entries. For an evolution, `first_term` is its number.
struct Step {
    Action action;
    Mask qubits;
    Controls controls = {};
    double tangent = 0;
    Complex factor = {1, 0};
    std::size_t first_term = 0, num_terms = 0;
    Parities parities = {};

    Mask targets() const { return action == Action::kDiagonal ? 0 : qubits; }
};

struct Term {
    Mask qubits;
    std::vector<Complex> entries;
};

// Consecutive steps with few targets, which one trip through the cache can serve.
struct Pass {
    Mask live;  // before the pass
    Mask targets;
    std::size_t first_step, num_steps;
    double multiply_adds;

    double amplitudes() const { return double(bit(count(live | targets))); }
};

struct Program {
    int num_qubits;
    Precision precision;
    Mask live_after;
    std::vector<Pass> passes = {};
    std::vector<Step> steps = {};
    std::vector<Term> terms = {};
    std::vector<Evolution> evolutions = {};

    std::span<const Step> steps_of(const Pass& pass) const { return {steps.data() + pass.first_step, pass.num_steps}; }
    std::span<const Term> terms_of(const Step& step) const { return {terms.data() + step.first_term, step.num_terms}; }
};

// Calls `poll` now and then, which may throw to stop it.
Program compile(std::span<const Gate> gates, int num_qubits, Mask live, Precision precision,
                const std::function<void()>& poll = {});

// The table of a diagonal step. Backends round each entry to their precision and change nothing else.
std::vector<Complex> phase_table(const Program& program, const Step& step);

// The three weights of a matrix entry, in the order of `Weight` in arithmetic.h.
inline std::array<double, 3> weights_of(Complex entry) {
    return {entry.re, -(entry.re + entry.im), entry.im - entry.re};
}

// Real multiplications and multiply-adds for each amplitude of the state.
double multiply_adds(Action action, Mask qubits, Controls controls);

}  // namespace qlockstep
