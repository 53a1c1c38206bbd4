// Draws outcomes. A shot's random number is a function of the seed, the place in the run and the shot's number.
#pragma once

#include <array>
#include <vector>

#include "cpu/state.h"
#include "cpu/team.h"

namespace qlockstep {

struct Draws {
    std::uint64_t shots, seed, place;
};

struct Tally {
    Mask index;
    std::uint64_t shots;
};

std::uint64_t branch_place(std::uint64_t place, std::uint64_t outcome);

std::uint64_t count_ones(Draws draws, std::array<double, 2> weights, Team& team);

// The distinct values of the drawn indices under `qubits`, ascending.
template <class Real>
std::vector<Tally> sample(State<Real> state, Mask qubits, Draws draws, Team& team);

}  // namespace qlockstep
