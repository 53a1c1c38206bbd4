// Follows which qubits must be targeted before an operation can run.
#pragma once

#include "dense/compiler/operation.h"

namespace qlockstep {

class Cones {
  public:
    // Takes the operations in order. Returns the targets of this one and of all that it must come after.
    Mask add(const Operation& operation) {
        const Mask targets = operation.targets(), read = operation.involved() & ~targets;
        Mask cone = targets;
        for (const int qubit : Each{targets}) cone |= of_any_use_[qubit];
        for (const int qubit : Each{read}) cone |= of_last_change_[qubit];
        for (const int qubit : Each{targets}) of_any_use_[qubit] = of_last_change_[qubit] = cone;
        for (const int qubit : Each{read}) of_any_use_[qubit] |= cone;
        return cone;
    }

  private:
    std::array<Mask, kMaxQubits> of_any_use_{}, of_last_change_{};
};

}  // namespace qlockstep
