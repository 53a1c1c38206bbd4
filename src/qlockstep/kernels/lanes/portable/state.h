// Small states in words. The lanes of a word hold one state each, or the lowest qubits of a single state.
#pragma once

#include "lanes/portable/program.h"

namespace qlockstep::lanes {

// The tag keeps the code for one instruction set apart from that for another.
template <class Tag>
struct OneLane {
    static constexpr int kLanes = 1;

    double value;

    static QLOCKSTEP_INLINE OneLane load(const double* from) { return {*from}; }
    QLOCKSTEP_INLINE void store(double* to) const { *to = value; }
    static QLOCKSTEP_INLINE OneLane all(double value) { return {value}; }

    friend QLOCKSTEP_INLINE OneLane operator+(OneLane a, OneLane b) { return {a.value + b.value}; }
    friend QLOCKSTEP_INLINE OneLane operator*(OneLane a, OneLane b) { return {a.value * b.value}; }
    friend QLOCKSTEP_INLINE OneLane operator-(OneLane a) { return {-a.value}; }
    friend QLOCKSTEP_INLINE OneLane fused(OneLane a, OneLane b, OneLane c) {
        return {qlockstep::fused(a.value, b.value, c.value)};
    }
};

// Takes `chosen` in the lanes whose bit is set.
template <class Word>
QLOCKSTEP_INLINE Word where(unsigned lanes, Word chosen, Word other) {
    if constexpr (Word::kLanes == 1) {
        return lanes & 1 ? chosen : other;
    } else {
        return Word::select(Word::lanes_in(lanes), chosen, other);
    }
}

template <class Word>
QLOCKSTEP_INLINE Amplitude<Word> where(unsigned lanes, Amplitude<Word> chosen, Amplitude<Word> other) {
    return {where(lanes, chosen.re, other.re), where(lanes, chosen.im, other.im)};
}

template <class Word>
QLOCKSTEP_INLINE Amplitude<Word> real_amplitude(double value) {
    return {Word::all(value), Word::all(0)};
}

QLOCKSTEP_INLINE unsigned packed(unsigned value, unsigned mask) {
    unsigned result = 0;
    for (unsigned place = 1; mask; mask &= mask - 1, place <<= 1) result |= value & mask & (0 - mask) ? place : 0;
    return result;
}

template <class Visit>
QLOCKSTEP_INLINE void for_each_part(unsigned mask, Visit visit) {
    unsigned part = 0;
    do {
        visit(part);
        part = (part - mask) & mask;
    } while (part);
}

// The lowest `kInnerQubits` of an index number the lanes, and the rest the words. A word of real parts lies `kPitch`
// numbers before its imaginary parts.
template <class WordType, int kInnerQubits = 0, int kPitchOfWords = WordType::kLanes>
struct State {
    using Word = WordType;
    static constexpr int kInner = kInnerQubits, kPitch = kPitchOfWords;
    static constexpr unsigned kInnerMask = (1u << kInner) - 1, kAllLanes = (1u << Word::kLanes) - 1;

    double* data;
    unsigned num_qubits;

    // Where the word of an index starts. Places combine by AND, OR and XOR as their indices do.
    static QLOCKSTEP_INLINE Bits place(unsigned index) { return Bits(index >> kInner) * 2 * kPitch; }

    QLOCKSTEP_INLINE Amplitude<Word> get(Bits word) const {
        return {Word::load(data + word), Word::load(data + word + kPitch)};
    }

    QLOCKSTEP_INLINE void set(Bits word, Amplitude<Word> amplitude) const {
        amplitude.re.store(data + word);
        amplitude.im.store(data + word + kPitch);
    }

    // The places of the words that hold an index with `values` under `fixed`, in ascending order.
    template <class Visit>
    QLOCKSTEP_INLINE void for_each(unsigned fixed, unsigned values, Visit visit) const {
        const Bits free = place(((1u << num_qubits) - 1) & ~fixed), base = place(values & fixed);
        Bits part = 0;
        do {
            visit(part | base);
            part = (part - free) & free;
        } while (part);
    }

    // The lanes of those words that hold such an index.
    static QLOCKSTEP_INLINE unsigned lanes_with(unsigned fixed, unsigned values) {
        unsigned lanes = kAllLanes;
        if (kInner > 0 && fixed & 1) lanes &= values & 1 ? 0xAA : 0x55;
        if (kInner > 1 && fixed & 2) lanes &= values & 2 ? 0xCC : 0x33;
        if (kInner > 2 && fixed & 4) lanes &= values & 4 ? 0xF0 : 0x0F;
        return lanes;
    }

    // Lane i takes the amplitude of lane i ^ inner.
    static QLOCKSTEP_INLINE Amplitude<Word> exchanged(Amplitude<Word> a, unsigned inner) {
        return across<4>(across<2>(across<1>(a, inner), inner), inner);
    }

    QLOCKSTEP_INLINE void start() const {
        for_each(0, 0, [&](Bits word) {
            set(word, where(word ? 0 : lanes_with(kInnerMask, 0), real_amplitude<Word>(1), real_amplitude<Word>(0)));
        });
    }

  private:
    template <unsigned kBit>
    static QLOCKSTEP_INLINE Amplitude<Word> across(Amplitude<Word> a, unsigned inner) {
        if constexpr (kBit <= kInnerMask) {
            if (inner & kBit) return {a.re.template exchanged<kBit>(), a.im.template exchanged<kBit>()};
        }
        return a;
    }
};

}  // namespace qlockstep::lanes
