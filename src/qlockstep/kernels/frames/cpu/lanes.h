// A SIMD word of bits. A target supplies its width and a widening multiplication; the rest is the compiler's vector
// extension, as in cpu/word.h.
#pragma once

#include <cstdint>
#include <utility>

#include "frames/portable/step.h"

namespace qlockstep::frames {

template <class Element, unsigned kBytes>
struct VectorOf {
    typedef Element Type __attribute__((vector_size(kBytes)));
};

template <class Target>
struct Lanes {
    static constexpr unsigned kBytes = Target::kBytes;
    static constexpr unsigned kPerRow = kBlockShots / 8 / kBytes;
    using Word = typename VectorOf<Bits64, kBytes>::Type;
    using Numbers = typename VectorOf<unsigned, kBytes>::Type;
    using Bytes = typename VectorOf<std::uint8_t, kBytes>::Type;

    // In each 16 bytes, takes elements from the two words in turn: from their lower halves, or their upper ones.
    template <int kHalf, class Vector>
    static QLOCKSTEP_INLINE Vector zip(Vector a, Vector b) {
        return zip<kHalf>(a, b, std::make_integer_sequence<int, kBytes / sizeof(a[0])>{});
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
