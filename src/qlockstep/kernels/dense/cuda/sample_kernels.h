// The two steps of drawing shots that read the state, in the order of cpu/sample.cpp. The host does the rest.
#pragma once

#include "dense/cuda/measure_kernels.h"

namespace qlockstep {

// The data gets the sum of each block.
struct BlockArguments {
    Buffers buffers;
    Index block_size;
};

QLOCKSTEP_KERNEL(weigh_blocks, BlockArguments, 1 << kThreadBits, 1) {
    const Stored* const block = state_of(arguments.buffers) + blockIdx.x * arguments.block_size;
    const double sum =
        fold_in_block(unsigned(arguments.block_size), [&](unsigned i) { return probability(load(block + i)); });
    if (threadIdx.x == 0) in_global<double>(arguments.buffers.data)[blockIdx.x] = sum;
}

// The data has the points, each of which is replaced by its index. Then come the blocks that hold some, each with its
// first point, and last the number of points.
struct PointArguments {
    Buffers buffers;
    Index block_size, num_points;
};

QLOCKSTEP_KERNEL(locate_points, PointArguments, 1 << kThreadBits, 1) {
    Index* const points = in_global<Index>(arguments.buffers.data);
    const Index* const hit = points + arguments.num_points + 2 * Index(blockIdx.x);
    const Index first = hit[1] * arguments.block_size;
    const unsigned size = unsigned(arguments.block_size);
    double* const ends = reinterpret_cast<double*>(shared_memory);
    for (unsigned i = threadIdx.x; i < size; i += blockDim.x)
        ends[i] = probability(load(state_of(arguments.buffers) + first + i));
    __syncthreads();
    // A parallel scan would round differently.
    for (unsigned i = 1; threadIdx.x == 0 && i < size; i++) ends[i] += ends[i - 1];
    __syncthreads();
    const double total = ends[size - 1];
    for (Index shot = hit[0] + threadIdx.x; shot < hit[2]; shot += blockDim.x) {
        const double point = reinterpret_cast<const double*>(points)[shot];
        unsigned found = 0;
        for (unsigned half = size / 2; half; half /= 2) {
            const double end = ends[found + half - 1];
            found += end <= point && end < total ? half : 0;
        }
        points[shot] = first + found;
    }
}

}  // namespace qlockstep
