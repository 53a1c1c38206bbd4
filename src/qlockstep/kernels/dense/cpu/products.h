// Applies a weighted sum of Pauli products to a state.
#pragma once

#include <span>

#include "common/team.h"
#include "dense/compiler/gate.h"
#include "dense/cpu/loop_table.h"
#include "dense/cpu/state.h"

namespace qlockstep {

constexpr int kLeastReceivingQubit = lowest(kProductSlot) - 1;

// Adds the image to the half in which `receiving` has this value. Every string flips that qubit, so the other half is
// all that is read.
template <class Real>
void add_products(State<Real> state, std::span<const PauliString> strings, int receiving, bool value,
                  const TargetLoops& loops, Team& team);

}  // namespace qlockstep
