// Packs the amplitudes that go to another rank, and unpacks those that come from it.
#pragma once

#include "amplitudes.h"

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

}  // namespace qlockstep
