#include <nanobind/stl/pair.h>
#include <nanobind/stl/vector.h>

#include "dense/binding/binding.h"
#include "dense/cpu/measure.h"
#include "dense/cpu/reduced.h"

namespace qlockstep {
namespace {

using namespace nb::literals;
using OwnedState = nb::ndarray<nb::numpy>;

template <class Real>
std::pair<OwnedState, State<Real>> allocate(int num_qubits) {
    require(num_qubits >= 0 && num_qubits <= kMaxQubits, "too many qubits");
    auto* pages = new Pages(sizeof(Amplitude<Real>) << num_qubits);
    const nb::capsule owner(pages, [](void* pointer) noexcept { delete static_cast<Pages*>(pointer); });
    return {OwnedState(pages->data(), {bit(num_qubits)}, owner, {}, nb::dtype<std::complex<Real>>()),
            {static_cast<Amplitude<Real>*>(pages->data()), num_qubits}};
}

template <class Real>
OwnedState zero_state(int num_qubits) {
    const auto [array, state] = allocate<Real>(num_qubits);
    state[0] = {1, 0};
    return array;
}

OwnedState copy_state(const StateArray& array, int threads) {
    return with_state(array, [&]<class Real>(State<Real> state) {
        const auto copied = allocate<Real>(state.num_qubits);
        with_team(threads, [&](Team& team) { copy(state, copied.second, team); });
        return copied.first;
    });
}

void require_qubit(const StateArray& array, int qubit) {
    require(qubit >= 0 && qubit < lowest(array.size()), "the state has no such qubit");
}

std::pair<double, double> weights(const StateArray& array, int qubit, int threads) {
    require_qubit(array, qubit);
    const auto [zero, one] = with_state(array, [&](auto state) {
        return with_team(threads, [&](Team& team) { return outcome_weights(state, qubit, team); });
    });
    return {zero, one};
}

void collapse_state(const StateArray& array, int qubit, int outcome, double weight, bool reset, int threads) {
    require_qubit(array, qubit);
    require(weight > 0, "an outcome without weight cannot be kept");
    with_state(array, [&](auto state) {
        with_team(threads, [&](Team& team) { collapse(state, qubit, outcome, weight, reset, team); });
    });
}

void prepare_state(const StateArray& array, const std::vector<int>& qubits,
                   Vector<const std::complex<double>> amplitudes, int threads) {
    for (const int qubit : qubits) require_qubit(array, qubit);
    require(qubits.size() <= kMaxQubits && amplitudes.size() == bit(int(qubits.size())),
            "the amplitudes do not fit the qubits");
    const std::span entries(reinterpret_cast<const Complex*>(amplitudes.data()), amplitudes.size());
    with_state(array,
               [&](auto state) { with_team(threads, [&](Team& team) { prepare(state, qubits, entries, team); }); });
}

void spread_state(const StateArray& array, Mask qubits, int threads) {
    require(qubits < array.size(), "the state has no such qubit");
    with_state(array, [&](auto state) { with_team(threads, [&](Team& team) { spread(state, qubits, team); }); });
}

OwnedState reduced(const StateArray& array, const std::vector<int>& qubits, int threads) {
    Mask kept = 0;
    for (const int qubit : qubits) require_qubit(array, qubit), kept |= bit(qubit);
    require(std::size_t(count(kept)) == qubits.size(), "the qubits are not distinct");
    return with_state(array, [&]<class Real>(State<Real> state) {
        const auto matrix = allocate<Real>(2 * count(kept));
        with_team(threads, [&](Team& team) { reduced_matrix(state, qubits, matrix.second.amplitudes, team); });
        return matrix.first;
    });
}

}  // namespace

void bind_states(nb::module_& module) {
    const auto state = "state"_a.noconvert();
    module.def(
        "zero_state",
        [](int num_qubits, bool single) {
            return single ? zero_state<float>(num_qubits) : zero_state<double>(num_qubits);
        },
        "num_qubits"_a, "single"_a);
    module.def("copy_state", copy_state, state, "threads"_a);
    module.def("outcome_weights", weights, state, "qubit"_a, "threads"_a);
    module.def("collapse", collapse_state, state, "qubit"_a, "outcome"_a, "weight"_a, "reset"_a, "threads"_a);
    module.def("prepare", prepare_state, state, "qubits"_a, "amplitudes"_a, "threads"_a);
    module.def("reduced_matrix", reduced, state, "qubits"_a, "threads"_a);
    module.def("spread", spread_state, state, "qubits"_a, "threads"_a);
}

}  // namespace qlockstep
