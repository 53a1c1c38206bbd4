// The instruction sets of this build, and which of them this CPU can run.
#pragma once

#include <string_view>
#include <vector>

#include "dense/cpu/loop_table.h"

namespace qlockstep {

struct SimdLevel {
    std::string_view name;
    const TargetLoops* loops;
};

// Narrowest first.
inline std::vector<SimdLevel> simd_levels() {
    std::vector<SimdLevel> levels{{"scalar", &kScalarLoops}};
#if defined(__x86_64__)
    if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) {
        levels.push_back({"avx2", &kAvx2Loops});
        if (__builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq")) {
            levels.push_back({"avx512", &kAvx512Loops});
        }
    }
#elif defined(__aarch64__)
    levels.push_back({"neon", &kNeonLoops});
#endif
    return levels;
}

}  // namespace qlockstep
