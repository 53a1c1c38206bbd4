// Walks a circuit backwards, and finds the detectors and observables that a Pauli at each place would flip.
#pragma once

#include <map>
#include <optional>

#include "frames/compiler/program.h"
#include "frames/faults/sites.h"

namespace qlockstep::frames {

struct Trace {
    Sites sites;                                       // sites with equal effects share them
    std::map<unsigned, std::vector<unsigned>> sweeps;  // the outputs that each sweep bit flips
    std::optional<unsigned> random_output;             // one that is random without noise, if any is
    bool is_complete = true;
};

// It gives up once it has handled `budget` numbers, which also bounds those that it holds.
Trace trace(const Circuit& circuit, bool with_noise, Bits64 budget, const Poll& poll);

}  // namespace qlockstep::frames
