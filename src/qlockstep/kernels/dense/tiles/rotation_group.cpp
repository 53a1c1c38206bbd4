#include "dense/tiles/rotation_group.h"

namespace qlockstep {

int RotationGroup::add(Mask flipped, const Parities& parities) {
    const Mask set = flipped & ~lanes_;
    // The loop applies the rotations inside a word first.
    if (set ? num_columns == kGroupBits : num_columns || num_in_lanes == kMaxLaneBits) return -1;
    if (set && (!reduced(set) || choices(set))) return -1;
    for (const Mask other : sets) {
        if (choice_of(parities, other)) return -1;
    }
    const int seat = set ? num_columns++ : kGroupBits + num_in_lanes++;
    if (set) add_set(set);
    for (const int qubit : Each{parities.qubits()})
        choices_[qubit] |= choice_of(parities, bit(qubit)) << kChoiceBits * seat;
    return seat;
}

// Gaussian elimination finds sets that change no choice. Single qubits come first, since they keep tables small.
bool RotationGroup::complete(Mask qubits, Mask preferred) {
    Mask read = 0;
    for (const int qubit : Each{qubits}) read |= choices_[qubit] ? bit(qubit) : 0;
    struct Row {
        Mask set;
        std::uint32_t choices;
    } rows[kMaxTileBits];
    int num_rows = 0;
    for (const Mask part : {qubits & ~read & preferred, qubits & ~read & ~preferred, read}) {
        for (const int qubit : Each{part}) {
            if (num_sets_ == kGroupBits) return true;
            Row row{bit(qubit), choices_[qubit]};
            for (int i = 0; i < num_rows; i++) {
                if (row.choices & lowest_bit(rows[i].choices))
                    row = {row.set ^ rows[i].set, row.choices ^ rows[i].choices};
            }
            if (row.choices) {
                rows[num_rows++] = row;
            } else if (reduced(row.set)) {
                add_set(row.set);
            }
        }
    }
    return num_sets_ == kGroupBits;
}

std::uint32_t RotationGroup::choices(Mask qubits) const {
    std::uint32_t all = 0;
    for (const int qubit : Each{qubits}) all ^= choices_[qubit];
    return all;
}

Mask RotationGroup::reduced(Mask set) const {
    for (const Mask row : echelon_) set ^= set & lowest_bit(row) ? row : 0;
    return set;
}

void RotationGroup::add_set(Mask set) {
    const Mask row = reduced(set);
    pivots |= lowest_bit(row);
    echelon_[num_sets_] = row;
    sets[num_sets_++] = set;
}

}  // namespace qlockstep
