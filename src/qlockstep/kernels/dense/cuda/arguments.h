// What the host hands to the gate kernels. Each kernel takes one structure, which starts with two addresses.
#pragma once

#include "common/arithmetic.h"
#include "dense/tiles/sweep.h"

namespace qlockstep {

using Index = unsigned long long;

constexpr int kMaxDeviceTileBits = 14;
constexpr int kThreadBits = 8;

// Fewer threads in double precision leave each the registers for a 4x4 matrix.
template <class Real>
constexpr int kTileThreadBits = sizeof(Real) == 4 ? 9 : 8;

struct Buffers {
    Index state, data;
};

struct DeviceControls {
    Index qubits, values;
};

// Thread t starts at the XOR of the columns of t's set bits, and goes on through the columns that t does not reach.
template <class Other>
struct Places {
    int bits;
    unsigned slot[kMaxDeviceTileBits];
    Other other[kMaxDeviceTileBits];  // the byte offset in a table, or in the state
    unsigned crossing_slot;           // of a tile in halves: the place that leads to the other half, or 0
    Other crossing_other;
};

// A tile may lie half in shared memory and half in registers. This bit of a slot is then set for those in registers.
constexpr unsigned kParked = 1 << 16;

// Sweeps that stay within each half, and so can run on one after the other. Before them, an exchange parks the slots
// on which `parity` is 1.
struct Stage {
    unsigned parity, end;
};

QLOCKSTEP_INLINE bool is_odd(unsigned bits) {
    for (int shift = 16; shift; shift /= 2) bits ^= bits >> shift;
    return bits & 1;
}

// What lies between two slots that change places. The parity differs on them.
QLOCKSTEP_INLINE unsigned exchange_step(unsigned parity) {
    return kParked | (parity & kParked ? 0 : parity & (0 - parity));
}

QLOCKSTEP_INLINE unsigned after_exchange(unsigned slot, unsigned parity) {
    return is_odd(slot & (parity ^ kParked)) ? slot ^ exchange_step(parity) : slot;
}

// With no rotations inside a word, the choices are few enough to share 32 bits with the offset in a table.
constexpr int kDeviceChoiceShift = 32 - kGroupBits * kChoiceBits;

// A Sweep on words of one lane.
template <class Real>
struct alignas(16) DeviceSweep {
    SweepKind kind;
    bool has_table;
    int num_columns;
    unsigned origin, columns[kMaxRealMatrixBits], spare_column;
    Real tangents[kGroupBits];
    DeviceControls outer_controls;
    Index table_qubits, table_start, table_part;  // the last two in bytes
    Places<unsigned> places;
    // For Pauli rotations. Their tangents are this many bytes into the data.
    Index tangents_start[kGroupBits], outer_parities[kGroupBits * kChoiceBits];
    unsigned fixed_choices;
};

// Each thread copies the slots of the last kGroupBits columns at once; `places.bits` leaves those out.
struct TileArguments {
    Buffers buffers;
    Index outer;
    Index first_sweep;  // in bytes of the data
    unsigned num_sweeps;
    unsigned cleared_slots;  // if the load covers only part of the tile
    Places<Index> load, store;
    Index first_stage, num_stages;  // of a tile in halves; the first in bytes of the data
};

// The rows' weights are in the order of `row_product`.
template <class Real, int kQubits>
struct SmallMatrixArguments {
    Buffers buffers;
    Index others;  // the live qubits that are neither targets nor controls
    Index control_values;
    Index targets[kQubits];
    Real weights[1 << kQubits][1 << kQubits][kWeights];
};

// A block takes the amplitudes that differ in `inner`, which holds the targets. The data has the weights as
// [term][weight][row], and for each term the bits that it flips in an amplitude's number within the block.
struct MatrixArguments {
    Buffers buffers;
    Index inner, outer, control_values;
    Index weights, patterns;  // in bytes of the data
    Index local_targets;
};

// A SlicePart. Its table is this many bytes into the data.
struct DevicePart {
    Index x, sign, table_qubits, is_imaginary, table;
};

// The last two terms of the recurrence lie in the data, each as large as the state. The first step has no parts.
struct EvolutionArguments {
    Buffers buffers;
    Index qubits, control_values;
    Index parts, last, older;  // in bytes of the data
    Index num_parts, has_older, is_last;
    double coefficient;
};

}  // namespace qlockstep
