// A step as units of work for a warp each: a lane takes a word of a row, a draw, or 128 shots of dense noise.
#pragma once

#include "frames/portable/gates.h"
#include "frames/portable/noise.h"

namespace qlockstep::frames {

constexpr unsigned kLanes = 32;
static_assert(kRowWords % kLanes == 0);

struct AtomicAccess {
    static QLOCKSTEP_INLINE void flip(unsigned* word, unsigned bits) {
        if (bits) atomicXor(word, bits);
    }
    static QLOCKSTEP_INLINE unsigned set(unsigned* word, unsigned bits) { return atomicOr(word, bits); }
};

// Which streams a step draws from.
struct Source {
    Bits64 seed, block, place;

    QLOCKSTEP_INLINE Stream stream(unsigned chunk) const { return Stream(seed, block, place + chunk); }
};

QLOCKSTEP_INLINE unsigned unit_count(const Step& step, bool noisy, bool randomized) {
    if (step.kind < Kind::kRandomize) return step.count;
    if (step.kind >= Kind::kAdvance || !(step.kind == Kind::kRandomize ? randomized : noisy)) return 0;
    if (step.kind == Kind::kRandomize || step.kind == Kind::kDense) {
        return (step.count * kDrawsPerRow + kLanes - 1) / kLanes;
    }
    return step.places;
}

QLOCKSTEP_INLINE void randomize_part(const Code& code, const Step& step, const Rows& rows, const Stream& stream,
                                     unsigned part) {
    const RandomBits random = stream.draw(kCollapseDraws + part);
    const unsigned* operands = code.operands + step.first + Bits64(part / kDrawsPerRow) * step.arity;
    for (unsigned i = 0; i < step.arity; i++) {
        unsigned* words = rows.at(operands[i]) + part % kDrawsPerRow * 4;
        for (unsigned k = 0; k < 4; k++) words[k] ^= word_of(random, k);
    }
}

template <Kind kKind>
QLOCKSTEP_INLINE void apply_hit(const Code& code, const Step& step, const Rows& rows, const Hit<unsigned>& hit) {
    const unsigned* operands = code.operands + step.first + hit.site * step.arity;
    for (unsigned i = 0; i < step.arity; i++) {
        apply_change<kKind, AtomicAccess>(rows.find<true>(operands[i]) + hit.word, i, hit.change<kKind>(i));
    }
}

// Every lane finds the number of hits for itself, which takes no longer than one lane doing it for all.
QLOCKSTEP_INLINE void apply_chunk(const Code& code, const Step& step, const Rows& rows, const Source& source,
                                  unsigned chunk, unsigned lane) {
    const Stream stream = source.stream(chunk);
    const unsigned end = kCountWords + hit_count(code.tables + step.counts, stream.draw(0).low);
    for (unsigned draw = lane; 4 * draw < end; draw += kLanes) {
        const RandomBits random = stream.draw(draw);
        const RandomBits uniforms = step.keeps ? stream.draw(kThinningDraws + draw) : RandomBits{0, 0};
        for (unsigned k = draw ? 0 : kCountWords; k < 4 && 4 * draw + k < end; k++) {
            const Hit<unsigned> hit(step, word_of(random, k));
            if (step.keeps && !is_kept(code, step, hit.site, word_of(uniforms, k))) continue;
            if (step.kind == Kind::kFlip) apply_hit<Kind::kFlip>(code, step, rows, hit);
            if (step.kind == Kind::kDepolarize) apply_hit<Kind::kDepolarize>(code, step, rows, hit);
            if (step.kind == Kind::kErase) apply_hit<Kind::kErase>(code, step, rows, hit);
            if (step.kind == Kind::kExclusive) {
                const Bits64 uniform = source.stream(0).draw(hit.outcome_draw()).low;
                apply_exclusive_hit<AtomicAccess>(rows, code, step, hit.site, hit.word, hit.bit, uniform);
            }
        }
    }
}

QLOCKSTEP_INLINE void run_unit(const Code& code, const Step& step, const Rows& rows, const Source& source,
                               unsigned unit, unsigned lane) {
    if (step.kind < Kind::kRandomize) {
        const unsigned* operands = code.operands + step.first + Bits64(unit) * step.arity;
        for (unsigned word = lane; word < kRowWords; word += kLanes) {
            if (step.kind == Kind::kXor) apply_gate<Kind::kXor, true, unsigned, 1>(rows, operands, 2, word);
            if (step.kind == Kind::kSum) apply_gate<Kind::kSum, true, unsigned, 1>(rows, operands, step.arity, word);
            if (step.kind == Kind::kSwap) apply_gate<Kind::kSwap, false, unsigned, 1>(rows, operands, 2, word);
        }
    } else if (step.kind == Kind::kRandomize || step.kind == Kind::kDense) {
        const unsigned part = unit * kLanes + lane;
        if (part >= step.count * kDrawsPerRow) return;
        if (step.kind == Kind::kRandomize) randomize_part(code, step, rows, source.stream(0), part);
        if (step.kind == Kind::kDense) apply_dense_noise<AtomicAccess>(rows, code, step, source.stream(0), part);
    } else {
        apply_chunk(code, step, rows, source, unit, lane);
    }
}

}  // namespace qlockstep::frames
