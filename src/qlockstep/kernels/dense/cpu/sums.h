// Sums in one fixed order: blocks of consecutive indices, each folded in half again and again, in double precision.
#pragma once

#include <algorithm>
#include <span>

#include "dense/cpu/state.h"

namespace qlockstep {

// Overwrites the values, whose number is a power of two.
inline double fold(std::span<double> values) {
    for (std::size_t half = values.size() / 2; half; half /= 2) {
        double* __restrict low = values.data();
        const double* __restrict high = values.data() + half;
        for (std::size_t i = 0; i < half; i++) low[i] += high[i];
    }
    return values[0];
}

// A state cut into blocks, and those into chunks that are worth handing to a thread.
struct Blocks {
    explicit Blocks(int num_qubits)
        : bits(std::min(num_qubits, kBlockBits)),
          size(bit(bits)),
          count(bit(num_qubits - bits)),
          per_chunk(std::min<Mask>(count, 16)),
          chunks(count / per_chunk) {}

    int bits;
    Mask size, count, per_chunk, chunks;
};

}  // namespace qlockstep
