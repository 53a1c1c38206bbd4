// A program as the loops of each instruction set see it.
//
// A shot is a few words of bits: first the signs of the rotations, and from a word of their own, the outputs. A fault,
// a coin and an outcome each XOR an effect into them.
#pragma once

#include "frames/portable/noise.h"

namespace qlockstep::near_clifford {

using frames::Bits64, frames::kBlockShots, frames::Stream;

constexpr unsigned kMaxWidth = 40, kMaxTableBits = 6, kMaxLanes = 8;

struct Piece {
    Bits64 bits;
    unsigned word;
};

// Of half the angle. The sine is negated where the shot has this bit.
struct Factor {
    double cosine, sine;
    unsigned bit;
};

// Rotations about one product. In a table of phases, that is Z on the bits `mask` of the table's index.
struct Turn {
    unsigned first_factor, end_factor, mask;
};

enum class Kind { kPhases, kRotate, kMeasure };

// `width` counts the active qubits, those that its phases wake included. A measurement may begin with phases, which
// spares their pass over the amplitudes.
struct Operation {
    Kind kind;
    unsigned width;
    Bits64 x, z;
    unsigned first_turn, end_turn;
    // What the table's index changes by when the bits 0 to b of the amplitude's index flip. For a measurement those
    // are the bits of the pair's number, and `partner` is the change from one of the pair to the other.
    unsigned char strides[kMaxWidth + 1], partner;
};

struct Code {
    const Operation *first, *end;
    const Turn* turns;
    const Factor* factors;
    const unsigned* effect_starts;
    const Piece* pieces;
    // Each measurement has the next effect.
    unsigned first_outcome, sign_words, output_words;
};

// A shot's outcomes follow from a uniform integer below kRange. Each measurement splits the range that is left, and a
// shot whose range has fallen below kLeastRange takes a fresh number.
constexpr double kRange = 0x1p52, kLeastRange = 0x1p40;

// The streams of a block. Those of a fixed number of faults are the frame kernels' own.
constexpr Bits64 kFirstUniforms = 0, kFirstLaw = 1, kFreshUniforms = 1ull << 40;

QLOCKSTEP_INLINE double uniform_of(Bits64 random) { return double(static_cast<long long>(random >> 12)); }

QLOCKSTEP_INLINE double fresh_uniform(Bits64 key, Bits64 block, unsigned shot, unsigned draw) {
    return uniform_of(Stream(key, block, kFreshUniforms | draw).draw(shot).low);
}

// What the lanes met at one measurement. The outcome was 1 from `split` on, which is negative if it was certain.
struct Fork {
    double split[kMaxLanes];
    long long outcome[kMaxLanes], draw[kMaxLanes];
};

// Shots that go through the amplitudes side by side. No lane depends on another.
struct Batch {
    Code code;
    Bits64 key, block;
    unsigned shots[kMaxLanes];
    double uniforms[kMaxLanes];
    Bits64* words[kMaxLanes];
    // For each number of measurements, the postselected outputs that no later one changes. It may be null.
    const Bits64* settled;
    // Aligned room for the state, for another of half the size, and for the words of all lanes.
    void *amplitudes, *spare, *lane_words;
    Fork* forks;
    // It throws to stop the work.
    void (*poll)(void* context);
    void* context;
};

constexpr unsigned kDrawsAtOnce = 64;

struct Loops {
    unsigned lanes;
    // Each returns the measurements that it made, which are all unless every lane has been dropped.
    unsigned (*run_lanes)(const Batch&), (*run_one)(const Batch&);
    // 64 bits at a time from the stream. `first` and `count` are multiples of kDrawsAtOnce.
    void (*draw)(const Stream&, unsigned first, unsigned count, Bits64* out);
    // Exponential variates with this mean.
    void (*to_gaps)(const Bits64* random, unsigned count, double mean, double* out);
};

extern const Loops kScalarLoops, kAvx2Loops, kAvx512Loops, kNeonLoops;

}  // namespace qlockstep::near_clifford
