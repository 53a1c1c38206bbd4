// A Clifford gate acts on frames as an invertible matrix over GF(2). Renaming rows is free, so only XORs count.
#pragma once

#include <array>
#include <vector>

namespace qlockstep::frames {

// Slots 0 to 3 are X and Z of the first qubit, then of the second.
struct XorSequence {
    struct Xor {
        unsigned target, source;
    };
    std::vector<Xor> xors;
    std::array<unsigned, 4> holder;  // after the XORs, the slot that holds the new value of each slot
};

// Bit 4 i + j of `matrix` says that old slot j is a term of new slot i.
XorSequence fewest_xors(unsigned matrix);

}  // namespace qlockstep::frames
