// Counts the shots that ended with each memory, and spells their keys.
#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <string_view>
#include <vector>

#include "lanes/portable/program.h"

namespace qlockstep::lanes {

class Tallies {
  public:
    // The clbit of each character of a key, or -1 for a space.
    Tallies(std::vector<long long> columns, unsigned memory_words);

    // Clears the clbits that no key shows.
    void add(std::span<Bits> memories);
    // In the order of the keys.
    void for_each(const std::function<void(std::string_view key, std::uint64_t shots)>& visit) const;

  private:
    // The slot that has this memory's row, or the empty one where it belongs.
    std::size_t& slot_of(const Bits* memory);
    void grow();

    std::vector<long long> columns_;
    std::vector<Bits> shown_;
    // A row for each distinct memory.
    std::vector<Bits> memories_;
    std::vector<std::uint64_t> shots_;
    // A hash table, at most half full, of row + 1.
    std::vector<std::size_t> slots_;
};

}  // namespace qlockstep::lanes
