// A flat program for a small state. Its steps follow from the kinds of the gates, and never from their angles.
#pragma once

#include "common/arithmetic.h"

namespace qlockstep::lanes {

using Bits = unsigned long long;

constexpr int kMaxQubits = 16;
constexpr int kMaxMatrixQubits = 3;

enum class Action : unsigned {
    // Gates whose 2x2 matrix is a product of factors. A phase uses its last entry alone. A cross has a real diagonal
    // and an imaginary rest.
    kPhase,
    kFlip,
    kReal,
    kCross,
    kGeneral,
    // Gates with entries in `numbers`.
    kTable,
    kMatrix,
    // Steps of a shot. shots.h says what each finds in `code`.
    kMeasure,
    kClear,
    kSample,
    kCopy,
    kPaulis,
    kOperators,
    kMisread,
    kStore,
    kBranch,
    kTurn,
};

// A gate acts where the index has `values` under `fixed`: its controls hold, and qubits that are still 0 are 0. For a
// 2x2 matrix that picks the first amplitude of each pair, whose partner differs in all `targets`. The highest of them
// is fixed. `first` and `count` are a range of the factors, or places in `numbers` and in `code`.
// Where the qubit `flipped_by` is 1, the rows of the matrix change places, which makes a CX after it free.
struct Step {
    Action action;
    unsigned fixed, values, targets, first, count, flipped_by = 0;
};

struct Steps {
    const Step* steps;
    const double* numbers;
    const long long* code;
    // Eight numbers for each step: its 2x2 matrix under one set of angles.
    const double* matrices;
    unsigned size, num_qubits, memory_words;
};

// Row by row.
template <class Word>
struct Matrix {
    Amplitude<Word> at[4];
};

template <class Word>
QLOCKSTEP_INLINE Amplitude<Word> everywhere(const double* parts) {
    return {Word::all(parts[0]), Word::all(parts[1])};
}

template <class Word>
QLOCKSTEP_INLINE Matrix<Word> matrix_everywhere(const double* parts) {
    return {{everywhere<Word>(parts), everywhere<Word>(parts + 2), everywhere<Word>(parts + 4),
             everywhere<Word>(parts + 6)}};
}

}  // namespace qlockstep::lanes
