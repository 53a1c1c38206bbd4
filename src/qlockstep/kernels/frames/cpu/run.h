// Shares the blocks of a job among threads.
#pragma once

#include <atomic>
#include <string_view>
#include <vector>

#include "common/team.h"
#include "frames/compiler/program.h"
#include "frames/cpu/block.h"

namespace qlockstep::frames {

struct SimdLevel {
    std::string_view name;
    RunBlock run_block;
};

// Those that this CPU can run, narrowest first.
std::vector<SimdLevel> simd_levels();

Bits64 block_count(const Job& job);

// Each thread allocates the program's rows once. `steps_done` rises to `work.steps` for each block.
void run(const Job& job, const Work& work, RunBlock run_block, Team& team, std::atomic<Bits64>& steps_done);

}  // namespace qlockstep::frames
