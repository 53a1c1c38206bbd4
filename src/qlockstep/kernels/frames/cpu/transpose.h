// From a row for each column of the result to a row for each shot.
#pragma once

#include <cstring>

#include "frames/cpu/block.h"
#include "frames/cpu/lanes.h"

namespace qlockstep::frames {

template <class Target>
class Transposer {
    using Simd = Lanes<Target>;
    using Word = typename Simd::Word;
    using Bytes = typename Simd::Bytes;

  public:
    // Shots `begin` to `end` of the block go to the rows of a table from `first_row` on.
    Transposer(unsigned begin, unsigned end, Bits64 first_row) : begin_(begin), end_(end), first_row_(first_row) {}

    // `first_column` is a multiple of kFlushColumns, and `count` at most that.
    void write(const unsigned* rows, unsigned count, const Table& table, Bits64 first_column) {
        write(reinterpret_cast<const std::uint8_t*>(rows), 4 * kRowWords, count, table, first_column);
    }

    // The same for rows that lie `pitch` bytes apart, at any alignment.
    [[gnu::noinline]] void write(const std::uint8_t* rows, std::size_t pitch, unsigned count, const Table& table,
                                 Bits64 first_column) {
        if (first_column >= table.columns) return;
        if (table.columns - first_column < count) count = unsigned(table.columns - first_column);
        for (unsigned word = begin_ / kWordShots; word * kWordShots < end_; word++) {
            const unsigned offset = word * kWordShots;
            const unsigned begin = begin_ > offset ? begin_ - offset : 0;
            const unsigned end = end_ - offset < kWordShots ? end_ - offset : kWordShots;
            std::uint8_t* out = table.data + (first_row_ + offset + begin - begin_) * table.stride;
            gather_bytes(rows + word * sizeof(Word), pitch, count);
            if (table.stride == 1) {
                write_single_bytes(begin, end, out);
                continue;
            }
            const unsigned size = (count + 7) / 8;
            if (!table.packed) {
                gather_lines(size, lines_, kLineBytes);
                expand_lines(begin, end, count, out + first_column, table.stride);
            } else if (size >= kSquare && end - begin == kWordShots) {
                gather_lines(size, out + first_column / 8, table.stride);
            } else if (size == table.stride && size < kSquare) {
                gather_lines(size, lines_, kSquare);
                copy_short_rows(begin, end, size, out);
            } else {
                gather_lines(size, lines_, kLineBytes);
                copy_lines(begin, end, size, out + first_column / 8, table.stride);
            }
        }
    }

  private:
    static constexpr unsigned kWordShots = 8 * Simd::kBytes, kLineBytes = kFlushColumns / 8;
    static constexpr unsigned kSquare = 16, kParts = Simd::kBytes / kSquare;

    template <unsigned kDistance>
    static QLOCKSTEP_INLINE void exchange_bits(Word* words, Bits64 mask) {
        QLOCKSTEP_UNROLL
        for (unsigned low = 0; low < 8; low++) {
            if (low & kDistance) continue;
            const Word difference = (words[low] >> kDistance ^ words[low + kDistance]) & mask;
            words[low + kDistance] ^= difference;
            words[low] ^= difference << kDistance;
        }
    }

    // Transposes squares of 8 by 8 bits: byte j of bytes_[b][g] gets columns 8 g to 8 g + 7 of shot 8 j + b.
    [[gnu::noinline]] void gather_bytes(const std::uint8_t* rows, std::size_t pitch, unsigned count) {
        const auto load = [&](unsigned row) {
            Word word;
            std::memcpy(&word, rows + row * pitch, sizeof(word));
            return word;
        };
        for (unsigned group = 0; 8 * group < count; group++, rows += 8 * pitch) {
            Word words[8];
            if (8 * group + 8 <= count) {
                QLOCKSTEP_UNROLL
                for (unsigned i = 0; i < 8; i++) words[i] = load(i);
            } else {
                QLOCKSTEP_UNROLL
                for (unsigned i = 0; i < 8; i++) words[i] = 8 * group + i < count ? load(i) : Word{};
            }
            exchange_bits<4>(words, 0x0F0F0F0F0F0F0F0F);
            exchange_bits<2>(words, 0x3333333333333333);
            exchange_bits<1>(words, 0x5555555555555555);
            QLOCKSTEP_UNROLL
            for (unsigned b = 0; b < 8; b++) bytes_[b][group] = Bytes(words[b]);
        }
    }

    // Transposes squares of 16 by 16 bytes, which four perfect shuffles do, kSquares side by side. The last of these
    // pieces overlaps the one before it, so that a line of 16 bytes or more is written exactly.
    template <unsigned kSquares = kParts>
    [[gnu::noinline]] void gather_lines(unsigned size, std::uint8_t* lines, std::size_t stride) {
        constexpr unsigned kPiece = kSquares * kSquare;
        if constexpr (kSquares > 1) {
            if (size < kPiece) return gather_lines<1>(size, lines, stride);
        }
        const unsigned last = size > kPiece ? size - kPiece : 0;
        for (unsigned b = 0; b < 8; b++, lines += stride) {
            for (unsigned first = 0; first < size; first += kPiece) {
                const unsigned group = first < last ? first : last;
                gather_half<0, kSquares>(&bytes_[b][group], lines + group, 8 * stride);
                gather_half<1, kSquares>(&bytes_[b][group], lines + group + 64 * stride, 8 * stride);
            }
        }
    }

    // After the first shuffle the halves are independent, and one fits in the registers. Inlined, its many addresses
    // would be hoisted out of the loop and spilled.
    template <int kHalf, unsigned kSquares>
    [[gnu::noinline]] static void gather_half(const Bytes* square, std::uint8_t* lines, std::size_t stride) {
        Bytes words[kSquares][8];
        QLOCKSTEP_UNROLL
        for (unsigned s = 0; s < kSquares; s++, square += kSquare) {
            QLOCKSTEP_UNROLL
            for (unsigned i = 0; i < 8; i++) words[s][i] = Simd::template zip<kHalf>(square[i], square[i + 8]);
            shuffle_thrice(words[s]);
        }
        QLOCKSTEP_UNROLL
        for (unsigned j = 0; j < 8; j++, lines += stride) {
            if constexpr (kSquares == 1) {
                Target::scatter(words[0][j], lines, kSquare * stride);
            } else {
                store_joined(words, j, lines, kSquare * stride);
            }
        }
    }

    // Each part of a word belongs to another shot. Transposing the parts gives each shot one whole word to store.
    static QLOCKSTEP_INLINE void store_joined(const Bytes (*words)[8], unsigned j, std::uint8_t* out,
                                              std::size_t stride) {
        Bytes parts[kParts], mixed[kParts];
        QLOCKSTEP_UNROLL
        for (unsigned i = 0; i < kParts; i++) parts[i] = words[i][j];
        QLOCKSTEP_UNROLL
        for (unsigned joined = 1; joined < kParts; joined *= 2) {
            QLOCKSTEP_UNROLL
            for (unsigned i = 0; i < kParts / 2; i++) {
                mixed[2 * i] = Simd::template zip_parts<0>(parts[i], parts[i + kParts / 2]);
                mixed[2 * i + 1] = Simd::template zip_parts<1>(parts[i], parts[i + kParts / 2]);
            }
            QLOCKSTEP_UNROLL
            for (unsigned i = 0; i < kParts; i++) parts[i] = mixed[i];
        }
        QLOCKSTEP_UNROLL
        for (unsigned i = 0; i < kParts; i++) {
            const Bytes word = parts[i];
            std::memcpy(out + i * stride, &word, sizeof(word));
        }
    }

    static QLOCKSTEP_INLINE void shuffle_thrice(Bytes* words) {
        QLOCKSTEP_UNROLL
        for (unsigned round = 0; round < 3; round++) {
            Bytes mixed[8];
            QLOCKSTEP_UNROLL
            for (unsigned i = 0; i < 4; i++) {
                mixed[2 * i] = Simd::template zip<0>(words[i], words[i + 4]);
                mixed[2 * i + 1] = Simd::template zip<1>(words[i], words[i + 4]);
            }
            QLOCKSTEP_UNROLL
            for (unsigned i = 0; i < 8; i++) words[i] = mixed[i];
        }
    }

    // The usual table of observables.
    void write_single_bytes(unsigned begin, unsigned end, std::uint8_t* out) {
        Bytes words[8];
        std::uint8_t shots[kWordShots];
        for (unsigned b = 0; b < 8; b++) words[b] = bytes_[b][0];
        shuffle_thrice(words);
        for (unsigned j = 0; j < 8; j++) Target::scatter(words[j], shots + 16 * j, 128);
        std::memcpy(out, shots + begin, end - begin);
    }

    // Each move runs over into the rows after it, which later moves then fill.
    void copy_short_rows(unsigned begin, unsigned end, unsigned size, std::uint8_t* out) const {
        const std::uint8_t* line = lines_ + begin * kSquare;
        std::size_t left = (end - begin) * size;
        QLOCKSTEP_UNROLL_BY_FOUR
        for (; left >= kSquare; left -= size, out += size, line += kSquare) std::memcpy(out, line, kSquare);
        for (; left; left -= size, out += size, line += kSquare) std::memcpy(out, line, size);
    }

    // Two moves of a fixed size, which may overlap, cover any length from that size to twice it.
    template <unsigned kSize = kLineBytes / 2>
    QLOCKSTEP_INLINE void copy_lines(unsigned begin, unsigned end, unsigned size, std::uint8_t* out,
                                     std::size_t stride) const {
        if constexpr (kSize > 1) {
            if (size < kSize) return copy_lines<kSize / 2>(begin, end, size, out, stride);
        }
        QLOCKSTEP_UNROLL_BY_FOUR
        for (unsigned shot = begin; shot < end; shot++, out += stride) {
            using Piece = typename VectorOf<std::uint8_t, kSize>::Type;
            Piece front, back;
            std::memcpy(&front, lines_ + shot * kLineBytes, kSize);
            std::memcpy(&back, lines_ + shot * kLineBytes + size - kSize, kSize);
            std::memcpy(out, &front, kSize);
            std::memcpy(out + size - kSize, &back, kSize);
        }
    }

    void expand_lines(unsigned begin, unsigned end, unsigned count, std::uint8_t* out, std::size_t stride) const {
        for (unsigned shot = begin; shot < end; shot++, out += stride) {
            const std::uint8_t* line = lines_ + shot * kLineBytes;
            for (unsigned i = 0; i < count / 8; i++) std::memcpy(out + 8 * i, &kSpreadBits.of[line[i]], 8);
            for (unsigned column = count / 8 * 8; column < count; column++)
                out[column] = line[column / 8] >> column % 8 & 1;
        }
    }

    const unsigned begin_, end_;
    const Bits64 first_row_;
    Bytes bytes_[8][kLineBytes];  // past the last column they hold rubbish, which is moved but never written out
    alignas(64) std::uint8_t lines_[kWordShots * kLineBytes];
};

}  // namespace qlockstep::frames
