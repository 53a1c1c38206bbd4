// A SIMD word of bits. A target supplies its width and a widening multiplication; the rest is the compiler's vector
// extension, as in cpu/word.h.
#pragma once

#include <cstdint>
#include <utility>

#include "frames/portable/noise.h"

namespace qlockstep::frames {

template <class Element, unsigned kBytes>
struct VectorOf {
    typedef Element Type __attribute__((vector_size(kBytes)));
};

template <class Target>
struct Lanes {
    static constexpr unsigned kBytes = Target::kBytes;
    static constexpr unsigned kPerRow = kBlockShots / 8 / kBytes;
    static constexpr unsigned kDraws = kBytes / 8;  // a lane of 64 bits for each
    using Word = typename VectorOf<Bits64, kBytes>::Type;
    using Bytes = typename VectorOf<std::uint8_t, kBytes>::Type;

    // In each 16 bytes, takes elements from the two words in turn: from their lower halves, or their upper ones.
    template <int kHalf, class Vector>
    static QLOCKSTEP_INLINE Vector zip(Vector a, Vector b) {
        return zip<kHalf>(a, b, std::make_integer_sequence<int, kBytes / sizeof(a[0])>{});
    }

    // Lane by lane, the numbers from 0 in the order that makes `draw` write them in sequence.
    static QLOCKSTEP_INLINE Word draw_order() {
        Word order{};
        for (unsigned lane = 0; lane < kDraws; lane++) order[lane] = lane / 2 + lane % 2 * (kDraws / 2);
        return order;
    }

    // `Stream::draw` in every lane, for the indices in the low halves of `indices`. Writes two words for each.
    // Several words at once hide the latency of the rounds.
    template <unsigned kWords>
    static QLOCKSTEP_INLINE void draw(const Stream& stream, const Word* indices, Word* out) {
        Word x0[kWords], x1[kWords], x2[kWords], x3[kWords];
        QLOCKSTEP_UNROLL
        for (unsigned i = 0; i < kWords; i++) {
            x0[i] = indices[i];
            x1[i] = Word{} + (stream.low >> 32);
            x2[i] = Word{} + stream.high;
            x3[i] = Word{} + (stream.high >> 32);
        }
        // The upper half of a lane holds rubbish, which the multiplication ignores.
        Word key0 = Word{} + stream.key, key1 = Word{} + (stream.key >> 32);
        QLOCKSTEP_UNROLL
        for (int round = 0; round < 10; round++) {
            QLOCKSTEP_UNROLL
            for (unsigned i = 0; i < kWords; i++) {
                const Word first = Target::multiply_low(x0[i], Word{} + 0xD2511F53u);
                const Word second = Target::multiply_low(x2[i], Word{} + 0xCD9E8D57u);
                x0[i] = second >> 32 ^ (x1[i] ^ key0);
                x1[i] = second;
                x2[i] = first >> 32 ^ (x3[i] ^ key1);
                x3[i] = first;
            }
            key0 += 0x9E3779B9u;
            key1 += 0xBB67AE85u;
        }
        QLOCKSTEP_UNROLL
        for (unsigned i = 0; i < kWords; i++) {
            const Word low = (x0[i] & 0xFFFFFFFFu) | x1[i] << 32, high = (x2[i] & 0xFFFFFFFFu) | x3[i] << 32;
            out[2 * i] = zip<0>(low, high);
            out[2 * i + 1] = zip<1>(low, high);
        }
    }

    // Writes kWords * kDraws draws in sequence.
    template <unsigned kWords>
    static QLOCKSTEP_INLINE void draw_from(const Stream& stream, unsigned first, Word* out) {
        Word indices[kWords];
        QLOCKSTEP_UNROLL
        for (unsigned i = 0; i < kWords; i++) indices[i] = draw_order() + (first + i * kDraws);
        draw<kWords>(stream, indices, out);
    }

  private:
    template <int kHalf, class Vector, int... kLane>
    static QLOCKSTEP_INLINE Vector zip(Vector a, Vector b, std::integer_sequence<int, kLane...>) {
        constexpr int kCount = sizeof...(kLane), kGroup = 16 / sizeof(a[0]);
        constexpr auto source = [](int lane) {
            return lane / kGroup * kGroup + kHalf * kGroup / 2 + lane % kGroup / 2 + lane % 2 * kCount;
        };
#ifdef __clang__
        return __builtin_shufflevector(a, b, source(kLane)...);
#else
        return __builtin_shuffle(a, b, Vector{source(kLane)...});
#endif
    }
};

}  // namespace qlockstep::frames
