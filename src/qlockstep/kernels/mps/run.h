// Takes a state through gates.
#pragma once

#include "mps/noise.h"

namespace qlockstep::mps {

// If it `relabels`, a swap only exchanges the sites that two qubits are looked for at.
struct Circuit {
    std::vector<Gate> gates;
    std::vector<Channel> channels;
    bool relabels = false;
};

// Runs the gates from `first` to before `end`, and keeps the share of them that is `done` up to date.
void run(const Circuit& circuit, std::size_t first, std::size_t end, std::span<const double> open_angles,
         History history, State& state, Workers workers, double& done);

// The qubits at these positions are 0.
void prepare(State& state, std::span<const int> positions, std::span<const Complex> amplitudes, Workers workers);

}  // namespace qlockstep::mps
