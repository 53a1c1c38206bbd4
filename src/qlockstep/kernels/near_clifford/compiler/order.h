// Which rotations matter, and orders for them that may keep few qubits active. Two rotations that commute may swap.
#pragma once

#include "near_clifford/compiler/trace.h"

namespace qlockstep::near_clifford {

using Order = std::vector<unsigned>;

// All the rotations but those that commute with every output and with every later one that matters.
Order rotations_that_matter(const Trace& trace, const Poll& poll);

// Other orders for the first columns of the tableau. The search is bounded by a count of its steps, never by a clock.
std::vector<Order> other_orders(const Tableau& tableau, unsigned rotations, const Poll& poll);

}  // namespace qlockstep::near_clifford
