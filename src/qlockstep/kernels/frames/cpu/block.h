// What the code of each instruction set is given: one block of shots to take through a program.
#pragma once

#include <cstddef>
#include <cstdint>

#include "frames/portable/step.h"

namespace qlockstep::frames {

// A row for each shot. Packed rows hold column c in bit c % 8 of byte c / 8; other rows have a byte for each column.
struct Table {
    std::uint8_t* data = nullptr;
    std::size_t stride = 0;
    Bits64 columns = 0;  // later ones are left out
    bool packed = true;
};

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
};

// Told now and then how many steps have run since it was last told. Returns false to abandon the block.
struct Monitor {
    bool (*goes_on)(void* context, unsigned steps);
    void* context;
};

// `rows` has room for the program's rows, and is aligned to 64 bytes.
using RunBlock = void (*)(const Job& job, Bits64 block, unsigned* rows, Monitor monitor);

extern const RunBlock kScalarBlock, kAvx2Block, kAvx512Block, kNeonBlock;

}  // namespace qlockstep::frames
