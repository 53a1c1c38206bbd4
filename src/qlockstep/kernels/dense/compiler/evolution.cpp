#include "dense/compiler/evolution.h"

#include <algorithm>
#include <map>

namespace qlockstep {
namespace {

constexpr int kMaxTableQubits = 8;

// A longer series would save few steps, and its rounding grows faster than its length.
constexpr double kMaxReach = 128;
// This far past its argument, a Bessel function is below 1e-25.
constexpr int kOrdersPastReach = 80;
// The tables are rounded, and the series diverges past its reach.
constexpr double kNormMargin = 1 + 0x1p-16;

void add_string(PauliPart& part, Mask z, double weight) {
    const Mask signs = z ^ part.sign, qubits = part.table_qubits | signs;
    std::vector<double> table;
    Mask index = 0;
    do {
        table.push_back(part.table[extract(index, part.table_qubits)] + (count(index & signs) % 2 ? -weight : weight));
    } while ((index = next_subset(index, qubits)));
    part.table_qubits = qubits;
    part.table = std::move(table);
}

// They add up to -iH. Entry (i, i ^ x) of a string with n letters Y is (-i)^n, negated for each 1 of i under a Z or Y.
std::vector<PauliPart> parts_of(std::span<const PauliString> strings) {
    std::vector<PauliPart> parts;
    std::map<std::pair<Mask, bool>, std::size_t> latest;
    for (const auto [x, z, weight] : strings) {
        const int quarter_turns = (count(x & z) + 1) % 4;
        const bool is_imaginary = quarter_turns % 2;
        const auto [entry, is_new] = latest.try_emplace({x, is_imaginary}, parts.size());
        if (is_new || count(parts[entry->second].table_qubits | (z ^ parts[entry->second].sign)) > kMaxTableQubits) {
            entry->second = parts.size();
            parts.push_back({x, z, 0, is_imaginary, {0}});
        }
        add_string(parts[entry->second], z, quarter_turns == 1 || quarter_turns == 2 ? -weight : weight);
    }
    return parts;
}

// exp(-i reach y) is the sum of these times (-i)^k T_k(y): Bessel functions, by Miller's downward recurrence.
std::vector<double> series(double reach, double rounding) {
    std::vector<double> values(std::size_t(reach) + kOrdersPastReach + 2);
    values[values.size() - 2] = 1;
    for (std::size_t k = values.size() - 2; k; k--) {
        values[k - 1] = 2 * double(k) / reach * values[k] - values[k + 1];
        if (std::abs(values[k - 1]) < 0x1p300) continue;
        for (double& value : values) value *= 0x1p-300;
    }
    values[0] /= 2;
    double total = 0;
    for (std::size_t pairs = values.size() / 2; pairs--;) total += values[2 * pairs];
    for (double& value : values) value /= total;
    while (values.size() > 2 && std::abs(values.back()) < rounding) values.pop_back();
    return values;
}

}  // namespace

Mask Evolution::targets() const {
    Mask qubits = 0;
    for (const PauliPart& part : parts) qubits |= part.x;
    return qubits;
}

Evolution evolution_of(std::span<const PauliString> strings, double rounding) {
    std::vector<PauliPart> parts = parts_of(strings);
    double norm_bound = 0;
    for (const PauliPart& part : parts) {
        const auto [least, most] = std::ranges::minmax(part.table);
        norm_bound += std::max(-least, most) * kNormMargin;
    }
    if (norm_bound < rounding) return {};
    for (PauliPart& part : parts) {
        for (double& entry : part.table) entry = 2 * entry / norm_bound;
    }
    const double repeats = std::ceil(norm_bound / kMaxReach);
    return {std::move(parts), series(norm_bound / repeats, rounding), std::size_t(repeats)};
}

}  // namespace qlockstep
