// What the runs of flat programs share: the size of a thread's piece of work, the watch for Ctrl-C, and the angles'
// turns.
#pragma once

#include <algorithm>

#include "lanes/cpu/run.h"

namespace qlockstep::lanes {

// Past this many angles, their turns in every lane would leave the cache.
constexpr std::size_t kMaxAnglesSideBySide = 1 << 14;
// In multiply-adds: a step beside its arithmetic, a piece of work for a thread, and an amplitude as a team counts.
constexpr double kStepCost = 100, kPieceCost = 1 << 19, kAmplitudeCost = 8;

inline double cost_of(const Program& program) {
    return program.multiply_adds + kStepCost * double(program.steps.size() + 1);
}

// A whole number of words.
inline std::size_t piece_size(const Program& program, const Loops& loops) {
    return loops.lanes * std::size_t(std::max(kPieceCost / cost_of(program) / loops.lanes, 1.0));
}

struct Watch {
    Worker worker;
    std::size_t steps;

    Stopper stopper() const {
        const auto should_stop = [](const void* context, unsigned step) {
            const auto& [own, size] = *static_cast<const Watch*>(context);
            if (own.done && own.number == 0) *own.done = step / double(size);
            return own.team.should_stop(own.number);
        };
        return {should_stop, this};
    }
};

struct Turned {
    std::size_t padded;
    Room room;

    Turned(const std::vector<Angle>& angles, const double* slots, const Loops& loops)
        : padded((angles.size() / kMostLanes + 1) * kMostLanes), room(2 * padded) {
        double* value = room.data();
        for (const auto [scale, slot] : angles) *value++ = slot == kNoSlot ? scale : scale * slots[slot];
        std::fill(value, sines(), 0.0);
        loops.turn(room.data(), sines(), angles.size());
    }

    double* cosines() const { return room.data(); }
    double* sines() const { return room.data() + padded; }
};

}  // namespace qlockstep::lanes
