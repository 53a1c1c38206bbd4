// What the parts of the Python binding share. _native.pyi describes the functions.
#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>

#include <algorithm>
#include <complex>
#include <stdexcept>
#include <vector>

#include "binding/gil.h"
#include "compiler/complex.h"
#include "cpu/pauli.h"
#include "cpu/state.h"
#include "cpu/targets.h"
#include "cpu/team.h"

namespace qlockstep {

namespace nb = nanobind;

void bind_programs(nb::module_& module);
void bind_slices(nb::module_& module);
void bind_states(nb::module_& module);
void bind_sweeps(nb::module_& module);
void bind_outputs(nb::module_& module);

template <class T>
using Vector = nb::ndarray<T, nb::ndim<1>, nb::c_contig, nb::device::cpu>;
using StateArray = nb::ndarray<nb::ndim<1>, nb::c_contig, nb::device::cpu>;

// Guards memory against a fault in the Python layers. Users' input is checked there.
inline void require(bool condition, const char* expectation) {
    if (!condition) throw std::invalid_argument(expectation);
}

inline const TargetLoops& loops_named(std::string_view simd) {
    static const std::vector<SimdLevel> levels = simd_levels();
    const auto level = std::ranges::find(levels, simd, &SimdLevel::name);
    require(level != levels.end(), "this CPU lacks that instruction set");
    return *level->loops;
}

inline std::vector<Pauli> checked_paulis(const std::vector<Mask>& x_masks, const std::vector<Mask>& z_masks,
                                         int num_qubits) {
    require(x_masks.size() == z_masks.size(), "each product has two masks");
    std::vector<Pauli> paulis;
    for (std::size_t i = 0; i < x_masks.size(); i++) {
        require(within(x_masks[i] | z_masks[i], bits_below(num_qubits)), "the state has no such qubit");
        paulis.push_back({x_masks[i], z_masks[i]});
    }
    return paulis;
}

// Calls `use` with the State of the array's precision.
template <class Use>
auto with_state(const StateArray& array, Use use) {
    require(std::has_single_bit(array.size()), "a state has 2**n amplitudes");
    const int num_qubits = lowest(array.size());
    if (array.dtype() == nb::dtype<std::complex<float>>()) {
        return use(State<float>{static_cast<Amplitude<float>*>(array.data()), num_qubits});
    }
    require(array.dtype() == nb::dtype<std::complex<double>>(), "a state is complex64 or complex128");
    return use(State<double>{static_cast<Amplitude<double>*>(array.data()), num_qubits});
}

inline void check_signals() {
    if (PyErr_CheckSignals()) throw nb::python_error();
}

// Calls `work(team)` without the GIL. Signal handlers and `report` run now and then, and may raise to stop it.
template <class Work>
auto with_team(int threads, Work work, const std::function<void()>& report = {}) {
    const WithoutGil released;
    Team team(threads, [&] {
        released.with_gil([&] {
            check_signals();
            if (report) report();
        });
    });
    return work(team);
}

template <class T>
nb::ndarray<nb::numpy, T> to_numpy(std::vector<T> values) {
    auto* owned = new std::vector<T>(std::move(values));
    const nb::capsule owner(owned, [](void* pointer) noexcept { delete static_cast<std::vector<T>*>(pointer); });
    return {owned->data(), {owned->size()}, owner};
}

}  // namespace qlockstep
