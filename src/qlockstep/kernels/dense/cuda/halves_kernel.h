// A tile of 128 KiB on a device with less shared memory: one half lies there, and the threads' registers park the
// other.
#pragma once

#include "dense/cuda/tile_kernel.h"

namespace qlockstep {

constexpr unsigned kParkingThreads = 1 << kTileThreadBits<Real>;
constexpr unsigned kParkedPerThread = kParked / sizeof(Stored) / kParkingThreads;

// Each parked amplitude on which the parity is 0 changes places with one on which it is 1. With 0, all do.
QLOCKSTEP_INLINE void exchange(Value (&parked)[kParkedPerThread], unsigned parity) {
    __syncthreads();
    QLOCKSTEP_UNROLL
    for (unsigned i = 0; i < kParkedPerThread; i++) {
        const unsigned slot = kParked | unsigned((i * kParkingThreads + threadIdx.x) * sizeof(Stored));
        if (is_odd(slot & parity)) continue;
        unsigned char* const place = shared_memory + (slot ^ exchange_step(parity));
        const Value other = load(place);
        store(place, parked[i]);
        parked[i] = other;
    }
    __syncthreads();
}

QLOCKSTEP_KERNEL(apply_to_halves, TileArguments, kParkingThreads, 1) {
    const Index index = deposit_bits(blockIdx.x, arguments.outer);
    const auto* const stages = in_global<const Stage>(arguments.buffers.data + arguments.first_stage);
    Value parked[kParkedPerThread] = {};
    clear_slots(arguments.cleared_slots);
    unsigned origin = 0;
    for (unsigned stage = 0; stage < arguments.num_stages; stage++) {
        if (stage) {
            exchange(parked, stages[stage].parity);
            origin = after_exchange(origin, stages[stage].parity);
        }
        const unsigned second_origin = origin ^ kParked;
        for (int half = 0; half < 2; half++) {
            if (half) exchange(parked, 0), origin = second_origin;
            if (!stage) copy_tile<true, true>(arguments.load, origin, state_of(arguments.buffers) + index);
            origin = apply_sweeps<true>(arguments, stage ? stages[stage - 1].end : 0, stages[stage].end, index, origin);
            __syncthreads();
            if (stage + 1 == arguments.num_stages)
                copy_tile<false, true>(arguments.store, origin, state_of(arguments.buffers) + index);
        }
    }
}

}  // namespace qlockstep
