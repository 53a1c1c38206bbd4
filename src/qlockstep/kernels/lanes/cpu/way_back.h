// The adjoint method on a flat program. One more qubit, the highest, tells the state from the observable's image of it.
//
// Between the two, a step's pairs give the 2x2 matrix H with tr(GH) = Im <image|G|state> for every Hermitian G. The
// derivative by the angle of a factor exp(-iaG) is twice that, once H has been taken through the factors before it.
#pragma once

#include "lanes/cpu/matrices.h"

namespace qlockstep::lanes {

// `Number` has a lane for each state.
template <class State, class Number>
class Adjoint {
  public:
    using Word = typename State::Word;

    Adjoint(const Steps& program, const Recipes& recipes, const WayBack& way, double* room)
        : program_(program), recipes_(recipes), way_(way), own_{room, program.num_qubits} {}

    void apply_observable() const {
        const State image{own_.data + half(), own_.num_qubits};
        image.for_each(0, 0, [&](Bits word) { image.set(word, real_amplitude<Word>(0)); });
        for (std::size_t i = 0; i < way_.size; i++) {
            const Product product = way_.products[way_.members[i]];
            if (!product.x && !product.z) continue;
            const int ys = __builtin_popcount(product.x & product.z);
            const Word weight = Word::all((ys + 1) / 2 % 2 ? -way_.weights[i] : way_.weights[i]);
            unsigned odd_lanes = 0;
            for (unsigned qubit = 1; qubit <= State::kInnerMask; qubit *= 2)
                odd_lanes ^= product.z & qubit ? State::lanes_with(qubit, qubit) : 0;
            const Word weights[] = {where(odd_lanes, -weight, weight), where(odd_lanes, weight, -weight)};
            image.for_each(0, 0, [&](Bits word) {
                const Word w = weights[__builtin_parityll(word & State::place(product.z))];
                Amplitude<Word> a = State::exchanged(own_.get(word ^ State::place(product.x)), product.x);
                if (ys % 2) a = {-a.im, a.re};
                const Amplitude<Word> sum = image.get(word);
                image.set(word, {fused(w, a.re, sum.re), fused(w, a.im, sum.im)});
            });
        }
    }

    QLOCKSTEP_NOINLINE void undo(unsigned index) const {
        const Step step = program_.steps[index];
        const State both{own_.data, own_.num_qubits + 1};
        if (step.action > Action::kGeneral)
            return apply_array(both, step, way_.adjoints + step.first, State::kAllLanes);
        const Matrix<Word> m = adjoint(matrix_at(index));
        if (!step.flipped_by) {
            apply_pair(both, step, m, State::kAllLanes);
        } else if (step.action == Action::kGeneral) {
            flip_and_mix<Action::kGeneral>(both, step, m);
        } else {
            flip_and_mix<Action::kReal>(both, step, m);
        }
        unsigned factors = step.count;
        while (factors && slot_of(recipes_.factors[step.first + factors - 1]) == kNoSlot) factors--;
        if (factors) add_slopes(step, factors);
    }

  private:
    // The sums go by the lowest three qubits, however many of them number the lanes.
    static constexpr int kParts = 8, kWords = kParts >> State::kInner;

    Bits half() const { return State::place(1u << own_.num_qubits); }
    Turns<Number> turns() const { return {way_.cosines, way_.sines}; }
    long long slot_of(Factor factor) const {
        return factor.kind == Factor::kConstant ? kNoSlot : recipes_.angles[factor.index].slot;
    }

    QLOCKSTEP_INLINE Matrix<Word> matrix_at(unsigned index) const {
        if constexpr (std::is_same_v<Word, Number>) {
            if (!program_.matrices)
                return matrix_of(program_.steps[index], recipes_.factors, program_.numbers, turns());
        }
        return matrix_everywhere<Word>(program_.matrices + 8ull * index);
    }

    template <class Own>
    static QLOCKSTEP_INLINE Matrix<Own> adjoint(const Matrix<Own>& m) {
        const auto conjugate = [&](int i) { return Amplitude<Own>{m.at[i].re, -m.at[i].im}; };
        return {{conjugate(0), conjugate(2), conjugate(1), conjugate(3)}};
    }

    // Undoes `mix_and_flip`, where the columns change places.
    template <Action kShape>
    static QLOCKSTEP_INLINE void flip_and_mix(const State both, Step step, Matrix<Word> m) {
        const unsigned outer = step.flipped_by & ~State::kInnerMask;
        const unsigned flipped = outer ? 0 : State::lanes_with(step.flipped_by, step.flipped_by);
        m = {{where(flipped, m.at[1], m.at[0]), where(flipped, m.at[0], m.at[1]), where(flipped, m.at[3], m.at[2]),
              where(flipped, m.at[2], m.at[3])}};
        step.fixed |= outer;
        for_each_part(outer, [&](unsigned part) {
            step.values |= part;
            mix<kShape>(both, step, part ? Matrix<Word>{{m.at[1], m.at[0], m.at[3], m.at[2]}} : m, State::kAllLanes);
        });
    }

    // `add` takes the place of a word and the sums so far.
    template <int kSums, class Add>
    QLOCKSTEP_INLINE void sum_over(const Step step, Number (&totals)[kSums], Add add) const {
        Word sums[kWords][kSums];
        for (auto& own : sums) {
            for (Word& sum : own) sum = Word::all(0);
        }
        own_.for_each(step.fixed, step.values,
                      [&](Bits word) { add(word, sums[word / (2 * State::kPitch) % kWords]); });
        const unsigned lanes = State::lanes_with(step.fixed, step.values);
        for (int i = 0; i < kSums; i++) {
            double numbers[kParts * Number::kLanes];
            for (int word = 0; word < kWords; word++)
                where(lanes, sums[word][i], Word::all(0)).store(numbers + word * Word::kLanes);
            const auto two = [&](int part) {
                return Number::load(numbers + part * Number::kLanes) +
                       Number::load(numbers + (part + 4) * Number::kLanes);
            };
            totals[i] = (two(0) + two(2)) + (two(1) + two(3));
        }
    }

    static QLOCKSTEP_INLINE Word plus_real(Word sum, Amplitude<Word> image, Amplitude<Word> own) {
        return fused(image.im, own.im, fused(image.re, own.re, sum));
    }

    static QLOCKSTEP_INLINE Word plus_imaginary(Word sum, Amplitude<Word> image, Amplitude<Word> own) {
        return fused(-image.im, own.re, fused(image.re, own.im, sum));
    }

    // A real step has open factors about Y alone, and a cross about X alone. So each needs one part of H.
    template <Action kShape>
    QLOCKSTEP_INLINE Matrix<Number> overlaps(const Step step) const {
        const Bits outer = State::place(step.targets), image = half();
        // Two terms for each of Y, X and the diagonal.
        Number sums[kShape == Action::kGeneral ? 6 : 2];
        sum_over(step, sums, [&](Bits word, auto& own) {
            const Amplitude<Word> a = own_.get(word), b = State::exchanged(own_.get(word ^ outer), step.targets);
            const Amplitude<Word> of_a = own_.get(word | image);
            const Amplitude<Word> of_b = State::exchanged(own_.get((word ^ outer) | image), step.targets);
            if constexpr (kShape == Action::kCross) {
                own[0] = plus_imaginary(own[0], of_a, b), own[1] = plus_imaginary(own[1], of_b, a);
            } else {
                own[0] = plus_real(own[0], of_a, b), own[1] = plus_real(own[1], of_b, a);
            }
            if constexpr (kShape == Action::kGeneral) {
                own[2] = plus_imaginary(own[2], of_a, b), own[3] = plus_imaginary(own[3], of_b, a);
                own[4] = plus_imaginary(own[4], of_a, a), own[5] = plus_imaginary(own[5], of_b, b);
            }
        });
        const Number zero = Number::all(0), halve = Number::all(0.5);
        Number x = zero, y = zero, upper = zero, lower = zero;
        if constexpr (kShape == Action::kCross) x = sums[0] + sums[1];
        if constexpr (kShape != Action::kCross) y = sums[1] + -sums[0];
        if constexpr (kShape == Action::kGeneral) x = sums[2] + sums[3], upper = sums[4], lower = sums[5];
        return {{{upper, zero}, {x * halve, -y * halve}, {x * halve, y * halve}, {lower, zero}}};
    }

    QLOCKSTEP_INLINE Matrix<Number> overlaps_of(const Step step) const {
        if (step.action == Action::kGeneral) return overlaps<Action::kGeneral>(step);
        if (step.action == Action::kCross) return overlaps<Action::kCross>(step);
        if (step.action == Action::kReal) return overlaps<Action::kReal>(step);
        Number sum[1];
        sum_over(step, sum, [&, image = half()](Bits word, auto& own) {
            own[0] = plus_imaginary(own[0], own_.get(word | image), own_.get(word));
        });
        const Amplitude<Number> zero = real_amplitude<Number>(0);
        return {{zero, zero, zero, {sum[0], zero.im}}};
    }

    QLOCKSTEP_INLINE void add_slopes(const Step step, unsigned factors) const {
        Matrix<Number> h = overlaps_of(step);
        for (unsigned i = 0; i < factors; i++) {
            const Factor factor = recipes_.factors[step.first + i];
            if (const long long slot = slot_of(factor); slot != kNoSlot) {
                const bool is_phase = factor.kind == Factor::kPhase;
                const Number part = is_phase ? h.at[3].re : factor.kind == Factor::kAboutX ? h.at[2].re : h.at[2].im;
                double* const slope = way_.by_slot + slot * Number::kLanes;
                const Number scale = Number::all((is_phase ? -2 : 4) * recipes_.angles[factor.index].scale);
                fused(scale, part, Number::load(slope)).store(slope);
            }
            if (i + 1 < factors && step.action != Action::kPhase) {
                const Matrix<Number> m = matrix_of(factor, program_.numbers, turns());
                h = m * h * adjoint(m);
            }
        }
    }

    const Steps program_;
    const Recipes recipes_;
    const WayBack way_;
    const State own_;
};

}  // namespace qlockstep::lanes
