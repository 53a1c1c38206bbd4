// The density matrix of some qubits of a pure state.
#pragma once

#include <span>
#include <vector>

#include "common/team.h"
#include "dense/cpu/state.h"

namespace qlockstep {

// The first qubit is the lowest bit of both indices. The order of the sums follows from the numbers of qubits alone.
template <class Real>
void reduced_matrix(State<Real> state, std::span<const int> qubits, Amplitude<Real>* matrix, Team& team);

}  // namespace qlockstep
