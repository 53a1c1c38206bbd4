#include "frames/parsing.h"

#include <algorithm>
#include <charconv>
#include <optional>
#include <stdexcept>

#include "frames/formats.h"

namespace qlockstep::frames {
namespace {

constexpr std::string_view kSpace = " \t\r\n";

struct Problem {
    std::string text;
};

[[noreturn]] void refuse_character(char character, const char* expected) {
    const bool is_plain = character >= ' ' && character <= '~';
    const std::string name =
        is_plain ? std::string{'\'', character, '\''} : "the byte " + std::to_string(std::uint8_t(character));
    throw Problem{"has " + name + " in place of " + expected};
}

// Each method reads one shot into a clear row. It returns the bytes that it took, or 0 if it needs more of the file.
class Parser {
  public:
    Parser(std::string_view data, bool is_last, const Table& table) : data(data), is_last_(is_last), table_(table) {}

    std::size_t digits(std::uint8_t* row) const {
        const std::size_t width = table_.columns, present = std::min<std::size_t>(width, data.size());
        std::size_t column = 0;
        for (Bits64 word; column + 8 <= present; column += 8) {
            std::memcpy(&word, data.data() + column, 8);
            word ^= 0x3030303030303030;
            if (word & ~0x0101010101010101ull) break;
            row[column / 8] = std::uint8_t(word * 0x0102040810204080 >> 56);
        }
        for (; column < data.size() && (data[column] | 1) == '1'; column++) {
            if (column == width) throw Problem{"has more than " + std::to_string(width) + " bits"};
            row[column / 8] |= std::uint8_t((data[column] & 1) << column % 8);
        }
        const std::optional<std::size_t> end = line_end(column);
        if (!end) return 0;
        if (*end == column && column < data.size()) refuse_character(data[column], "0, 1 or the end of the line");
        if (column == width) return *end;
        // Editors leave empty lines at the end of a file.
        if (data.find_first_not_of(kSpace) == data.npos) return 0;
        throw Problem{(*end > column ? "has only " : "is cut off after ") + std::to_string(column) + " bits"};
    }

    std::size_t runs(std::uint8_t* row) const {
        Bits64 column = 0;
        for (std::size_t place = 0; place < data.size(); place++) {
            const unsigned zeros = std::uint8_t(data[place]);
            if ((column += zeros) > table_.columns) throw Problem{"has a run of zeros that goes past its end"};
            if (zeros == 255) continue;
            if (column == table_.columns) return place + 1;
            set(row, column++);
        }
        if (is_last_) throw Problem{"is cut off after " + std::to_string(column) + " bits"};
        return 0;
    }

    std::size_t hits(std::uint8_t* row) const {
        for (std::size_t place = 0;;) {
            const std::optional<std::size_t> end = line_end(place);
            if (!end || place == data.size()) return unended();
            if (*end > place) return *end;
            if (place && data[place++] != ',') refuse_character(data[place - 1], "a comma or the end of the line");
            if (!read_index(place, row)) return unended();
        }
    }

    std::size_t dets(std::uint8_t* row) const {
        std::size_t place = data.find_first_not_of(kSpace);
        if (place == data.npos) return 0;
        for (const char letter : std::string_view("shot")) {
            if (place == data.size()) return unended();
            if (data[place++] != letter) refuse_character(data[place - 1], "the word 'shot'");
        }
        while (true) {
            while (place < data.size() && (data[place] == ' ' || data[place] == '\t')) place++;
            const std::optional<std::size_t> end = line_end(place);
            if (!end || place == data.size()) return unended();
            if (*end > place) return *end;
            if (data[place++] != 'M') refuse_character(data[place - 1], "an entry such as M0");
            if (!read_index(place, row)) return unended();
        }
    }

    std::string_view data;

  private:
    // The place after a line end that starts here, this place if none does, or nothing if it is too soon to tell.
    std::optional<std::size_t> line_end(std::size_t place) const {
        const bool has_return = place < data.size() && data[place] == '\r';
        const std::size_t next = place + has_return;
        if (next == data.size()) return is_last_ ? std::optional(next) : std::nullopt;
        return next + (data[next] == '\n');
    }

    // A list of indices that has lost its last digits still looks whole.
    std::size_t unended() const {
        if (is_last_) throw Problem{"has no line end, so it may be cut off (if it is whole, add one)"};
        return 0;
    }

    bool read_index(std::size_t& place, std::uint8_t* row) const {
        const char* const end = data.data() + data.size();
        Bits64 index = 0;
        const auto [next, error] = std::from_chars(data.data() + place, end, index);
        if (error == std::errc::result_out_of_range) throw Problem{"has an index of too many digits"};
        if (next == end) return false;
        if (error != std::errc()) refuse_character(data[place], "an index");
        if (index >= table_.columns) throw Problem{"has the index " + std::to_string(index) + ", which is too large"};
        if (row[index / 8] >> index % 8 & 1) throw Problem{"has the index " + std::to_string(index) + " twice"};
        set(row, index);
        place = std::size_t(next - data.data());
        return true;
    }

    static void set(std::uint8_t* row, Bits64 column) { row[column / 8] |= std::uint8_t(1 << column % 8); }

    const bool is_last_;
    const Table& table_;
};

Parsed parse_ptb64(std::string_view data, bool is_last, const Table& table, std::size_t most) {
    const std::size_t group = 8 * table.columns;
    if (most % 64 || !group) throw std::invalid_argument("ptb64 takes 64 shots at a time, of one bit or more");
    Parsed parsed;
    for (; parsed.shots < most && parsed.bytes + group <= data.size(); parsed.shots += 64, parsed.bytes += group) {
        for (Bits64 first = 0; first < table.columns; first += 64) {
            const std::size_t columns = std::min<Bits64>(64, table.columns - first);
            Bits64 words[64] = {};
            std::memcpy(words, data.data() + parsed.bytes + 8 * first, 8 * columns);
            transpose_square(words);
            for (unsigned i = 0; i < 64; i++) {
                std::uint8_t* const out = table.data + (parsed.shots + i) * table.stride + first / 8;
                columns == 64 ? std::memcpy(out, words + i, 8) : std::memcpy(out, words + i, (columns + 7) / 8);
            }
        }
    }
    if (is_last && parsed.shots < most && parsed.bytes < data.size()) {
        parsed.problem = "and the 63 after it are cut off after " + std::to_string(data.size() - parsed.bytes) +
                         " of their " + std::to_string(group) + " bytes";
    }
    return parsed;
}

}  // namespace

Parsed parse(std::string_view data, bool is_last, std::string_view format, const Table& table, std::size_t most) {
    if (format == "ptb64") return parse_ptb64(data, is_last, table, most);
    const auto read = format == "01"     ? &Parser::digits
                      : format == "r8"   ? &Parser::runs
                      : format == "hits" ? &Parser::hits
                      : format == "dets" ? &Parser::dets
                                         : throw std::invalid_argument("the format is known");
    Parser parser(data, is_last, table);
    Parsed parsed;
    try {
        for (; parsed.shots < most && !parser.data.empty(); parsed.shots++) {
            std::uint8_t* const row = table.data + parsed.shots * table.stride;
            std::fill_n(row, table.stride, 0);
            const std::size_t bytes = (parser.*read)(row);
            if (!bytes) break;
            parser.data.remove_prefix(bytes);
            parsed.bytes += bytes;
        }
    } catch (const Problem& problem) {
        parsed.problem = problem.text;
    }
    return parsed;
}

}  // namespace qlockstep::frames
