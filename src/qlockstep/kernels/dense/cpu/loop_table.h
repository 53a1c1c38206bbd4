// The loops that each instruction set provides.
//
// The per-target sources are compiled with their own instruction sets. They share no inline function with the rest,
// or the linker could pick an AVX-512 copy for a CPU without it.
#pragma once

#include <cstddef>
#include <cstdint>

#include "dense/tiles/sweep.h"

namespace qlockstep {

constexpr int kMaxWordMatrixBits = 7;  // wider matrices run on words of one lane

// Spreads the reading of the next tile over the loops of this one.
struct Prefetch {
    const char* base;
    std::uint64_t offset, mask;  // `offset` counts through the subsets of `mask`
};

template <class Real>
using Loop = void (*)(const Sweep<Real>& sweep, std::uintptr_t first_slot, const Real* table, Prefetch& prefetch);

// A sweep of Pauli rotations also takes their tangents, and the choices of the tile's first slot.
template <class Real>
using PauliRotateLoop = void (*)(const Sweep<Real>& sweep, std::uintptr_t first_slot, const Real* table,
                                 Prefetch& prefetch, const Real* tangents, std::uint32_t choices);

template <class Real>
struct Loops {
    int lane_bits;
    Loop<Real> (*choose)(const Sweep<Real>& sweep);  // none for a relabelling, or for Pauli rotations
    PauliRotateLoop<Real> (*choose_pauli_rotate)(const Sweep<Real>& sweep);
    void (*gather)(const Walk& walk, std::uintptr_t first_slot, const Real* state);
    void (*scatter)(const Walk& walk, std::uintptr_t first_slot, Real* state, Prefetch& prefetch);
};

// For Pauli products, a tile is a list of slots: this many real parts, then as many imaginary parts, all in double.
constexpr int kPauliLanes = 8;

// An X mask pairs the slots of a tile. Where it flips lanes alone, each slot is its own partner.
struct Pairing {
    unsigned slot_x, pairs;
};

struct PauliLoops {
    // Copies runs of amplitudes, which start at base ^ offsets[run].
    template <class Real>
    using Gather = void (*)(const Real* state, std::uint64_t base, const std::uint64_t* offsets, unsigned runs,
                            unsigned run_size, double* tile);
    Gather<float> gather_single;
    Gather<double> gather_double;
    // Both are indexed by [imaginary][X mask of the lanes]. The first adds the overlaps of some pairs to two rows of
    // lanes, for the even pairs and the odd, with the even one's sign (-1)^(pair . signs). The second lists all
    // overlaps, and `transform` turns that list into the sums for all signs.
    void (*sum[2][kPauliLanes])(const double* tile, const Pairing& pairing, unsigned first, unsigned end,
                                unsigned signs, double* lanes);
    void (*list[2][kPauliLanes])(const double* tile, const Pairing& pairing, double* lanes);
    void (*transform)(double* lanes, unsigned pairs);
};

// To apply Pauli products, a state is a list of slots: this many real and imaginary parts, in turns.
constexpr int kProductSlot = 16;

// The weights of a slot's numbers are negated where the slot has an odd number of the bits of `slot_signs`.
template <class Real>
struct SlotTerm {
    Real weights[kProductSlot];
    std::uint64_t slot_signs;
};

// Each number gains its partner times a weight: the `shared` one, plus those of the terms.
template <class Real>
struct WeightedBlock {
    Real* state;
    std::uint64_t first_slot, end_slot, slot_x;
    const Real* shared;
    const SlotTerm<Real>* terms;
    std::size_t num_terms;
};

template <class Real>
struct ProductLoops {
    // By the bits in which a number's place in its slot differs from its partner's.
    void (*add[kProductSlot])(WeightedBlock<Real>);
};

struct TargetLoops {
    Loops<float> wide_single, narrow_single;
    Loops<double> wide_double, narrow_double;
    PauliLoops paulis;
    ProductLoops<float> products_single;
    ProductLoops<double> products_double;
};

extern const TargetLoops kScalarLoops, kAvx2Loops, kAvx512Loops, kNeonLoops;

}  // namespace qlockstep
