// The loops that each instruction set provides.
//
// The per-target sources are compiled with their own instruction sets. They share no inline function with the rest,
// or the linker could pick an AVX-512 copy for a CPU without it.
#pragma once

#include <cstddef>
#include <cstdint>

#include "tiles/sweep.h"

namespace qlockstep {

constexpr int kMaxWordMatrixBits = 7;  // wider matrices run on words of one lane

// Spreads the reading of the next tile over the loops of this one.
struct Prefetch {
    const char* base;
    std::uint64_t offset, mask;  // `offset` counts through the subsets of `mask`
};

template <class Real>
using Loop = void (*)(const Sweep<Real>& sweep, std::uintptr_t first_slot, const Real* table, Prefetch& prefetch);

template <class Real>
struct Loops {
    int lane_bits;
    Loop<Real> (*choose)(const Sweep<Real>& sweep);  // none for a relabelling
    void (*gather)(const Walk& walk, std::uintptr_t first_slot, const Real* state);
    void (*scatter)(const Walk& walk, std::uintptr_t first_slot, Real* state, Prefetch& prefetch);
};

struct TargetLoops {
    Loops<float> wide_single, narrow_single;
    Loops<double> wide_double, narrow_double;
};

extern const TargetLoops kScalarLoops, kAvx2Loops, kAvx512Loops, kNeonLoops;

}  // namespace qlockstep
