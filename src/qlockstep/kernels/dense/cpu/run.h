// Runs a program on a state in host memory.
#pragma once

#include <memory>

#include "common/team.h"
#include "dense/compiler/program.h"
#include "dense/cpu/loop_table.h"
#include "dense/cpu/state.h"
#include "dense/tiles/slice.h"

namespace qlockstep {

struct RunOptions {
    const TargetLoops* loops;
    bool generic_matrices = false;  // lets tests compare the generic loop with the specialised ones
    Slice slice = {};               // what the state is a part of
};

// One for each worker of a team, made when it is first needed.
using TileBuffers = std::vector<std::unique_ptr<Pages>>;

// The loops of one trip through the cache.
template <class Real>
struct Trip;

// Sets `done` to the share of the work that is finished, on the calling thread.
template <class Real>
void run(const Program& program, State<Real> state, RunOptions options, Team& team, double& done);

// A program for many runs by one team. It keeps the loops and tables that it builds, if they fit in `max_bytes`.
template <class Real>
class Runnable {
  public:
    Runnable(Program program, std::size_t max_bytes);
    Runnable(Runnable&&);
    ~Runnable();

    const Program& program() const { return program_; }
    std::size_t bytes() const;
    // The state has at least kMinTileBits qubits.
    void run(State<Real> state, const TargetLoops& loops, Team& team, TileBuffers& buffers);

  private:
    Program program_;
    std::size_t max_bytes_;
    std::vector<Trip<Real>> trips_;
};

// A bound on what `run` allocates, apart from a few copies of the program's own wide matrices and diagonals, and from
// the two further states of an evolution.
std::size_t workspace_bytes(int num_qubits, int threads);

}  // namespace qlockstep
