// One shot in each lane. The step with the lowest number that any lane waits at runs next, under a mask of those lanes.
//
// A shot draws its own random numbers and reads its own sums, so it cannot tell who its neighbours are.
#pragma once

#include "common/philox.h"
#include "lanes/portable/classical.h"
#include "lanes/portable/gates.h"

namespace qlockstep::lanes {

// A shot with more turns of loops, or with an error in an expression, is left to the walk that can explain it.
constexpr unsigned kMaxTurns = 1000;

QLOCKSTEP_INLINE double square_root(double value) {
#ifdef __CUDACC__
    return sqrt(value);
#else
    return __builtin_sqrt(value);
#endif
}

struct Shot {
    Bits key, number;
    Bits* memory;
    unsigned next, turns, draws, sampled;
    Bits spare;
    // The next error comes when the chance to have met none falls below the threshold.
    double survival, threshold;

    // Between 0 and 1, and never either.
    QLOCKSTEP_INLINE double uniform() {
        Bits bits = spare;
        if (draws++ % 2 == 0) {
            const RandomBits random = philox(key, number, kStream + draws);
            bits = random.low;
            spare = random.high;
        }
        return (double(static_cast<long long>(bits >> 12)) + 0.5) * 0x1p-52;
    }

    QLOCKSTEP_INLINE bool meets_error(double rate) {
        if (threshold == 0) threshold = uniform();
        survival *= 1 - rate;
        if (survival >= threshold) return false;
        survival = 1, threshold = 0;
        return true;
    }

    // The first of some ascending ends that lies past a random share of the last.
    QLOCKSTEP_INLINE long long pick(const double* ends, long long count) {
        const double place = uniform() * ends[count - 1];
        long long chosen = 0;
        while (chosen < count - 1 && ends[chosen] <= place) chosen++;
        return chosen;
    }

    static constexpr Bits kStream = 0x6c616e65ull << 32;
};

template <class State>
class Shots {
    using Word = typename State::Word;
    static constexpr int kLanes = Word::kLanes;

  public:
    // `memory` has the zeroed clbits of `count` shots.
    QLOCKSTEP_INLINE Shots(const Steps& program, State state, Bits key, Bits first_shot, unsigned count, Bits* memory,
                           unsigned first_step)
        : program_(program), state_(state) {
        for (unsigned lane = 0; lane < kLanes; lane++) {
            Bits* const own = lane < count ? memory + lane * program.memory_words : nullptr;
            shots_[lane] = {key, first_shot + lane, own, own ? first_step : program.size, 0, 0, 0, 0, 1, 0};
        }
    }

    // False if it gave up, or was told to stop.
    template <class ShouldStop>
    QLOCKSTEP_INLINE bool run(ShouldStop should_stop) {
        for (regroup(); step_ < program_.size;) {
            if (has_failed_ || should_stop(step_)) return false;
            const unsigned index = step_++;
            if (program_.steps[index].action <= Action::kMatrix) {
                apply_gate(state_, program_, index, active_);
            } else if (take(program_.steps[index])) {
                regroup();
                continue;
            }
            if (step_ == next_waiting_) {
                each([&](Shot& shot, int) { shot.next = step_; });
                regroup();
            }
        }
        return !has_failed_;
    }

  private:
    template <class Visit>
    QLOCKSTEP_INLINE void each(Visit visit) {
        for (int lane = 0; lane < kLanes; lane++) {
            if (active_ >> lane & 1) visit(shots_[lane], lane);
        }
    }

    QLOCKSTEP_INLINE void regroup() {
        step_ = next_waiting_ = program_.size;
        active_ = 0;
        for (const Shot& shot : shots_) step_ = shot.next < step_ ? shot.next : step_;
        for (int lane = 0; lane < kLanes; lane++) {
            const unsigned next = shots_[lane].next;
            active_ |= unsigned(next == step_) << lane;
            next_waiting_ = next != step_ && next < next_waiting_ ? next : next_waiting_;
        }
    }

    // Whether it has told each active shot its next step.
    QLOCKSTEP_INLINE bool take(const Step step) {
        const long long* const code = program_.code + step.count;
        const double* const numbers = program_.numbers + step.first;
        switch (step.action) {
            case Action::kMeasure:  // the clbit or -1, and whether it resets
                measure(step, code[0], code[1] != 0);
                break;
            case Action::kClear:  // resets a qubit that has collapsed
                turn(Action::kReal, step, 1, 1, 0, 0, active_);
                break;
            case Action::kSample:  // measures all qubits, and leaves no state
                sample();
                break;
            case Action::kCopy:  // the clbit that takes a sampled qubit
                each([&](Shot& shot, int) { write_clbit(shot.memory, code[0], (shot.sampled & step.targets) != 0); });
                break;
            case Action::kPaulis:  // a count, and X and Z masks; the numbers are their cumulative chances
                draw_paulis(code, numbers);
                break;
            case Action::kOperators:  // a count; the numbers are the rate, and then the matrices
                return draw_operators(step, code[0], numbers);
            case Action::kMisread:  // a list of clbits; the numbers have cumulative chances for each true value
                each([&](Shot& shot, int) {
                    const double* const row = numbers + (read_clbits(shot.memory, code) << code[0]);
                    write_clbits(shot.memory, code, shot.pick(row, 1ll << code[0]));
                });
                break;
            case Action::kStore:  // an expression, and a list of clbits
                each([&](Shot& shot, int) {
                    const long long* list = code;
                    const long long value = value_of(list, shot);
                    write_clbits(shot.memory, list, value);
                });
                break;
            case Action::kBranch:  // an expression, the default step, a count, and a value and a step for each case
                each([&](Shot& shot, int) {
                    const long long* cases = code;
                    const long long value = value_of(cases, shot);
                    shot.next = unsigned(cases[0]);
                    for (long long i = 1; i <= cases[1]; i++) {
                        shot.next = cases[2 * i] == value ? unsigned(cases[2 * i + 1]) : shot.next;
                    }
                });
                return true;
            default:
                each([&](Shot& shot, int) { has_failed_ |= ++shot.turns > kMaxTurns; });
        }
        return false;
    }

    QLOCKSTEP_INLINE long long value_of(const long long*& code, const Shot& shot) {
        const long long value = evaluate(code, shot.memory);
        has_failed_ |= value == kUndefined;
        return value;
    }

    QLOCKSTEP_INLINE void turn(Action action, Step step, double a, double b, double c, double d, unsigned lanes) {
        step.action = action;
        const double parts[] = {a, 0, b, 0, c, 0, d, 0};
        apply_gate(state_, Steps{&step, nullptr, nullptr, parts, 1, 0, 0}, 0, lanes);
    }

    static QLOCKSTEP_INLINE Word squared(Amplitude<Word> a) { return fused(a.im, a.im, a.re * a.re); }

    QLOCKSTEP_INLINE void measure(const Step step, long long clbit, bool resets) {
        const State state = state_;
        Word zeros = Word::all(0), ones = zeros;
        state.for_each(step.fixed, 0, [&](Bits word) {
            zeros = zeros + squared(state.get(word));
            ones = ones + squared(state.get(word | State::place(step.targets)));
        });
        double weights[2][kLanes], scales[kLanes];
        zeros.store(weights[0]), ones.store(weights[1]);
        unsigned outcomes = 0;
        for (double& factor : scales) factor = 1;
        each([&](Shot& shot, int lane) {
            const unsigned outcome = shot.uniform() * (weights[0][lane] + weights[1][lane]) < weights[1][lane];
            outcomes |= outcome << lane;
            scales[lane] = 1 / square_root(weights[outcome][lane]);
            if (clbit >= 0) write_clbit(shot.memory, clbit, outcome);
        });
        const Amplitude<Word> none = real_amplitude<Word>(0), factor{Word::load(scales), none.im};
        const Amplitude<Word> kept = where(outcomes, factor, none);
        const Matrix<Word> m{{where(outcomes, none, factor), resets ? kept : none, none, resets ? none : kept}};
        mix<Action::kReal>(state, step, m, active_);
    }

    QLOCKSTEP_INLINE void sample() {
        const State state = state_;
        Word sum = Word::all(0);
        state.for_each(0, 0, [&](Bits word) {
            sum = sum + squared(state.get(word));
            state.set(word, {sum, sum});
        });
        each([&](Shot& shot, int lane) {
            const auto sum_to = [&](unsigned index) { return state.data[State::place(index) + lane]; };
            const double place = shot.uniform() * sum_to((1u << state.num_qubits) - 1);
            unsigned index = 0;
            for (unsigned half = 1u << state.num_qubits >> 1; half; half >>= 1) {
                index += sum_to(index + half - 1) <= place ? half : 0;
            }
            shot.sampled = index;
        });
    }

    QLOCKSTEP_INLINE void draw_paulis(const long long* code, const double* ends) {
        const double rate = ends[code[0] - 1];
        each([&](Shot& shot, int lane) {
            if (!shot.meets_error(rate)) return;
            const long long* const masks = code + 1 + 2 * shot.pick(ends, code[0]);
            for (unsigned rest = unsigned(masks[0] | masks[1]); rest; rest &= rest - 1) {
                const unsigned qubit = rest & (0 - rest);
                const double x = masks[0] & qubit ? 1 : 0, sign = masks[1] & qubit ? -1 : 1;
                turn(Action::kReal, {{}, qubit, 0, qubit, 0, 0}, 1 - x, sign * x, x, sign * (1 - x), 1u << lane);
            }
        });
    }

    // The squared length that a state would have after a matrix.
    QLOCKSTEP_NOINLINE void weigh(unsigned targets, const double* entries, double* weights) const {
        const State state = state_;
        Word sum = Word::all(0);
        state.for_each(targets, 0, [&](Bits word) {
            const double* entry = entries;
            for_each_part(targets, [&](unsigned) {
                Amplitude<Word> result = real_amplitude<Word>(0);
                for_each_part(targets, [&](unsigned column) {
                    result = plus_product(result, everywhere<Word>(entry), state.get(word | State::place(column)));
                    entry += 2;
                });
                sum = sum + squared(result);
            });
        });
        sum.store(weights);
    }

    // The last operator is the usual one, which also stands in the next step for the shots that meet no error.
    // No state makes the others likelier than the rate, so only a shot that meets one has to weigh them.
    QLOCKSTEP_NOINLINE bool draw_operators(const Step step, long long count, const double* numbers) {
        const double rate = numbers[0], *const matrices = numbers + 1;
        unsigned asking = 0;
        each([&](Shot& shot, int lane) { asking |= unsigned(shot.meets_error(rate)) << lane; });
        if (!asking) return false;

        const State state = state_;
        Word norm = Word::all(0);
        state.for_each(0, 0, [&](Bits word) { norm = norm + squared(state.get(word)); });
        double places[kLanes], weights[kLanes], chosen_weights[kLanes], scales[kLanes];
        long long chosen[kLanes];
        norm.store(places);
        for (int lane = 0; lane < kLanes; lane++) {
            places[lane] = asking >> lane & 1 ? places[lane] * rate * shots_[lane].uniform() : -1;
            chosen[lane] = -1, chosen_weights[lane] = 1;
        }
        const unsigned size = packed(step.targets, step.targets) + 1;
        for (long long which = 0; which < count; which++) {
            bool is_open = false;
            for (const double place : places) is_open |= place >= 0;
            if (!is_open) break;
            weigh(step.targets, matrices + 2 * size * size * which, weights);
            for (int lane = 0; lane < kLanes; lane++) {
                if (places[lane] < 0 || weights[lane] == 0) continue;
                chosen[lane] = which, chosen_weights[lane] = weights[lane], places[lane] -= weights[lane];
            }
        }
        for (long long which = 0; which < count; which++) {
            unsigned lanes = 0;
            for (int lane = 0; lane < kLanes; lane++) lanes |= unsigned(chosen[lane] == which) << lane;
            if (lanes) apply_matrix(state, {{}, 0, 0, step.targets, 0, 0}, matrices + 2 * size * size * which, lanes);
        }
        for (int lane = 0; lane < kLanes; lane++) scales[lane] = 1 / square_root(chosen_weights[lane]);
        scale(state, 0, 0, Amplitude<Word>{Word::load(scales), Word::all(0)});
        each([&](Shot& shot, int lane) { shot.next = step_ + (asking >> lane & 1); });
        return true;
    }

    const Steps& program_;
    const State state_;
    Shot shots_[kLanes];
    unsigned step_ = 0, next_waiting_ = 0, active_ = 0;
    bool has_failed_ = false;
};

}  // namespace qlockstep::lanes
