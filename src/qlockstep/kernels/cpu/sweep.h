// Plain descriptions of the loops over one tile, and the table of loops that each instruction set provides.
//
// A tile is copied into a buffer of slots. A slot is a word of real parts and then a word of imaginary parts; the
// lowest qubits number the lanes. Each other qubit of the tile has a column, and a slot's address is the XOR of the
// columns of its qubits that are 1. X and CX on those qubits only change the columns, and move nothing.
//
// The per-target sources are compiled with their own instruction sets. They share no inline function with the rest,
// or the linker could pick an AVX-512 copy for a CPU without it.
#pragma once

#include <cstddef>
#include <cstdint>

namespace qlockstep {

constexpr int kMaxTileBits = 20;
constexpr int kGroupBits = 3;
constexpr int kSpareColumns = 2;
constexpr int kMaxLaneBits = 4;
constexpr int kMaxMatrixBits = 12;
constexpr int kMaxWordMatrixBits = 7;  // wider matrices run on words of one lane

// Visits 2^bits places in counting order. Before visit i, the offset is XORed with step[trailing zeros of i].
struct Walk {
    int bits;
    std::uint32_t slot_step[kMaxTileBits + 1];
    std::uint64_t other_step[kMaxTileBits + 1];  // the byte offset in a table, or in the state
};

// Spreads the reading of the next tile over the loops of this one.
struct Prefetch {
    const char* base;
    std::uint64_t offset, mask;  // `offset` counts through the subsets of `mask`
};

enum class Table : std::uint8_t { kNone, kNumbers, kWords };

template <class Real>
struct Sweep;

template <class Real>
using Loop = void (*)(const Sweep<Real>& sweep, std::uintptr_t first_slot, const Real* table, Prefetch& prefetch);

template <class Real>
struct Sweep {
    Walk walk;
    std::uint32_t columns[kMaxMatrixBits];  // of the qubits whose slots are loaded together
    int num_columns;
    std::uint32_t spare_columns[kSpareColumns];
    unsigned lane_targets;
    unsigned lane_controls, lane_control_values;
    Real lane_tangents[kMaxLaneBits], tangents[kGroupBits];
};

template <class Real>
struct Loops {
    int lane_bits;
    // Multiplies groups of slots by a table, then rotates lane qubits, then the first `rotations` columns.
    Loop<Real> (*rotate)(Table table, int rotations, bool has_lane_rotations);
    // Multiplies single slots by a table.
    Loop<Real> (*phase)(Table table);
    Loop<Real> (*flip)(unsigned lane_target);
    // The table has a word for each weight, except that the generic loop without lane targets takes numbers.
    Loop<Real> (*matrix)(int num_columns, unsigned lane_targets, bool generic);
    void (*gather)(const Walk& walk, std::uintptr_t first_slot, const Real* state);
    void (*scatter)(const Walk& walk, std::uintptr_t first_slot, Real* state, Prefetch& prefetch);
};

struct TargetLoops {
    Loops<float> wide_single, narrow_single;
    Loops<double> wide_double, narrow_double;
};

extern const TargetLoops kScalarLoops, kAvx2Loops, kAvx512Loops, kNeonLoops;

}  // namespace qlockstep
