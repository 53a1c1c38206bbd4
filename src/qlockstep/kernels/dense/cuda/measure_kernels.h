// Sums, collapse and preparation. Every argument takes eight bytes; dense/cuda/ packs them in this order.
#pragma once

#include "common/philox.h"
#include "dense/cuda/amplitudes.h"

namespace qlockstep {

constexpr int kSumsPerLaunch = 8;

// Folds `size` values in shared memory as arithmetic.h describes. Thread 0 gets the sum.
template <class Values>
QLOCKSTEP_INLINE double fold_in_block(unsigned size, Values value) {
    double* const values = reinterpret_cast<double*>(shared_memory);
    __syncthreads();
    for (unsigned i = threadIdx.x; i < size; i += blockDim.x) values[i] = value(i);
    for (unsigned half = size / 2; half; half /= 2) {
        __syncthreads();
        for (unsigned i = threadIdx.x; i < half; i += blockDim.x) values[i] += values[i + half];
    }
    return threadIdx.x == 0 ? values[0] : 0;
}

// The data gets the sums of the blocks in which the qubit is 0, then of those in which it is 1.
struct WeightArguments {
    Buffers buffers;
    Index qubit, block_size;
};

QLOCKSTEP_KERNEL(sum_blocks, WeightArguments, 1 << kThreadBits, 1) {
    const Index qubit = arguments.qubit;
    for (int outcome = 0; outcome < 2; outcome++) {
        const double sum = fold_in_block(unsigned(arguments.block_size), [&](unsigned i) {
            const Index packed = blockIdx.x * arguments.block_size + i, index = packed + (packed & (0 - qubit));
            return probability(load(state_of(arguments.buffers) + index + outcome * qubit));
        });
        if (threadIdx.x == 0) in_global<double>(arguments.buffers.data)[Index(outcome) * gridDim.x + blockIdx.x] = sum;
    }
}

// Takes the first steps of folding rows of the data, which start `row_stride` apart, from `size` values to `kept`.
// The values that fold into one lie `kept` apart, so each block can work in place.
struct FoldArguments {
    Buffers buffers;
    Index row_stride, size, kept;
};

QLOCKSTEP_KERNEL(fold_rows, FoldArguments, 1 << kThreadBits, 1) {
    const Index kept = arguments.kept;
    double* const first =
        in_global<double>(arguments.buffers.data) + blockIdx.x / kept * arguments.row_stride + blockIdx.x % kept;
    const double sum = fold_in_block(unsigned(arguments.size / kept), [&](unsigned i) { return first[i * kept]; });
    if (threadIdx.x == 0) *first = sum;
}

// Row r of the data gets each block's total of its threads' sums[r].
QLOCKSTEP_INLINE void write_sums(Buffers buffers, const double (&sums)[kSumsPerLaunch]) {
    QLOCKSTEP_UNROLL
    for (int row = 0; row < kSumsPerLaunch; row++) {
        const double total = fold_in_block(blockDim.x, [&](unsigned) { return sums[row]; });
        if (threadIdx.x == 0) in_global<double>(buffers.data)[row * gridDim.x + blockIdx.x] = total;
    }
}

// Sums over the subsets of `summed` for Pauli products that share `x`; cpu/pauli.cpp has the formula.
struct PauliArguments {
    Buffers buffers;
    Index summed, x, z[kSumsPerLaunch];
};

QLOCKSTEP_KERNEL(sum_paulis, PauliArguments, 1 << kThreadBits, 1) {
    const Stored* const state = state_of(arguments.buffers);
    double sums[kSumsPerLaunch] = {};
    for_each_subset(arguments.summed, [&](Index index) {
        const Amplitude<double> product = overlap(load(state + (index ^ arguments.x)), load(state + index));
        QLOCKSTEP_UNROLL
        for (int term = 0; term < kSumsPerLaunch; term++) {
            const double part = __popcll(arguments.x & arguments.z[term]) & 1 ? product.im : product.re;
            sums[term] += __popcll(index & arguments.z[term]) & 1 ? -part : part;
        }
    });
    write_sums(arguments.buffers, sums);
}

// The real and imaginary parts of the overlaps with four fixed vectors, whose parts are uniform in [-1, 1).
struct FingerprintArguments {
    Buffers buffers;
    Index qubits;
};

QLOCKSTEP_KERNEL(sum_random_overlaps, FingerprintArguments, 1 << kThreadBits, 1) {
    double sums[kSumsPerLaunch] = {};
    for_each_subset(arguments.qubits, [&](Index index) {
        const RandomBits bits = philox(0, index, 0);
        const Value amplitude = load(state_of(arguments.buffers) + index);
        QLOCKSTEP_UNROLL
        for (int i = 0; i < kSumsPerLaunch / 2; i++) {
            const Value random{Real(short(bits.low >> 16 * i)) / 32768, Real(short(bits.high >> 16 * i)) / 32768};
            const Amplitude<double> product = overlap(random, amplitude);
            sums[2 * i] += product.re;
            sums[2 * i + 1] += product.im;
        }
    });
    write_sums(arguments.buffers, sums);
}

struct CollapseArguments {
    Buffers buffers;
    Index others, from, to, emptied;
    double scale;
};

QLOCKSTEP_KERNEL(collapse_qubit, CollapseArguments, 1 << kThreadBits, 1) {
    Stored* const state = state_of(arguments.buffers);
    for_each_subset(arguments.others, [&](Index index) {
        store(state + (index | arguments.to), rescaled(load(state + (index | arguments.from)), Real(arguments.scale)));
        store(state + (index | arguments.emptied), {0, 0});
    });
}

// Writes the amplitudes at `base` plus a subset of `qubits`. The data holds a run of the prepared amplitudes, from
// entry `first_entry` on, in ascending order of the prepared qubits. Those at which all prepared qubits are 0 are the
// inputs of all others, so a last launch with `sources` set writes them.
struct PrepareArguments {
    Buffers buffers;
    Index qubits, base, prepared, first_entry, sources;
};

QLOCKSTEP_KERNEL(prepare_qubits, PrepareArguments, 1 << kThreadBits, 1) {
    Stored* const state = state_of(arguments.buffers);
    const auto* const entries = in_global<const Amplitude<double>>(arguments.buffers.data);
    for_each_subset(arguments.qubits, [&](Index subset) {
        const Index index = arguments.base | subset, entry = extract_bits(index, arguments.prepared);
        if (entry == 0 && !arguments.sources) return;
        store(state + index,
              joined(load(state + (index & ~arguments.prepared)), entries[entry - arguments.first_entry]));
    });
}

}  // namespace qlockstep
