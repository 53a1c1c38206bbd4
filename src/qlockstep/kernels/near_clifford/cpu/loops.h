// The active state of one shot in each lane, so that no Pauli product needs a shuffle.
#pragma once

#include "common/word.h"
#include "frames/cpu/wide_philox.h"
#include "near_clifford/cpu/code.h"
#include "near_clifford/cpu/logarithm.h"

namespace qlockstep::near_clifford {

template <class Target, int kLanes>
class ActiveState {
    using Real = Word<Target, double, kLanes>;
    using Wide = typename Real::Wide;
    using Flags = typename Real::Flags;
    using Bits = typename frames::VectorOf<Bits64, 8 * kLanes>::Type;
    using Number = Amplitude<Real>;

    // From here on, a pass takes long beside a look at the clock.
    static constexpr unsigned kPolledWidth = 14;

  public:
    static unsigned run(const Batch& batch) { return ActiveState(batch).run(); }

  private:
    explicit ActiveState(const Batch& batch)
        : batch_(batch),
          code_(batch.code),
          state_(static_cast<Number*>(batch.amplitudes)),
          words_(static_cast<Bits*>(batch.lane_words)) {}

    unsigned run() {
        const unsigned words = code_.sign_words + code_.output_words;
        for (int lane = 0; lane < kLanes; lane++) {
            uniform_[lane] = batch_.uniforms[lane];
            for (unsigned i = 0; i < words; i++) words_[i][lane] = batch_.words[lane][i];
        }
        state_[0] = {Real::all(1), Real::all(0)};
        unsigned measured = 0;
        for (const Operation* it = code_.first; it != code_.end; it++) {
            if (it->width >= kPolledWidth) batch_.poll(batch_.context);
            if (it->kind == Kind::kPhases) {
                phases(*it);
            } else if (it->kind == Kind::kRotate) {
                has_odd_ys(*it) ? rotate<true>(*it) : rotate<false>(*it);
            } else {
                it->first_turn == it->end_turn ? measure<false>(*it, measured) : measure<true>(*it, measured);
                measured++;
                if (batch_.settled && are_all_dropped(batch_.settled + Bits64(measured) * code_.output_words)) break;
            }
        }
        for (int lane = 0; lane < kLanes; lane++) {
            for (unsigned i = code_.sign_words; i < words; i++) batch_.words[lane][i] = words_[i][lane];
        }
        return measured;
    }

    static QLOCKSTEP_INLINE bool has_odd_ys(const Operation& it) { return __builtin_parityll(it.x & it.z); }
    static QLOCKSTEP_INLINE Bits64 highest(Bits64 mask) { return 1ull << (63 - __builtin_clzll(mask)); }

    static QLOCKSTEP_INLINE bool any(Flags flags) {
        long long found = 0;
        for (int lane = 0; lane < kLanes; lane++) found |= flags[lane];
        return found;
    }

    // The cosine and the sine of half the turn's angle.
    QLOCKSTEP_INLINE Number half_angle(const Turn& turn) const {
        const auto own = [&](const Factor& factor) {
            const Bits sign = words_[factor.bit / 64] >> factor.bit % 64 << 63;
            return Number{Real::all(factor.cosine), {Wide(Bits(Real::all(factor.sine).lanes) ^ sign)}};
        };
        Number product = own(code_.factors[turn.first_factor]);
        for (unsigned i = turn.first_factor + 1; i < turn.end_factor; i++) {
            product = phased(product, own(code_.factors[i]));
        }
        return product;
    }

    QLOCKSTEP_NOINLINE void fill_table(const Operation& it, Number* table) const {
        table[0] = {Real::all(1), Real::all(0)};
        unsigned size = 1;
        for (const Turn* turn = code_.turns + it.first_turn; turn != code_.turns + it.end_turn; turn++) {
            const Number odd = half_angle(*turn), by_parity[] = {{odd.re, -odd.im}, odd};
            if (turn->mask == size) {
                for (unsigned i = 0; i < size; i++) {
                    table[size + i] = phased(table[i], by_parity[1]);
                    table[i] = phased(table[i], by_parity[0]);
                }
                size *= 2;
            } else {
                for (unsigned i = 0; i < size; i++)
                    table[i] = phased(table[i], by_parity[__builtin_parity(i & turn->mask)]);
            }
        }
    }

    void phases(const Operation& it) {
        Number table[1 << kMaxTableBits];
        fill_table(it, table);
        // Downwards, since the qubits that wake repeat the amplitudes below them.
        const Number* const state = state_;
        Number* const out = state_ = static_cast<Number*>(batch_.amplitudes);
        const Bits64 known = (1ull << width_) - 1;
        const unsigned step = it.strides[0];
        unsigned entry = it.strides[it.width - 1];
        for (Bits64 end = 1ull << it.width; end; end -= 2) {
            const Number upper = phased(state[(end - 1) & known], table[entry]);
            const Number lower = phased(state[(end - 2) & known], table[entry ^ step]);
            out[end - 1] = upper, out[end - 2] = lower;
            entry ^= step ^ it.strides[__builtin_ctzll((end - 2) | 1ull << kMaxWidth)];
        }
        width_ = it.width;
    }

    template <bool kHasOddYs>
    void rotate(const Operation& it) {
        const auto [cosine, sine] = half_angle(code_.turns[it.first_turn]);
        const Real sines[] = {sine, -sine}, c = cosine;
        Number* const state = state_;
        const Bits64 x = it.x, z = it.z;
        for (Bits64 pair = 0, end = 1ull << (it.width - 1), above = 0 - highest(x); pair < end; pair++) {
            const Bits64 index = pair + (pair & above);
            const Number a = state[index], b = state[index ^ x];
            const Real s = sines[__builtin_parityll(index & z)];
            if constexpr (kHasOddYs) {
                state[index] = {fused(-s, b.re, c * a.re), fused(-s, b.im, c * a.im)};
                state[index ^ x] = {fused(s, a.re, c * b.re), fused(s, a.im, c * b.im)};
            } else {
                state[index] = {fused(s, b.im, c * a.re), fused(-s, b.re, c * a.im)};
                state[index ^ x] = {fused(s, a.im, c * b.re), fused(-s, a.re, c * b.im)};
            }
        }
    }

    // The weights of both outcomes are sums of squares, so an impossible one has the square of a rounding error.
    struct Weights {
        Real sums[4] = {};

        QLOCKSTEP_INLINE void add(Number zero, Number one) {
            sums[0] = fused(zero.re, zero.re, sums[0]), sums[1] = fused(zero.im, zero.im, sums[1]);
            sums[2] = fused(one.re, one.re, sums[2]), sums[3] = fused(one.im, one.im, sums[3]);
        }
    };

    struct Choice {
        Flags is_one;
        Real scale;
    };

    template <bool kHasPhases>
    void measure(const Operation& it, unsigned number) {
        if (!it.x) return measure<kHasPhases, true, false>(it, number);
        has_odd_ys(it) ? measure<kHasPhases, false, true>(it, number) : measure<kHasPhases, false, false>(it, number);
    }

    // Two amplitudes become one. For a diagonal product one of them has each outcome, and otherwise their sum and
    // their difference do.
    template <bool kHasPhases, bool kIsDiagonal, bool kHasOddYs>
    void measure(const Operation& it, unsigned number) {
        Number table[kHasPhases ? 1 << kMaxTableBits : 1];
        if constexpr (kHasPhases) fill_table(it, table);
        const Number* const state = state_;
        const Bits64 z = it.z, known = (1ull << width_) - 1, pivot = highest(kIsDiagonal ? z : it.x);
        const Bits64 other = kIsDiagonal ? pivot : it.x, partner = it.partner, pairs = 1ull << (it.width - 1);
        const auto for_each_pair = [&](auto visit) {
            for (Bits64 pair = 0, entry = 0; pair < pairs; entry ^= it.strides[__builtin_ctzll(++pair)]) {
                const Bits64 index = pair + (pair & (0 - pivot)), is_odd = __builtin_parityll(index & z);
                const Bits64 swapped = kIsDiagonal ? 0 - is_odd : 0;
                const Bits64 first = index ^ (other & swapped), first_entry = entry ^ (partner & swapped);
                Number a = state[first & known], b = state[(first ^ other) & known];
                if constexpr (kHasPhases)
                    a = phased(a, table[first_entry]), b = phased(b, table[first_entry ^ partner]);
                visit(a, kHasOddYs ? Number{-b.im, b.re} : b, is_odd, pair);
            }
        };
        const auto combined = [](Number a, Number b, Real factor) {
            return Number{fused(factor, b.re, a.re), fused(factor, b.im, a.im)};
        };

        const Real signs[] = {Real::all(1), Real::all(-1)};
        Weights weights;
        for_each_pair([&](Number a, Number b, Bits64 is_odd, Bits64) {
            if constexpr (kIsDiagonal) return weights.add(a, b);
            weights.add(combined(a, b, signs[is_odd]), combined(a, b, -signs[is_odd]));
        });
        const Choice choice = choose(weights, number);

        // Amplitudes that waking qubits repeat are read twice, and must not be overwritten.
        if (it.width > width_) state_ = static_cast<Number*>(state == batch_.spare ? batch_.amplitudes : batch_.spare);
        Number* const out = state_;
        const Real scale = choice.scale, even = Real::select(choice.is_one, -scale, scale), factors[] = {even, -even};
        for_each_pair([&, is_one = choice.is_one](Number a, Number b, Bits64 is_odd, Bits64 pair) {
            if constexpr (kIsDiagonal) {
                out[pair] = {Real::select(is_one, b.re, a.re) * scale, Real::select(is_one, b.im, a.im) * scale};
            } else {
                out[pair] = combined({a.re * scale, a.im * scale}, b, factors[is_odd]);
            }
        });
        width_ = it.width - 1;
    }

    // The range is held in integers, which doubles add exactly.
    QLOCKSTEP_INLINE Choice choose(const Weights& weights, unsigned number) {
        Fork& fork = batch_.forks[number];
        const Wide zero = (weights.sums[0] + weights.sums[1]).lanes, one = (weights.sums[2] + weights.sums[3]).lanes;
        const Wide part = (zero / (zero + one) * range_ + kRange) - kRange, split = low_ + part;
        const Flags is_one = uniform_ >= split;
        const Wide noted = ((part == 0) | (part == range_)) ? Real::all(-1).lanes : split;
        __builtin_memcpy(fork.split, &noted, sizeof(noted));
        __builtin_memcpy(fork.outcome, &is_one, sizeof(is_one));
        __builtin_memcpy(fork.draw, &draw_, sizeof(draw_));
        low_ = is_one ? split : low_;
        range_ = is_one ? range_ - part : part;
        if (any(range_ < kLeastRange)) refresh();
        const unsigned* const effect = code_.effect_starts + code_.first_outcome + number;
        for (unsigned i = effect[0]; i < effect[1]; i++) {
            words_[code_.pieces[i].word] ^= Bits(is_one) & code_.pieces[i].bits;
        }
        // Only ratios matter, so a power of two that brings the norm near 1 will do.
        return {is_one, {Wide((1534 - (Bits(is_one ? one : zero) >> 53)) << 52)}};
    }

    QLOCKSTEP_NOINLINE void refresh() {
        for (int lane = 0; lane < kLanes; lane++) {
            if (range_[lane] >= kLeastRange) continue;
            draw_[lane] += 1;
            uniform_[lane] = fresh_uniform(batch_.key, batch_.block, batch_.shots[lane], unsigned(draw_[lane]));
            low_[lane] = 0, range_[lane] = kRange;
        }
    }

    bool are_all_dropped(const Bits64* settled) const {
        Bits fired{};
        for (unsigned i = 0; i < code_.output_words; i++) fired |= words_[code_.sign_words + i] & settled[i];
        return !any(Flags(fired == 0));
    }

    const Batch& batch_;
    const Code code_;
    Number* state_;
    Bits* const words_;
    unsigned width_ = 0;
    Wide uniform_{}, low_{}, range_ = Real::all(kRange).lanes;
    Flags draw_{};
};

template <class Target>
struct TargetLoops {
    static void draw(const Stream& stream, unsigned first, unsigned count, Bits64* out) {
        using Philox = frames::WidePhilox<Target>;
        constexpr unsigned kWords = 4, kAtOnce = 2 * kWords * Philox::kDraws;
        const Philox philox(stream.key);
        for (unsigned done = 0; done < count; done += kAtOnce) {
            philox.template draw_from<kWords>(stream, (first + done) / 2, reinterpret_cast<unsigned*>(out + done));
        }
    }

    static void to_gaps(const Bits64* __restrict random, unsigned count, double mean, double* __restrict out) {
        for (Bits64 i = 0; i < count; i++) {
            const double from_one_to_two = __builtin_bit_cast(double, random[i] >> 12 | 0x3FF0000000000000);
            out[i] = logarithm(from_one_to_two - (1 - 0x1p-53)) * -mean;
        }
    }

    static constexpr Loops table() {
        return {Target::kLanes, ActiveState<Target, Target::kLanes>::run, ActiveState<Target, 1>::run, draw, to_gaps};
    }
};

}  // namespace qlockstep::near_clifford
