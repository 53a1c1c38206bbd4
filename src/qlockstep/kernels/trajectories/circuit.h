// A noisy circuit as the walk through its histories takes it. engines/trajectories/ lays it out.
#pragma once

#include <string>
#include <vector>

#include "dense/compiler/gate.h"

namespace qlockstep::trajectories {

// Clbit i is bit i % 8 of byte i / 8.
using Memory = std::string;

inline bool clbit_of(const Memory& memory, std::size_t clbit) { return memory[clbit / 8] >> clbit % 8 & 1; }

inline void set_clbit(Memory& memory, std::size_t clbit, bool value) {
    memory[clbit / 8] = char((memory[clbit / 8] & ~(1 << clbit % 8)) | value << clbit % 8);
}

// Something may happen with probability `rate`. For a mixture of Paulis, `ends` then tell which. For any other channel
// that is only a bound, and the state tells whether there is a jump. Without one, the last operator acts.
struct Channel {
    struct Operator {
        std::vector<Complex> matrix, effect;  // K, and K^H K
    };
    struct Pauli {
        Mask x, z;
    };

    double rate;
    std::vector<double> ends = {};
    std::vector<Pauli> paulis = {};
    std::vector<Operator> operators = {};
    bool reads_populations_only = true;
};

// Where it has a last operator, that is gate number `gate`, as in a history in which nothing happens. A measurement is
// a site that writes the number of its operator to a clbit.
struct Site {
    std::size_t gate, channel;
    std::vector<std::uint8_t> targets;
    bool has_gate;
    std::ptrdiff_t clbit;
};

// Row r has the running sums of the chances that the value r is read as each value.
struct Misreading {
    std::vector<std::size_t> clbits;
    std::vector<double> ends;

    Mask value_in(const Memory& memory) const;
    Mask reading(Mask value, double draw) const;
    void write(Memory& memory, Mask value) const;
};

struct Step {
    enum Kind { kSegment, kMisread, kClassical, kFinalMeasurement };

    Kind kind;
    // A segment's ranges of gates and sites. `survival[i]` is the chance that nothing happens at its first i sites.
    std::size_t first_gate = 0, end_gate = 0, first_site = 0;
    std::vector<double> survival = {};
    Misreading misreading = {};
    // A classical step depends on the clbits of one mask and writes those of the other.
    Memory reads = {}, writes = {};
    bool starts_turns = false;
    std::size_t qubit = 0, clbit = 0;  // a qubit past the state reads 0

    std::size_t end_site() const { return first_site + survival.size() - 1; }
};

// From `tail` on, steps are final measurements and misreadings, which need no state but one index drawn from it.
struct Circuit {
    int num_qubits;
    std::size_t memory_bytes, tail = 0;
    std::vector<Channel> channels = {};
    std::vector<Site> sites = {};
    std::vector<Step> steps = {};
};

// The random numbers of one shot. `visit` counts the steps that its history has passed, so that none is used twice.
struct Dice {
    std::uint64_t seed, shot, visit;

    // Two numbers in [0, 1).
    std::array<double, 2> roll(std::uint64_t number) const;
};

// `draw` is uniform below the rate of the site's channel.
struct Event {
    std::size_t site;
    double draw;
};

// The first event from `site` on, or one at the segment's `end_site`.
Event next_event(const Circuit& circuit, const Step& segment, std::size_t site, Dice dice);

// For an event at a mixture of Paulis.
std::size_t pauli_of(const Channel& channel, double draw);

}  // namespace qlockstep::trajectories
