// A vector of bits.
#pragma once

#include <algorithm>
#include <bit>
#include <vector>

#include "frames/portable/step.h"

namespace qlockstep::near_clifford {

using frames::Bits64;

struct Row {
    std::vector<Bits64> words;

    Row() = default;
    explicit Row(std::size_t bits) : words((bits + 63) / 64) {}

    bool operator[](std::size_t bit) const { return words[bit / 64] >> bit % 64 & 1; }
    void flip(std::size_t bit) { words[bit / 64] ^= 1ull << bit % 64; }
    void set(std::size_t bit) { words[bit / 64] |= 1ull << bit % 64; }
    void clear() { std::ranges::fill(words, 0); }

    Row& operator^=(const Row& other) {
        for (std::size_t i = 0, size = words.size(); i < size; i++) words[i] ^= other.words[i];
        return *this;
    }

    Row& operator|=(const Row& other) {
        for (std::size_t i = 0, size = words.size(); i < size; i++) words[i] |= other.words[i];
        return *this;
    }

    bool meets(const Row& other) const {
        for (std::size_t i = 0; i < words.size(); i++) {
            if (words[i] & other.words[i]) return true;
        }
        return false;
    }

    // The highest bit that is set, or -1.
    int last() const {
        for (std::size_t i = words.size(); i-- > 0;) {
            if (words[i]) return int(64 * i + std::bit_width(words[i])) - 1;
        }
        return -1;
    }

    int weight() const {
        int count = 0;
        for (const Bits64 word : words) count += std::popcount(word);
        return count;
    }

    template <class Visit>
    void for_each(Visit visit) const {
        for (std::size_t i = 0; i < words.size(); i++) {
            for (Bits64 rest = words[i]; rest; rest &= rest - 1) visit(unsigned(64 * i + std::countr_zero(rest)));
        }
    }
};

// Linearly independent rows, of which no two end at the same bit.
class Basis {
  public:
    explicit Basis(std::size_t bits) : by_last_(bits) {}

    // Whether the row was independent of the others.
    bool add(Row row) {
        for (int last; (last = row.last()) >= 0; row ^= by_last_[last]) {
            if (!by_last_[last].words.empty()) continue;
            by_last_[last] = std::move(row);
            return true;
        }
        return false;
    }

  private:
    std::vector<Row> by_last_;
};

}  // namespace qlockstep::near_clifford
