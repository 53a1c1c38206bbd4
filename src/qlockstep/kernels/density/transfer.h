// A density matrix is held as its traces with the Pauli products, which are real. Qubit q has bits 2q and 2q + 1 of
// their index, for X and for Z. The tile kernels see pairs of these numbers as amplitudes, so bit 0 is the part.
#pragma once

#include <vector>

#include "dense/compiler/gate.h"

namespace qlockstep::density {

// A row-major matrix, whose index has `bits[0]` as its lowest bit. It acts where the classical bits of `guard` hold.
struct Map {
    std::vector<int> bits;
    std::vector<double> entries;
    Controls guard = {};
};

// For a gate on one or two qubits, controls included.
Map transfer_of(const Gate& gate);

}  // namespace qlockstep::density
