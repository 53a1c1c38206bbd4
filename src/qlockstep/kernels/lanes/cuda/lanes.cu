// Flat programs on a GPU: a block for a single state, or a thread for each shot.
#include "common/device.h"
#include "lanes/portable/shots.h"

namespace qlockstep::lanes {

constexpr int kThreads = 256;
// The states of a warp's shots are interleaved, so that it reads them together.
constexpr int kWarp = 32;

struct Device;
using Number = OneLane<Device>;

struct BlockState : State<Number> {
    template <class Visit>
    QLOCKSTEP_INLINE void for_each(unsigned fixed, unsigned values, Visit visit) const {
        for_each_subset(((1u << num_qubits) - 1) & ~fixed, [&](Bits part) { visit(place(part | (values & fixed))); });
    }
};

struct StateArguments {
    Steps program;
    double* state;
};

// `memory` starts as zeros, and so does `has_given_up`.
struct ShotArguments {
    Steps program;
    double* states;
    Bits* memory;
    unsigned* has_given_up;
    Bits key, first, count;
};

QLOCKSTEP_KERNEL(lane_state, StateArguments, kThreads, 1) {
    const BlockState state{{arguments.state, arguments.program.num_qubits}};
    state.for_each(0, 0, [&](Bits word) { state.set(word, real_amplitude<Number>(word == 0)); });
    for (unsigned index = 0; index < arguments.program.size; index++) {
        __syncthreads();
        apply_gate(state, arguments.program, index, 1);
    }
}

QLOCKSTEP_KERNEL(lane_shots, ShotArguments, kThreads, 1) {
    const Steps& program = arguments.program;
    const Bits shot = Bits(blockIdx.x) * blockDim.x + threadIdx.x;
    if (shot >= arguments.count) return;
    double* const own = arguments.states + (2 * kWarp * (shot / kWarp) << program.num_qubits) + shot % kWarp;
    const State<Number, 0, kWarp> state{own, program.num_qubits};
    state.start();
    Shots<State<Number, 0, kWarp>> shots(program, state, arguments.key, arguments.first + shot, 1,
                                         arguments.memory + shot * program.memory_words, 0);
    if (!shots.run([](unsigned) { return false; })) atomicOr(arguments.has_given_up, 1);
}

}  // namespace qlockstep::lanes
