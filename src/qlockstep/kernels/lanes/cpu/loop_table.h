// The loops that each instruction set supplies. They take plain data, so that no library code is built for one set.
#pragma once

#include <cstddef>
#include <cstdint>

#include "lanes/portable/program.h"

namespace qlockstep::lanes {

constexpr int kMostLanes = 8;
constexpr long long kNoSlot = -1;

// The value of a slot times `scale`, or without a slot `scale` itself.
struct Angle {
    double scale;
    long long slot;
};

// A constant has the place of its entries in `numbers`. The others have the number of an angle a, and are
// diag(1, exp(ia)), exp(-iaX) and exp(-iaY).
struct Factor {
    enum Kind : unsigned { kConstant, kPhase, kAboutX, kAboutY } kind;
    unsigned index;
};

struct Recipes {
    const Factor* factors;
    const Angle* angles;
    std::size_t num_angles;
};

// A qubit in both masks carries Y.
struct Product {
    unsigned x, z;
};

struct Products {
    const Product* each;
    std::size_t size;
};

// Asked now and then, with the number of the step that is next.
struct Stopper {
    bool (*should_stop)(const void* context, unsigned step);
    const void* context;
};

// `count` rows of `width` slots.
struct Sets {
    const double* values;
    std::size_t width;
    unsigned count;
};

struct ShotRange {
    Bits key, first, count;
    Bits* memory;
    // The state before `first_step`, as (re, im) pairs.
    const double* start;
    unsigned first_step;
};

// One weighted sum of products, on its way back through the steps. `adjoints` stands for the program's `numbers`.
struct WayBack {
    const double* adjoints;
    unsigned first_step;
    const Product* products;
    const std::int64_t* members;
    const double* weights;
    std::size_t size;
    // The cosines and sines of the angles, and the derivative by each slot: a number for each state.
    const double *cosines, *sines;
    double* by_slot;
};

// `room` has space for a state in each lane. `turns` has space for a cosine and a sine of each angle in each lane.
struct Loops {
    unsigned lanes;
    // Turns angles into cosines. Both arrays are padded to whole words.
    void (*turn)(double* angles, double* sines, std::size_t count);
    void (*fill_matrices)(const Steps&, const Recipes&, const double* cosines, const double* sines, double* matrices);
    // The state after all steps, as (re, im) pairs at the start of `room`.
    void (*run_one)(const Steps&, double* room, Stopper);
    void (*means_of_one)(double* state, unsigned num_qubits, Products, double* means);
    // The same bits, for a set in each lane.
    void (*means_of_sets)(const Steps&, const Recipes&, Sets, Products, double* room, double* turns, double* means,
                          Stopper);
    bool (*run_shots)(const Steps&, ShotRange, double* room, Stopper);
    // From the state that `run_one` or `means_of_sets` has left, with room for two. Both give the same bits.
    using GoBack = void (*)(const Steps&, const Recipes&, WayBack, const double* state, double* room, Stopper);
    GoBack slopes_of_one, slopes_of_sets;
};

extern const Loops kScalarLoops, kNeonLoops, kAvx2Loops, kAvx512Loops;

}  // namespace qlockstep::lanes
