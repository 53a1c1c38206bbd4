// The parts of an evolution, as both backends take them: on the positions of a slice, and in its precision.
#pragma once

#include "common/arithmetic.h"
#include "dense/compiler/evolution.h"
#include "dense/tiles/slice.h"

namespace qlockstep {

// The table holds what `with_part` takes. Its upper half is the lower one negated.
template <class Real>
struct SlicePart {
    Mask x, sign, table_qubits;
    bool is_imaginary;
    std::vector<Amplitude<Real>> table;

    // That of the XOR of two indices is the XOR of theirs.
    Mask entry_for(Mask index) const {
        return extract(index, table_qubits) | Mask(count(index & sign) % 2) << count(table_qubits);
    }
};

template <class Real>
std::vector<SlicePart<Real>> parts_on(const Slice& slice, const Evolution& evolution) {
    std::vector<SlicePart<Real>> parts;
    for (const PauliPart& part : evolution.parts) {
        SlicePart<Real>& own =
            parts.emplace_back(SlicePart<Real>{slice.positions(part.x), slice.positions(part.sign),
                                               slice.positions(part.table_qubits), part.is_imaginary});
        const Mask half = bit(count(own.table_qubits)), free = part.table_qubits & ~slice.fixed.qubits;
        const double sign = count(part.sign & slice.fixed.values) % 2 ? -1 : 1;
        own.table.resize(2 * half);
        Mask index = 0;
        do {
            const Real weight = Real(sign * part.table[extract(index | slice.fixed.values, part.table_qubits)]);
            const Mask entry = extract(slice.positions(index), own.table_qubits);
            own.table[entry] = {part.is_imaginary ? -weight : weight, weight};
            own.table[entry + half] = {-own.table[entry].re, -weight};
        } while ((index = next_subset(index, free)));
    }
    return parts;
}

}  // namespace qlockstep
