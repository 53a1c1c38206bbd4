// Detectors and observables as parities of a device's measurements and sweep bits.
#pragma once

#include <cstdint>
#include <optional>

#include "frames/compiler/program.h"
#include "frames/faults/sites.h"

namespace qlockstep::frames {

struct Parities {
    unsigned measurements = 0, sweep_bits = 0, detectors = 0, observables = 0;
    // For each output: measurements, then sweep bits, and after those an input that is always 1.
    Lists inputs;
};

// `reference` is the packed record of a run without noise, or empty for zeros. There is no result if the sweep bits
// cannot be traced within the budget.
std::optional<Parities> parities_of(const Circuit& circuit, unsigned sweep_bits,
                                    std::span<const std::uint8_t> reference, Bits64 budget, const Poll& poll);

}  // namespace qlockstep::frames
