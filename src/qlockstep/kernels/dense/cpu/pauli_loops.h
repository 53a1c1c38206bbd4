// The loops for Pauli products on one tile. loop_table.h describes the layout.
//
// Every instruction set works on the same eight lanes, in as many words as that takes, and so rounds alike.
#pragma once

#include "dense/cpu/slots.h"

namespace qlockstep {
namespace {

constexpr int kSlotNumbers = 2 * kPauliLanes;

// One word of the real or imaginary part of conj(partner) own.
template <class W, int kLaneX, bool kImaginary>
QLOCKSTEP_INLINE W overlap_word(const double* own, const double* partner, int lane) {
    constexpr int kInWord = kLaneX & (W::kLanes - 1);
    partner += lane ^ kLaneX ^ kInWord;
    const W re = W::load(partner).template exchanged<kInWord>();
    const W im = W::load(partner + kPauliLanes).template exchanged<kInWord>();
    const W own_re = W::load(own + lane), own_im = W::load(own + lane + kPauliLanes);
    return kImaginary ? fused(-im, own_re, re * own_im) : fused(im, own_im, re * own_re);
}

// The pairs of slots that an X mask makes, numbered by the one in which its highest bit is 0.
class Pairs {
  public:
    QLOCKSTEP_INLINE Pairs(const double* tile, const Pairing& pairing)
        : tile_(tile), x_(pairing.slot_x), moved_(x_ ? -1u << (31 - __builtin_clz(x_)) : 0) {}

    QLOCKSTEP_INLINE const double* own(unsigned pair) const { return tile_ + slot(pair) * kSlotNumbers; }
    QLOCKSTEP_INLINE const double* partner(unsigned pair) const { return tile_ + (slot(pair) ^ x_) * kSlotNumbers; }

  private:
    QLOCKSTEP_INLINE std::size_t slot(unsigned pair) const { return pair + (pair & moved_); }

    const double* tile_;
    unsigned x_, moved_;
};

template <class W, int kLaneX, bool kImaginary>
void signed_overlap_sum(const double* tile, const Pairing& pairing, unsigned first, unsigned end, unsigned signs,
                        double* lanes) {
    constexpr int kWords = kPauliLanes / W::kLanes, kChains = 2;
    static constexpr double kSigns[] = {1, -1};
    const Pairs pairs(tile, pairing);
    W sums[kChains][kWords];
    QLOCKSTEP_UNROLL
    for (int i = 0; i < kChains * kWords; i++) sums[i / kWords][i % kWords] = W::load(lanes + i * W::kLanes);
    for (unsigned pair = first; pair < end; pair += kChains) {
        const W sign = W::all(kSigns[__builtin_parity(pair & signs)]);
        QLOCKSTEP_UNROLL
        for (int chain = 0; chain < kChains; chain++) {
            const double *own = pairs.own(pair + chain), *partner = pairs.partner(pair + chain);
            QLOCKSTEP_UNROLL
            for (int word = 0; word < kWords; word++) {
                const W overlap = overlap_word<W, kLaneX, kImaginary>(own, partner, word * W::kLanes);
                sums[chain][word] = fused(sign, overlap, sums[chain][word]);
            }
        }
    }
    QLOCKSTEP_UNROLL
    for (int i = 0; i < kChains * kWords; i++) sums[i / kWords][i % kWords].store(lanes + i * W::kLanes);
}

template <class W, int kLaneX, bool kImaginary>
void list_overlaps(const double* tile, const Pairing& pairing, double* lanes) {
    const Pairs pairs(tile, pairing);
    for (unsigned pair = 0; pair < pairing.pairs; pair++, lanes += kPauliLanes) {
        const double *own = pairs.own(pair), *partner = pairs.partner(pair);
        QLOCKSTEP_UNROLL
        for (int lane = 0; lane < kPauliLanes; lane += W::kLanes) {
            overlap_word<W, kLaneX, kImaginary>(own, partner, lane).store(lanes + lane);
        }
    }
}

// Transforms kBits bits of the index, from the one that is `stride` numbers apart up.
template <class W, int kBits>
void hadamard_pass(double* values, std::size_t size, std::size_t stride) {
    constexpr int kSize = 1 << kBits;
    for (double* block = values; block < values + size; block += kSize * stride) {
        for (double* first = block; first < block + stride; first += W::kLanes) {
            W words[kSize];
            QLOCKSTEP_UNROLL
            for (int i = 0; i < kSize; i++) words[i] = W::load(first + i * stride);
            QLOCKSTEP_UNROLL
            for (int step = 1; step < kSize; step *= 2) {
                QLOCKSTEP_UNROLL
                for (int i = 0; i < kSize; i++) {
                    if (i & step) continue;
                    const W low = words[i], high = words[i | step];
                    words[i] = low + high;
                    words[i | step] = low + -high;
                }
            }
            QLOCKSTEP_UNROLL
            for (int i = 0; i < kSize; i++) words[i].store(first + i * stride);
        }
    }
}

template <class W>
void hadamard_transform(double* lanes, unsigned pairs) {
    const std::size_t size = std::size_t{pairs} * kPauliLanes;
    std::size_t stride = kPauliLanes;
    for (; 8 * stride <= size; stride *= 8) hadamard_pass<W, 3>(lanes, size, stride);
    if (4 * stride == size) hadamard_pass<W, 2>(lanes, size, stride);
    if (2 * stride == size) hadamard_pass<W, 1>(lanes, size, stride);
}

template <class W, class Real>
void gather_runs(const Real* state, std::uint64_t base, const std::uint64_t* offsets, unsigned runs, unsigned run_size,
                 double* tile) {
    constexpr unsigned kRunsAhead = 4;
    for (unsigned run = 0; run < runs; run++) {
        const Real* const from = state + 2 * (base ^ offsets[run]);
        const Real* const later = state + 2 * (base ^ offsets[(run + kRunsAhead) & (runs - 1)]);
        for (unsigned first = 0; first < 2 * run_size; first += kSlotNumbers, tile += kSlotNumbers) {
            double widened[kSlotNumbers];
            QLOCKSTEP_UNROLL
            for (int i = 0; i < kSlotNumbers; i += 64 / sizeof(Real)) __builtin_prefetch(later + first + i);
            const double* pairs = widened;
            if constexpr (sizeof(Real) == sizeof(double)) {
                pairs = from + first;
            } else {
                for (int i = 0; i < kSlotNumbers; i++) widened[i] = from[first + i];
            }
            QLOCKSTEP_UNROLL
            for (int lane = 0; lane < kPauliLanes; lane += W::kLanes) {
                const Amplitude<W> amplitudes = W::load_pairs(pairs + 2 * lane);
                amplitudes.re.store(tile + lane);
                amplitudes.im.store(tile + lane + kPauliLanes);
            }
        }
    }
}

template <class W, int... kLaneX>
constexpr PauliLoops pauli_loops_of(std::integer_sequence<int, kLaneX...>) {
    return {gather_runs<W, float>,
            gather_runs<W, double>,
            {{signed_overlap_sum<W, kLaneX, false>...}, {signed_overlap_sum<W, kLaneX, true>...}},
            {{list_overlaps<W, kLaneX, false>...}, {list_overlaps<W, kLaneX, true>...}},
            hadamard_transform<W>};
}

}  // namespace
}  // namespace qlockstep
