// Applies a weighted sum of Pauli products; cpu/products.cpp has the formula.
#pragma once

#include "dense/cuda/amplitudes.h"

namespace qlockstep {

struct WeightedProduct {
    Index x, z;
    double weight;
};

// It adds to the amplitudes at `base` plus a subset of `others`. The data has the products, sorted by X mask.
struct ProductArguments {
    Buffers buffers;
    Index others, base, num_products;
};

QLOCKSTEP_KERNEL(add_products, ProductArguments, 1 << kThreadBits, 1) {
    Stored* const state = state_of(arguments.buffers);
    const auto* const products = in_global<const WeightedProduct>(arguments.buffers.data);
    for_each_subset(arguments.others, [&](Index subset) {
        const Index index = subset | arguments.base;
        Value sum = load(state + index), factor{0, 0};
        for (Index i = 0; i < arguments.num_products; i++) {
            const WeightedProduct own = products[i];
            const int y = __popcll(own.x & own.z);
            const Real weight = Real((__popcll(index & own.z) + (y + 1) / 2) & 1 ? -own.weight : own.weight);
            factor = y & 1 ? Value{factor.re, factor.im + weight} : Value{factor.re + weight, factor.im};
            if (i + 1 < arguments.num_products && products[i + 1].x == own.x) continue;
            const Value image = phased(load(state + (index ^ own.x)), factor);
            sum = {sum.re + image.re, sum.im + image.im};
            factor = {0, 0};
        }
        store(state + index, sum);
    });
}

}  // namespace qlockstep
