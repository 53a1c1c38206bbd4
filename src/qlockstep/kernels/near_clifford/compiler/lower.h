// Takes rotations in a given order, and keeps as few qubits active as that order allows.
//
// A rotation that flips a dormant qubit wakes it. A Pauli product of active qubits is measured as soon as nothing
// that follows could tell, whether or not the circuit measures it, and that frees one of them.
#pragma once

#include <optional>

#include "near_clifford/compiler/trace.h"

namespace qlockstep::near_clifford {

// A Pauli product of the active qubits. A qubit wakes in the state +, above the others. A measurement removes the
// highest qubit of `x`, or if there is none, of `z`, and those above it move down.
struct Event {
    bool is_measurement, is_negated;
    unsigned width, column;
    Bits64 x, z;
};

struct Lowered {
    unsigned peak = 0, peak_column = 0;
    // Far past any width that can run, the walk gives up. `peak` is then a lower bound, and the rest is void.
    bool is_whole = true;
    double cost = 0;
    std::vector<Event> events;
    // The columns that are negated by the outcome 1 of each measurement, and by each fair coin.
    std::vector<Row> outcomes, coins;
    // A rotation that wakes a qubit, and columns that may be negated together with it at no change.
    std::vector<std::pair<unsigned, Row>> gauges;
    // Its last columns are the outputs where all outcomes and coins are 0.
    Row signs;
};

// The first columns are rotations, and the others outputs. There is no result if it would cost `cost_to_beat` or more.
std::optional<Lowered> lower(Tableau tableau, unsigned rotations, double cost_to_beat, const Poll& poll);

}  // namespace qlockstep::near_clifford
