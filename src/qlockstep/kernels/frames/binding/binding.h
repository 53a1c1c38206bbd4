// What the files of the module qlockstep.kernels._frames share. _frames.pyi describes the module.
#pragma once

#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include <algorithm>
#include <optional>

#include "common/binding.h"
#include "frames/cpu/run.h"
#include "frames/faults/sites.h"

namespace qlockstep::frames {

using namespace nb::literals;

using Matrix = nb::ndarray<std::uint8_t, nb::ndim<2>, nb::c_contig, nb::device::cpu>;
using ReadMatrix = nb::ndarray<const std::uint8_t, nb::ndim<2>, nb::c_contig, nb::device::cpu>;
using ListMatrix = nb::ndarray<unsigned, nb::ndim<2>, nb::c_contig, nb::device::cpu>;
using InstructionArray = nb::ndarray<const std::uint64_t, nb::shape<-1, 5>, nb::c_contig, nb::device::cpu>;

template <class T>
std::span<T> span_of(const Vector<T>& array) {
    return {array.data(), array.size()};
}

// Keeps the arrays alive.
struct CircuitArrays {
    InstructionArray instructions;
    Vector<const unsigned> targets;
    Vector<const double> arguments;
    unsigned qubits, observables;

    Circuit view() const {
        return {{reinterpret_cast<const Instruction*>(instructions.data()), instructions.shape(0)},
                span_of(targets),
                span_of(arguments),
                qubits,
                observables};
    }
};

template <class Array>
Table table_of(const Array& array, Bits64 shots, Bits64 columns, bool packed = true) {
    require(array.shape(0) == shots && array.shape(1) == (packed ? (columns + 7) / 8 : columns), "a table fits");
    return {const_cast<std::uint8_t*>(array.data()), array.shape(1), columns, packed};
}

inline Loops loops_of(std::string_view simd) {
    const std::vector<SimdLevel> levels = simd_levels();
    const auto level = std::ranges::find(levels, simd, &SimdLevel::name);
    require(level != levels.end(), "this CPU has the instruction set");
    return level->loops;
}

// Calls `work(poll)` on this thread, without the GIL. Ctrl-C stops it.
template <class Work>
auto interruptible(Work work) {
    return with_team(1, [&](Team& team) { return work(Poll([&] { team.stop_if_asked(); })); });
}

void bind_faults(nb::module_& module);
void bind_data(nb::module_& module);

}  // namespace qlockstep::frames
