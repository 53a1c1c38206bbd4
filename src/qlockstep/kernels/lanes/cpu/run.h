// Runs a flat program on the CPU's threads.
#pragma once

#include <memory>
#include <optional>
#include <string_view>

#include "common/team.h"
#include "dense/cpu/pauli.h"
#include "lanes/cpu/tallies.h"
#include "lanes/program.h"

namespace qlockstep::lanes {

// Up to here, a state in each lane still fits the first cache. Wider ones get a thread each.
constexpr unsigned kMaxQubitsSideBySide = 8;

const Loops& loops_of(std::string_view simd);

// Numbers that start on a cache line, and have no values yet.
class Room {
  public:
    explicit Room(std::size_t size);
    double* data() const { return data_; }

  private:
    std::unique_ptr<double[]> owner_;
    double* data_;
};

// One thread's part of a call. Worker 0 keeps `done`, the share of its own steps, up to date.
struct Worker {
    Team& team;
    int number;
    double* done = nullptr;
};

// A program under one set of angles.
class Filled {
  public:
    Filled(const Program& program, const double* slots, const Loops& loops);

    Steps steps() const { return program_.view(matrices_.data()); }
    // The state after the steps that all shots share, without the global phase.
    Room shared_state(Worker worker) const;

  private:
    const Program& program_;
    const Loops& loops_;
    Room matrices_;
};

// Multiplies (re, im) pairs by the global phase.
template <class Real>
void write_state(const Program& program, const double* slots, const Loops& loops, const double* pairs,
                 Amplitude<Real>* state);

// Products that are prepared once for many states.
class Means {
  public:
    Means(const std::vector<Pauli>& paulis, unsigned num_qubits);

    std::size_t size() const { return products_.size(); }
    unsigned num_qubits() const { return num_qubits_; }
    Products products() const { return {products_.data(), size()}; }
    void set_identities(double* means) const;
    void of_state(double* pairs, const Loops& loops, const PauliLoops& wide_loops, Worker worker, double* means) const;
    // A row of means for each set.
    void of_sets(const Program& program, const double* sets, std::size_t width, std::size_t count, const Loops& loops,
                 const PauliLoops& wide_loops, Team& team, double& done, double* means) const;

  private:
    unsigned num_qubits_;
    std::vector<Product> products_;
    std::vector<std::size_t> identities_;
    std::unique_ptr<PauliPlan> wide_;
};

// The clbits of this many bytes' worth of shots are held at once.
constexpr std::size_t kRoundBytes = 1 << 20;

// False if a shot gave up.
bool run_shots(const Program& program, const double* slots, const Loops& loops, Bits key, Bits first, Bits count,
               Team& team, double& done, Tallies& tallies);

}  // namespace qlockstep::lanes
