#include "frames/faults/program.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <numeric>

#include "frames/compiler/channels.h"

namespace qlockstep::frames {
namespace {

// The rows of a run stay in the first cache.
constexpr Bits64 kRunBytes = 32 << 10;
// Above this, a fault is drawn for every shot.
constexpr double kMaxRare = 0.25;

using Rates = std::array<double, 16>;

FaultProgram without_faults(std::shared_ptr<const Sites> sites) {
    FaultProgram program{std::move(sites)};
    const Lists& effects = program.sites->effects;
    FaultLayout& layout = program.layout = {program.sites->detectors, program.sites->observables, kShotBits};
    program.work.outputs = double(layout.detectors) + layout.observables;
    while (layout.run_bits && Bits64(program.work.outputs / 8) << layout.run_bits > kRunBytes) layout.run_bits--;
    program.short_effects.resize(effects.size());
    for (std::size_t number = 0; number < effects.size(); number++) {
        const std::span<const unsigned> effect = effects[number];
        unsigned (&flips)[4] = program.short_effects[number].flips;
        if (effect.size() > 4 || (!effect.empty() && effect.back() >= std::min(layout.detectors, 1u << 26))) {
            flips[0] = ShortEffect::kTooLong;
            continue;
        }
        std::ranges::transform(effect, flips, [](unsigned column) { return column / 8 << 8 | 1 << column % 8; });
    }
    return program;
}

// The Poisson rate of each Pauli, at which their product has the channel's law. A parity of the Pauli's bits that is
// odd with probability q needs rates that sum to -ln(1 - 2 q) / 2, and a Walsh-Hadamard transform solves for them.
std::optional<Rates> pauli_rates(std::span<const double> law) {
    const unsigned size = unsigned(law.size()) + 1;
    const double total = total_probability(law);
    if (total > kMaxRare) return std::nullopt;
    Rates rates{}, sums{};
    if (std::ranges::count(law, law[0]) == std::ssize(law)) {
        rates.fill(rate_for(size * law[0]) / size);
        return rates;
    }
    const auto is_odd = [](unsigned parity, unsigned pauli) { return std::popcount(parity & pauli) % 2; };
    for (unsigned parity = 1; parity < size; parity++) {
        double odd = 0;
        for (unsigned pauli = 1; pauli < size; pauli++) odd += is_odd(parity, pauli) * law[pauli - 1];
        sums[parity] = rate_for(2 * odd) / 2;
    }
    for (unsigned pauli = 1; pauli < size; pauli++) {
        double& rate = rates[pauli - 1];
        for (unsigned parity = 1; parity < size; parity++) rate += (2 * is_odd(parity, pauli) - 1) * sums[parity];
        rate = rate * 2 / size;
        // What is only rounding must be 0 for a Pauli that never occurs, and must not stand for one that does.
        const double rounding = total * 0x1p-49;
        if (law[pauli - 1] > 0 ? rate < 0x1p20 * rounding : std::abs(rate) > rounding) return std::nullopt;
        if (law[pauli - 1] == 0) rate = 0;
    }
    return rates;
}

// The shares are whole numbers that fill the cells exactly.
void append_cells(const std::vector<double>& rates, double total, FaultProgram& program) {
    FaultLayout& layout = program.layout;
    layout.cell_bits = unsigned(std::bit_width(rates.size() - 1));
    layout.cells = program.tables.size();
    const Bits64 whole = 1ull << (63 - layout.run_bits), full = whole >> layout.cell_bits;
    std::vector<Bits64> shares(std::size_t(1) << layout.cell_bits);
    std::ranges::transform(rates, shares.begin(), [&](double it) { return Bits64(it / total * double(whole) + 0.5); });
    const Bits64 missing = whole - std::accumulate(shares.begin(), shares.end(), Bits64(0));
    *std::ranges::max_element(shares) += missing;

    std::vector<unsigned> small, large;
    for (unsigned cell = 0; cell < shares.size(); cell++) {
        (shares[cell] < full ? small : large).push_back(cell);
        program.tables.push_back(cell);
    }
    while (!small.empty()) {
        const unsigned cell = small.back(), other = large.back();
        small.pop_back();
        program.tables[layout.cells + cell] = shares[cell] << layout.cell_bits | other;
        if ((shares[other] -= full - shares[cell]) >= full) continue;
        large.pop_back();
        small.push_back(other);
    }
}

void append_rare_faults(const std::vector<double>& rates, FaultProgram& program) {
    double total = 0, lost = 0;
    for (std::size_t effect = 0; effect < rates.size(); effect++) {
        // Kahan's sum, as the largest share has to make up for any error in the total.
        const double term = rates[effect] - lost, sum = total + term;
        lost = sum - total - term;
        total = sum;
        program.work.rows += kBlockShots * rates[effect] * double(program.sites->effects[effect].size());
    }
    if (!(total > 0)) return;
    FaultLayout& layout = program.layout;
    while (layout.run_bits && total * (1 << layout.run_bits) > kMaxMeanHits) layout.run_bits--;
    const double hits = total * (1 << layout.run_bits);
    layout.chunks = 1 + unsigned(hits / kMaxMeanHits);
    std::vector<Bits64> counts;
    append_poisson_counts(hits / layout.chunks, counts);
    program.tables.reserve(counts.size() + std::bit_ceil(rates.size()));
    program.tables.assign(counts.begin(), counts.end());
    append_cells(rates, total, program);
    program.work.hits += kBlockShots * total;
}

// See `for_each_chosen`. With the likeliest sites last, the sums that a shot can reach are within about 2**-rows of the
// first of their row, so a power of two for each row keeps them in range.
bool append_sums(const std::vector<double>& odds, unsigned rows, PagedVector<Bits64>& tables, const Poll& poll) {
    constexpr int kTopExponent = 800;
    tables.reserve(tables.size() + rows * odds.size());
    std::vector<double> fewer(odds.size() + 1, std::ldexp(1, kTopExponent)), sums(odds.size() + 1);
    for (unsigned row = 0; row < rows; row++, fewer.swap(sums)) {
        poll();
        sums.back() = 0;
        for (std::size_t site = odds.size(); site-- > 0;) sums[site] = sums[site + 1] + odds[site] * fewer[site + 1];
        if (!(sums[0] > 0)) return false;
        const int shift = kTopExponent - std::ilogb(sums[0]);
        for (std::size_t site = 0; site < odds.size(); site++) {
            tables.push_back(std::bit_cast<Bits64>(sums[site] = std::ldexp(sums[site], shift)));
        }
    }
    return true;
}

// Cumulative, and certain from the last outcome that can occur.
void append_thresholds(std::span<const double> law, PagedVector<Bits64>& tables) {
    while (!(law.back() > 0)) law = law.first(law.size() - 1);
    const double total = total_probability(law);
    double so_far = 0;
    for (const double probability : law.first(law.size() - 1)) {
        tables.push_back(threshold((so_far += probability) / total));
    }
    tables.push_back(kCertain);
}

}  // namespace

std::optional<FaultProgram> independent_faults(std::shared_ptr<const Sites> shared) {
    const Sites& sites = *shared;
    std::vector<double> rates(sites.effects.size());
    std::vector<Bits64> commons;
    std::optional<Rates> paulis;
    double common_hits = 0;
    for (const Site* last = nullptr; const Site& site : sites.sites) {
        const std::span<const double> law = sites.law(site);
        const unsigned* effects = &sites.effect_numbers[site.first_effect];
        if (std::ranges::count(law, 0.0) + 1 >= std::ssize(law)) {
            const auto only = std::ranges::max_element(law);
            const unsigned effect = effects[only - law.begin()];
            if (*only <= kMaxRare) {
                rates[effect] += rate_for(2 * *only) / 2;
            } else {
                commons.insert(commons.end(), {threshold(*only), effect});
                common_hits += kBlockShots;
            }
            continue;
        }
        if (!site.is_pauli_channel) return std::nullopt;
        if (!last || last->first_probability != site.first_probability) paulis = pauli_rates(law);
        if (!paulis) return std::nullopt;
        last = &site;
        // Effect 0 of a circuit flips nothing.
        for (unsigned i = 0; i < site.outcomes; i++) rates[effects[i]] += effects[i] ? (*paulis)[i] : 0;
    }
    FaultProgram program = without_faults(std::move(shared));
    append_rare_faults(rates, program);
    program.layout.commons = unsigned(commons.size() / 2);
    program.layout.common_pairs = program.tables.size();
    program.tables.insert(program.tables.end(), commons.begin(), commons.end());
    program.work.hits += common_hits;
    program.work.steps = kBlockShots >> program.layout.run_bits;
    return program;
}

std::optional<FaultProgram> fixed_faults(std::shared_ptr<const Sites> shared, unsigned faults, const Poll& poll) {
    if (faults > kMaxFixedFaults) throw std::invalid_argument("the number of faults is within the limit");
    const Sites& sites = *shared;
    std::vector<std::pair<double, unsigned>> order;
    for (unsigned number = 0; number < sites.sites.size(); number++) {
        const double probability = total_probability(sites.law(sites.sites[number]));
        if (probability > 0) order.emplace_back(probability, number);
    }
    std::ranges::sort(order);
    std::vector<double> odds;
    for (const auto& [probability, number] : order) {
        if (probability < 1) odds.push_back(probability / (1 - probability));
    }
    const unsigned certain = unsigned(order.size() - odds.size());
    if (faults < certain || faults > order.size()) return std::nullopt;

    FaultProgram program = without_faults(std::move(shared));
    FaultLayout& layout = program.layout;
    PagedVector<Bits64>& tables = program.tables;
    layout.is_fixed = true;
    layout.chosen = faults - certain;
    layout.sites = unsigned(odds.size());
    layout.certain = certain;
    tables.resize(order.size());
    for (Bits64 place = 0, last_law = ~0ull, thresholds = 0; const auto& [probability, number] : order) {
        const Site& site = sites.sites[number];
        if (std::exchange(last_law, site.first_probability) != site.first_probability) {
            thresholds = tables.size();
            append_thresholds(sites.law(site), tables);
        }
        const std::size_t effects = tables.size();
        tables.resize(effects + (site.outcomes + 1) / 2);
        if (tables.size() >> 32) throw std::bad_alloc();
        for (unsigned i = 0; i < site.outcomes; i++) {
            tables[effects + i / 2] |= Bits64(sites.effect_numbers[site.first_effect + i]) << i % 2 * 32;
        }
        tables[place++] = thresholds << 32 | effects;
    }
    layout.sums = tables.size();
    if (!append_sums(odds, layout.chosen, tables, poll)) return std::nullopt;
    // A search takes about as long as a hit for each halving.
    program.work.hits = double(kBlockShots) * faults * double(std::bit_width(order.size()));
    program.work.steps = kBlockShots >> layout.run_bits;
    return program;
}

}  // namespace qlockstep::frames
