// Sets of qubits as bit masks.
#pragma once

#include <bit>
#include <cstdint>

namespace qlockstep {

using Mask = std::uint64_t;

// Leaves room to count a state's bytes in 64 bits.
constexpr int kMaxQubits = 58;

constexpr Mask bit(int position) { return Mask{1} << position; }
constexpr Mask bits_below(int position) { return bit(position) - 1; }
// Without the instruction, which baseline x86 lacks, std::popcount is a call into a library.
constexpr int count(Mask mask) {
    mask -= mask >> 1 & 0x5555555555555555;
    mask = (mask & 0x3333333333333333) + (mask >> 2 & 0x3333333333333333);
    return int(((mask + (mask >> 4)) & 0x0f0f0f0f0f0f0f0f) * 0x0101010101010101 >> 56);
}

constexpr int lowest(Mask mask) { return std::countr_zero(mask); }
constexpr int highest(Mask mask) { return 63 - std::countl_zero(mask); }
constexpr bool parity(Mask mask) { return __builtin_parityll(mask); }
constexpr Mask lowest_bit(Mask mask) { return mask & -mask; }
constexpr bool within(Mask part, Mask whole) { return (part & ~whole) == 0; }

// Counts through the subsets of a mask in ascending order, and wraps to 0.
constexpr Mask next_subset(Mask subset, Mask mask) { return (subset - mask) & mask; }

// The bits of `value` under `mask`, packed at the low end.
constexpr Mask extract(Mask value, Mask mask) {
    Mask packed = 0;
    for (int place = 0; mask; mask &= mask - 1, place++) packed |= (value >> lowest(mask) & 1) << place;
    return packed;
}

// The low bits of `packed`, spread under `mask`.
constexpr Mask deposit(Mask packed, Mask mask) {
    Mask value = 0;
    for (; mask && packed; mask &= mask - 1, packed >>= 1) value |= (packed & 1) << lowest(mask);
    return value;
}

// Lets `for (int qubit : Each{mask})` visit the set bits in ascending order.
struct Each {
    Mask mask;

    Each begin() const { return *this; }
    Each end() const { return {0}; }
    int operator*() const { return lowest(mask); }
    void operator++() { mask &= mask - 1; }
    bool operator==(const Each&) const = default;
};

}  // namespace qlockstep
