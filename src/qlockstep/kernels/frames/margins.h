// Proves, from the faults that occurred, what any matching of least weight must predict. It decodes nothing.
//
// It serves a connected graph in which only a path between two sides of the boundary flips observables. The faults
// join their events in pairs, or to a side: a matching. A matching of least weight that predicts otherwise differs from
// it along some path from side to side, and is no heavier on that path. So if the faults are the lighter half of every
// such path, by more than any rounding, the prediction is theirs, however ties are broken.
#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include "frames/cpu/block.h"
#include "frames/cpu/pages.h"
#include "frames/faults/sites.h"

namespace qlockstep::frames {

// An edge to the boundary has the same node at both ends.
struct Edge {
    unsigned first, second;
    double weight;
    Bits64 flips;
};

class Margins {
  public:
    static constexpr unsigned kMostEvents = 64;

    // Node i is detector `detectors[i]`. The decoder may round each weight by up to `rounding`. There is no result for
    // a graph of another kind.
    static std::optional<Margins> of(const Sites& sites, std::span<const unsigned> detectors,
                                     std::span<const Edge> edges, double rounding);

    // Finds the distances from more nodes. True once all are known, which `settle` needs.
    bool prepare(std::size_t nodes);

    // Each shot has `room` numbers of `lists`: how many faults it has, and their effects. Where the proof holds, the
    // prediction is XORed in and the graph's events are cleared. Returns the events that it saw, and that it cleared.
    std::pair<Bits64, Bits64> settle(const unsigned* lists, std::size_t room, std::size_t shots, const Table& events,
                                     const Table& predictions);

    unsigned detectors() const { return detectors_; }

  private:
    struct Node {
        unsigned detector;
        Bits64 flips = 0;  // on any inner path from the first node
        int to_side[2];
    };
    struct Arc {
        unsigned node;
        double weight;
    };

    std::vector<double> distances_from(std::vector<double> distances) const;
    int units(double distance) const;
    int between(unsigned first, unsigned second) const { return distances_[first * nodes_.size() + second]; }
    void join(unsigned first, unsigned second);
    bool has_margin(std::span<const unsigned> events) const;

    unsigned detectors_ = 0;
    std::vector<Node> nodes_;
    std::vector<std::vector<Arc>> arcs_;
    Lists ends_;  // the nodes that each effect flips
    Bits64 side_flips_[2] = {};
    // Distances are rounded down to units. The decoder's own differ from them by less than `slack_`.
    double scale_ = 0;
    int slack_ = 0;
    PagedVector<std::uint16_t> distances_;
    // For the shot at hand: what each node is matched to. The sides are numbered after the nodes.
    std::vector<unsigned> mates_;
};

}  // namespace qlockstep::frames
