// Plain descriptions of the loops over one tile, for every backend.
//
// A tile is copied into a buffer of slots. A slot is a word of real parts and then a word of imaginary parts; the
// lowest qubits number the lanes. Each other qubit of the tile has a column, and a slot's address is the XOR of the
// columns of its qubits that are 1. X and CX on those qubits only change the columns, and move nothing.
#pragma once

#include "common/portable.h"

namespace qlockstep {

constexpr int kMaxTileBits = 20;
constexpr int kGroupBits = 3;
constexpr int kSpareColumns = 2, kRealSpareColumns = 3;
constexpr int kMaxLaneBits = 4;
constexpr int kMaxMatrixBits = 12, kMaxRealMatrixBits = 4;

// Enough for the widest word and a group of slots.
constexpr int kMinTileBits = kMaxLaneBits + kGroupBits;

enum class SweepKind : unsigned char {
    kRelabel,  // a flip that only moves the buffer's origin
    kRotate,   // groups of slots: a table, then rotations of lane qubits, then of the first columns
    kPhase,    // single slots: a table
    kFlip,
    kSmallMatrix,  // the table has a word for each weight
    kMatrix,       // the same, but numbers if no target is a lane qubit
    kRealMatrix,   // on words, not slots: the choice of part has a column too. The table starts with `RealTerms`
    kPauliRotate,  // as kRotate, but a rotation may flip lanes and a column at once, and looks its tangent up
};

// The terms of a real matrix that are not 0 in every lane. Their weights follow it, in the same order.
struct QLOCKSTEP_MAY_ALIAS RealTerms {
    alignas(64) unsigned short ends[1 << kMaxRealMatrixBits];  // for each word of the result
    unsigned char inputs[1 << 2 * kMaxRealMatrixBits];
};

enum class Table : unsigned char { kNone, kNumbers, kWords };

// Visits 2^bits places in counting order. Before visit i, the offsets are XORed with step[trailing zeros of i].
struct Walk {
    int bits;
    unsigned slot_step[kMaxTileBits + 1];
    unsigned long long other_step[kMaxTileBits + 1];  // the byte offset in a table, or in the state
};

// A Pauli rotation has a word of signed tangents for each value of its parities. The bits of that value, its choice,
// are linear in the index. So they travel in the upper half of a walk's other offset, this many for each seat.
constexpr int kChoiceBits = 4, kSeats = kGroupBits + kMaxLaneBits;

struct SeatedRotation {
    unsigned short first_word;  // among the sweep's tangents
    unsigned char lane_mask;
    unsigned char partner_choice;  // what flipping its column does to its choice
};

template <class Real>
struct Sweep {
    SweepKind kind;
    Table table;
    Walk walk;
    unsigned columns[kMaxMatrixBits];  // of the qubits whose slots are loaded together
    int num_columns;                   // those that are targets
    unsigned spare_columns[kRealSpareColumns];
    unsigned lane_targets;
    unsigned lane_controls, lane_control_values;
    Real lane_tangents[kMaxLaneBits], tangents[kGroupBits];
    SeatedRotation rotations[kSeats];  // first those of the columns, and from kGroupBits on those inside a word
    int num_in_lanes;
};

}  // namespace qlockstep
