// The loops for matrices.
//
// The targets among the lane qubits are the low bits of a matrix index, and the columns its high bits. Input m is the
// slot that m's high bits choose, with its lanes exchanged by m's low bits. Term j of the rows in slot s then reads
// input (s << lane targets) ^ j, and the table holds its weights at [s][j][weight].
#pragma once

#include "cpu/slots.h"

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
                    kSize, [&](int j, Weight w) { return W::load(table + ((s * kSize + j) * kWeights + w) * W::kLanes); },
                    [&](int j) { return inputs[s << kShift ^ j]; }, [&](int j) { return sums[s << kShift ^ j]; });
                store_slot(slot ^ columns[s], has_lane_controls ? select(active, result, inputs[s << kShift]) : result);
            }
        });
    };
    sweep.lane_controls ? run(std::true_type{}) : run(std::false_type{});
}

// Several slots as one word, so that independent rows hide the latency of one another's sums.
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

// Any size. It works on kRows slots of the result at a time.
template <class W, Table kTable, int kRows>
void generic_matrix_loop(const Sweep<typename W::Real>& sweep, std::uintptr_t first_slot, const typename W::Real* table,
                         Prefetch&) {
    using Rows = Bundle<W, kRows>;
    constexpr int kMaxSize = 1 << (W::kLanes == 1 ? kMaxMatrixBits : kMaxWordMatrixBits);
    const typename W::Flags active = W::lanes_with(sweep.lane_controls, sweep.lane_control_values);
    const int shift = __builtin_popcount(sweep.lane_targets), slots = 1 << sweep.num_columns, size = slots << shift;
    std::uint32_t offsets[kMaxSize];
    offsets[0] = 0;
    for (int s = 1; s < slots; s++) offsets[s] = offsets[s & (s - 1)] ^ sweep.columns[__builtin_ctz(s)];
    Amplitude<W> inputs[kMaxSize];
    W sums[kMaxSize];
    follow(sweep.walk, first_slot, [&](std::uintptr_t slot, std::uint64_t) {
        for (int s = 0; s < slots; s++) {
            Amplitude<W>* const own = inputs + (s << shift);
            own[0] = load_slot<W>(slot ^ offsets[s]);
            int known = 1;
            for_constants<W::kLaneBits>([&](auto lane_bit) __attribute__((always_inline)) {
                if (!(sweep.lane_targets >> lane_bit & 1)) return;
                for (int i = 0; i < known; i++) own[known + i] = exchanged<1 << lane_bit>(own[i]);
                known *= 2;
            });
        }
        for (int m = 0; m < size; m++) sums[m] = inputs[m].re + inputs[m].im;
        for (int first = 0; first < slots; first += kRows) {
            const auto source = [&](int i, int j) { return (first + i) << shift ^ j; };
            const auto weights = [&](int j, Weight w) __attribute__((always_inline)) {
                return Rows::of([&](int i) {
                    const std::size_t place = (std::size_t(first + i) * size + j) * kWeights + w;
                    return kTable == Table::kWords ? W::load(table + place * W::kLanes) : W::all(table[place]);
                });
            };
            const auto input = [&](int j) __attribute__((always_inline)) {
                return Amplitude<Rows>{Rows::of([&](int i) { return inputs[source(i, j)].re; }),
                                       Rows::of([&](int i) { return inputs[source(i, j)].im; })};
            };
            const auto sum = [&](int j) __attribute__((always_inline)) { return Rows::of([&](int i) { return sums[source(i, j)]; }); };
            const Amplitude<Rows> result = row_product<Rows>(size, weights, input, sum);
            QLOCKSTEP_UNROLL
            for (int i = 0; i < kRows; i++) {
                const Amplitude<W> row{result.re.words[i], result.im.words[i]};
                store_slot(slot ^ offsets[first + i], select(active, row, inputs[source(i, 0)]));
            }
        }
    });
}

}  // namespace
}  // namespace qlockstep
