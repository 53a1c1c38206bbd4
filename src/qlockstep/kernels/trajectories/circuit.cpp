#include "trajectories/circuit.h"

#include <algorithm>

#include "common/philox.h"

namespace qlockstep::trajectories {
namespace {

// Of a counter, for the numbers that one step takes.
constexpr int kNumberBits = 24;

// The interval that holds the point, and never an empty one.
std::size_t interval_of(std::span<const double> ends, double point) {
    const auto found =
        point < ends.back() ? std::ranges::upper_bound(ends, point) : std::ranges::find(ends, ends.back());
    return found - ends.begin();
}

}  // namespace

Mask Misreading::value_in(const Memory& memory) const {
    Mask value = 0;
    for (std::size_t i = 0; i < clbits.size(); i++) value |= Mask(clbit_of(memory, clbits[i])) << i;
    return value;
}

Mask Misreading::reading(Mask value, double draw) const {
    const std::size_t size = bit(int(clbits.size()));
    return interval_of(std::span(ends).subspan(value * size, size), draw);
}

void Misreading::write(Memory& memory, Mask value) const {
    for (std::size_t i = 0; i < clbits.size(); i++) set_clbit(memory, clbits[i], value >> i & 1);
}

std::array<double, 2> Dice::roll(std::uint64_t number) const {
    const RandomBits bits = philox(seed, shot, visit << kNumberBits | number);
    return {double(std::int64_t(bits.low >> 11)) * 0x1p-53, double(std::int64_t(bits.high >> 11)) * 0x1p-53};
}

Event next_event(const Circuit& circuit, const Step& segment, std::size_t site, Dice dice) {
    const std::size_t passed = site - segment.first_site;
    if (site == segment.end_site()) return {site, 0};
    const auto [where, what] = dice.roll(passed);
    const double level = (1 - where) * segment.survival[passed];
    if (segment.survival.back() >= level) return {segment.end_site(), 0};
    const auto first = segment.survival.begin() + passed + 1;
    site += std::partition_point(first, segment.survival.end(), [&](double chance) { return chance >= level; }) - first;
    return {site, what * circuit.channels[circuit.sites[site].channel].rate};
}

std::size_t pauli_of(const Channel& channel, double draw) { return interval_of(channel.ends, draw); }

}  // namespace qlockstep::trajectories
