// What a gate does to the states of some lanes. The other lanes get the identity's entries, which change no bit.
//
// An amplitude adds its own term first and then its partners', so the order is the same inside a word and across words.
#pragma once

#include "lanes/portable/state.h"

namespace qlockstep::lanes {

template <class Word>
QLOCKSTEP_INLINE Amplitude<Word> plus_product(Amplitude<Word> sum, Amplitude<Word> weight, Amplitude<Word> a) {
    return {fused(-weight.im, a.im, fused(weight.re, a.re, sum.re)),
            fused(weight.im, a.re, fused(weight.re, a.im, sum.im))};
}

template <Action kShape, class Word>
QLOCKSTEP_INLINE Amplitude<Word> mixed(Amplitude<Word> on, Amplitude<Word> own, Amplitude<Word> off,
                                       Amplitude<Word> partner) {
    if constexpr (kShape == Action::kFlip) {
        return partner;
    } else if constexpr (kShape == Action::kReal) {
        return {fused(off.re, partner.re, on.re * own.re), fused(off.re, partner.im, on.re * own.im)};
    } else if constexpr (kShape == Action::kCross) {
        return {fused(-off.im, partner.im, on.re * own.re), fused(off.im, partner.re, on.re * own.im)};
    } else {
        return plus_product(phased(own, on), off, partner);
    }
}

template <Action kShape, bool kExchanges, class State, class Word>
QLOCKSTEP_INLINE void mix_words(const State state, const Step step, const Matrix<Word> m) {
    const Bits outer = State::place(step.targets);
    const unsigned inner = kExchanges ? step.targets & State::kInnerMask : 0;
    state.for_each(step.fixed, step.values, [&](Bits word) {
        const Amplitude<Word> a = state.get(word), b = State::exchanged(state.get(word ^ outer), inner);
        state.set(word, mixed<kShape>(m.at[0], a, m.at[1], b));
        state.set(word ^ outer, State::exchanged(mixed<kShape>(m.at[3], b, m.at[2], a), inner));
    });
}

template <Action kShape, class State, class Word>
QLOCKSTEP_INLINE void mix(const State state, const Step step, Matrix<Word> m, unsigned lanes) {
    const Amplitude<Word> one = real_amplitude<Word>(1), zero = real_amplitude<Word>(0);
    lanes &= State::lanes_with(step.fixed, step.values);
    if constexpr (State::kInner > 0 && kShape != Action::kFlip) {
        if (step.targets <= State::kInnerMask) {
            const unsigned partners = State::lanes_with(step.fixed, step.values ^ step.targets);
            const Amplitude<Word> on = where(lanes, m.at[0], where(partners, m.at[3], one));
            const Amplitude<Word> off = where(lanes, m.at[1], where(partners, m.at[2], zero));
            return state.for_each(step.fixed, step.values, [&](Bits word) {
                const Amplitude<Word> own = state.get(word);
                state.set(word, mixed<kShape>(on, own, off, State::exchanged(own, step.targets)));
            });
        }
    }
    if (lanes != State::kAllLanes) {
        m = {{where(lanes, m.at[0], one), where(lanes, m.at[1], zero), where(lanes, m.at[2], zero),
              where(lanes, m.at[3], one)}};
    }
    if constexpr (State::kInner > 0 && kShape != Action::kFlip) {
        if (step.targets & State::kInnerMask) return mix_words<kShape, true>(state, step, m);
    }
    mix_words<kShape, false>(state, step, m);
}

template <Action kShape, class State, class Word>
QLOCKSTEP_INLINE void mix_and_flip(const State state, Step step, Matrix<Word> m, unsigned lanes) {
    const unsigned outer = step.flipped_by & ~State::kInnerMask;
    if (step.flipped_by & State::kInnerMask) {
        const unsigned flipped = State::lanes_with(step.flipped_by, step.flipped_by);
        m = {{where(flipped, m.at[2], m.at[0]), where(flipped, m.at[3], m.at[1]), where(flipped, m.at[0], m.at[2]),
              where(flipped, m.at[1], m.at[3])}};
    }
    step.fixed |= outer;
    for_each_part(outer, [&](unsigned part) {
        step.values |= part;
        mix<kShape>(state, step, part ? Matrix<Word>{{m.at[2], m.at[3], m.at[0], m.at[1]}} : m, lanes);
    });
}

template <class State, class Word>
QLOCKSTEP_INLINE void scale(const State state, unsigned fixed, unsigned values, const Amplitude<Word> factor) {
    state.for_each(fixed, values, [&](Bits word) { state.set(word, phased(state.get(word), factor)); });
}

template <class State, class Word>
QLOCKSTEP_INLINE void apply_pair(const State state, const Step step, const Matrix<Word>& m, unsigned lanes) {
    const unsigned chosen = lanes & State::lanes_with(step.fixed, step.values);
    switch (step.action) {
        case Action::kPhase:
            return scale(state, step.fixed, step.values, where(chosen, m.at[3], real_amplitude<Word>(1)));
        case Action::kCross:
            return mix<Action::kCross>(state, step, m, lanes);
        case Action::kGeneral:
            return mix_and_flip<Action::kGeneral>(state, step, m, lanes);
        default:
            if (step.action == Action::kFlip && chosen == State::kAllLanes && !(step.targets & State::kInnerMask)) {
                return mix<Action::kFlip>(state, step, m, lanes);
            }
            return mix_and_flip<Action::kReal>(state, step, m, lanes);
    }
}

// The entries of a table or a matrix are in the order of ascending targets.
template <class State>
QLOCKSTEP_NOINLINE void apply_table(const State state, const Step step, const double* entries, unsigned lanes) {
    using Word = typename State::Word;
    const unsigned inner = step.targets & State::kInnerMask, outer = step.targets ^ inner;
    for_each_part(outer, [&](unsigned high) {
        Amplitude<Word> factor = real_amplitude<Word>(1);
        for_each_part(inner, [&](unsigned low) {
            const unsigned own = lanes & State::lanes_with(step.fixed | inner, step.values | low);
            factor = where(own, everywhere<Word>(entries), factor);
            entries += 2;
        });
        scale(state, step.fixed | outer, step.values | high, factor);
    });
}

// Term j of row r is that of column r ^ j.
template <unsigned kSize, bool kExchanges, class State>
QLOCKSTEP_NOINLINE void multiply(const State state, const Step step, const double* entries, unsigned lanes) {
    using Word = typename State::Word;
    const unsigned inner = kExchanges ? step.targets & State::kInnerMask : 0;
    const unsigned rows_in_word = packed(inner, inner) + 1;
    unsigned flips[kSize], filled = 0;
    for_each_part(step.targets, [&](unsigned part) { flips[filled++] = part; });

    Amplitude<Word> weights[kSize][kSize];
    for (unsigned row = 0; row < kSize; row++) {
        const unsigned own = lanes & State::lanes_with(step.fixed | inner, step.values | flips[row]);
        const unsigned first = row & (0 - rows_in_word);
        for (unsigned j = 0; j < kSize; j++) {
            const Amplitude<Word> other = row == first ? real_amplitude<Word>(j == 0) : weights[first][j];
            weights[first][j] = where(own, everywhere<Word>(entries + 2 * (row * kSize + (row ^ j))), other);
        }
    }
    state.for_each(step.fixed | step.targets, step.values, [&](Bits word) {
        Amplitude<Word> inputs[kSize];
        QLOCKSTEP_UNROLL
        for (unsigned j = 0; j < kSize; j++) {
            inputs[j] = State::exchanged(state.get(word | State::place(flips[j])), flips[j] & inner);
        }
        QLOCKSTEP_UNROLL_BY_FOUR
        for (unsigned row = 0; row < kSize; row++) {
            if (row & (rows_in_word - 1)) continue;
            Amplitude<Word> sum = phased(inputs[row], weights[row][0]);
            QLOCKSTEP_UNROLL
            for (unsigned j = 1; j < kSize; j++) sum = plus_product(sum, weights[row][j], inputs[row ^ j]);
            state.set(word | State::place(flips[row]), sum);
        }
    });
}

template <class State>
QLOCKSTEP_INLINE void apply_matrix(const State state, const Step step, const double* entries, unsigned lanes) {
    constexpr bool kHasInner = State::kInner > 0;
    const unsigned size = packed(step.targets, step.targets) + 1;
    if (size == 2) return multiply<2, kHasInner>(state, step, entries, lanes);
    if (size == 8) return multiply<8, kHasInner>(state, step, entries, lanes);
    if (step.targets & State::kInnerMask) return multiply<4, kHasInner>(state, step, entries, lanes);
    multiply<4, false>(state, step, entries, lanes);
}

template <class State>
QLOCKSTEP_INLINE void apply_array(const State state, const Step step, const double* entries, unsigned lanes) {
    step.action == Action::kTable ? apply_table(state, step, entries, lanes)
                                  : apply_matrix(state, step, entries, lanes);
}

// With the same matrix in every lane.
template <class State>
QLOCKSTEP_NOINLINE void apply_gate(const State state, const Steps& program, unsigned index, unsigned lanes) {
    const Step step = program.steps[index];
    if (step.action >= Action::kTable) return apply_array(state, step, program.numbers + step.first, lanes);
    apply_pair(state, step, matrix_everywhere<typename State::Word>(program.matrices + 8ull * index), lanes);
}

}  // namespace qlockstep::lanes
