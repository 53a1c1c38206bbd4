// The steps that draw random numbers.
#pragma once

#include <cstring>

#include "frames/cpu/lookahead.h"
#include "frames/cpu/wide_philox.h"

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
    using Numbers = typename Simd::Numbers;
    using Philox = WidePhilox<Target>;

  public:
    Draws(const Code& code, Bits64 seed, Bits64 block) : code_(code), seed_(seed), block_(block), philox_(seed) {}

    void randomize(const Step& step, const Rows& rows, Bits64 place) const {
        const Stream stream(seed_, block_, place);
        const unsigned* operands = code_.operands + step.first;
        for (unsigned operation = 0; operation < step.count; operation++) {
            Word random[Simd::kPerRow];
            philox_.template draw_from<Simd::kPerRow / 2>(stream, kCollapseDraws + operation * kDrawsPerRow,
                                                          reinterpret_cast<unsigned*>(random));
            for (unsigned i = 0; i < step.arity; i++) {
                Word* row = reinterpret_cast<Word*>(rows.at(*operands++));
                for (unsigned w = 0; w < Simd::kPerRow; w++) row[w] ^= random[w];
            }
        }
    }

    void add_noise(const Step& step, const Rows& rows, Bits64 place, Lookahead<Target>& lookahead) {
        if (step.kind == Kind::kDense) {
            const Stream stream(seed_, block_, place);
            for (unsigned part = 0; part < step.count * kDrawsPerRow; part++) {
                apply_dense_noise<PlainAccess>(rows, code_, step, stream, part);
            }
            return;
        }
        for (unsigned chunk = 0; chunk < step.places; chunk++) {
            lookahead.fetch(step.count < kLinesPerChunk ? step.count : kLinesPerChunk);
            unsigned count = draw_hits(step, place + chunk);
            if (step.keeps) count = thin(step, Stream(seed_, block_, place + chunk), count);
            if (!count) continue;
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
    static constexpr unsigned kLanes = Simd::kBytes / 4;
    static constexpr unsigned kLinesPerChunk = 32;
    // The first draws of a stream are made ahead, for many places at once. A step with few hits needs no others,
    // and any step knows its count without waiting for ten rounds.
    static constexpr unsigned kHeadDraws = 2, kHeadWords = 4 * kHeadDraws, kHeads = 16;
    static constexpr unsigned kRoom = (kCountWords + kMaxHits + 12 * Philox::kDraws + 15) / 16 * 16;

    [[gnu::noinline]] void draw_heads(Bits64 first_place) {
        const Stream stream(seed_, block_, first_place);
        for (unsigned first = 0; first < kHeads * kHeadDraws; first += 2 * Philox::kDraws) {
            Word low[2];
            QLOCKSTEP_UNROLL
            for (unsigned i = 0; i < 2; i++) {
                const Word number = Philox::order() + (first + i * Philox::kDraws);
                low[i] = stream.low + (number / kHeadDraws << 32) + number % kHeadDraws;
            }
            philox_.template draw<2>(low, stream.high, heads_ + 4 * first);
        }
        first_head_ = first_place;
    }

    [[gnu::noinline]] void draw_rest(const Stream& stream, unsigned words) {
        unsigned first = kHeadDraws;
        for (; 4 * (first + 2 * Philox::kDraws) < words; first += 3 * Philox::kDraws) {
            philox_.template draw_from<3>(stream, first, words_ + 4 * first);
        }
        if (4 * first < words) philox_.template draw_from<2>(stream, first, words_ + 4 * first);
    }

    // Fills `words_` with the start of a chunk's stream.
    QLOCKSTEP_INLINE unsigned draw_hits(const Step& step, Bits64 place) {
        if (place - place % kHeads != first_head_) draw_heads(place - place % kHeads);
        const unsigned* head = heads_ + place % kHeads * kHeadWords;
        const unsigned count = hit_count(code_.tables + step.counts, *reinterpret_cast<const Bits64*>(head));
        using Head = typename VectorOf<unsigned, 4 * kHeadWords>::Type;
        *reinterpret_cast<Head*>(words_) = *reinterpret_cast<const Head*>(head);
        if (kCountWords + count > kHeadWords) draw_rest(Stream(seed_, block_, place), kCountWords + count);
        return count;
    }

    // Leaves only the hits that are kept in `words_`.
    [[gnu::noinline]] unsigned thin(const Step step, const Stream& stream, unsigned count) {
        const unsigned end = kCountWords + count;
        unsigned* const uniforms = offsets_;
        for (unsigned first = 0; 4 * first < end; first += 2 * Philox::kDraws) {
            philox_.template draw_from<2>(stream, kThinningDraws + first, uniforms + 4 * first);
        }
        const Code code = code_;
        unsigned kept = kCountWords;
        for (unsigned hit = kCountWords; hit < end; hit++) {
            const unsigned random = words_[kept] = words_[hit];
            kept += is_kept(code, step, Hit<unsigned>(step, random).site, uniforms[hit]);
        }
        return kept - kCountWords;
    }

    static QLOCKSTEP_INLINE Numbers& lanes_at(unsigned* numbers) { return *reinterpret_cast<Numbers*>(numbers); }

    // Decodes the hits in SIMD words, and then applies them without a branch. An arity of 0 stands for any.
    // The arguments are copies, which the stores cannot alias.
    template <Kind kKind, bool kRings, unsigned kArity>
    [[gnu::noinline]] void apply(const Step step, const Rows rows, unsigned count) {
        constexpr unsigned kChanges = kKind == Kind::kFlip ? 1 : kArity;
        const unsigned arity = kArity ? kArity : step.arity, end = kCountWords + count;
        for (unsigned first = 0; first < end; first += kLanes) {
            const Hit<Numbers> hit(step, lanes_at(words_ + first));
            lanes_at(sites_ + first) = hit.site * arity;
            lanes_at(offsets_ + first) = hit.word;
            QLOCKSTEP_UNROLL
            for (unsigned i = 0; i < kChanges; i++) lanes_at(changes_[i] + first) = hit.template change<kKind>(i);
        }
        const unsigned* operands = code_.operands + step.first;
        for (std::size_t hit = kCountWords; hit < end; hit++) {
            const unsigned* site = operands + sites_[hit];
            Rows shifted = rows;
            shifted.words += offsets_[hit];
            QLOCKSTEP_UNROLL_BY_FOUR
            for (unsigned i = 0; i < arity; i++) {
                apply_change<kKind, PlainAccess>(shifted.find<kRings>(site[i]), i, changes_[i % kChanges][hit]);
            }
        }
    }

    [[gnu::noinline]] void apply_exclusive(const Step step, const Rows rows, unsigned count, const Stream& stream) {
        const Code code = code_;
        const unsigned end = kCountWords + count;
        for (unsigned first = 0; first < end; first += kLanes) {
            const Hit<Numbers> hit(step, lanes_at(words_ + first));
            lanes_at(sites_ + first) = hit.site;
            lanes_at(offsets_ + first) = hit.word;
            lanes_at(changes_[0] + first) = hit.bit;
            // Each 64-bit lane holds the indices of two neighbours.
            const Word pairs = Word(hit.outcome_draw());
            const Word low[2] = {stream.low | (pairs & 0xFFFFFFFFu), stream.low | pairs >> 32};
            Word draws[4];
            philox_.template draw<2>(low, stream.high, reinterpret_cast<unsigned*>(draws));
            QLOCKSTEP_UNROLL
            for (unsigned lane = 0; lane < kLanes; lane++) {
                const unsigned written = lane % 2 * Philox::kDraws + unsigned(Philox::order()[lane / 2]);
                uniforms_[first + lane] = reinterpret_cast<const Bits64*>(draws)[2 * written];
            }
        }
        for (unsigned hit = kCountWords; hit < end; hit++) {
            apply_exclusive_hit<PlainAccess>(rows, code, step, sites_[hit], offsets_[hit], changes_[0][hit],
                                             uniforms_[hit]);
        }
    }

    const Code& code_;
    const Bits64 seed_, block_;
    Philox philox_;
    Bits64 first_head_ = 1;  // which is never a multiple of kHeads
    alignas(64) unsigned heads_[kHeads * kHeadWords];
    alignas(64) unsigned words_[kRoom] = {};
    alignas(64) unsigned sites_[kRoom], offsets_[kRoom], changes_[4][kRoom];
    Bits64 uniforms_[kRoom];
};

}  // namespace qlockstep::frames
