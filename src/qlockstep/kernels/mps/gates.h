// Gates as circuit/gates.py describes them, on positions, and their matrices.
#pragma once

#include "dense/compiler/gate.h"
#include "mps/operator.h"

namespace qlockstep::mps {

constexpr int kNoChannel = -1, kNoSlot = -1;

// One with a `channel` has only targets beside it. An angle with a slot takes its value from the run.
struct Gate {
    GateKind kind;
    std::vector<int> targets, controls, open_controls;
    std::array<double, 3> angles{};
    std::array<int, 3> slots{kNoSlot, kNoSlot, kNoSlot};
    std::span<const Complex> entries;
    int channel = kNoChannel;
};

// What a gate without entries does to its targets, row by row.
std::vector<Complex> matrix_of(const Gate& gate, std::span<const double> open_angles);

}  // namespace qlockstep::mps
