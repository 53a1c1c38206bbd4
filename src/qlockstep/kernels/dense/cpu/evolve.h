// Runs the step of an evolution on a state in host memory.
#pragma once

#include <functional>

#include "common/team.h"
#include "dense/cpu/state.h"
#include "dense/tiles/slice.h"

namespace qlockstep {

// `pass` is the slice's share. It allocates up to twice the state. `report` gets the share that is done.
template <class Real>
void evolve(const Program& program, const Pass& pass, const Slice& slice, State<Real> state, Team& team,
            const std::function<void(double)>& report);

}  // namespace qlockstep
