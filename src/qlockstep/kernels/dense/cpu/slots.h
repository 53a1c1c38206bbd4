// Addressing and copying of slots, for any word type. tiles/sweep.h describes the layout.
#pragma once

#include "common/word.h"
#include "dense/cpu/loop_table.h"

namespace qlockstep {
namespace {

template <class W>
QLOCKSTEP_INLINE Amplitude<W> load_slot(std::uintptr_t slot) {
    const auto* parts = reinterpret_cast<const typename W::Real*>(slot);
    return {W::load(parts), W::load(parts + W::kLanes)};
}

template <class W>
QLOCKSTEP_INLINE void store_slot(std::uintptr_t slot, Amplitude<W> amplitudes) {
    auto* parts = reinterpret_cast<typename W::Real*>(slot);
    amplitudes.re.store(parts);
    amplitudes.im.store(parts + W::kLanes);
}

template <int kMask, class W>
QLOCKSTEP_INLINE Amplitude<W> exchanged(Amplitude<W> a) {
    return {a.re.template exchanged<kMask>(), a.im.template exchanged<kMask>()};
}

template <class W>
QLOCKSTEP_INLINE Amplitude<W> select(typename W::Flags flags, Amplitude<W> flagged, Amplitude<W> other) {
    return {W::select(flags, flagged.re, other.re), W::select(flags, flagged.im, other.im)};
}

template <class T>
QLOCKSTEP_INLINE T* at_byte(T* base, std::uint64_t offset) {
    return reinterpret_cast<T*>(reinterpret_cast<std::uintptr_t>(base) + offset);
}

// Calls `body(constant)` for the constants 0 to kCount - 1.
template <int kCount, class Body>
QLOCKSTEP_INLINE void for_constants(Body body) {
    [&]<int... kEach>(std::integer_sequence<int, kEach...>) __attribute__((always_inline)) {
        (body(std::integral_constant<int, kEach>{}), ...);
    }(std::make_integer_sequence<int, kCount>{});
}

// Calls `visit(slot, other offset)` for each place of a walk.
template <class Visit>
QLOCKSTEP_INLINE void follow(const Walk& walk, std::uintptr_t slot, Visit visit) {
    std::uint64_t other = 0;
    for (unsigned i = 1, places = 1u << walk.bits; i <= places; i++) {
        visit(slot, other);
        const int level = __builtin_ctz(i);
        slot ^= walk.slot_step[level];
        other ^= walk.other_step[level];
    }
}

// Keeps the cursor in registers while a loop runs.
class Prefetcher {
  public:
    explicit Prefetcher(Prefetch& shared) : shared_(shared), own_(shared) {}
    ~Prefetcher() { shared_ = own_; }

    QLOCKSTEP_INLINE void next() {
        if (!own_.base) return;
        __builtin_prefetch(own_.base + own_.offset, 0, 2);
        own_.offset = (own_.offset - own_.mask) & own_.mask;
        if (!own_.offset) own_.base = nullptr;
    }

  private:
    Prefetch& shared_;
    Prefetch own_;
};

template <class W>
void gather(const Walk& walk, std::uintptr_t first_slot, const typename W::Real* state) {
    follow(walk, first_slot,
           [&](std::uintptr_t slot, std::uint64_t offset) { store_slot(slot, W::load_pairs(at_byte(state, offset))); });
}

// Adding +0 clears the sign of a zero, which depends on the shortcuts that a backend takes.
template <class W>
void scatter(const Walk& walk, std::uintptr_t first_slot, typename W::Real* state, Prefetch& prefetch) {
    // The lines of a tile share few sets of the cache, so most have left it again. Stores would wait for them in turn.
    constexpr unsigned kAhead = 16;
    const unsigned last = (1u << walk.bits) - 1;
    unsigned leading = 0;
    std::uint64_t leading_offset = 0;
    const auto lead = [&]() __attribute__((always_inline)) {
        if (leading == last) return;
        leading_offset ^= walk.other_step[__builtin_ctz(++leading)];
        for (std::size_t line = 0; line < 2 * sizeof(W); line += 64)
            __builtin_prefetch(at_byte(state, leading_offset + line), 1);
    };
    for (unsigned i = 0; i < kAhead; i++) lead();
    Prefetcher prefetcher(prefetch);
    follow(walk, first_slot, [&](std::uintptr_t slot, std::uint64_t offset) {
        lead();
        prefetcher.next();
        const Amplitude<W> a = load_slot<W>(slot);
        W::store_pairs({a.re + W::all(0), a.im + W::all(0)}, at_byte(state, offset));
    });
}

}  // namespace
}  // namespace qlockstep
