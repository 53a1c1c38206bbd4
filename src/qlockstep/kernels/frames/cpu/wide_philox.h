// `Stream::draw` in every 64-bit lane of a SIMD word.
#pragma once

#include <cstring>

#include "frames/cpu/lanes.h"
#include "frames/portable/noise.h"

namespace qlockstep::frames {

template <class Target>
class WidePhilox {
    using Simd = Lanes<Target>;
    using Word = typename Simd::Word;

  public:
    static constexpr unsigned kDraws = Simd::kBytes / 8;

    explicit WidePhilox(Bits64 key) {
        for (unsigned round = 0; round < kRounds; round++) {
            keys_[round][0] = Word{} + (unsigned(key) + round * 0x9E3779B9u);
            keys_[round][1] = Word{} + (unsigned(key >> 32) + round * 0xBB67AE85u);
        }
    }

    // Lane by lane, the numbers from 0 in the order in which `draw` writes the lanes.
    static QLOCKSTEP_INLINE Word order() {
        Word order{};
        for (unsigned lane = 0; lane < kDraws; lane++) order[lane] = lane / 2 + lane % 2 * (kDraws / 2);
        return order;
    }

    // Writes four words for each lane of the low counters. Several SIMD words at once hide the rounds' latency.
    template <unsigned kWords>
    QLOCKSTEP_INLINE void draw(const Word* low, Bits64 high, unsigned* out) const {
        // The upper half of a lane holds rubbish, which the multiplication ignores.
        Word x0[kWords], x1[kWords], x2[kWords], x3[kWords];
        QLOCKSTEP_UNROLL
        for (unsigned i = 0; i < kWords; i++) {
            x0[i] = low[i];
            x1[i] = low[i] >> 32;
            x2[i] = Word{} + high;
            x3[i] = x2[i] >> 32;
        }
        QLOCKSTEP_UNROLL
        for (unsigned round = 0; round < kRounds; round++) {
            QLOCKSTEP_UNROLL
            for (unsigned i = 0; i < kWords; i++) {
                const Word first = Target::multiply_low(x0[i], Word{} + 0xD2511F53u);
                const Word second = Target::multiply_low(x2[i], Word{} + 0xCD9E8D57u);
                x0[i] = second >> 32 ^ (x1[i] ^ keys_[round][0]);
                x1[i] = second;
                x2[i] = first >> 32 ^ (x3[i] ^ keys_[round][1]);
                x3[i] = first;
            }
        }
        QLOCKSTEP_UNROLL
        for (unsigned i = 0; i < kWords; i++) {
            const Word front = (x0[i] & 0xFFFFFFFFu) | x1[i] << 32, back = (x2[i] & 0xFFFFFFFFu) | x3[i] << 32;
            const Word lower = Simd::template zip<0>(front, back), upper = Simd::template zip<1>(front, back);
            std::memcpy(out + 4 * kDraws * i, &lower, sizeof(Word));
            std::memcpy(out + 4 * kDraws * i + 2 * kDraws, &upper, sizeof(Word));
        }
    }

    // Writes kWords * kDraws draws in sequence.
    template <unsigned kWords>
    QLOCKSTEP_INLINE void draw_from(const Stream& stream, unsigned first, unsigned* out) const {
        const Word base = order() + (stream.low | first);
        Word low[kWords];
        QLOCKSTEP_UNROLL
        for (unsigned i = 0; i < kWords; i++) low[i] = base + i * kDraws;
        draw<kWords>(low, stream.high, out);
    }

  private:
    static constexpr unsigned kRounds = 10;

    Word keys_[kRounds][2];
};

}  // namespace qlockstep::frames
