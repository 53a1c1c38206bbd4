// How likely each operator of a channel is, in a given state.
#pragma once

#include "common/team.h"
#include "dense/cpu/state.h"
#include "trajectories/circuit.h"

namespace qlockstep::trajectories {

// The squared norm that each would leave. Qubits outside `live` are 0. The order of the sums is fixed.
template <class Real>
std::vector<double> weights_of(const Channel& channel, std::span<const std::uint8_t> targets, State<Real> state,
                               Mask live, Team& team);

}  // namespace qlockstep::trajectories
