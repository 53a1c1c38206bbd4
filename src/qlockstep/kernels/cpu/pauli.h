// Expectations of Pauli products.
#pragma once

#include <span>
#include <vector>

#include "cpu/state.h"
#include "cpu/team.h"

namespace qlockstep {

// A qubit in both masks carries Y.
struct Pauli {
    Mask x, z;
};

template <class Real>
std::vector<double> expectations(State<Real> state, std::span<const Pauli> paulis, Team& team);

}  // namespace qlockstep
