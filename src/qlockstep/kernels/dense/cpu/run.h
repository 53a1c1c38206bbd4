// Runs a program on a state in host memory.
#pragma once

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

// Sets `done` to the share of the work that is finished, on the calling thread.
template <class Real>
void run(const Program& program, State<Real> state, RunOptions options, Team& team, double& done);

// A bound on what `run` allocates, apart from a few copies of the program's own wide matrices and diagonals.
std::size_t workspace_bytes(int num_qubits, int threads);

}  // namespace qlockstep
