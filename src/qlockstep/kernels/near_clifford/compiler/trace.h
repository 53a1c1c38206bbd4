// Takes every rotation and every output back through the Clifford gates, to the start of the circuit.
//
// A measurement is a gate onto a fresh qubit, which feedback and outputs then read, and a reset swaps in a fresh qubit.
// What is left are rotations of qubits that start as 0, and then outputs, which are commuting Pauli products. A fault
// only negates some of each.
#pragma once

#include <memory>
#include <stdexcept>

#include "frames/compiler/program.h"
#include "frames/faults/sites.h"
#include "near_clifford/compiler/tableau.h"

namespace qlockstep::near_clifford {

using frames::Poll;

// Its text tells a user why the circuit cannot run.
struct Unfit : std::runtime_error {
    using std::runtime_error::runtime_error;
};

// Throws if one of the compiler's tables would be larger than the limit that docs/internals/engines.md gives.
void require_table_room(double bytes);

// The numbers are shared with engines/near_clifford/tracing.py.
enum class Outputs {
    kMeasurements,
    kDetectors,  // and then the observables
    kProducts,   // the observables, which stand at the end, are not measured and need not commute
};

struct Trace {
    // The rotations in their order, and then the outputs.
    Tableau tableau;
    // A rotation about P is exp(-i angle P / 2).
    std::vector<double> angles;
    unsigned observables;
    // An effect lists columns, and effect 0 has none. Sites with equal laws share them.
    std::shared_ptr<const frames::Sites> sites;

    unsigned rotations() const { return unsigned(angles.size()); }
    unsigned outputs() const { return tableau.columns - rotations(); }
};

// A product phase with an argument is a rotation by that angle.
Trace trace(const frames::Circuit& circuit, Outputs outputs, const Poll& poll);

}  // namespace qlockstep::near_clifford
