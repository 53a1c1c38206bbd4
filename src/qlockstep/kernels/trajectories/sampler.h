// Shares the shots of a noisy circuit among ranks and threads, and takes their outputs.
#pragma once

#include <atomic>
#include <unordered_map>

#include "dense/cpu/pauli.h"
#include "trajectories/walk.h"

namespace qlockstep::trajectories {

// A mean is summed as an integer in these units, so that the order of the shots cannot matter.
constexpr int kMeanBits = 40;

struct Request {
    std::uint64_t shots;
    // With products, their means are summed in `batches` of every so many shots. Without, memories are counted.
    std::span<const Pauli> products;
    std::size_t batches;
    std::uint64_t rank, ranks;
    // So many walks run side by side, each with so many states. One alone has the whole team.
    int walks;
    std::size_t states_each;
};

struct Outputs {
    std::unordered_map<Memory, std::uint64_t> counts;
    std::vector<std::int64_t> sums;  // a row for each batch
};

// Adds the shots that are finished to `done`, with those of other ranks counted in proportion.
template <class Real>
Outputs sample(const Surroundings<Real>& around, const Request& request, Team& team, std::atomic<double>& done);

template <class Real>
std::unique_ptr<HeldState<Real>> new_host_state(int num_qubits, const TargetLoops& loops);

// Shots are sorted this many at a time.
constexpr std::uint64_t kShotsPerRound = 1 << 20;

}  // namespace qlockstep::trajectories
