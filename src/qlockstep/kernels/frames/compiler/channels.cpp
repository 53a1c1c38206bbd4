#include "frames/compiler/channels.h"

#include <algorithm>
#include <cmath>

#include "frames/portable/noise.h"

namespace qlockstep::frames {
namespace {

// Above these, drawing for every shot is cheaper than drawing hits.
constexpr double kMaxScrambled = 0.5, kMaxExclusive = 0.25;
// Fewer hits than this take less time than the start of a step.
constexpr double kFewHits = 24;
// Channels are numbered below this.
constexpr unsigned kSharedGroups = 1u << 31;

}  // namespace

// -ln(1 - p), as a series of atanh.
double rate_for(double probability) {
    const double z = probability / (2 - probability);
    double sum = 0;
    for (int term = 41; term > 0; term -= 2) sum = sum * z * z + 1.0 / term;
    return 2 * z * sum;
}

Bits64 threshold(double probability) { return probability < 1 ? Bits64(probability * 0x1p64) : kCertain; }

void append_poisson_counts(double mean, std::vector<Bits64>& tables) {
    const std::size_t guide = tables.size(), tails = guide + kGuideWords;
    tables.resize(tails);
    std::vector<double> weights{1};
    for (double peak = 1; weights.size() < kMaxHits && weights.back() > peak * 0x1p-80;) {
        weights.push_back(weights.back() * mean / double(weights.size()));
        peak = std::max(peak, weights.back());
    }
    // Summing from the far end keeps the relative precision of small tails.
    for (std::size_t k = weights.size() - 1; k > 0; k--) weights[k - 1] += weights[k];
    for (std::size_t k = 1; k < weights.size() && threshold(weights[k] / weights[0]); k++) {
        tables.push_back(threshold(weights[k] / weights[0]));
    }
    tables.push_back(0);
    for (Bits64 byte = 256, count = 0; byte-- > 0;) {
        while ((byte << 56 | kCertain >> 8) < tables[tails + count]) count++;
        tables[guide + byte / 8] |= count << byte % 8 * 8;
    }
}

unsigned Channels::number(const std::vector<Outcome>& outcomes, Marks marks) {
    const auto [entry, is_new] = numbers_.try_emplace({outcomes, marks}, unsigned(channels_.size()));
    if (is_new) channels_.push_back(make(outcomes, marks));
    return entry->second;
}

Channel Channels::make(std::vector<Outcome> outcomes, Marks marks) {
    std::ranges::sort(outcomes);  // so that a tiny probability is not lost in a sum
    const unsigned count = unsigned(outcomes.size());
    const double least = outcomes.front().probability;
    const bool is_even = least == outcomes.back().probability;

    // A spot with any hit ends up uniformly random, so these channels need only the chance of that.
    if (marks == Marks::kNo && count == 1 && 2 * least <= kMaxScrambled) return {Kind::kFlip, rate_for(2 * least) / 2};
    const bool has_all_paulis = (count == 3 || count == 15) && outcomes.back().flips == count;
    if (marks == Marks::kNo && is_even && has_all_paulis && (count + 1) * least <= kMaxScrambled) {
        return {Kind::kDepolarize, rate_for((count + 1) * least)};
    }
    if (marks == Marks::kHerald && is_even && count == 4 && 4 * least <= kMaxScrambled) {
        return {Kind::kErase, rate_for(4 * least)};
    }

    double total = 0;
    for (const Outcome& outcome : outcomes) total += outcome.probability;
    const bool is_rare = total <= kMaxExclusive;
    const Channel channel{is_rare ? Kind::kExclusive : Kind::kDense, is_rare ? rate_for(total) : 0,
                          unsigned(tables_.size()), count};
    double so_far = 0;
    for (unsigned i = 0; i < count; i++) {
        double open = std::max(0.0, 1 - total);
        for (unsigned later = i; later < count; later++) open += outcomes[later].probability;
        so_far += outcomes[i].probability;
        tables_.push_back(threshold(is_rare ? so_far / total : outcomes[i].probability / open));
        tables_.push_back(outcomes[i].flips);
    }
    return channel;
}

unsigned Channels::group(unsigned number, std::size_t operations) const {
    const Channel& channel = channels_[number];
    if (channel.kind >= Kind::kExclusive || channel.rate * kBlockShots * double(operations) >= kFewHits) return number;
    // Rates are below 1, and those of a group are within a factor of 8.
    return channel.rate > 0 ? kSharedGroups + unsigned(-std::ilogb(channel.rate)) / 3 : number;
}

double Channels::describe(Step& step, unsigned number) {
    const Channel& channel = channels_[number];
    step.outcomes = channel.outcomes;
    step.outcome_count = channel.outcome_count;
    step.places = 1;
    if (channel.kind == Kind::kDense) return double(step.count) * channel.outcome_count * kBlockShots / 4;

    constexpr unsigned kFractions = 1u << kFractionBits;
    step.uneven = kFractions % step.count;
    const double hits = channel.rate * kBlockShots * step.count * kFractions / (kFractions - step.uneven);
    // Independent Poisson processes add up to one, so every chunk covers all operations.
    step.places += unsigned(hits / kMaxMeanHits);
    const auto [entry, is_new] = counts_by_mean_.try_emplace(hits / step.places, unsigned(tables_.size()));
    if (is_new) append_poisson_counts(entry->first, tables_);
    step.counts = entry->second;
    return hits;
}

}  // namespace qlockstep::frames
