// exp(-iH) for a sum H of Pauli strings, as a Chebyshev series that is cut off below rounding.
#pragma once

#include <span>
#include <vector>

#include "dense/compiler/gate.h"

namespace qlockstep {

// Strings with one X mask. They add amplitude i ^ x to amplitude i, times the table's entry for i, negated where i has
// an odd number of the bits of `sign`, and times the imaginary unit if it `is_imaginary`.
struct PauliPart {
    Mask x, sign, table_qubits;
    bool is_imaginary;
    std::vector<double> table;
};

// The parts add up to -2iH over a bound on the norm of H. The series is applied `repeats` times, by Clenshaw's method:
// `clenshaw_step` of arithmetic.h for each coefficient, from the last to the first.
struct Evolution {
    std::vector<PauliPart> parts;
    std::vector<double> coefficients;
    std::size_t repeats;

    Mask targets() const;
    std::size_t steps() const { return repeats * coefficients.size(); }
};

// The series ends where its coefficients fall below `rounding`. It has no steps if H itself does.
Evolution evolution_of(std::span<const PauliString> strings, double rounding);

}  // namespace qlockstep
