// What the parts of the dense engine's binding share. _native.pyi describes the functions.
#pragma once

#include <algorithm>
#include <complex>
#include <vector>

#include "common/binding.h"
#include "dense/compiler/complex.h"
#include "dense/cpu/pauli.h"
#include "dense/cpu/state.h"
#include "dense/cpu/targets.h"

namespace qlockstep {

void bind_programs(nb::module_& module);
void bind_slices(nb::module_& module);
void bind_states(nb::module_& module);
void bind_sweeps(nb::module_& module);
void bind_sums(nb::module_& module);
void bind_outputs(nb::module_& module);

// The engines that are built on the same programs.
void bind_density(nb::module_& module);
void bind_lanes(nb::module_& module);
void bind_trajectories(nb::module_& module);

using StateArray = nb::ndarray<nb::ndim<1>, nb::c_contig, nb::device::cpu>;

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

}  // namespace qlockstep
