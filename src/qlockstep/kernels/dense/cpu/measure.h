// What measurement, reset and initialisation do to a state. _native.pyi describes each.
#pragma once

#include <array>
#include <span>
#include <vector>

#include "common/team.h"
#include "dense/compiler/complex.h"
#include "dense/cpu/state.h"

namespace qlockstep {

template <class Real>
void copy(State<Real> from, State<Real> to, Team& team);

template <class Real>
std::vector<double> block_weights(State<Real> state, int qubit, Team& team);

template <class Real>
std::array<double, 2> outcome_weights(State<Real> state, int qubit, Team& team);

template <class Real>
void collapse(State<Real> state, int qubit, int outcome, double weight, bool reset, Team& team);

template <class Real>
void rescale(State<Real> state, double scale, Team& team);

// Copies the amplitudes at `base` plus each subset of `qubits` to `packed`, or back.
template <class Real>
void pack(State<Real> state, Mask base, Mask qubits, Amplitude<Real>* packed, bool unpacks, Team& team);

template <class Real>
void prepare(State<Real> state, std::span<const int> qubits, std::span<const Complex> amplitudes, Team& team);

template <class Real>
void spread(State<Real> state, Mask qubits, Team& team);

template <class Real>
void permute(State<Real> state, std::span<const int> positions, Team& team);

}  // namespace qlockstep
