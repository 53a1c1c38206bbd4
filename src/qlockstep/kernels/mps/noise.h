// Channels as the choices of one history. A draw is a function of the seed, the shot, the gate and its turn in a loop.
#pragma once

#include <cstdint>

#include "common/philox.h"
#include "mps/gates.h"
#include "mps/state.h"

namespace qlockstep::mps {

inline double uniform(std::uint64_t seed, std::uint64_t shot, std::uint64_t stream) {
    return double(std::int64_t(philox(seed, shot, stream).low >> 11)) * 0x1p-53;
}

// A draw below `rate` is an event. In a mixture it picks the Pauli product whose share ends after it. Otherwise the
// state decides whether one of the operators jumps; the last of them is the usual one, as in circuit/unravelling.py.
struct Channel {
    double rate;
    std::vector<double> ends;
    std::vector<std::pair<std::uint64_t, std::uint64_t>> paulis;
    std::vector<std::vector<Complex>> operators;

    std::size_t pauli_for(double draw) const;
    // Of each operator. `density` is that of the channel's qubits.
    std::vector<double> chances(std::span<const Complex> density) const;
};

// The first of the shots decides. The others have the same events, and follow it as long as they make the same jumps.
// `partings` is 0 for those, and otherwise a number for where and how they parted.
struct History {
    std::uint64_t seed, turn;
    std::span<const std::int64_t> shots;
    std::span<std::int64_t> partings;

    double draw(std::size_t gate, std::int64_t shot) const { return uniform(seed, shot, (turn + 1) << 32 | gate); }
    // The operator for an event.
    std::size_t decide(std::size_t gate, std::span<const double> chances) const;
};

// For each of some shots, the first of them that has the same events if no gate runs twice. Unless they `may_part`, a
// shot with an event that the state decides stays alone.
std::vector<std::int64_t> leaders(std::span<const Gate> gates, std::span<const Channel> channels, std::uint64_t seed,
                                  std::uint64_t first_shot, std::size_t shots, bool may_part, Team& team);

}  // namespace qlockstep::mps
