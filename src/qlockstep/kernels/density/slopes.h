// How a weighted sum of a density matrix's entries moves under a rotation.
#pragma once

#include "common/team.h"
#include "dense/compiler/gate.h"
#include "dense/cpu/state.h"

namespace qlockstep::density {

// The derivative by a of the sum, for exp(-iaP) where the guard holds. The masks of P count qubits, and the guard
// counts bits. The bits of the result depend on nothing but the arguments' numbers.
template <class Real>
double rotation_slope(State<Real> weights, State<Real> state, Mask x, Mask z, Controls guard, Team& team);

}  // namespace qlockstep::density
