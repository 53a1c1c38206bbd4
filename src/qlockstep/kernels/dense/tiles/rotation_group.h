// Chooses the group of slots that one sweep of Pauli rotations holds in registers.
#pragma once

#include <array>
#include <cstdint>

#include "dense/compiler/operation.h"
#include "dense/tiles/sweep.h"

namespace qlockstep {

// A group is spanned by three sets of qubits outside the lanes. Each rotation flips one of them, or lanes alone, and
// flipping another leaves its parities as they are. So its tangent is looked up once for the whole group.
class RotationGroup {
  public:
    explicit RotationGroup(Mask lanes) : lanes_(lanes) {}

    // Returns the rotation's seat, or -1 if it does not fit. Seats are numbered as in `Sweep::rotations`.
    int add(Mask flipped, const Parities& parities);
    // Fills the sets that no rotation flips from `qubits`, the `preferred` first. Returns whether there were enough.
    bool complete(Mask qubits, Mask preferred);

    // How flipping the qubits changes the choices of all seats.
    std::uint32_t choices(Mask qubits) const;

    std::array<Mask, kGroupBits> sets{};
    Mask pivots = 0;  // one qubit for each set; all the other qubits number the groups
    int num_columns = 0, num_in_lanes = 0;

  private:
    Mask reduced(Mask set) const;
    void add_set(Mask set);

    Mask lanes_;
    int num_sets_ = 0;
    std::array<Mask, kGroupBits> echelon_{};
    std::array<std::uint32_t, kMaxQubits> choices_{};
};

// A rotation's number among its signed tangents.
inline std::uint32_t choice_of(const Parities& parities, Mask index) {
    return std::uint32_t(parities.selected(index) << 1 | parity(index & parities.side));
}

}  // namespace qlockstep
