// The steps that draw random numbers.
#pragma once

#include "frames/cpu/lanes.h"

namespace qlockstep::frames {

struct PlainAccess {
    static QLOCKSTEP_INLINE void flip(unsigned* word, unsigned bits) { *word ^= bits; }
    static QLOCKSTEP_INLINE unsigned set(unsigned* word, unsigned bits) {
        const unsigned old = *word;
        *word = old | bits;
        return old;
    }
};

template <class Target>
class Draws {
    using Simd = Lanes<Target>;
    using Word = typename Simd::Word;

  public:
    Draws(const Code& code, Bits64 seed, Bits64 block) : code_(code), seed_(seed), block_(block) {}

    void randomize(const Step& step, const Rows& rows, Bits64 place) const {
        const Stream stream(seed_, block_, place);
        const unsigned* operands = code_.operands + step.first;
        for (unsigned operation = 0; operation < step.count; operation++) {
            Word random[Simd::kPerRow];
            Simd::template draw_from<Simd::kPerRow / 2>(stream, operation * kDrawsPerRow, random);
            for (unsigned i = 0; i < step.arity; i++) {
                Word* row = reinterpret_cast<Word*>(rows.at(*operands++));
                for (unsigned w = 0; w < Simd::kPerRow; w++) row[w] ^= random[w];
            }
        }
    }

    void add_noise(const Step& step, const Rows& rows, Bits64 place) {
        if (step.kind == Kind::kDense) {
            const Stream stream(seed_, block_, place);
            for (unsigned part = 0; part < step.count * kDrawsPerRow; part++) {
                apply_dense_noise<PlainAccess>(rows, code_, step, stream, part);
            }
            return;
        }
        for (unsigned chunk = 0; chunk < step.places; chunk++) {
            const unsigned count = draw_hits(step, Stream(seed_, block_, place + chunk));
            if (step.kind == Kind::kDepolarize) {
                step.arity == 2 ? apply<Kind::kDepolarize, false, 2>(step, rows, count)
                                : apply<Kind::kDepolarize, false, 4>(step, rows, count);
            } else if (step.kind == Kind::kFlip && step.arity == 1) {
                step.uses_rings ? apply<Kind::kFlip, true, 1>(step, rows, count)
                                : apply<Kind::kFlip, false, 1>(step, rows, count);
            } else if (step.kind == Kind::kFlip) {
                apply<Kind::kFlip, false, 0>(step, rows, count);
            } else if (step.kind == Kind::kErase) {
                apply<Kind::kErase, true, 3>(step, rows, count);
            } else {
                apply_exclusive(step, rows, count, Stream(seed_, block_, place));
            }
        }
    }

  private:
    static constexpr unsigned kAtOnce = 2, kDrawsAtOnce = kAtOnce * Simd::kDraws;

    const unsigned* hits() const { return reinterpret_cast<const unsigned*>(words_) + kCountWords; }

    QLOCKSTEP_INLINE unsigned draw_hits(const Step& step, const Stream& stream) {
        Simd::template draw_from<kAtOnce>(stream, 0, words_);
        const unsigned count = hit_count(step, code_.tables, words_[0][0]);
        for (unsigned first = kDrawsAtOnce; 4 * first < kCountWords + count; first += kDrawsAtOnce) {
            Simd::template draw_from<kAtOnce>(stream, first, words_ + first * 16 / Simd::kBytes);
        }
        return count;
    }

    // An arity of 0 stands for any. The arguments are copies, which the stores cannot alias.
    template <Kind kKind, bool kRings, unsigned kArity>
    QLOCKSTEP_INLINE void apply(const Step step, const Rows rows, unsigned count) const {
        const unsigned *operands = code_.operands + step.first, *words = hits();
        for (unsigned i = 0; i < count; i++) {
            const Hit hit(step, words[i]);
            if (!hit.lands) [[unlikely]]
                continue;
            apply_hit<kKind, kRings, PlainAccess>(rows, operands, kArity ? kArity : step.arity, hit);
        }
    }

    void apply_exclusive(const Step step, const Rows rows, unsigned count, const Stream& stream) const {
        const Code code = code_;
        const Word order = Simd::draw_order();
        for (unsigned first = 0; first < count; first += kDrawsAtOnce) {
            const unsigned* words = hits() + first;
            const unsigned last = count - first < kDrawsAtOnce ? count - first - 1 : kDrawsAtOnce - 1;
            Word indices[kAtOnce], uniforms[2 * kAtOnce];
            QLOCKSTEP_UNROLL
            for (unsigned i = 0; i < kDrawsAtOnce; i++) {
                const unsigned hit = i / Simd::kDraws * Simd::kDraws + unsigned(order[i % Simd::kDraws]);
                indices[i / Simd::kDraws][i % Simd::kDraws] = Hit(step, words[hit < last ? hit : last]).outcome_draw();
            }
            Simd::template draw<kAtOnce>(stream, indices, uniforms);
            for (unsigned i = 0; i <= last; i++) {
                const Hit hit(step, words[i]);
                const Bits64 uniform = reinterpret_cast<const Bits64*>(uniforms)[2 * i];
                if (hit.lands) apply_exclusive_hit<PlainAccess>(rows, code, step, hit, uniform);
            }
        }
    }

    const Code& code_;
    const Bits64 seed_, block_;
    Word words_[(kCountWords + kMaxHits) * 4 / Simd::kBytes];
};

}  // namespace qlockstep::frames
