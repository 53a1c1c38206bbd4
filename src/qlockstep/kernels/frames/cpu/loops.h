// Everything that is compiled once for each instruction set.
#pragma once

#include "frames/cpu/converter.h"
#include "frames/cpu/fault_runs.h"
#include "frames/cpu/interpreter.h"

namespace qlockstep::frames {

template <class Target>
constexpr Loops kLoopsOf{Interpreter<Target>::run_block, FaultRuns<Target>::run_block,
                         Converter<Target>::convert_block};

}  // namespace qlockstep::frames
