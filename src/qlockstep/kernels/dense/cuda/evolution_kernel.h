// One step of an evolution's series.
#pragma once

#include "dense/cuda/amplitudes.h"

namespace qlockstep {

QLOCKSTEP_KERNEL(evolution_step, EvolutionArguments, 1 << kThreadBits, 1) {
    const Index data = arguments.buffers.data;
    const DevicePart* const parts = in_global<const DevicePart>(data + arguments.parts);
    const Stored* const last = in_global<const Stored>(data + arguments.last);
    Stored* const older = in_global<Stored>(data + arguments.older);
    Stored* const state = state_of(arguments.buffers);
    for_each_subset(arguments.qubits, [&](Index subset) {
        const Index index = subset | arguments.control_values;
        Value sum{0, 0};
        for (Index p = 0; p < arguments.num_parts; p++) {
            const DevicePart part = parts[p];
            const Index is_negated = Index(__popcll(index & part.sign) & 1);
            const Index entry = extract_bits(index, part.table_qubits) | is_negated << __popcll(part.table_qubits);
            const Value weight = load(in_global<const Stored>(data + part.table) + entry);
            sum = with_part(sum, weight, part.is_imaginary != 0, load(last + (index ^ part.x)));
        }
        const Value next =
            clenshaw_step(Real(arguments.coefficient), load(state + index), arguments.is_last ? Real(0.5) : Real(1),
                          sum, arguments.has_older ? load(older + index) : Value{0, 0});
        arguments.is_last ? store(state + index, cleared(next)) : store(older + index, next);
    });
}

}  // namespace qlockstep
