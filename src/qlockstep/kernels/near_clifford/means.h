// Exact means of a trace's outputs.
//
// An output goes back through the rotations. One that anticommutes with a term splits it into the term times the cosine
// and their product times the sine. A term that flips a qubit which no earlier rotation flips has mean 0, and goes no
// further. Noise multiplies each term by a number.
#pragma once

#include <optional>

#include "dense/compiler/complex.h"
#include "near_clifford/compiler/trace.h"

namespace qlockstep::near_clifford {

class Means {
  public:
    Means(const Trace& trace, bool noisy, const Poll& poll);

    // No output has more than two to this power of terms at once.
    unsigned term_bits() const { return term_bits_; }

    // There is none if it takes more than `most_steps`, each of which is one term at one rotation.
    std::optional<double> of(unsigned output, double most_steps, const Poll& poll) const;

  private:
    // Its X words, its Z words, and if there is noise, a bit for each rotation that is a factor of it.
    using Term = std::vector<Bits64>;

    struct Rotation {
        Term axis;
        Complex turn;
        // The qubit that it is the first to flip, or -1.
        int woken;
    };

    Term term_of(unsigned column) const;
    double damping(const Term& term, unsigned column) const;

    const std::shared_ptr<const frames::Sites> sites_;
    Tableau tableau_;
    const std::size_t words_;
    std::vector<Rotation> rotations_;
    std::vector<unsigned> never_woken_;
    // For each column, the effects that negate it. It is empty without noise.
    std::vector<std::vector<unsigned>> negated_by_;
    unsigned term_bits_ = 0;
};

}  // namespace qlockstep::near_clifford
