// How random bits become noise. It is all integer arithmetic, so every backend draws the very same hits.
//
// Rare noise is a Poisson process over (operation, shot): draw how many hits a chunk has, then throw each one
// anywhere. Hits need no logarithm and no order, so SIMD lanes and GPU threads draw them side by side. Two hits may
// land on one spot; compiler/channels.cpp sets the rate at which that gives exactly the channel's law.
#pragma once

#include "common/philox.h"
#include "frames/portable/step.h"

namespace qlockstep::frames {

// A step that draws has at most this many operations.
constexpr unsigned kMaxSites = 4096;
// A chunk has fewer hits than this.
constexpr unsigned kMaxHits = 400;

// Words 0 and 1 of a chunk's stream give the number of hits, and each later word is a hit.
constexpr unsigned kCountWords = 2;
// Draws from here on, in the step's first stream, choose the outcome at each spot.
constexpr unsigned kOutcomeDraws = 1u << 31;
// Draws from here on are those of kRandomize, whose steps are numbered apart.
constexpr unsigned kCollapseDraws = 1u << 30;
// The words from this draw on decide, one for each word of the chunk, which hits are kept.
constexpr unsigned kThinningDraws = 1u << 29;

// 2**32 draws of 128 bits, for one place in the program and one block of shots. Both numbers are below 2**48.
struct Stream {
    Bits64 key, low, high;

    QLOCKSTEP_INLINE Stream(Bits64 seed, Bits64 block, Bits64 place)
        : key(seed), low(place << 32), high(block | place >> 32 << 48) {}
    QLOCKSTEP_INLINE RandomBits draw(unsigned index) const { return philox(key, low | index, high); }
};

QLOCKSTEP_INLINE unsigned word_of(RandomBits bits, unsigned index) {
    return unsigned((index & 2 ? bits.high : bits.low) >> (index & 1) * 32);
}

// A table of counts has a guide, and then the tails. Tail k is 2**64 times the probability of more than k hits, and
// the last is zero. Byte b of the guide is the least count for a uniform number whose top byte is b.
constexpr unsigned kGuideWords = 256 / 8;

QLOCKSTEP_INLINE unsigned hit_count(const Bits64* table, Bits64 uniform) {
    unsigned count = reinterpret_cast<const unsigned char*>(table)[uniform >> 56];
    count += uniform < table[kGuideWords + count];  // nearly always the last, and a branch would be mispredicted
    while (uniform < table[kGuideWords + count]) count++;
    return count;
}

// A random word holds the shot, then four bits for Paulis, then a fraction that scales to the operation. A few
// fractions would favour some operations over others (Lemire, arXiv:1805.10941). They are no hits, and the rate
// allows for them.
constexpr unsigned kFractionBits = 32 - kShotBits - 4;

// `Number` is unsigned, or a SIMD vector of them.
template <class Number>
struct Hit {
    Number site, word;
    Number bit;  // of the shot in its word; 0 if this is no hit

    QLOCKSTEP_INLINE Hit(const Step& step, Number random) : random_(random) {
        const Number scaled = (random >> (32 - kFractionBits)) * step.count;
        const Number lands = ((scaled & ((1u << kFractionBits) - 1)) - step.uneven) >> 31 ^ 1;
        site = scaled >> kFractionBits;
        word = random % kBlockShots / 32;
        bit = lands << random % 32;
    }

    // What a hit of a kind before kExclusive does to one of its operands.
    template <Kind kKind>
    QLOCKSTEP_INLINE Number change(unsigned operand) const {
        if (kKind == Kind::kFlip || (kKind == Kind::kErase && operand == 0)) return bit;
        return bit & (0 - (random_ >> (kShotBits + operand) & 1));
    }

    QLOCKSTEP_INLINE Number outcome_draw() const { return kOutcomeDraws | site << kShotBits | random_ % kBlockShots; }

  private:
    Number random_;
};

// A step whose operations differ in rate draws hits at the highest, and keeps each operation's share of them.
QLOCKSTEP_INLINE bool is_kept(const Code& code, const Step& step, unsigned site, unsigned uniform) {
    return uniform <= code.operands[step.keeps + site];
}

// `Access` has `flip(word, bits)` and `set(word, bits)`, which returns the old word. On a GPU they are atomic.
template <Kind kKind, class Access>
QLOCKSTEP_INLINE void apply_change(unsigned* word, unsigned operand, unsigned change) {
    if (kKind == Kind::kErase && operand == 0) {
        Access::set(word, change);
    } else {
        Access::flip(word, change);
    }
}

// Bit i of an outcome's mask stands for operand 1 + i, and for every 32nd after it.
QLOCKSTEP_INLINE unsigned mask_bit(Bits64 mask, unsigned operand) { return unsigned(mask) >> (operand - 1) % 32 & 1; }

// `uniform` is the low half of the hit's outcome draw. It depends on the spot alone, so it does not matter which of
// two hits there comes first. Thresholds are cumulative.
template <class Access>
QLOCKSTEP_INLINE void apply_exclusive_hit(const Rows& rows, const Code& code, const Step& step, unsigned site,
                                          unsigned word, unsigned bit, Bits64 uniform) {
    const unsigned* operands = code.operands + step.first + site * step.arity;
    if (Access::set(rows.find<true>(operands[0]) + word, bit) & bit) return;
    const Bits64* outcomes = code.tables + step.outcomes;
    unsigned chosen = 0;
    for (unsigned i = 0; i + 1 < step.outcome_count; i++) chosen += uniform >= outcomes[2 * i];
    const Bits64 mask = outcomes[2 * chosen + 1];
    for (unsigned i = 1; i < step.arity; i++) Access::flip(rows.at(operands[i]) + word, bit * mask_bit(mask, i));
}

constexpr Bits64 kCertain = ~0ull;
constexpr unsigned kDrawsPerRow = kBlockShots / 128;

// Keeps each of 128 candidates with probability threshold / 2**64. It compares a uniform number with the threshold
// a bit at a time for all of them, until none is in doubt.
QLOCKSTEP_INLINE RandomBits keep_some(RandomBits candidates, Bits64 threshold, const Stream& stream, unsigned draw) {
    if (threshold == kCertain) return candidates;
    RandomBits kept = {0, 0};
    for (; threshold && (candidates.low | candidates.high); threshold <<= 1) {
        const RandomBits differs = stream.draw(draw++);
        if (threshold >> 63) {
            kept.low |= candidates.low & differs.low;
            kept.high |= candidates.high & differs.high;
        }
        candidates.low &= ~differs.low;
        candidates.high &= ~differs.high;
    }
    return kept;
}

// `part` numbers the step's runs of 128 shots, operation by operation. Each threshold is the probability of its
// outcome if no earlier one has happened.
template <class Access>
QLOCKSTEP_INLINE void apply_dense_noise(const Rows& rows, const Code& code, const Step& step, const Stream& stream,
                                        unsigned part) {
    const unsigned* site = code.operands + step.first + Bits64(part / kDrawsPerRow) * step.arity;
    const unsigned word = part % kDrawsPerRow * 4;
    unsigned* taken = rows.find<true>(site[0]) + word;
    RandomBits open = {~(taken[0] | Bits64(taken[1]) << 32), ~(taken[2] | Bits64(taken[3]) << 32)};
    for (unsigned outcome = 0; outcome < step.outcome_count; outcome++) {
        const Bits64* entry = code.tables + step.outcomes + 2 * outcome;
        const RandomBits hits = keep_some(open, entry[0], stream, (part * 16 + outcome) * 64);
        open = {open.low & ~hits.low, open.high & ~hits.high};
        for (unsigned i = 1; i < step.arity; i++) {
            if (!mask_bit(entry[1], i)) continue;
            for (unsigned k = 0; k < 4; k++) Access::flip(rows.find<true>(site[i]) + word + k, word_of(hits, k));
        }
    }
    for (unsigned k = 0; k < 4; k++) taken[k] = ~word_of(open, k);
}

}  // namespace qlockstep::frames
