// What the code of each instruction set is given: one block of shots to take through a program.
#pragma once

#include <cstddef>
#include <cstdint>

#include "frames/portable/faults.h"

namespace qlockstep::frames {

// A row for each shot. Packed rows hold column c in bit c % 8 of byte c / 8; other rows have a byte for each column.
struct Table {
    std::uint8_t* data = nullptr;
    std::size_t stride = 0;
    Bits64 columns = 0;  // later ones are left out
    bool packed = true;
};

QLOCKSTEP_INLINE void flip(const Table& table, std::size_t row, unsigned column) {
    const unsigned shift = table.packed ? 3 : 0;
    table.data[row * table.stride + (column >> shift)] ^= std::uint8_t(1 << (column & ((1 << shift) - 1)));
}

// For packed rows of up to 8 bytes.
QLOCKSTEP_INLINE void add_word(const Table& table, std::size_t row, Bits64 word) {
    for (std::size_t i = 0; i < table.stride; i++) table.data[row * table.stride + i] ^= std::uint8_t(word >> 8 * i);
}

// A packed row that is padded to whole words.
QLOCKSTEP_INLINE std::size_t word_bytes(Bits64 columns) { return (columns + 63) / 64 * 8; }

// Of the 64 numbers from `first` on, those from `begin` to `end`.
QLOCKSTEP_INLINE Bits64 bits_between(unsigned begin, unsigned end, unsigned first) {
    const Bits64 below_end = end <= first ? 0 : end - first < 64 ? (1ull << (end - first)) - 1 : ~0ull;
    return begin <= first ? below_end : begin - first < 64 ? below_end >> (begin - first) << (begin - first) : 0;
}

// An effect on up to four detectors and no observable, which takes no branch to apply. Each flip is the place of a byte
// in a packed row, and below that the byte to XOR in.
struct alignas(16) ShortEffect {
    static constexpr unsigned kTooLong = 1u << 31, kPlaceMask = (1u << 23) - 1;

    unsigned flips[4] = {};
};

// The entries of a tally. Each observable has one, from kFlips on.
enum : unsigned { kKept, kErrors, kFlips };

// Bit i of a byte as byte i of a word.
struct SpreadBits {
    Bits64 of[256] = {};

    constexpr SpreadBits() {
        for (unsigned byte = 1; byte < 256; byte++) of[byte] = of[byte / 2] << 8 | byte % 2;
    }
};
inline constexpr SpreadBits kSpreadBits;

struct Job {
    Code code;
    Bits64 seed, first_shot, shots;
    bool noisy = true;
    bool randomized = true;                   // whether kRandomize steps run
    const std::uint8_t* reference = nullptr;  // packed bits that every shot's outputs are XORed with
    const unsigned* start = nullptr;          // the frame rows of each block in turn, in place of the preamble
    Table outputs, finals;
    // For a program of faults, in place of `code`. The table has a column for each effect.
    FaultCode faults;
    const ShortEffect* short_effects = nullptr;
    Table errors;
    // Or `list_room` numbers for each shot: how many hits it has, and the effects of as many as fit.
    unsigned* lists = nullptr;
    std::size_t list_room = 0;
    // With a tally the shots are counted, and no table is filled. Those in which a detector of the mask fires are
    // dropped.
    Bits64* tally = nullptr;
    const Bits64* postselected = nullptr;
};

// Whether the outputs of faults go past the caches, which saves reading memory that is only to be overwritten.
QLOCKSTEP_INLINE bool is_streamed(const Job& job) {
    return job.outputs.packed && job.shots * job.outputs.stride >= (6 << 20);
}

struct ShotsInBlock {
    unsigned begin, end;
};

QLOCKSTEP_INLINE ShotsInBlock shots_in_block(const Job& job, Bits64 block) {
    const Bits64 first = block * kBlockShots, last = job.first_shot + job.shots;
    return {job.first_shot > first ? unsigned(job.first_shot - first) : 0,
            last - first < kBlockShots ? unsigned(last - first) : kBlockShots};
}

// The lists are those of `Parities`. The inputs are packed, and sweep bits without data are 0.
struct Conversion {
    const unsigned *starts, *inputs;
    Bits64 detectors, shots;
    Table measurements, sweeps, outputs, finals;
};

// Told now and then how many steps have run since it was last told. Returns false to abandon the block.
struct Monitor {
    bool (*goes_on)(void* context, unsigned steps);
    void* context;
};

// `rows` has room for the program's rows, and is aligned to 64 bytes. For faults it starts clear.
using RunBlock = void (*)(const Job& job, Bits64 block, unsigned* rows, Monitor monitor);

struct Loops {
    RunBlock frames, faults;
    // `rows` has room for the inputs, and for 1 + kFlushColumns more.
    void (*convert)(const Conversion& job, Bits64 block, unsigned* rows);
};

extern const Loops kScalarLoops, kAvx2Loops, kAvx512Loops, kNeonLoops;

}  // namespace qlockstep::frames
