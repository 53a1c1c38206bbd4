// The part of a state that one rank holds, and the passes that it takes before the next exchange.
#pragma once

#include <algorithm>
#include <array>
#include <vector>

#include "dense/compiler/program.h"

namespace qlockstep {

// The default is the whole state in its own order, and the whole program. Contiguous qubits are never moved or fixed.
struct Slice {
    Controls fixed;  // the qubits that number the slices, with their values in this one
    Mask moved = 0;  // the other qubits whose bit of the slice's index is not their own
    std::array<std::uint8_t, kMaxQubits> position_of{};  // for moved qubits
    std::size_t first_pass = 0, end_pass = SIZE_MAX;

    int position(int qubit) const { return moved & bit(qubit) ? position_of[qubit] : qubit; }

    // Leaves out the fixed qubits.
    Mask positions(Mask qubits) const {
        Mask found = qubits & ~moved & ~fixed.qubits;
        for (const int qubit : Each{qubits & moved}) found |= bit(position_of[qubit]);
        return found;
    }

    Controls positions(Controls controls) const { return {positions(controls.qubits), positions(controls.values)}; }

    bool is_reached_by(const Step& step) const { return step.controls.among(fixed.qubits).hold_for(fixed.values); }

    // The slice's share of its passes, with positions for qubits. None while it holds only zeros.
    std::vector<Pass> passes(const Program& program) const {
        std::vector<Pass> shares;
        for (std::size_t i = first_pass; i < std::min(end_pass, program.passes.size()); i++) {
            const Pass& pass = program.passes[i];
            if (!pass.num_steps || !within(fixed.values, pass.live)) continue;
            shares.push_back({positions(pass.live), positions(pass.targets), pass.first_step, pass.num_steps,
                              pass.multiply_adds / double(bit(count(pass.live & fixed.qubits)))});
        }
        return shares;
    }
};

}  // namespace qlockstep
