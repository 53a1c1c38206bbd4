// Moves amplitudes about. Every argument takes eight bytes; engines/tiles/ packs them in this order.
#pragma once

#include "dense/cuda/amplitudes.h"

namespace qlockstep {

// The data holds the amplitudes at `base` plus each subset of `qubits`, in order.
struct PackArguments {
    Buffers buffers;
    Index base, qubits, unpacks;
};

QLOCKSTEP_KERNEL(pack_amplitudes, PackArguments, 1 << kThreadBits, 1) {
    Stored* const state = state_of(arguments.buffers) + arguments.base;
    Stored* const packed = in_global<Stored>(arguments.buffers.data);
    for_each_subset(arguments.qubits, [&](Index subset) {
        Stored* const own = packed + extract_bits(subset, arguments.qubits);
        if (arguments.unpacks) {
            state[subset] = *own;
        } else {
            *own = state[subset];
        }
    });
}

// The data holds an index at the start of each of `count` amplitudes, which the amplitude at that index replaces.
struct GatherArguments {
    Buffers buffers;
    Index count;
};

QLOCKSTEP_KERNEL(gather_amplitudes, GatherArguments, 1 << kThreadBits, 1) {
    const Index own = 1ull * blockIdx.x * blockDim.x + threadIdx.x;
    if (own >= arguments.count) return;
    const Index address = arguments.buffers.data + own * sizeof(Stored);
    *in_global<Stored>(address) = state_of(arguments.buffers)[*in_global<const Index>(address)];
}

struct SwapArguments {
    Buffers buffers;
    Index others, first, second;
};

QLOCKSTEP_KERNEL(swap_qubits, SwapArguments, 1 << kThreadBits, 1) {
    Stored* const state = state_of(arguments.buffers);
    for_each_subset(arguments.others, [&](Index index) {
        const Stored held = state[index | arguments.first];
        state[index | arguments.first] = state[index | arguments.second];
        state[index | arguments.second] = held;
    });
}

struct RescaleArguments {
    Buffers buffers;
    Index qubits;
    double scale;
};

QLOCKSTEP_KERNEL(rescale_amplitudes, RescaleArguments, 1 << kThreadBits, 1) {
    Stored* const state = state_of(arguments.buffers);
    for_each_subset(arguments.qubits,
                    [&](Index index) { store(state + index, rescaled(load(state + index), Real(arguments.scale))); });
}

}  // namespace qlockstep
