// Stim's result formats, written from packed rows.
#pragma once

#include <bit>
#include <cstring>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "frames/cpu/block.h"

namespace qlockstep::frames {

static_assert(std::endian::native == std::endian::little);

inline Bits64 load_columns(const Table& table, std::size_t shot, Bits64 first) {
    const std::uint8_t* bytes = table.data + shot * table.stride + first / 8;
    Bits64 word = 0;
    if (table.columns - first >= 64) {
        std::memcpy(&word, bytes, 8);
    } else {
        for (unsigned i = 0; first + 8 * i < table.columns; i++) word |= Bits64(bytes[i]) << 8 * i;
        word &= (1ull << (table.columns - first)) - 1;
    }
    return word;
}

template <class Visit>
void for_each_one(const Table& table, std::size_t shot, Visit visit) {
    for (Bits64 first = 0; first < table.columns; first += 64) {
        for (Bits64 word = load_columns(table, shot, first); word; word &= word - 1) {
            visit(first + Bits64(std::countr_zero(word)));
        }
    }
}

void transpose_square(Bits64 (&words)[64]);

// For `dets`: runs of columns, each with the letter that names them and their number.
using Labels = std::vector<std::pair<char, Bits64>>;

// `format` is 01, r8, ptb64, hits or dets; b8 is the rows themselves. Bits past the last column must be zero.
std::string encode(const Table& table, std::size_t shots, std::string_view format, const Labels& labels);

}  // namespace qlockstep::frames
