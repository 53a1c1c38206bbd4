// One matrix straight on the state, for a step that has no neighbours to share a tile with or is too wide for one.
#pragma once

#include "dense/cuda/tile_kernel.h"

namespace qlockstep {

template <int kQubits>
QLOCKSTEP_INLINE void apply_small_matrix(const SmallMatrixArguments<Real, kQubits>& arguments) {
    const Index targets[] = {arguments.targets[0], arguments.targets[kQubits - 1], 0};
    Stored* const state = state_of(arguments.buffers) + arguments.control_values;
    for_each_subset(arguments.others, [&](Index index) {
        multiply_in_place<1 << kQubits>(&arguments.weights[0][0][0],
                                        [&](int i) { return state + (index | offset_of(i, targets)); });
    });
}

using OneQubitArguments = SmallMatrixArguments<Real, 1>;
using TwoQubitArguments = SmallMatrixArguments<Real, 2>;

QLOCKSTEP_KERNEL(apply_one_qubit_matrix, OneQubitArguments, 1 << kThreadBits, 1) { apply_small_matrix(arguments); }
QLOCKSTEP_KERNEL(apply_two_qubit_matrix, TwoQubitArguments, 1 << kThreadBits, 1) { apply_small_matrix(arguments); }

// Any size: the block keeps its inputs in shared memory, and each thread computes rows.
QLOCKSTEP_KERNEL(apply_matrix, MatrixArguments, 1 << kThreadBits, 1) {
    const auto* const weights = in_global<const Real>(arguments.buffers.data + arguments.weights);
    const auto* const patterns = in_global<const unsigned>(arguments.buffers.data + arguments.patterns);
    const unsigned amplitudes = 1u << __popcll(arguments.inner), size = 1u << __popcll(arguments.local_targets);
    Stored* const inputs = reinterpret_cast<Stored*>(shared_memory);
    Stored* const start =
        state_of(arguments.buffers) + arguments.control_values + deposit_bits(blockIdx.x, arguments.outer);
    for (unsigned i = threadIdx.x; i < amplitudes; i += blockDim.x) inputs[i] = start[deposit_bits(i, arguments.inner)];
    __syncthreads();
    for (unsigned i = threadIdx.x; i < amplitudes; i += blockDim.x) {
        const Real* const row = weights + extract_bits(i, arguments.local_targets);
        const auto input = [&](int j) { return load(inputs + (i ^ patterns[j])); };
        const Value product = row_product<Real>(
            int(size), [&](int j, Weight w) { return row[(unsigned(j) * kWeights + w) * size]; }, input,
            [&](int j) { return input(j).re + input(j).im; });
        store(start + deposit_bits(i, arguments.inner), cleared(product));
    }
}

}  // namespace qlockstep
