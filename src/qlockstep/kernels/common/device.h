// What all GPU kernels share. NVRTC compiles these sources at run time, with no system header.
#pragma once

#include "common/portable.h"

// A kernel with at most `threads` in a block, of which `blocks` should fit on a multiprocessor.
#ifndef QLOCKSTEP_KERNEL
#define QLOCKSTEP_KERNEL(name, Arguments, threads, blocks) \
    extern "C" __global__ void __launch_bounds__(threads, blocks) name(const __grid_constant__ Arguments arguments)
#endif

extern __shared__ __align__(16) unsigned char shared_memory[];

namespace qlockstep {

// The low bits of `packed`, spread under `mask`. It takes one turn for each run of set bits in the mask.
QLOCKSTEP_INLINE unsigned long long deposit_bits(unsigned long long packed, unsigned long long mask) {
    unsigned long long value = 0;
    while (mask) {
        const unsigned long long run = mask & ~(mask + (mask & (0 - mask)));
        value |= packed << (__ffsll(static_cast<long long>(mask)) - 1) & run;
        packed >>= __popcll(run);
        mask ^= run;
    }
    return value;
}

// The bits of `value` under `mask`, packed at the low end.
QLOCKSTEP_INLINE unsigned long long extract_bits(unsigned long long value, unsigned long long mask) {
    unsigned long long packed = 0;
    for (int place = 0; mask;) {
        const unsigned long long run = mask & ~(mask + (mask & (0 - mask)));
        packed |= (value & run) >> (__ffsll(static_cast<long long>(mask)) - 1) << place;
        place += __popcll(run);
        mask ^= run;
    }
    return packed;
}

// Shares the subsets of a mask among all threads of the grid, whose size is a power of two.
template <class Visit>
QLOCKSTEP_INLINE void for_each_subset(unsigned long long mask, Visit visit) {
    const unsigned long long threads = 1ull * gridDim.x * blockDim.x,
                             own = 1ull * blockIdx.x * blockDim.x + threadIdx.x;
    if (own >> __popcll(mask)) return;
    const unsigned long long first = deposit_bits(own, mask), rest = mask & ~deposit_bits(threads - 1, mask);
    unsigned long long high = 0;
    do {
        visit(first | high);
        high = (high - rest) & rest;
    } while (high);
}

}  // namespace qlockstep
