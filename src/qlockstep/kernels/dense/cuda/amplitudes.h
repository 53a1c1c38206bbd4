// Reads and writes an amplitude in one access.
#pragma once

#include "common/device.h"
#include "dense/cuda/arguments.h"

namespace qlockstep {

using Real = QLOCKSTEP_REAL;
using Value = Amplitude<Real>;

struct alignas(2 * sizeof(Real)) Stored {
    Real re, im;
};

QLOCKSTEP_INLINE Value load(const void* from) {
    const Stored stored = *static_cast<const Stored*>(from);
    return {stored.re, stored.im};
}

QLOCKSTEP_INLINE void store(void* to, Value value) { *static_cast<Stored*>(to) = {value.re, value.im}; }

// Says that the address is in global memory, which spares each access a test of its address space.
template <class T>
QLOCKSTEP_INLINE T* in_global(Index address) {
    T* const pointer = reinterpret_cast<T*>(address);
    __builtin_assume(__isGlobal(pointer));
    return pointer;
}

QLOCKSTEP_INLINE Stored* state_of(Buffers buffers) { return in_global<Stored>(buffers.state); }

}  // namespace qlockstep
