// Draws outcomes. A shot's random number is a function of the seed, the place in the run and the shot's number.
#pragma once

#include <array>
#include <functional>
#include <span>
#include <vector>

#include "common/team.h"
#include "dense/cpu/state.h"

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

// Sums of neighbours, level by level. Each slice of a state is a subtree, so splitting the state changes no sum.
class SumTree {
  public:
    // Their number is a power of two.
    explicit SumTree(std::span<const double> weights);

    double total() const { return nodes_[1]; }
    std::size_t size() const { return nodes_.size() / 2; }

    // Finds the weight that holds each point, and makes the point relative to it. A weight of 0 is never chosen.
    void locate(std::span<double> points, std::span<Mask> found) const;

  private:
    std::vector<double> nodes_;
};

// Over the probabilities of the state's blocks.
template <class Real>
SumTree block_tree(State<Real> state, Team& team);

// For each point in [0, blocks.total()), the index at which the running sum of probabilities passes it.
template <class Real>
std::vector<Mask> indices_at(State<Real> state, const SumTree& blocks, std::vector<double> points, Team& team);

struct SampleWeights {
    const SumTree& slices;
    Mask own_slice;
    const SumTree& blocks;  // of that slice
};

// The distinct values under `qubits` of the indices that are drawn in this slice, ascending.
template <class Real>
std::vector<Tally> sample_slice(State<Real> state, const SampleWeights& weights, Mask qubits, Draws draws, Team& team);

// For a state that lies elsewhere. It gets the points in ascending order of their blocks, and gives their indices.
using Locator = std::function<std::vector<Mask>(std::vector<Mask> blocks, std::vector<double> points)>;

std::vector<Tally> sample_elsewhere(const Locator& locator, const SampleWeights& weights, Mask qubits, Draws draws,
                                    Team& team);

template <class Real>
std::vector<Tally> sample(State<Real> state, Mask qubits, Draws draws, Team& team) {
    const SumTree blocks = block_tree(state, team);
    return sample_slice(state, {SumTree(std::array{blocks.total()}), 0, blocks}, qubits, draws, team);
}

}  // namespace qlockstep
