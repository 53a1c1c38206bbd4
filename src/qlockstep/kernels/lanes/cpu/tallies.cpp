#include "lanes/cpu/tallies.h"

#include <algorithm>
#include <bit>
#include <string>

namespace qlockstep::lanes {
namespace {

constexpr std::size_t kFirstSlots = 256;
// 2^64 over the golden ratio. The high bits of a product with it depend on all bits of the other factor.
constexpr Bits kSpreader = 0x9e3779b97f4a7c15;

}  // namespace

Tallies::Tallies(std::vector<long long> columns, unsigned memory_words)
    : columns_(std::move(columns)), shown_(memory_words), slots_(kFirstSlots) {
    for (const long long clbit : columns_) {
        if (clbit >= 0) shown_.at(clbit / 64) |= 1ull << clbit % 64;
    }
}

std::size_t& Tallies::slot_of(const Bits* memory) {
    const std::size_t words = shown_.size(), last = slots_.size() - 1;
    Bits hash = 0;
    for (std::size_t word = 0; word < words; word++) hash = (std::rotl(hash, 32) ^ memory[word]) * kSpreader;
    std::size_t place = hash >> std::countl_zero(Bits(last));
    while (slots_[place] && !std::equal(memory, memory + words, &memories_[(slots_[place] - 1) * words])) {
        place = (place + 1) & last;
    }
    return slots_[place];
}

void Tallies::grow() {
    slots_.assign(4 * slots_.size(), 0);
    for (std::size_t row = 0; row < shots_.size(); row++) slot_of(&memories_[row * shown_.size()]) = row + 1;
}

void Tallies::add(std::span<Bits> memories) {
    const std::size_t words = shown_.size();
    for (std::size_t first = 0; first < memories.size(); first += words) {
        Bits* const memory = &memories[first];
        for (std::size_t word = 0; word < words; word++) memory[word] &= shown_[word];
        if (2 * shots_.size() >= slots_.size()) grow();
        std::size_t& slot = slot_of(memory);
        if (!slot) {
            memories_.insert(memories_.end(), memory, memory + words);
            shots_.push_back(0);
            slot = shots_.size();
        }
        shots_[slot - 1]++;
    }
}

void Tallies::for_each(const std::function<void(std::string_view, std::uint64_t)>& visit) const {
    const std::size_t width = columns_.size();
    std::string characters(shots_.size() * width, ' ');
    const auto key = [&](std::size_t row) { return std::string_view(characters).substr(row * width, width); };
    // The first 64 characters as a number decide most comparisons.
    std::vector<std::pair<Bits, std::size_t>> order(shots_.size());
    for (std::size_t row = 0; row < order.size(); row++) {
        const Bits* const memory = &memories_[row * shown_.size()];
        char* const own = characters.data() + row * width;
        Bits start = 0;
        for (std::size_t column = 0; column < width; column++) {
            if (columns_[column] < 0) continue;
            const Bits clbit = Bits(columns_[column]), value = memory[clbit / 64] >> clbit % 64 & 1;
            own[column] = char('0' + value);
            if (column < 64) start = start << 1 | value;
        }
        order[row] = {start, row};
    }
    std::ranges::sort(order, [&](const auto& a, const auto& b) {
        return a.first != b.first ? a.first < b.first : key(a.second) < key(b.second);
    });
    for (const auto& [start, row] : order) visit(key(row), shots_[row]);
}

}  // namespace qlockstep::lanes
