// What can be read off a state. Reading moves the centre and turns tensors, but leaves the state as it is.
#pragma once

#include <cstdint>

#include "mps/state.h"

namespace qlockstep::mps {

// For each position, the index of its letter in `kPaulis`.
using Product = std::vector<std::pair<int, int>>;

std::vector<double> expectations(State& state, std::vector<Product> products, Workers workers);

// The density matrix of the qubits at some positions, row by row, or only its diagonal. The first is the lowest bit.
std::vector<Complex> reduced(State& state, std::span<const int> positions, bool is_diagonal, Workers workers);

// `values` has a row for each amplitude, with a byte for each position.
std::vector<Complex> amplitudes(State& state, const std::uint8_t* values, int count, Workers workers);

// Writes a real and an imaginary part for each amplitude. Position 0 is the lowest bit of the index.
template <class Real>
void write_statevector(State& state, Real* parts, Workers workers);

struct Draws {
    std::uint64_t seed, place, first_shot, shots;
};

// A row of `values` for each tally, with a byte for each position that was asked for. Rows may repeat.
struct Samples {
    std::vector<std::uint8_t> values;
    std::vector<std::int64_t> tallies;
};

Samples sample(State& state, std::span<const int> positions, Draws draws, Workers workers);

}  // namespace qlockstep::mps
