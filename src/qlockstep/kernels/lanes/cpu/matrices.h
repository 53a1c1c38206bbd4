// From angles to the matrices of steps, with the same bits in every lane of every word.
#pragma once

#include "lanes/cpu/loop_table.h"
#include "lanes/portable/gates.h"

namespace qlockstep::lanes {

// To the nearest integer, for sizes up to 2^51.
template <class Word>
QLOCKSTEP_INLINE Word rounded(Word value) {
    return (value + Word::all(0x1.8p52)) + Word::all(-0x1.8p52);
}

// 1/first! - square/(first + 2)! + ... The first term left out is below 1e-19 for squares up to 0.66.
template <int kFirst, class Word>
QLOCKSTEP_INLINE Word alternating_series(Word square) {
    constexpr double kInverse = [] {
        double factorial = 1;
        for (int factor = 2; factor <= kFirst; factor++) factorial *= factor;
        return 1 / factorial;
    }();
    if constexpr (kFirst > 16) {
        return Word::all(kInverse);
    } else {
        return fused(-square, alternating_series<kFirst + 2>(square), Word::all(kInverse));
    }
}

// cos(angle) + i sin(angle), to about one unit in the last place of 1 for |angle| <= 1e14.
template <class Word>
QLOCKSTEP_INLINE Amplitude<Word> turned(Word angle) {
    const Word quarters = rounded(angle * Word::all(0x1.45f306dc9c883p-1)), one = Word::all(1);
    Word rest = fused(-quarters, Word::all(0x1.921fb54442d18p+0), angle);
    rest = fused(-quarters, Word::all(0x1.1a62633145c07p-54), rest);
    rest = fused(-quarters, Word::all(-0x1.f1976b7ed8fbcp-110), rest);
    const Word square = rest * rest;
    const Amplitude<Word> within{fused(-square, alternating_series<2>(square), one),
                                 fused(-(rest * square), alternating_series<3>(square), rest)};
    // For k from -2 to 2, these polynomials round to the cosine and the sine of k quarter turns.
    const Word k = fused(rounded(quarters * Word::all(0.25)), Word::all(-4), quarters), k2 = k * k;
    const Word cosine = one + k2 * (k2 + Word::all(-7)) * Word::all(1.0 / 6);
    return phased(within, {cosine, k * (-k2 + Word::all(4)) * Word::all(1.0 / 3)});
}

template <class Word>
struct Turns {
    const double *cosines, *sines;

    QLOCKSTEP_INLINE Amplitude<Word> operator[](std::size_t angle) const {
        return {Word::load(cosines + angle * Word::kLanes), Word::load(sines + angle * Word::kLanes)};
    }
};

template <class Word>
QLOCKSTEP_INLINE Matrix<Word> matrix_of(Factor factor, const double* numbers, Turns<Word> turns) {
    if (factor.kind == Factor::kConstant) return matrix_everywhere<Word>(numbers + factor.index);
    const auto [cosine, sine] = turns[factor.index];
    const Word zero = Word::all(0);
    if (factor.kind == Factor::kAboutX) return {{{cosine, zero}, {zero, -sine}, {zero, -sine}, {cosine, zero}}};
    if (factor.kind == Factor::kAboutY) return {{{cosine, zero}, {-sine, zero}, {sine, zero}, {cosine, zero}}};
    return {{real_amplitude<Word>(1), {zero, zero}, {zero, zero}, {cosine, sine}}};
}

template <class Word>
QLOCKSTEP_INLINE Matrix<Word> operator*(const Matrix<Word>& a, const Matrix<Word>& b) {
    const auto entry = [&](int row, int column) {
        return mixed<Action::kGeneral>(a.at[2 * row], b.at[column], a.at[2 * row + 1], b.at[2 + column]);
    };
    return {{entry(0, 0), entry(0, 1), entry(1, 0), entry(1, 1)}};
}

template <class Word>
QLOCKSTEP_INLINE Matrix<Word> matrix_of(Step step, const Factor* factors, const double* numbers, Turns<Word> turns) {
    Matrix<Word> product = matrix_of(factors[step.first], numbers, turns);
    for (unsigned i = 1; i < step.count; i++) {
        const Factor factor = factors[step.first + i];
        if (factor.kind == Factor::kPhase) {
            product.at[2] = phased(product.at[2], turns[factor.index]);
            product.at[3] = phased(product.at[3], turns[factor.index]);
        } else {
            product = matrix_of(factor, numbers, turns) * product;
        }
    }
    return product;
}

}  // namespace qlockstep::lanes
