#include "frames/margins.h"

#include <algorithm>
#include <functional>
#include <limits>
#include <queue>
#include <stdexcept>
#include <utility>

namespace qlockstep::frames {
namespace {

constexpr unsigned kNone = ~0u;
constexpr double kUnreached = std::numeric_limits<double>::infinity();
// The lightest path from side to side has this many units. A distance of kFar stands for that or more.
constexpr int kWidth = 1 << 14, kFar = 0xFFFF;

}  // namespace

std::optional<Margins> Margins::of(const Sites& sites, std::span<const unsigned> detectors, std::span<const Edge> edges,
                                   double rounding) {
    Margins it;
    it.detectors_ = sites.detectors;
    const std::size_t count = detectors.size();
    if (!count) return std::nullopt;
    std::vector<unsigned> node_of(std::size_t(sites.detectors) + sites.observables, kNone);
    for (const unsigned detector : detectors) {
        if (detector >= sites.detectors) throw std::invalid_argument("each node is a detector");
        node_of[detector] = unsigned(it.nodes_.size());
        it.nodes_.push_back({detector});
    }
    it.arcs_.resize(count);
    std::vector<std::vector<Bits64>> arc_flips(count);
    for (const Edge& edge : edges) {
        if (std::max(edge.first, edge.second) >= count) throw std::invalid_argument("each edge joins nodes");
        if (edge.first == edge.second) continue;
        for (const auto& [from, to] : {std::pair(edge.first, edge.second), std::pair(edge.second, edge.first)}) {
            it.arcs_[from].push_back({to, edge.weight});
            arc_flips[from].push_back(edge.flips);
        }
    }

    std::vector<bool> is_seen(count);
    std::vector<unsigned> seen{0};
    is_seen[0] = true;
    for (std::size_t next = 0; next < seen.size(); next++) {
        const unsigned from = seen[next];
        for (std::size_t i = 0; i < it.arcs_[from].size(); i++) {
            const unsigned to = it.arcs_[from][i].node;
            const Bits64 flips = it.nodes_[from].flips ^ arc_flips[from][i];
            // Then a loop that avoids the boundary flips an observable, as on a torus.
            if (is_seen[to] && it.nodes_[to].flips != flips) return std::nullopt;
            if (!is_seen[to]) seen.push_back(to);
            is_seen[to] = true;
            it.nodes_[to].flips = flips;
        }
    }

    std::vector<std::vector<double>> to_side;
    for (const Edge& edge : edges) {
        if (edge.first != edge.second) continue;
        const Bits64 flips = edge.flips ^ it.nodes_[edge.first].flips;
        const std::size_t side = std::find(it.side_flips_, it.side_flips_ + to_side.size(), flips) - it.side_flips_;
        if (side == 2) return std::nullopt;
        if (side == to_side.size()) to_side.emplace_back(count, kUnreached);
        it.side_flips_[side] = flips;
        to_side[side][edge.first] = std::min(to_side[side][edge.first], edge.weight);
    }
    if (seen.size() < count || to_side.size() < 2) return std::nullopt;
    for (std::vector<double>& distances : to_side) distances = it.distances_from(std::move(distances));
    double width = kUnreached;
    for (std::size_t node = 0; node < count; node++) width = std::min(width, to_side[0][node] + to_side[1][node]);
    if (!(width > rounding * double(count))) return std::nullopt;
    it.scale_ = kWidth / width;
    it.slack_ = 2 + int(rounding * double(count) * it.scale_);
    for (std::size_t node = 0; node < count; node++) {
        for (const unsigned side : {0, 1}) it.nodes_[node].to_side[side] = it.units(to_side[side][node]);
    }

    std::vector<unsigned> ends;
    for (std::size_t effect = 0; effect < sites.effects.size(); effect++, ends.clear()) {
        for (const unsigned output : sites.effects[effect]) {
            if (node_of[output] != kNone) ends.push_back(node_of[output]);
        }
        if (ends.size() % 2) {
            const Node& last = it.nodes_[ends.back()];
            ends.push_back(unsigned(count) + (last.to_side[1] < last.to_side[0]));
        }
        it.ends_.add(ends);
    }
    it.mates_.assign(count + 2, kNone);
    return it;
}

// Dijkstra's search, from every node that has a distance to begin with.
std::vector<double> Margins::distances_from(std::vector<double> distances) const {
    using Entry = std::pair<double, unsigned>;
    std::priority_queue<Entry, std::vector<Entry>, std::greater<>> queue;
    for (unsigned node = 0; node < distances.size(); node++) {
        if (distances[node] < kUnreached) queue.emplace(distances[node], node);
    }
    while (!queue.empty()) {
        const auto [distance, node] = queue.top();
        queue.pop();
        if (distance > distances[node]) continue;
        for (const Arc& arc : arcs_[node]) {
            if (distance + arc.weight >= distances[arc.node]) continue;
            queue.emplace(distances[arc.node] = distance + arc.weight, arc.node);
        }
    }
    return distances;
}

int Margins::units(double distance) const { return int(std::min(distance * scale_, double(kFar))); }

bool Margins::prepare(std::size_t nodes) {
    const std::size_t count = nodes_.size();
    if (nodes) distances_.reserve(count * count);
    for (; nodes && distances_.size() < count * count; nodes--) {
        std::vector<double> start(count, kUnreached);
        start[distances_.size() / count] = 0;
        for (const double distance : distances_from(std::move(start))) {
            distances_.push_back(std::uint16_t(units(distance)));
        }
    }
    return distances_.size() == count * count;
}

// Two faults that meet at a node cancel there, and join their other ends. A side has no mate.
void Margins::join(unsigned first, unsigned second) {
    const unsigned of_first = std::exchange(mates_[first], kNone), of_second = std::exchange(mates_[second], kNone);
    const unsigned from = of_first == kNone ? first : of_first, to = of_second == kNone ? second : of_second;
    if (of_first == second && second < nodes_.size()) return;
    mates_[from] = to;
    mates_[to] = from;
    mates_[nodes_.size()] = mates_[nodes_.size() + 1] = kNone;
}

// A path from side 0 gains the weight of each of the faults' own pairs that it follows, and pays for the way between.
// `best[i]` is at most the balance of any such path that has just followed the pair of event i, and stands at i.
bool Margins::has_margin(std::span<const unsigned> events) const {
    constexpr int kNoPath = 1 << 28;
    const unsigned count = unsigned(events.size()), first_side = unsigned(nodes_.size());
    const int needed = int(count + 1) * slack_;
    int gains[kMostEvents], best[kMostEvents], to_end[kMostEvents], total = 0, balance = kNoPath;
    unsigned pairs = 0;
    for (unsigned i = 0; i < count; i++) {
        const unsigned mate = mates_[events[i]];
        const bool is_paired = mate < first_side;
        gains[i] = is_paired ? between(events[i], mate) : nodes_[events[i]].to_side[mate - first_side];
        if (gains[i] == kFar) return false;
        total += is_paired ? gains[i] : 2 * gains[i];
        pairs += is_paired;
    }
    if (kWidth - total > 2 * needed) return true;
    pairs /= 2;

    for (unsigned i = 0; i < count; i++) {
        const unsigned mate = mates_[events[i]];
        const Node& node = nodes_[events[i]];
        to_end[i] = node.to_side[1];
        best[i] = mate < first_side ? nodes_[mate].to_side[0] - gains[i] : mate == first_side ? -gains[i] : kNoPath;
        if (mate == first_side + 1) balance = std::min(balance, node.to_side[0] - gains[i]);
    }
    // Row i has the ways from each event to where the path enters the pair of event i. Rows are padded for SIMD.
    const unsigned padded = (count + 7) / 8 * 8;
    int ways[kMostEvents][kMostEvents];
    std::fill(best + count, best + padded, kNoPath);
    for (unsigned i = 0; i < count; i++) {
        const unsigned mate = mates_[events[i]], entry = mate < first_side ? mate : events[i];
        if (mate == first_side) continue;
        for (unsigned j = 0; j < count; j++) {
            const int way = between(entry, events[j]) - gains[i];
            ways[i][j] = j == i || events[j] == entry ? kNoPath : way;
            if (mate == first_side + 1 && j != i) to_end[j] = std::min(to_end[j], way);
        }
        std::fill(ways[i] + count, ways[i] + padded, kNoPath);
    }
    // A path follows each pair at most once. These walks may go round more often, which only lowers the bound.
    for (unsigned round = 0;; round++) {
        for (unsigned i = 0; i < count; i++) balance = std::min(balance, best[i] + to_end[i]);
        if (balance <= needed) return false;
        if (round == pairs) return true;
        bool has_changed = false;
        for (unsigned i = 0; i < count; i++) {
            if (mates_[events[i]] >= first_side) continue;
            int least = best[i];
            for (unsigned j = 0; j < padded; j++) least = std::min(least, best[j] + ways[i][j]);
            has_changed |= least < best[i];
            best[i] = least;
        }
        if (!has_changed) return true;
    }
}

std::pair<Bits64, Bits64> Margins::settle(const unsigned* lists, std::size_t room, std::size_t shots,
                                          const Table& events, const Table& predictions) {
    if (!prepare(0)) throw std::invalid_argument("the distances are known");
    const unsigned first_side = unsigned(nodes_.size());
    Bits64 seen = 0, cleared = 0;
    std::vector<unsigned> fired, mates;
    for (std::size_t shot = 0; shot < shots; shot++, lists += room) {
        if (lists[0] >= room) continue;
        const std::span<const unsigned> faults(lists + 1, lists[0]);
        for (const unsigned effect : faults) {
            if (effect >= ends_.size()) throw std::invalid_argument("each fault has an effect");
            const std::span<const unsigned> ends = ends_[effect];
            for (std::size_t i = 0; i < ends.size(); i += 2) join(ends[i], ends[i + 1]);
        }
        // Taking a node's mate away for now keeps it from being listed twice.
        fired.clear();
        mates.clear();
        for (const unsigned effect : faults) {
            for (const unsigned node : ends_[effect]) {
                if (mates_[node] == kNone) continue;
                fired.push_back(node);
                mates.push_back(std::exchange(mates_[node], kNone));
            }
        }
        if (fired.empty()) continue;
        for (std::size_t i = 0; i < fired.size(); i++) mates_[fired[i]] = mates[i];
        const bool is_proven = fired.size() <= kMostEvents && has_margin(fired);
        for (const unsigned node : fired) mates_[node] = kNone;
        seen += fired.size();
        if (!is_proven) continue;
        cleared += fired.size();
        Bits64 flips = 0;
        for (std::size_t i = 0; i < fired.size(); i++) {
            flips ^= nodes_[fired[i]].flips ^ (mates[i] < first_side ? 0 : side_flips_[mates[i] - first_side]);
            flip(events, shot, nodes_[fired[i]].detector);
        }
        add_word(predictions, shot, flips);
    }
    return {seen, cleared};
}

}  // namespace qlockstep::frames
