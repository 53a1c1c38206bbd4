// Which row holds which part of the frame. Gates such as H and SWAP only change this map.
#pragma once

#include <numeric>
#include <vector>

#include "frames/compiler/schedule.h"

namespace qlockstep::frames {

// Slot 2 q is the X part of qubit q, and slot 2 q + 1 its Z part.
class FrameRows {
  public:
    explicit FrameRows(unsigned qubits) : rows_(2 * std::size_t(qubits)) { std::iota(rows_.begin(), rows_.end(), 0); }

    unsigned operator[](unsigned slot) const { return rows_.at(slot); }

    void assign(unsigned slot, unsigned row) {
        if (rows_[slot] == slot && row != slot) moved_.push_back(slot);
        rows_[slot] = row;
    }

    // Moves every slot back to the row of its own number, as each turn of a loop must find the same map.
    // A cycle of any length is two reversals, and so two batches.
    void settle(Schedule& schedule) {
        std::vector<unsigned> cycle;
        for (unsigned slot : moved_) {
            for (cycle.clear(); rows_[slot] != slot; std::swap(slot, rows_[cycle.back()])) cycle.push_back(slot);
            for (const std::size_t first : {1, 0}) {
                for (std::size_t low = first, high = cycle.size(); low + 1 < high; low++, high--) {
                    schedule.add(Kind::kSwap, {cycle[low], cycle[high - 1]});
                }
            }
        }
        moved_.clear();
    }

  private:
    std::vector<unsigned> rows_, moved_;
};

}  // namespace qlockstep::frames
