// A target of any width, with no instruction that the baseline CPU lacks.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>

#include "common/portable.h"

namespace qlockstep::frames {

template <unsigned kWidth>
struct PlainTarget {
    static constexpr unsigned kBytes = kWidth;

    // The products of the low halves of the lanes.
    template <class Word>
    static QLOCKSTEP_INLINE Word multiply_low(Word a, Word b) {
        for (unsigned lane = 0; lane < kBytes / 8; lane++) a[lane] = (a[lane] & 0xFFFFFFFFu) * unsigned(b[lane]);
        return a;
    }

    // Stores an aligned word that nothing will read soon. `end_streaming` comes before another thread may.
    template <class Word>
    static QLOCKSTEP_INLINE void stream(Word word, Word* out) {
        *out = word;
    }
    static QLOCKSTEP_INLINE void end_streaming() {}

    // Stores each 16 bytes of a word `stride` after the last.
    template <class Bytes>
    static QLOCKSTEP_INLINE void scatter(Bytes word, std::uint8_t* out, std::size_t stride) {
        for (unsigned part = 0; part < kBytes / 16; part++) {
            std::memcpy(out + part * stride, reinterpret_cast<const std::uint8_t*>(&word) + 16 * part, 16);
        }
    }
};

}  // namespace qlockstep::frames
