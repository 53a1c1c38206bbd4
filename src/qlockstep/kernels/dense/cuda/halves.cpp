#include "dense/cuda/halves.h"

#include <algorithm>
#include <bit>
#include <span>

namespace qlockstep {
namespace {

// Columns that must each join slots of one half. A parity of the slot that is 0 on them all can name the half.
class Joined {
  public:
    explicit Joined(unsigned slot_bytes) : slot_bits_(2 * kParked - slot_bytes) {}

    // Takes none of them if no parity would be left.
    bool take(std::span<const unsigned> columns) {
        std::vector<unsigned> basis = basis_;
        for (unsigned column : columns) {
            column &= slot_bits_;
            for (const unsigned known : basis) column = std::min(column, column ^ known);
            if (column) basis.push_back(column);
        }
        if (int(basis.size()) == std::popcount(slot_bits_)) return false;
        basis_ = basis;
        return true;
    }

    // Each column lacks the top bits of those before it, so going backwards mends one without spoiling the later.
    unsigned parity() const {
        unsigned free = slot_bits_;
        for (const unsigned column : basis_) free &= ~std::bit_floor(column);
        unsigned found = std::bit_floor(free);
        for (auto column = basis_.rbegin(); column != basis_.rend(); ++column)
            found ^= std::popcount(found & *column) % 2 * std::bit_floor(*column);
        return found;
    }

  private:
    unsigned slot_bits_;
    std::vector<unsigned> basis_;
};

// Leaves the one place that changes the half after all others, outside `bits`.
template <class Other>
void set_crossing_apart(Places<Other>& places) {
    int crossing = places.bits - 1;
    while (crossing >= 0 && !(places.slot[crossing] & kParked)) crossing--;
    if (crossing < 0) return;
    places.crossing_slot = places.slot[crossing];
    places.crossing_other = places.other[crossing];
    int kept = 0;
    for (int i = 0; i < places.bits; i++) {
        if (i == crossing) continue;
        const bool crosses = places.slot[i] & kParked;
        places.other[kept] = places.other[i] ^ (crosses ? places.crossing_other : 0);
        places.slot[kept++] = places.slot[i] ^ (crosses ? places.crossing_slot : 0);
    }
    places.bits = kept;
}

}  // namespace

template <class Real>
std::vector<Stage> cut_into_stages(std::vector<DeviceSweep<Real>>& sweeps, TileArguments& copies, int contiguous) {
    std::vector<Stage> stages;
    std::vector<unsigned> parities;
    // The exchanges so far, applied to a place in the tile. The first moves no data, since none is loaded yet.
    const auto moved = [&](unsigned slot) {
        for (const unsigned parity : parities) slot = after_exchange(slot, parity);
        return slot;
    };
    const auto all_moved = [&](std::span<const unsigned> slots) {
        std::vector<unsigned> result(slots.size());
        std::ranges::transform(slots, result.begin(), moved);
        return result;
    };
    const auto move_places = [&](auto& places) {
        for (int i = 0; i < places.bits; i++) places.slot[i] = moved(places.slot[i]);
        set_crossing_apart(places);
    };
    for (std::size_t first = 0, end = 0;; first = end) {
        Joined joined(2 * sizeof(Real));
        if (stages.empty()) joined.take(std::span(copies.load.slot, contiguous));
        while (end < sweeps.size() && joined.take(all_moved(sweeps[end].columns))) end++;
        // Flips move amplitudes between the halves, so none may be stored before both are loaded.
        const bool is_last =
            !stages.empty() && end == sweeps.size() && joined.take(all_moved(std::span(copies.store.slot, contiguous)));
        parities.push_back(joined.parity());
        if (stages.empty()) move_places(copies.load);
        for (DeviceSweep<Real>& sweep : std::span(sweeps).subspan(first, end - first)) {
            sweep.origin = moved(sweep.origin);
            for (unsigned& column : sweep.columns) column = moved(column);
            move_places(sweep.places);
        }
        stages.push_back({parities.back(), unsigned(end)});
        if (!is_last) continue;
        move_places(copies.store);
        return stages;
    }
}

template std::vector<Stage> cut_into_stages(std::vector<DeviceSweep<float>>&, TileArguments&, int);
template std::vector<Stage> cut_into_stages(std::vector<DeviceSweep<double>>&, TileArguments&, int);

}  // namespace qlockstep
