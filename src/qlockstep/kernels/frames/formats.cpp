#include "frames/formats.h"

#include <algorithm>
#include <bit>
#include <charconv>
#include <cstring>
#include <stdexcept>

namespace qlockstep::frames {
namespace {

void append_number(std::string& text, Bits64 number) {
    char digits[20];
    text.append(digits, std::size_t(std::to_chars(digits, digits + sizeof(digits), number).ptr - digits));
}

std::string encode_01(const Table& table, std::size_t shots) {
    const std::size_t line = table.columns + 1, bytes = (table.columns + 7) / 8;
    std::string text(shots * line + 8, '\0');
    for (std::size_t shot = 0; shot < shots; shot++) {
        const std::uint8_t* row = table.data + shot * table.stride;
        char* out = text.data() + shot * line;
        for (std::size_t i = 0; i < bytes; i++) {
            const Bits64 digits = kSpreadBits.of[row[i]] | 0x3030303030303030;
            std::memcpy(out + 8 * i, &digits, 8);
        }
        out[line - 1] = '\n';
    }
    text.resize(shots * line);
    return text;
}

// Each byte counts the zeros before a one, with a one imagined past the end. 255 means that more zeros follow.
void append_r8(std::string& text, const Table& table, std::size_t shot) {
    Bits64 next = 0;
    const auto append_run = [&](Bits64 column) {
        for (; column - next >= 255; next += 255) text += char(255);
        text += char(column - next);
        next = column + 1;
    };
    for_each_one(table, shot, append_run);
    append_run(table.columns);
}

void append_hits(std::string& text, const Table& table, std::size_t shot) {
    const std::size_t start = text.size();
    for_each_one(table, shot, [&](Bits64 column) {
        if (text.size() > start) text += ',';
        append_number(text, column);
    });
    text += '\n';
}

void append_dets(std::string& text, const Table& table, std::size_t shot, const Labels& labels) {
    text += "shot";
    std::size_t label = 0;
    Bits64 first = 0;
    for_each_one(table, shot, [&](Bits64 column) {
        while (column - first >= labels.at(label).second) first += labels[label++].second;
        text += ' ';
        text += labels[label].first;
        append_number(text, column - first);
    });
    text += '\n';
}

// For each 64 shots, a word for each column.
std::string encode_ptb64(const Table& table, std::size_t shots) {
    if (shots % 64) throw std::invalid_argument("ptb64 takes 64 shots at a time");
    std::string text;
    text.reserve(shots / 8 * table.columns);
    for (std::size_t shot = 0; shot < shots; shot += 64) {
        for (Bits64 first = 0; first < table.columns; first += 64) {
            Bits64 words[64];
            for (unsigned i = 0; i < 64; i++) words[i] = load_columns(table, shot + i, first);
            transpose_square(words);
            text.append(reinterpret_cast<const char*>(words), 8 * std::min<Bits64>(64, table.columns - first));
        }
    }
    return text;
}

}  // namespace

void transpose_square(Bits64 (&words)[64]) {
    Bits64 mask = 0xFFFFFFFF;
    QLOCKSTEP_UNROLL
    for (unsigned distance = 32; distance; distance /= 2, mask ^= mask << distance) {
        for (unsigned first = 0; first < 64; first += 2 * distance) {
            for (unsigned low = first; low < first + distance; low++) {
                const Bits64 difference = (words[low] >> distance ^ words[low + distance]) & mask;
                words[low + distance] ^= difference;
                words[low] ^= difference << distance;
            }
        }
    }
}

std::string encode(const Table& table, std::size_t shots, std::string_view format, const Labels& labels) {
    if (format == "01") return encode_01(table, shots);
    if (format == "ptb64") return encode_ptb64(table, shots);
    std::string text;
    if (format == "r8") {
        for (std::size_t shot = 0; shot < shots; shot++) append_r8(text, table, shot);
    } else if (format == "hits") {
        for (std::size_t shot = 0; shot < shots; shot++) append_hits(text, table, shot);
    } else if (format == "dets") {
        for (std::size_t shot = 0; shot < shots; shot++) append_dets(text, table, shot, labels);
    } else {
        throw std::invalid_argument("the format is known");
    }
    return text;
}

}  // namespace qlockstep::frames
