// The one run without noise that all sampled flips are relative to.
#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "frames/compiler/program.h"

namespace qlockstep::frames {

// The record, eight results to a byte. It asks `should_stop` now and then, and leaves the record unfinished if so.
std::vector<std::uint8_t> reference_sample(const Circuit& circuit, const std::function<bool()>& should_stop);

}  // namespace qlockstep::frames
