// From a trace to a program, which depends on the circuit and the kind of outputs alone.
#pragma once

#include "near_clifford/compiler/trace.h"
#include "near_clifford/cpu/code.h"

namespace qlockstep::near_clifford {

// Sites with the same probabilities. All of them in all shots of a block are one row of trials.
struct Law {
    double probability, mean_gap;
    bool is_noise, is_even;
    unsigned sites = 0;
    // Outcome i is taken if 64 random bits reach the first i of these, and no more.
    std::vector<Bits64> thresholds;
    // By site and outcome.
    std::vector<unsigned> effects;
};

struct Program {
    // If the peak is above kMaxWidth, nothing after `is_peak_exact` is filled in. The rotation is one of the trace's.
    unsigned peak = 0, peak_rotation = 0;
    bool is_peak_exact = true;

    unsigned outputs = 0, observables = 0, measurements = 0, sign_words = 0, output_words = 0;
    // For one shot: the amplitudes that it passes over, and its mean number of faults and coins that are 1.
    double work = 0, hits = 0;
    std::vector<Operation> operations;
    std::vector<Turn> turns;
    std::vector<Factor> factors;
    // The effects of the trace keep their numbers.
    std::vector<unsigned> effect_starts{0};
    std::vector<Piece> pieces;
    // If a shot has at most kMostShortWords, each effect again, as all of them.
    std::vector<Bits64> short_effects;
    std::vector<Law> laws;
    std::shared_ptr<const frames::Sites> sites;

    // For each output: its value if nothing flips it, whether a coin does, and after how many measurements none can.
    Row constants, has_coin;
    std::vector<unsigned> settled_after;

    static constexpr unsigned kMostShortWords = 4;

    unsigned shot_words() const {
        const unsigned words = sign_words + output_words;
        return words <= 2 ? 2 : std::max(words, kMostShortWords);
    }

    Code code() const {
        return {operations.data(),
                operations.data() + operations.size(),
                turns.data(),
                factors.data(),
                effect_starts.data(),
                pieces.data(),
                unsigned(sites->effects.size()),
                sign_words,
                output_words};
    }
};

Program compile(const Trace& trace, const Poll& poll);

}  // namespace qlockstep::near_clifford
