// Adds a weighted sum of Pauli products with one X mask to a block of amplitudes. loop_table.h describes the layout.
#pragma once

#include "dense/cpu/slots.h"

namespace qlockstep {
namespace {

template <class W, int kFlips>
void add_weighted(const WeightedBlock<typename W::Real> block) {
    constexpr int kWords = kProductSlot / W::kLanes, kInWord = kFlips & (W::kLanes - 1);
    static constexpr typename W::Real kSigns[] = {1, -1};
    W shared[kWords];
    for (int word = 0; word < kWords; word++) shared[word] = W::load(block.shared + word * W::kLanes);
    for (std::uint64_t slot = block.first_slot; slot < block.end_slot; slot++) {
        W weights[kWords];
        for (int word = 0; word < kWords; word++) weights[word] = shared[word];
        for (std::size_t term = 0; term < block.num_terms; term++) {
            const W sign = W::all(kSigns[__builtin_parityll(slot & block.terms[term].slot_signs)]);
            QLOCKSTEP_UNROLL
            for (int word = 0; word < kWords; word++)
                weights[word] = fused(sign, W::load(block.terms[term].weights + word * W::kLanes), weights[word]);
        }
        auto *const to = block.state + slot * kProductSlot, *const from =
                                                                block.state + (slot ^ block.slot_x) * kProductSlot;
        QLOCKSTEP_UNROLL
        for (int word = 0; word < kWords; word++) {
            const W partner = W::load(from + (word * W::kLanes ^ kFlips ^ kInWord)).template exchanged<kInWord>();
            fused(weights[word], partner, W::load(to + word * W::kLanes)).store(to + word * W::kLanes);
        }
    }
}

template <class W, int... kFlips>
constexpr ProductLoops<typename W::Real> product_loops_of(std::integer_sequence<int, kFlips...>) {
    return {{add_weighted<W, kFlips>...}};
}

}  // namespace
}  // namespace qlockstep
