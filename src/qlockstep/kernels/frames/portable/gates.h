// The operations that draw nothing, on one word of each row. A word is a SIMD vector, or 32 bits on a GPU thread.
#pragma once

#include "frames/portable/step.h"

namespace qlockstep::frames {

// Handles words `begin` to `begin + kWords` of one operation. `arity` is the step's; a caller can make it a constant.
template <Kind kKind, bool kRings, class Word, unsigned kWords>
QLOCKSTEP_INLINE void apply_gate(const Rows& rows, const unsigned* operands, unsigned arity, unsigned begin) {
    Word* target = reinterpret_cast<Word*>(rows.find<kRings>(operands[0])) + begin;
    Word old[kWords], result[kWords];
    QLOCKSTEP_UNROLL
    for (unsigned w = 0; w < kWords; w++) {
        old[w] = kKind == Kind::kSum ? Word{} : target[w];
        result[w] = kKind == Kind::kXor ? old[w] : Word{};
    }
    for (unsigned i = 1; i < arity; i++) {
        Word* source = reinterpret_cast<Word*>(rows.find<kRings>(operands[i])) + begin;
        QLOCKSTEP_UNROLL
        for (unsigned w = 0; w < kWords; w++) result[w] ^= source[w];
        // Loads between these stores made a swap four times slower on Zen 4.
        QLOCKSTEP_UNROLL
        for (unsigned w = 0; kKind == Kind::kSwap && w < kWords; w++) source[w] = old[w];
    }
    QLOCKSTEP_UNROLL
    for (unsigned w = 0; w < kWords; w++) target[w] = result[w];
}

}  // namespace qlockstep::frames
