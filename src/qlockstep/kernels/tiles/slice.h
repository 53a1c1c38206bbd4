// The part of a state that one rank holds, and the steps that it takes before the next exchange.
#pragma once

#include <algorithm>
#include <array>
#include <vector>

#include "compiler/program.h"

namespace qlockstep {

// The default is the whole state in its own order, and the whole program. Contiguous qubits are never moved or fixed.
struct Slice {
    Controls fixed;  // the qubits that number the slices, with their values in this one
    Mask moved = 0;  // the other qubits whose bit of the slice's index is not their own
    std::array<std::uint8_t, kMaxQubits> position_of{};  // for moved qubits
    std::size_t first_step = 0, end_step = SIZE_MAX;

    int position(int qubit) const { return moved & bit(qubit) ? position_of[qubit] : qubit; }

    // Leaves out the fixed qubits.
    Mask positions(Mask qubits) const {
        Mask found = qubits & ~moved & ~fixed.qubits;
        for (const int qubit : Each{qubits & moved}) found |= bit(position_of[qubit]);
        return found;
    }

    Controls positions(Controls controls) const { return {positions(controls.qubits), positions(controls.values)}; }

    bool is_reached_by(const Step& step) const { return step.controls.among(fixed.qubits).hold_for(fixed.values); }

    // The program's passes, cut to the slice's steps and with positions for qubits. None while it holds only zeros.
    std::vector<Pass> passes(const Program& program) const {
        std::vector<Pass> shares;
        const auto end_of = [](const Pass& pass) { return pass.first_step + pass.num_steps; };
        auto pass = std::ranges::upper_bound(program.passes, first_step, {}, end_of);
        for (; pass != program.passes.end() && pass->first_step < end_step; ++pass) {
            const std::size_t first = std::max(first_step, pass->first_step), end = std::min(end_step, end_of(*pass));
            Mask live = pass->live, targets = pass->targets;
            if (end - first < pass->num_steps) {
                targets = 0;
                for (std::size_t i = pass->first_step; i < end; i++)
                    (i < first ? live : targets) |= program.steps[i].targets();
            }
            if (first == end || !within(fixed.values, live)) continue;
            const double share = double(end - first) / double(pass->num_steps << count(live & fixed.qubits));
            shares.push_back({positions(live), positions(targets), first, end - first, share * pass->multiply_adds});
        }
        return shares;
    }
};

}  // namespace qlockstep
