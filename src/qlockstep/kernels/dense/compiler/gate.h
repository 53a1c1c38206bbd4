// The compiler's input: gates as circuit/gates.py describes them, on the bits of a state's index.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "dense/compiler/bits.h"
#include "dense/compiler/complex.h"

namespace qlockstep {

enum class GateKind : std::uint8_t {
    kGlobalPhase,
    kX,
    kY,
    kZ,
    kH,
    kS,
    kSdg,
    kT,
    kTdg,
    kSx,
    kSxdg,
    kPhase,
    kRx,
    kRy,
    kRz,
    kU,
    kSwap,
    kRxx,
    kRyy,
    kRzz,
    kMatrix,
    kDiagonal,
    kEvolution,
};

// A step acts on the amplitudes whose index has `values` under `qubits`.
struct Controls {
    Mask qubits = 0, values = 0;

    bool hold_for(Mask index) const { return (index & qubits) == values; }
    Controls among(Mask mask) const { return {qubits & mask, values & mask}; }
    bool operator==(const Controls&) const = default;
};

// A qubit in both masks has Y.
struct PauliString {
    Mask x, z;
    double weight;
};

struct Gate {
    GateKind kind;
    std::span<const std::uint8_t> targets;
    Controls controls;
    std::array<double, 3> angles;
    std::span<const Complex> entries;
    // The caller promises that all such gates together are well conditioned, so they may be merged like unitaries.
    bool is_mild = false;
    // For an evolution exp(-iH), the terms of H on the bits of the index.
    const std::vector<PauliString>* strings = nullptr;
};

}  // namespace qlockstep
