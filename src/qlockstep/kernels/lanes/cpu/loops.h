// Fills the table of loops for one instruction set.
#pragma once

#include "common/word.h"
#include "lanes/cpu/matrices.h"
#include "lanes/cpu/way_back.h"
#include "lanes/portable/shots.h"

namespace qlockstep::lanes {

template <class Target>
struct TargetLoops {
    static constexpr int kLanes = Target::kLanes;
    using Single = OneLane<Target>;
    using Word = std::conditional_t<kLanes == 1, Single, qlockstep::Word<Target, double, kLanes>>;
    using SideBySide = State<Word>;
    using Spread = State<Word, __builtin_ctz(kLanes)>;

    // Between two looks at the clock lie about 2^20 amplitudes, and at most this many steps.
    static constexpr unsigned kMostStepsBetweenPolls = 1 << 12;

    struct Poller {
        Stopper stopper;
        unsigned period, left = period;

        Poller(const Steps& program, Stopper own)
            : stopper(own), period(program.num_qubits > 8 ? 1 << 20 >> program.num_qubits : kMostStepsBetweenPolls) {}

        QLOCKSTEP_INLINE bool operator()(unsigned step) {
            if (--left) return false;
            left = period;
            return stopper.should_stop(stopper.context, step);
        }
    };

    static void turn(double* angles, double* sines, std::size_t count) {
        for (std::size_t i = 0; i < count; i += kLanes) {
            const Amplitude<Word> result = turned(Word::load(angles + i));
            result.re.store(angles + i), result.im.store(sines + i);
        }
    }

    static void fill_matrices(const Steps& program, const Recipes& recipes, const double* cosines, const double* sines,
                              double* matrices) {
        for (unsigned index = 0; index < program.size; index++, matrices += 8) {
            const Step step = program.steps[index];
            if (step.action > Action::kGeneral) continue;
            const Matrix<Single> m = matrix_of(step, recipes.factors, program.numbers, Turns<Single>{cosines, sines});
            for (int i = 0; i < 4; i++) matrices[2 * i] = m.at[i].re.value, matrices[2 * i + 1] = m.at[i].im.value;
        }
    }

    template <class State>
    static void run_from_zero(const Steps& program, State state, Stopper stopper) {
        Poller should_stop(program, stopper);
        state.start();
        for (unsigned index = 0; index < program.size && !should_stop(index); index++) {
            apply_gate(state, program, index, State::kAllLanes);
        }
    }

    static void run_one(const Steps& program, double* room, Stopper stopper) {
        if constexpr (kLanes > 1) {
            if (program.num_qubits > Spread::kInner) {
                const Spread state{room, program.num_qubits};
                run_from_zero(program, state, stopper);
                return state.for_each(0, 0, [&](Bits word) { Word::store_pairs(state.get(word), room + word); });
            }
        }
        run_from_zero(program, State<Single>{room, program.num_qubits}, stopper);
    }

    // A product takes amplitude i to index i ^ x, with a sign for the Z and a factor i for each Y.
    template <class Own>
    static QLOCKSTEP_INLINE Own mean(const State<Own> state, const Product product) {
        static constexpr double kSigns[] = {1, -1};
        const int ys = __builtin_popcount(product.x & product.z);
        Own sum = Own::all(0);
        const auto add_up = [&](auto term) {
            state.for_each(product.x & -product.x, 0, [&](Bits word) {
                const Own sign = Own::all(kSigns[__builtin_parityll(word & state.place(product.z))]);
                sum = fused(sign, term(state.get(word), state.get(word ^ state.place(product.x))), sum);
            });
        };
        if (ys % 2) {
            add_up([](Amplitude<Own> a, Amplitude<Own> b) { return fused(-a.im, b.re, a.re * b.im); });
        } else {
            add_up([](Amplitude<Own> a, Amplitude<Own> b) { return fused(a.im, b.im, a.re * b.re); });
        }
        return sum * Own::all((product.x ? 2 : 1) * kSigns[ys / 2 % 2]) + Own::all(0);
    }

    static void means_of_one(double* state, unsigned num_qubits, Products products, double* means) {
        for (std::size_t i = 0; i < products.size; i++) {
            means[i] = mean(State<Single>{state, num_qubits}, products.each[i]).value;
        }
    }

    static Turns<Word> turn_each(const Recipes& recipes, Sets sets, double* turns) {
        double* const sines = turns + kLanes * recipes.num_angles;
        for (unsigned lane = 0; lane < kLanes; lane++) {
            const double* const values = sets.values + (lane < sets.count ? lane : 0) * sets.width;
            for (std::size_t i = 0; i < recipes.num_angles; i++) {
                const auto [scale, slot] = recipes.angles[i];
                turns[i * kLanes + lane] = slot == kNoSlot ? scale : scale * values[slot];
            }
        }
        turn(turns, sines, kLanes * recipes.num_angles);
        return {turns, sines};
    }

    static void means_of_sets(const Steps& program, const Recipes& recipes, Sets sets, Products products, double* room,
                              double* scratch, double* means, Stopper stopper) {
        const Turns<Word> turns = turn_each(recipes, sets, scratch);
        const SideBySide state{room, program.num_qubits};
        Poller should_stop(program, stopper);
        state.start();
        for (unsigned index = 0; index < program.size && !should_stop(index); index++) {
            const Step step = program.steps[index];
            if (step.action > Action::kGeneral) {
                apply_array(state, step, program.numbers + step.first, SideBySide::kAllLanes);
            } else {
                apply_pair(state, step, matrix_of(step, recipes.factors, program.numbers, turns),
                           SideBySide::kAllLanes);
            }
        }
        for (std::size_t i = 0; i < products.size; i++) {
            double by_lane[kLanes];
            mean(state, products.each[i]).store(by_lane);
            for (unsigned lane = 0; lane < sets.count; lane++) means[lane * products.size + i] = by_lane[lane];
        }
    }

    static bool run_shots(const Steps& program, ShotRange range, double* room, Stopper stopper) {
        const SideBySide state{room, program.num_qubits};
        Poller poller(program, stopper);
        for (Bits done = 0; done < range.count; done += kLanes) {
            state.for_each(0, 0, [&](Bits word) { state.set(word, everywhere<Word>(range.start + word / kLanes)); });
            const unsigned count = range.count - done < kLanes ? unsigned(range.count - done) : kLanes;
            Shots shots(program, state, range.key, range.first + done, count,
                        range.memory + done * program.memory_words, range.first_step);
            if (!shots.run([&](unsigned step) { return poller(step); })) return false;
        }
        return true;
    }

    template <class State, class Number>
    static void go_back(const Steps& program, const Recipes& recipes, WayBack way, double* room, Stopper stopper) {
        const Adjoint<State, Number> adjoint(program, recipes, way, room);
        Poller should_stop(program, stopper);
        adjoint.apply_observable();
        for (unsigned end = program.size; end > way.first_step && !should_stop(program.size - end); end--) {
            adjoint.undo(end - 1);
        }
    }

    static void slopes_of_one(const Steps& program, const Recipes& recipes, WayBack way, const double* pairs,
                              double* room, Stopper stopper) {
        if constexpr (kLanes > 1) {
            if (program.num_qubits > Spread::kInner) {
                Spread{room, program.num_qubits}.for_each(0, 0, [&](Bits word) {
                    for (int i = 0; i < 2 * kLanes; i++) room[word + i % 2 * kLanes + i / 2] = pairs[word + i];
                });
                return go_back<Spread, Single>(program, recipes, way, room, stopper);
            }
        }
        __builtin_memcpy(room, pairs, 2 * sizeof(double) << program.num_qubits);
        go_back<State<Single>, Single>(program, recipes, way, room, stopper);
    }

    static void slopes_of_sets(const Steps& program, const Recipes& recipes, WayBack way, const double* states,
                               double* room, Stopper stopper) {
        __builtin_memcpy(room, states, 2 * sizeof(Word) << program.num_qubits);
        go_back<SideBySide, Word>(program, recipes, way, room, stopper);
    }

    static constexpr Loops table() {
        return {kLanes,        turn,      fill_matrices, run_one,       means_of_one,
                means_of_sets, run_shots, slopes_of_one, slopes_of_sets};
    }
};

}  // namespace qlockstep::lanes
