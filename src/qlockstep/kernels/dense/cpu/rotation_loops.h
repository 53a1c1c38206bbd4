// The loops for phases, rotations and flips.
#pragma once

#include "dense/cpu/slots.h"

namespace qlockstep {
namespace {

template <class W, Table kTable>
QLOCKSTEP_INLINE Amplitude<W> table_entry(const typename W::Real* table, int index) {
    if constexpr (kTable == Table::kWords) {
        return {W::load(table + 2 * index * W::kLanes).pinned(), W::load(table + (2 * index + 1) * W::kLanes).pinned()};
    } else {
        return {W::all(table[2 * index]), W::all(table[2 * index + 1])};
    }
}

// Rotations are real, so a group's real parts go through them first and its imaginary parts after: eight words at a
// time, which sixteen registers can hold.
template <class W, Table kTable, int kRotations, bool kLaneRotations>
void rotate_loop(const Sweep<typename W::Real>& sweep, std::uintptr_t first_slot, const typename W::Real* table,
                 Prefetch& prefetch) {
    using Real = typename W::Real;
    constexpr int kSize = 1 << kGroupBits;
    W lane_tangents[kMaxLaneBits];
    for (int lane_bit = 0; kLaneRotations && lane_bit < W::kLaneBits; lane_bit++) {
        const W tangent = W::all(sweep.lane_tangents[lane_bit]);
        lane_tangents[lane_bit] = W::select(W::lanes_with(1 << lane_bit, 0), -tangent, tangent);
    }
    const unsigned lane_targets = sweep.lane_targets;
    const std::uintptr_t columns[] = {sweep.columns[0], sweep.columns[1], sweep.columns[2]};
    Prefetcher prefetcher(prefetch);
    follow(sweep.walk, first_slot, [&](std::uintptr_t slot, std::uint64_t offset) __attribute__((always_inline)) {
        prefetcher.next();
        prefetcher.next();
        Real* slots[kSize];
        QLOCKSTEP_UNROLL
        for (int i = 0; i < kSize; i++) {
            slots[i] = reinterpret_cast<Real*>(slot ^ (i & 1 ? columns[0] : 0) ^ (i & 2 ? columns[1] : 0) ^
                                               (i & 4 ? columns[2] : 0));
        }
        W parts[kSize];
        QLOCKSTEP_UNROLL
        for (int half = 0; half < 2; half++) {
            QLOCKSTEP_UNROLL
            for (int i = 0; i < kSize; i++) {
                parts[i] = W::load(slots[i] + half * W::kLanes).pinned();
                if (kTable == Table::kNone || half == 1) continue;
                const Amplitude<W> product = phased<W>({parts[i], W::load(slots[i] + W::kLanes).pinned()},
                                                       table_entry<W, kTable>(at_byte(table, offset), i));
                parts[i] = product.re;
                product.im.store(slots[i] + W::kLanes);
            }
            for_constants<kLaneRotations ? W::kLaneBits : 0>([&](auto lane_bit) __attribute__((always_inline)) {
                if (!(lane_targets >> lane_bit & 1)) return;
                QLOCKSTEP_UNROLL
                for (W& part : parts)
                    part = rotated(part, part.template exchanged<1 << lane_bit>(), lane_tangents[lane_bit]);
            });
            QLOCKSTEP_UNROLL
            for (int column = 0; column < kRotations; column++) {
                const W tangent = W::all(sweep.tangents[column]).pinned();
                QLOCKSTEP_UNROLL
                for (int i = 0; i < kSize; i++) {
                    if (!(i >> column & 1)) rotate(parts[i], parts[i | 1 << column], tangent);
                }
            }
            QLOCKSTEP_UNROLL
            for (int i = 0; i < kSize; i++) parts[i].store(slots[i] + half * W::kLanes);
        }
    });
}

template <class W, Table kTable>
void phase_loop(const Sweep<typename W::Real>& sweep, std::uintptr_t first_slot, const typename W::Real* table,
                Prefetch&) {
    follow(sweep.walk, first_slot, [&](std::uintptr_t slot, std::uint64_t offset) {
        store_slot(slot, phased(load_slot<W>(slot), table_entry<W, kTable>(at_byte(table, offset), 0)));
    });
}

// The target is the lane qubit kLaneTarget, or else the first column.
template <class W, int kLaneTarget>
void flip_loop(const Sweep<typename W::Real>& sweep, std::uintptr_t first_slot, const typename W::Real*,
               Prefetch& prefetch) {
    Prefetcher prefetcher(prefetch);
    const typename W::Flags active = W::lanes_with(sweep.lane_controls, sweep.lane_control_values);
    const std::uintptr_t column = sweep.columns[0];
    follow(sweep.walk, first_slot, [&](std::uintptr_t slot, std::uint64_t) {
        prefetcher.next();
        const Amplitude<W> own = load_slot<W>(slot);
        if constexpr (kLaneTarget) {
            store_slot(slot, select(active, exchanged<kLaneTarget>(own), own));
        } else {
            const Amplitude<W> partner = load_slot<W>(slot ^ column);
            store_slot(slot, select(active, partner, own));
            store_slot(slot ^ column, select(active, own, partner));
        }
    });
}

}  // namespace
}  // namespace qlockstep
