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
    Loops loops;
};

// Those that this CPU can run, narrowest first.
std::vector<SimdLevel> simd_levels();

Bits64 block_count(const Job& job);

// What a thread works in while it counts or streams the shots of a program of faults.
std::size_t scratch_bytes(const FaultLayout& layout);

// Each thread allocates the program's rows once. `steps_done` rises to `work.steps` for each block.
void run(const Job& job, const Work& work, const Loops& loops, Team& team, std::atomic<Bits64>& steps_done);

void convert(const Conversion& job, const Loops& loops, Team& team);

// Fills the job's outputs and finals with the effects that its packed table of errors names.
void replay(const Job& job, Team& team);

}  // namespace qlockstep::frames
