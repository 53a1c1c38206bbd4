// From a stabilizer circuit to a frame program, which depends on the circuit and the kind of result alone.
#pragma once

#include <span>
#include <stdexcept>
#include <utility>
#include <vector>

#include "frames/portable/step.h"

namespace qlockstep::frames {

// The numbers here are shared with engines/frames/encoding.py, which describes them.
enum class Action : Bits64 {
    kClifford,
    kMeasure,
    kMeasureAndReset,
    kReset,
    kProductPhase,
    kFeedback,
    kPauliNoise,
    kHeraldedNoise,
    kCorrelatedError,
    kElseError,
    kDetector,
    kObservable,
    kRepeat,
    kEnd,
};

constexpr unsigned kValueMask = (1 << 24) - 1;
constexpr unsigned kPauliShift = 24;
constexpr unsigned kJoinsNext = 1 << 26, kConstant = 1 << 27, kRecord = 1 << 28, kNegated = 1 << 29;
constexpr unsigned kSignsShift = 16;

// A Pauli is two bits.
constexpr unsigned kX = 1, kZ = 2, kY = 3;
inline unsigned pauli_of(unsigned target) { return target >> kPauliShift & kY; }
// The parts of a frame that anticommute with a Pauli.
inline unsigned crossed(unsigned pauli) { return (pauli >> 1 | pauli << 1) & kY; }

using Targets = std::span<const unsigned>;

template <class T>
std::span<T> take(std::span<T>& items, std::size_t count) {
    if (count > items.size()) throw std::invalid_argument("instructions have all their targets and arguments");
    return std::exchange(items, items.subspan(count)).first(count);
}

inline Targets take_product(Targets& targets) {
    std::size_t width = 1;
    while (width < targets.size() && targets[width - 1] & kJoinsNext) width++;
    return take(targets, width);
}

struct Instruction {
    Action action;
    Bits64 width, detail, targets, arguments;
};

struct Circuit {
    std::span<const Instruction> instructions;
    Targets targets;
    std::span<const double> arguments;
    unsigned qubits, observables;
};

// What a program gives: its outputs, and its final rows.
enum class Result {
    kMeasurements,  // the flips of the measurements; the frames
    kDetectors,     // the detectors, then the observables; the observables again
};

// For one block of shots, with every turn of a loop counted.
struct Work {
    double steps = 0, batches = 0, rows = 0, random_rows = 0, hits = 0, outputs = 0;
};

struct Program {
    std::vector<Step> steps;
    std::vector<unsigned> operands;
    std::vector<Bits64> tables;
    Layout layout{};
    Work work;

    Code code() const { return {steps.data(), operands.data(), tables.data(), layout}; }
};

// The reader has checked the circuit: look-backs, nesting, and that every qubit and observable is below its count.
Program compile(const Circuit& circuit, Result result);

}  // namespace qlockstep::frames
