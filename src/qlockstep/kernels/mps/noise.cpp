#include "mps/noise.h"

#include <algorithm>
#include <bit>
#include <map>

namespace qlockstep::mps {
namespace {

// Rounding leaves less than this on a jump that cannot happen.
constexpr double kImpossible = 1e-14;

// The trace of K rho K^H.
double chance_of(std::span<const Complex> jump, std::span<const Complex> density) {
    const std::size_t size = std::size_t(1) << std::countr_zero(density.size()) / 2;
    double chance = 0;
    for (std::size_t index = 0; index < jump.size(); index++) {
        const std::size_t row = index / size, column = index % size;
        for (std::size_t other = 0; other < size; other++)
            chance += (jump[index] * density[column * size + other] * conjugate(jump[row * size + other])).re;
    }
    return chance;
}

}  // namespace

std::size_t Channel::pauli_for(double draw) const { return std::ranges::upper_bound(ends, draw) - ends.begin(); }

std::vector<double> Channel::chances(std::span<const Complex> density) const {
    std::vector<double> all;
    for (const std::vector<Complex>& own : operators) all.push_back(chance_of(own, density));
    return all;
}

std::size_t History::decide(std::size_t gate, std::span<const double> chances) const {
    const auto choice_of = [&](std::int64_t shot) {
        std::size_t chosen = chances.size() - 1;
        double rest = draw(gate, shot);
        for (std::size_t index = 0; index < chances.size() && rest >= 0; index++) {
            if (chances[index] > kImpossible) chosen = index, rest -= chances[index];
        }
        return chosen;
    };
    const std::size_t chosen = choice_of(shots[0]);
    for (std::size_t follower = 1; follower < shots.size(); follower++) {
        const std::size_t own = partings[follower] ? chosen : choice_of(shots[follower]);
        if (own != chosen) partings[follower] = std::int64_t((gate + 1) << 32 | own);
    }
    return chosen;
}

std::vector<std::int64_t> leaders(std::span<const Gate> gates, std::span<const Channel> channels, std::uint64_t seed,
                                  std::uint64_t first_shot, std::size_t shots, bool may_part, Team& team) {
    // A shot with more errors than this hardly ever has a twin.
    constexpr std::size_t kMostSharedErrors = 16;
    std::vector<std::size_t> noisy;
    for (std::size_t gate = 0; gate < gates.size(); gate++) {
        if (gates[gate].channel != kNoChannel) noisy.push_back(gate);
    }
    std::map<std::vector<std::pair<std::size_t, std::size_t>>, std::int64_t> known;
    std::vector<std::int64_t> found;
    for (std::uint64_t shot = first_shot; shot < first_shot + shots; shot++) {
        std::vector<std::pair<std::size_t, std::size_t>> errors;
        const bool is_alone = std::ranges::any_of(noisy, [&](std::size_t gate) {
            const Channel& channel = channels[gates[gate].channel];
            const double draw = History{seed, 0}.draw(gate, shot);
            if (draw >= channel.rate) return false;
            errors.emplace_back(gate, channel.pauli_for(draw));
            return (channel.paulis.empty() && !may_part) || errors.size() > kMostSharedErrors;
        });
        found.push_back(is_alone ? std::int64_t(shot) : known.try_emplace(std::move(errors), shot).first->second);
        team.stop_if_asked();
    }
    return found;
}

}  // namespace qlockstep::mps
