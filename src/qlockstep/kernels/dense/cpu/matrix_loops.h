// The loops for matrices.
//
// The targets among the lane qubits are the low bits of a matrix index, and the columns its high bits. Input m is the
// slot that m's high bits choose, with its lanes exchanged by m's low bits. Term j of the rows in slot s then reads
// input (s << lane targets) ^ j, and the table holds its weights at [s][j][weight].
#pragma once

#include "dense/cpu/slots.h"

namespace qlockstep {
namespace {

// The low bits of `packed`, spread under `mask`.
constexpr int lane_pattern(int packed, int mask) {
    return mask ? (packed & 1 ? mask & -mask : 0) | lane_pattern(packed >> 1, mask & (mask - 1)) : 0;
}

// One and two qubits: all inputs stay in registers.
template <class W, int kColumns, int kLaneTargets>
void small_matrix_loop(const Sweep<typename W::Real>& sweep, std::uintptr_t first_slot, const typename W::Real* table,
                       Prefetch& prefetch) {
    constexpr int kShift = __builtin_popcount(kLaneTargets), kSlots = 1 << kColumns, kSize = kSlots << kShift;
    const typename W::Flags active = W::lanes_with(sweep.lane_controls, sweep.lane_control_values);
    const std::uintptr_t columns[] = {0, sweep.columns[0], sweep.columns[1], sweep.columns[0] ^ sweep.columns[1]};
    Prefetcher prefetcher(prefetch);
    const auto run = [&](auto has_lane_controls) __attribute__((always_inline)) {
        follow(sweep.walk, first_slot, [&](std::uintptr_t slot, std::uint64_t) __attribute__((always_inline)) {
            prefetcher.next();
            Amplitude<W> inputs[kSize];
            W sums[kSize];
            for_constants<kSize>([&](auto m) __attribute__((always_inline)) {
                inputs[m] = exchanged<lane_pattern(m, kLaneTargets)>(load_slot<W>(slot ^ columns[m >> kShift]));
                sums[m] = inputs[m].re + inputs[m].im;
            });
            QLOCKSTEP_UNROLL
            for (int s = 0; s < kSlots; s++) {
                const Amplitude<W> result = row_product<W>(
                    kSize,
                    [&](int j, Weight w) { return W::load(table + ((s * kSize + j) * kWeights + w) * W::kLanes); },
                    [&](int j) { return inputs[s << kShift ^ j]; }, [&](int j) { return sums[s << kShift ^ j]; });
                store_slot(slot ^ columns[s], has_lane_controls ? select(active, result, inputs[s << kShift]) : result);
            }
        });
    };
    sweep.lane_controls ? run(std::true_type{}) : run(std::false_type{});
}

// Several slots as one word: they share each load of a weight, and hide the latency of one another's sums.
template <class W, int kCount>
struct Bundle {
    W words[kCount];

    template <class Each>
    static QLOCKSTEP_INLINE Bundle of(Each each) {
        Bundle bundle;
        QLOCKSTEP_UNROLL
        for (int i = 0; i < kCount; i++) bundle.words[i] = each(i);
        return bundle;
    }
    friend QLOCKSTEP_INLINE Bundle operator*(const Bundle& a, const Bundle& b) {
        return of([&](int i) { return a.words[i] * b.words[i]; });
    }
    friend QLOCKSTEP_INLINE Bundle fused(const Bundle& a, const Bundle& b, const Bundle& c) {
        return of([&](int i) { return fused(a.words[i], b.words[i], c.words[i]); });
    }
};

// Any size. It takes the slots of two spare columns along; a column of 0 repeats the same work, which does no harm.
template <class W, Table kTable>
void generic_matrix_loop(const Sweep<typename W::Real>& sweep, std::uintptr_t first_slot, const typename W::Real* table,
                         Prefetch&) {
    constexpr int kPlaces = 1 << kSpareColumns;
    constexpr int kMaxSize = 1 << (W::kLanes == 1 ? kMaxMatrixBits : kMaxWordMatrixBits);
    constexpr int kWeightSize = kTable == Table::kWords ? W::kLanes : 1;
    using Places = Bundle<W, kPlaces>;
    const typename W::Flags active = W::lanes_with(sweep.lane_controls, sweep.lane_control_values);
    const unsigned shift = __builtin_popcount(sweep.lane_targets), slots = 1 << sweep.num_columns,
                   size = slots << shift;
    const std::uint32_t* const spare = sweep.spare_columns;
    const std::uint32_t places[kPlaces] = {0, spare[0], spare[1], spare[0] ^ spare[1]};
    std::uint32_t offsets[kMaxSize];
    offsets[0] = 0;
    for (unsigned s = 1; s < slots; s++) offsets[s] = offsets[s & (s - 1)] ^ sweep.columns[__builtin_ctz(s)];
    struct Input {
        Amplitude<Places> amplitude;
        Places sum;

        QLOCKSTEP_INLINE Amplitude<W> get(int place) const {
            return {amplitude.re.words[place], amplitude.im.words[place]};
        }
        QLOCKSTEP_INLINE void set(int place, Amplitude<W> a) {
            amplitude.re.words[place] = a.re;
            amplitude.im.words[place] = a.im;
            sum.words[place] = a.re + a.im;
        }
    } inputs[kMaxSize];
    follow(sweep.walk, first_slot, [&](std::uintptr_t slot, std::uint64_t) {
        for (unsigned s = 0; s < slots; s++) {
            Input* const own = inputs + (s << shift);
            for (int place = 0; place < kPlaces; place++)
                own->set(place, load_slot<W>(slot ^ offsets[s] ^ places[place]));
            int known = 1;
            for_constants<W::kLaneBits>([&](auto lane_bit) __attribute__((always_inline)) {
                if (!(sweep.lane_targets >> lane_bit & 1)) return;
                for (int i = 0; i < known; i++) {
                    for (int place = 0; place < kPlaces; place++)
                        own[known + i].set(place, exchanged<1 << lane_bit>(own[i].get(place)));
                }
                known *= 2;
            });
        }
        for (std::size_t s = 0; s < slots; s++) {
            const auto* const row = table + s * size * kWeights * kWeightSize;
            const std::size_t own = s << shift;
            const auto weight = [&](std::size_t j, Weight w) __attribute__((always_inline)) {
                const auto* const entry = row + (j * kWeights + w) * kWeightSize;
                const W word = (kTable == Table::kWords ? W::load(entry) : W::all(*entry)).pinned();
                return Places::of([&](int) { return word; });
            };
            const Amplitude<Places> result = row_product<Places>(
                int(size), weight, [&](std::size_t j) -> auto& { return inputs[own ^ j].amplitude; },
                [&](std::size_t j) -> auto& { return inputs[own ^ j].sum; });
            QLOCKSTEP_UNROLL
            for (int place = 0; place < kPlaces; place++) {
                const Amplitude<W> product{result.re.words[place], result.im.words[place]};
                store_slot(slot ^ offsets[s] ^ places[place],
                           sweep.lane_controls ? select(active, product, inputs[own].get(place)) : product);
            }
        }
    });
}

}  // namespace
}  // namespace qlockstep
