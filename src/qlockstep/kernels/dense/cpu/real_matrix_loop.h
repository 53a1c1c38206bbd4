// The loop for real matrices, whose time follows the entries that are not 0. matrix_loops.h numbers the inputs.
#pragma once

#include "dense/cpu/slots.h"

namespace qlockstep {
namespace {

// The words of three spare columns share each load of a weight, and hide the latency of one another's sums.
template <class W, Table kTable>
void real_matrix_loop(const Sweep<typename W::Real>& sweep, std::uintptr_t first_slot, const typename W::Real* table,
                      Prefetch& prefetch) {
    using Real = typename W::Real;
    constexpr int kPlaces = 1 << kRealSpareColumns, kMaxSize = 1 << kMaxRealMatrixBits;
    const auto& terms = *reinterpret_cast<const RealTerms*>(table);
    const Real* const weights = at_byte(table, sizeof(RealTerms));
    const unsigned lane_targets = sweep.lane_targets, shift = __builtin_popcount(lane_targets);
    const unsigned words = 1 << sweep.num_columns;
    std::uintptr_t offsets[kMaxSize] = {}, places[kPlaces] = {};
    for (unsigned i = 1; i < words; i++) offsets[i] = offsets[i & (i - 1)] ^ sweep.columns[__builtin_ctz(i)];
    for (unsigned i = 1; i < kPlaces; i++) places[i] = places[i & (i - 1)] ^ sweep.spare_columns[__builtin_ctz(i)];
    W inputs[kMaxSize][kPlaces];
    Prefetcher prefetcher(prefetch);
    follow(sweep.walk, first_slot, [&](std::uintptr_t slot, std::uint64_t) __attribute__((always_inline)) {
        for (unsigned word = 0; word < words; word++) {
            prefetcher.next();
            auto* const own = inputs + (word << shift);
            QLOCKSTEP_UNROLL
            for (int place = 0; place < kPlaces; place++)
                own[0][place] = W::load(reinterpret_cast<Real*>(slot ^ offsets[word] ^ places[place]));
            int known = 1;
            for_constants<kTable == Table::kWords ? W::kLaneBits : 0>(
                [&](auto lane_bit) __attribute__((always_inline)) {
                    if (!(lane_targets >> lane_bit & 1)) return;
                    for (int i = 0; i < known; i++) {
                        QLOCKSTEP_UNROLL
                        for (int place = 0; place < kPlaces; place++)
                            own[known + i][place] = own[i][place].template exchanged<1 << lane_bit>();
                    }
                    known *= 2;
                });
        }
        std::size_t term = 0;
        for (unsigned word = 0; word < words; word++) {
            W sums[kPlaces] = {};
            for (const std::size_t end = terms.ends[word]; term < end; term++) {
                const W weight =
                    kTable == Table::kWords ? W::load(weights + term * W::kLanes).pinned() : W::all(weights[term]);
                const W* const input = inputs[terms.inputs[term]];
                QLOCKSTEP_UNROLL
                for (int place = 0; place < kPlaces; place++) sums[place] = fused(weight, input[place], sums[place]);
            }
            QLOCKSTEP_UNROLL
            for (int place = 0; place < kPlaces; place++)
                sums[place].store(reinterpret_cast<Real*>(slot ^ offsets[word] ^ places[place]));
        }
    });
}

}  // namespace
}  // namespace qlockstep
