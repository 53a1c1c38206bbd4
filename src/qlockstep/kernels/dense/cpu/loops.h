// Builds a target's table of loops.
#pragma once

#include "dense/cpu/matrix_loops.h"
#include "dense/cpu/pauli_loops.h"
#include "dense/cpu/product_loops.h"
#include "dense/cpu/real_matrix_loop.h"
#include "dense/cpu/rotation_loops.h"

namespace qlockstep {
namespace {

template <class W>
using LoopOf = Loop<typename W::Real>;

template <class W, Table kTable>
LoopOf<W> choose_rotate_with(int rotations, bool has_lane_rotations) {
    LoopOf<W> loop = nullptr;
    for_constants<kGroupBits + 1>([&](auto count) {
        if (count != rotations) return;
        loop =
            has_lane_rotations ? rotate_loop<W, kTable, count, (W::kLanes > 1)> : rotate_loop<W, kTable, count, false>;
    });
    return loop;
}

// With one lane, a word of a table is a number.
template <class W>
constexpr Table kWordTable = W::kLanes > 1 ? Table::kWords : Table::kNumbers;

template <class W>
LoopOf<W> choose_rotate(Table table, int rotations, bool has_lane_rotations) {
    if (table == Table::kNone) return choose_rotate_with<W, Table::kNone>(rotations, has_lane_rotations);
    if (table == Table::kNumbers) return choose_rotate_with<W, Table::kNumbers>(rotations, has_lane_rotations);
    return choose_rotate_with<W, kWordTable<W>>(rotations, has_lane_rotations);
}

template <class W, Table kTable>
PauliRotateLoop<typename W::Real> choose_pauli_rotate_with(int rotations, bool exchanges) {
    PauliRotateLoop<typename W::Real> loop = nullptr;
    for_constants<kGroupBits + 1>([&](auto count) {
        if (count != rotations) return;
        loop = exchanges ? pauli_rotate_loop<W, kTable, count, (W::kLanes > 1)>
                         : pauli_rotate_loop<W, kTable, count, false>;
    });
    return loop;
}

template <class W>
PauliRotateLoop<typename W::Real> choose_pauli_rotate(const Sweep<typename W::Real>& sweep) {
    const int rotations = sweep.num_columns;
    if (sweep.table == Table::kNone) return choose_pauli_rotate_with<W, Table::kNone>(rotations, sweep.lane_targets);
    if (sweep.table == Table::kNumbers)
        return choose_pauli_rotate_with<W, Table::kNumbers>(rotations, sweep.lane_targets);
    return choose_pauli_rotate_with<W, kWordTable<W>>(rotations, sweep.lane_targets);
}

template <class W>
LoopOf<W> choose_flip(unsigned lane_target) {
    LoopOf<W> loop = flip_loop<W, 0>;
    for_constants<W::kLaneBits>([&](auto lane_bit) {
        if (lane_target == 1 << lane_bit) loop = flip_loop<W, 1 << lane_bit>;
    });
    return loop;
}

template <class W>
LoopOf<W> choose_small_matrix(int num_columns, unsigned lane_targets) {
    LoopOf<W> loop = nullptr;
    for_constants<W::kLanes>([&](auto lanes) {
        for_constants<3>([&](auto columns) {
            constexpr int kLaneTargets = decltype(lanes)::value, kQubits = columns + __builtin_popcount(kLaneTargets);
            if constexpr (kQubits == 1 || kQubits == 2) {
                if (kLaneTargets == lane_targets && columns == num_columns)
                    loop = small_matrix_loop<W, columns, kLaneTargets>;
            }
        });
    });
    return loop;
}

template <class W>
LoopOf<W> choose(const Sweep<typename W::Real>& sweep) {
    switch (sweep.kind) {
        case SweepKind::kRotate:
            return choose_rotate<W>(sweep.table, sweep.num_columns, sweep.lane_targets);
        case SweepKind::kPhase:
            return sweep.table == Table::kNumbers ? phase_loop<W, Table::kNumbers> : phase_loop<W, kWordTable<W>>;
        case SweepKind::kFlip:
            return choose_flip<W>(sweep.lane_targets);
        case SweepKind::kSmallMatrix:
            return choose_small_matrix<W>(sweep.num_columns, sweep.lane_targets);
        case SweepKind::kMatrix:
            return sweep.lane_targets ? generic_matrix_loop<W, kWordTable<W>> : generic_matrix_loop<W, Table::kNumbers>;
        case SweepKind::kRealMatrix:
            return sweep.table == Table::kWords ? real_matrix_loop<W, kWordTable<W>>
                                                : real_matrix_loop<W, Table::kNumbers>;
        case SweepKind::kRelabel:
        case SweepKind::kPauliRotate:
            break;
    }
    return nullptr;
}

template <class W>
constexpr Loops<typename W::Real> loops_of() {
    return {W::kLaneBits, choose<W>, choose_pauli_rotate<W>, gather<W>, scatter<W>};
}

template <class Target>
constexpr TargetLoops target_loops() {
    using Doubles = Word<Target, double, (Target::kFloatLanes + 1) / 2>;
    return {loops_of<Word<Target, float, Target::kFloatLanes>>(),
            loops_of<Word<Target, float, 1>>(),
            loops_of<Doubles>(),
            loops_of<Word<Target, double, 1>>(),
            pauli_loops_of<Doubles>(std::make_integer_sequence<int, kPauliLanes>{}),
            product_loops_of<Word<Target, float, Target::kFloatLanes>>(std::make_integer_sequence<int, kProductSlot>{}),
            product_loops_of<Doubles>(std::make_integer_sequence<int, kProductSlot>{})};
}

}  // namespace
}  // namespace qlockstep
