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

constexpr int kGroupSize = 1 << kGroupBits;

// Applies the table to each group of slots, and then `rotate_parts(words, upper half of the walk's offset)`.
// Rotations are real, so a group's real parts go through them first and its imaginary parts after: eight words at a
// time, which sixteen registers can hold. The widest words come with thirty-two, which keep the others meanwhile.
template <class W, Table kTable, class RotateParts>
QLOCKSTEP_INLINE void sweep_groups(const Sweep<typename W::Real>& sweep, std::uintptr_t first_slot,
                                   const typename W::Real* table, Prefetch& prefetch, RotateParts rotate_parts) {
    using Real = typename W::Real;
    const std::uintptr_t columns[] = {sweep.columns[0], sweep.columns[1], sweep.columns[2]};
    Prefetcher prefetcher(prefetch);
    follow(sweep.walk, first_slot, [&](std::uintptr_t slot, std::uint64_t offset) __attribute__((always_inline)) {
        prefetcher.next();
        prefetcher.next();
        Real* slots[kGroupSize];
        QLOCKSTEP_UNROLL
        for (int i = 0; i < kGroupSize; i++) {
            slots[i] = reinterpret_cast<Real*>(slot ^ (i & 1 ? columns[0] : 0) ^ (i & 2 ? columns[1] : 0) ^
                                               (i & 4 ? columns[2] : 0));
        }
        constexpr bool kKeepsBoth = sizeof(W) == 64 && kTable != Table::kNone;
        W parts[kGroupSize], kept[kGroupSize];
        QLOCKSTEP_UNROLL
        for (int half = 0; half < 2; half++) {
            QLOCKSTEP_UNROLL
            for (int i = 0; i < kGroupSize; i++) {
                parts[i] = kKeepsBoth && half == 1 ? kept[i] : W::load(slots[i] + half * W::kLanes).pinned();
                if (kTable == Table::kNone || half == 1) continue;
                const Amplitude<W> product =
                    phased<W>({parts[i], W::load(slots[i] + W::kLanes).pinned()},
                              table_entry<W, kTable>(at_byte(table, std::uint32_t(offset)), i));
                parts[i] = product.re;
                kept[i] = product.im;
                if (!kKeepsBoth) product.im.store(slots[i] + W::kLanes);
            }
            rotate_parts(parts, std::uint32_t(offset >> 32));
            QLOCKSTEP_UNROLL
            for (int i = 0; i < kGroupSize; i++) parts[i].store(slots[i] + half * W::kLanes);
        }
    });
}

template <class W, Table kTable, int kRotations, bool kLaneRotations>
void rotate_loop(const Sweep<typename W::Real>& sweep, std::uintptr_t first_slot, const typename W::Real* table,
                 Prefetch& prefetch) {
    W lane_tangents[kMaxLaneBits];
    for (int lane_bit = 0; kLaneRotations && lane_bit < W::kLaneBits; lane_bit++) {
        const W tangent = W::all(sweep.lane_tangents[lane_bit]);
        lane_tangents[lane_bit] = W::select(W::lanes_with(1 << lane_bit, 0), -tangent, tangent);
    }
    const unsigned lane_targets = sweep.lane_targets;
    const auto rotate_parts = [&](W(&parts)[kGroupSize], std::uint32_t) __attribute__((always_inline)) {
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
            for (int i = 0; i < kGroupSize; i++) {
                if (!(i >> column & 1)) rotate(parts[i], parts[i | 1 << column], tangent);
            }
        }
    };
    sweep_groups<W, kTable>(sweep, first_slot, table, prefetch, rotate_parts);
}

// Calls `use(exchange)` with a function that exchanges the lanes of a word by the mask.
template <class W, class Use>
QLOCKSTEP_INLINE void with_exchange(unsigned mask, typename W::Pieces sources, Use use) {
    constexpr int kConstantMasks = W::kHasTwoBlocks ? W::kBlock : 1;
    if (kConstantMasks == 1 || mask >= kConstantMasks)
        return use([&](W word) __attribute__((always_inline)) { return word.exchanged(sources); });
    for_constants<kConstantMasks - 1>([&](auto before) __attribute__((always_inline)) {
        constexpr int kMask = before + 1;
        if (mask == kMask) use([](W word) __attribute__((always_inline)) { return word.template exchanged<kMask>(); });
    });
}

template <class W, Table kTable, int kRotations, bool kExchanges>
void pauli_rotate_loop(const Sweep<typename W::Real>& sweep, std::uintptr_t first_slot, const typename W::Real* table,
                       Prefetch& prefetch, const typename W::Real* tangents, std::uint32_t first_choices) {
    struct Seat {
        typename W::Pieces exchange;
        const typename W::Real* tangents;
        unsigned lane_mask, partner_choice;
    } seats[kSeats];
    const int end_seat = kGroupBits + (kExchanges ? sweep.num_in_lanes : 0);
    for (int i = 0; i < end_seat; i++) {
        const SeatedRotation& own = sweep.rotations[i];
        seats[i] = {W::exchange_by(own.lane_mask), tangents + own.first_word * W::kLanes, own.lane_mask,
                    own.partner_choice};
    }
    const auto rotate_parts = [&](W(&parts)[kGroupSize], std::uint32_t walked) __attribute__((always_inline)) {
        const std::uint32_t choices = first_choices ^ walked;
        const auto tangent_of = [&](int seat, unsigned change) __attribute__((always_inline)) {
            const std::size_t choice = (choices >> kChoiceBits * seat) % (1 << kChoiceBits) ^ change;
            return W::load(seats[seat].tangents + choice * W::kLanes).pinned();
        };
        for (int seat = kGroupBits; kExchanges && seat < end_seat; seat++) {
            const W tangent = tangent_of(seat, 0);
            with_exchange<W>(seats[seat].lane_mask, seats[seat].exchange,
                             [&](auto exchange) __attribute__((always_inline)) {
                                 QLOCKSTEP_UNROLL
                                 for (W& part : parts) part = rotated(part, exchange(part), tangent);
                             });
        }
        QLOCKSTEP_UNROLL
        for (int column = 0; column < kRotations; column++) {
            const Seat& seat = seats[column];
            const W tangent = tangent_of(column, 0);
            if (!kExchanges || !seat.lane_mask) {
                QLOCKSTEP_UNROLL
                for (int i = 0; i < kGroupSize; i++) {
                    if (!(i >> column & 1)) rotate(parts[i | 1 << column], parts[i], tangent);
                }
                continue;
            }
            const W partner_tangent = tangent_of(column, seat.partner_choice);
            with_exchange<W>(seat.lane_mask, seat.exchange, [&](auto exchange) __attribute__((always_inline)) {
                QLOCKSTEP_UNROLL
                for (int i = 0; i < kGroupSize; i++) {
                    if (i >> column & 1) continue;
                    W &own = parts[i], &partner = parts[i | 1 << column];
                    const W exchanged = exchange(own);
                    own = rotated(own, exchange(partner), tangent);
                    partner = rotated(partner, exchanged, partner_tangent);
                }
            });
        }
    };
    sweep_groups<W, kTable>(sweep, first_slot, table, prefetch, rotate_parts);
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
