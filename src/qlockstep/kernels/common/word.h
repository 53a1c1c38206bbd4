// A SIMD word of real numbers. A target supplies its width and its fused multiply-add; the rest is the compiler's
// vector extension, so that every instruction set shares one description of the lanes.
#pragma once

#include <type_traits>
#include <utility>

#include "common/arithmetic.h"

namespace qlockstep {

template <class Target, class RealType, int kLaneCount>
struct Word {
    using Real = RealType;
    using Integer = std::conditional_t<sizeof(Real) == 4, int, long long>;
    static constexpr int kLanes = kLaneCount;
    static constexpr int kLaneBits = __builtin_ctz(kLanes);
    typedef Real Wide __attribute__((vector_size(sizeof(Real) * kLanes)));
    typedef Integer Flags __attribute__((vector_size(sizeof(Real) * kLanes)));
    // GCC only sizes a vector by a template's parameters if the type of its elements depends on them too.
    typedef std::conditional_t<kLanes != 0, int, void> Pieces __attribute__((vector_size(sizeof(Real) * kLanes)));
    typedef std::conditional_t<kLanes != 0, float, void> Floats __attribute__((vector_size(sizeof(Real) * kLanes)));
    using Lanes = std::make_integer_sequence<int, kLanes>;

    Wide lanes;

    static QLOCKSTEP_INLINE Word load(const Real* from) { return {reinterpret_cast<const InMemory*>(from)->lanes}; }
    QLOCKSTEP_INLINE void store(Real* to) const { reinterpret_cast<InMemory*>(to)->lanes = lanes; }
    static QLOCKSTEP_INLINE Word all(Real value) { return {value - Wide{}}; }

    // Holds the value in a register. GCC would rather load it again for each use, and loads are the scarcer unit.
    QLOCKSTEP_INLINE Word pinned() const {
        Wide held = lanes;
        if constexpr (kLanes > 1) Target::pin(held);
        return {held};
    }

    friend QLOCKSTEP_INLINE Word operator+(Word a, Word b) { return {a.lanes + b.lanes}; }
    friend QLOCKSTEP_INLINE Word operator*(Word a, Word b) { return {a.lanes * b.lanes}; }
    friend QLOCKSTEP_INLINE Word operator-(Word a) { return {-a.lanes}; }
    friend QLOCKSTEP_INLINE Word fused(Word a, Word b, Word c) {
        if constexpr (kLanes == 1) {
            return {Wide{qlockstep::fused(a.lanes[0], b.lanes[0], c.lanes[0])}};
        } else {
            return {Target::fused(a.lanes, b.lanes, c.lanes)};
        }
    }

    // Flags the lanes whose number has `values` under `mask`.
    static QLOCKSTEP_INLINE Flags lanes_with(unsigned mask, unsigned values) {
        return (numbers(Lanes{}) & Integer(mask)) == Integer(values);
    }

    // Flags the lanes whose bit is set.
    static QLOCKSTEP_INLINE Flags lanes_in(unsigned bits) { return ((1 << numbers(Lanes{})) & Integer(bits)) != 0; }

    static QLOCKSTEP_INLINE Word select(Flags flags, Word flagged, Word other) {
        return {flags ? flagged.lanes : other.lanes};
    }

    // Lane i takes the value of lane i ^ kMask.
    template <int kMask>
    QLOCKSTEP_INLINE Word exchanged() const {
        return shuffle<Exchange<kMask>>(*this, *this, Lanes{});
    }

    // The same for a mask that is not a constant. Every instruction set can move pieces of four bytes so.
    static QLOCKSTEP_INLINE Pieces exchange_by(unsigned mask) {
        constexpr int kPerLane = sizeof(Real) / sizeof(int);
        return [&]<int... kPiece>(std::integer_sequence<int, kPiece...>) {
            return Pieces{kPiece...} ^ int(mask * kPerLane);
        }(std::make_integer_sequence<int, kLanes * kPerLane>{});
    }

    QLOCKSTEP_INLINE Word exchanged(Pieces sources) const {
#ifdef __clang__
        return {Wide(__builtin_shufflevector(Floats(lanes), sources))};
#else
        return {Wide(__builtin_shuffle(Floats(lanes), sources))};
#endif
    }

    // Between (re, im) pairs in memory and a word of each part.
    static QLOCKSTEP_INLINE Amplitude<Word> load_pairs(const Real* from) {
        const Word even = every_second_block<0>(from).pinned(), odd = every_second_block<1>(from).pinned();
        return {shuffle<EverySecondInBlock<0>>(even, odd, Lanes{}), shuffle<EverySecondInBlock<1>>(even, odd, Lanes{})};
    }

    static QLOCKSTEP_INLINE void store_pairs(Amplitude<Word> amplitudes, Real* to) {
        const auto [re, im] = amplitudes;
        if constexpr (kMovesBlocks) {
            Target::store_blocks(Floats(shuffle<InterleaveInBlock<0>>(re, im, Lanes{}).lanes), to, to + kLanes);
            Target::store_blocks(Floats(shuffle<InterleaveInBlock<kBlock>>(re, im, Lanes{}).lanes), to + kBlock,
                                 to + kLanes + kBlock);
        } else {
            shuffle<Interleave<0>>(re, im, Lanes{}).store(to);
            shuffle<Interleave<kLanes>>(re, im, Lanes{}).store(to + kLanes);
        }
    }

    // Shuffles are cheapest when they move whole blocks of 16 bytes, or stay inside them.
    static constexpr int kBlock = kLanes == 1 ? 1 : 16 / sizeof(Real);
    // Some CPUs with such words take several cycles to move anything between the blocks.
    static constexpr bool kHasTwoBlocks = kLanes == 2 * kBlock;

  private:
    // A target may load and store the two blocks apart, which spares those moves.
    static constexpr bool kMovesBlocks = kHasTwoBlocks && requires { Target::load_blocks(nullptr, nullptr); };

    struct __attribute__((packed, may_alias)) InMemory {
        Wide lanes;
    };

    template <int kMask>
    struct Exchange {
        static constexpr int source(int lane) { return lane ^ kMask; }
    };
    template <int kFirst>
    struct EverySecondBlock {
        static constexpr int source(int lane) { return (lane / kBlock * 2 + kFirst) * kBlock + lane % kBlock; }
    };
    template <int kFirst>
    struct EverySecondInBlock {
        static constexpr int source(int lane) {
            const int place = lane % kBlock * 2 + kFirst;
            return lane / kBlock * kBlock + place / kBlock * kLanes + place % kBlock;
        }
    };
    template <int kFirst>
    struct Interleave {
        static constexpr int source(int lane) { return (kFirst + lane) / 2 + (kFirst + lane) % 2 * kLanes; }
    };

    template <int kFirst>
    struct InterleaveInBlock {
        static constexpr int source(int lane) {
            return lane / kBlock * kBlock + Interleave<kFirst>::source(lane % kBlock);
        }
    };

    template <int kFirst>
    static QLOCKSTEP_INLINE Word every_second_block(const Real* from) {
        if constexpr (kMovesBlocks) {
            return {Wide(Target::load_blocks(from + kFirst * kBlock, from + kFirst * kBlock + kLanes))};
        } else {
            return shuffle<EverySecondBlock<kFirst>>(load(from), load(from + kLanes), Lanes{});
        }
    }

    template <int... kLane>
    static QLOCKSTEP_INLINE Flags numbers(std::integer_sequence<int, kLane...>) {
        return Flags{kLane...};
    }

    template <class Pattern, int... kLane>
    static QLOCKSTEP_INLINE Word shuffle(Word a, Word b, std::integer_sequence<int, kLane...>) {
#ifdef __clang__
        return {__builtin_shufflevector(a.lanes, b.lanes, Pattern::source(kLane)...)};
#else
        return {__builtin_shuffle(a.lanes, b.lanes, Flags{Pattern::source(kLane)...})};
#endif
    }
};

}  // namespace qlockstep
