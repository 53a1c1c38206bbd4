// From a row for each column of the result to a row for each shot.
#pragma once

#include "frames/portable/step.h"

namespace qlockstep::frames {

// A row of whole words for each shot of the launch. Bits past the last column are zero.
struct WordTable {
    unsigned* words;
    Bits64 columns;

    QLOCKSTEP_INLINE Bits64 pitch() const { return (columns + 31) / 32; }
};

template <unsigned kDistance>
QLOCKSTEP_INLINE void exchange_bits(unsigned* words, unsigned mask) {
    QLOCKSTEP_UNROLL
    for (unsigned low = 0; low < 32; low++) {
        if (low & kDistance) continue;
        const unsigned difference = (words[low] >> kDistance ^ words[low + kDistance]) & mask;
        words[low + kDistance] ^= difference;
        words[low] ^= difference << kDistance;
    }
}

// The thread block writes up to kFlushColumns rows, XORed with `reference` if there is one. A thread transposes a
// square of 32 by 32 bits in its registers, and eight neighbours fill one sector of 32 bytes for each shot.
QLOCKSTEP_INLINE void write_columns(const unsigned* rows, unsigned count, const WordTable& table, Bits64 first_column,
                                    const unsigned* reference) {
    if (first_column >= table.columns) return;
    if (table.columns - first_column < count) count = unsigned(table.columns - first_column);
    for (unsigned square = threadIdx.x; square < kFlushColumns / 32 * kRowWords; square += blockDim.x) {
        const unsigned group = square % 8 + square / (8 * kRowWords) * 8, word = square / 8 % kRowWords;
        if (32 * group >= count) continue;
        unsigned bits[32];
        QLOCKSTEP_UNROLL
        for (unsigned i = 0; i < 32; i++)
            bits[i] = 32 * group + i < count ? rows[(32 * group + i) * kRowWords + word] : 0;
        exchange_bits<16>(bits, 0x0000FFFF);
        exchange_bits<8>(bits, 0x00FF00FF);
        exchange_bits<4>(bits, 0x0F0F0F0F);
        exchange_bits<2>(bits, 0x33333333);
        exchange_bits<1>(bits, 0x55555555);
        const Bits64 place = first_column / 32 + group, shot = Bits64(blockIdx.x) * kBlockShots + 32 * word;
        const unsigned inverted = reference ? reference[place] : 0;
        unsigned* out = table.words + shot * table.pitch() + place;
        QLOCKSTEP_UNROLL
        for (unsigned i = 0; i < 32; i++, out += table.pitch()) *out = bits[i] ^ inverted;
    }
}

}  // namespace qlockstep::frames
