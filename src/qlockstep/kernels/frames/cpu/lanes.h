// A SIMD word of bits. A target supplies its width and a widening multiplication; the rest is the compiler's vector
// extension, as in common/word.h.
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
        return zip<kHalf, 16 / sizeof(a[0]), 1>(a, b, std::make_integer_sequence<int, kBytes / sizeof(a[0])>{});
    }

    // The same over whole words, whose elements are 16 bytes each.
    template <int kHalf>
    static QLOCKSTEP_INLINE Bytes zip_parts(Bytes a, Bytes b) {
        return Bytes(zip<kHalf, kBytes / 8, 2>(Word(a), Word(b), std::make_integer_sequence<int, kBytes / 8>{}));
    }

  private:
    // An element is kRun lanes, and stays within its kGroup lanes.
    template <int kHalf, int kGroup, int kRun, class Vector, int... kLane>
    static QLOCKSTEP_INLINE Vector zip(Vector a, Vector b, std::integer_sequence<int, kLane...>) {
        constexpr int kCount = sizeof...(kLane);
        constexpr auto source = [](int lane) {
            const int element = lane % kGroup / kRun;
            return lane / kGroup * kGroup + kHalf * kGroup / 2 + element / 2 * kRun + lane % kRun +
                   element % 2 * kCount;
        };
#ifdef __clang__
        return __builtin_shufflevector(a, b, source(kLane)...);
#else
        return __builtin_shuffle(a, b, Vector{source(kLane)...});
#endif
    }
};

}  // namespace qlockstep::frames
