// From sites to the integer tables of portable/faults.h.
#pragma once

#include <memory>
#include <optional>

#include "frames/compiler/program.h"
#include "frames/cpu/block.h"
#include "frames/cpu/pages.h"
#include "frames/faults/sites.h"

namespace qlockstep::frames {

constexpr unsigned kMaxFixedFaults = 1000;

struct FaultProgram {
    std::shared_ptr<const Sites> sites;
    PagedVector<Bits64> tables;
    PagedVector<ShortEffect> short_effects;
    FaultLayout layout{};
    Work work;  // a step is a run of shots, and `rows` counts the outputs that hits flip

    FaultCode code() const {
        return {sites->effects.starts.data(), sites->effects.items.data(), tables.data(), layout};
    }
};

// Faults at their own rates. There is no such program unless every site is the same as some independent faults.
std::optional<FaultProgram> independent_faults(std::shared_ptr<const Sites> sites);

// Shots with exactly so many faults. There is no such program if no shot can have that many.
std::optional<FaultProgram> fixed_faults(std::shared_ptr<const Sites> sites, unsigned faults, const Poll& poll);

}  // namespace qlockstep::frames
