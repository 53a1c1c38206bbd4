// What each step of a program does to an amplitude, rounding included.
//
// A Word is one real number or several side by side. It needs +, *, negation and a `fused` multiply-add that rounds
// once. Results are fixed up to the sign of a zero, which backends clear on the way out.
#pragma once

#include "common/portable.h"

namespace qlockstep {

QLOCKSTEP_INLINE float fused(float a, float b, float c) {
#ifdef __CUDACC__
    return fmaf(a, b, c);
#else
    return __builtin_fmaf(a, b, c);
#endif
}

QLOCKSTEP_INLINE double fused(double a, double b, double c) {
#ifdef __CUDACC__
    return fma(a, b, c);
#else
    return __builtin_fma(a, b, c);
#endif
}

template <class Word>
struct Amplitude {
    Word re, im;
};

template <class Word>
QLOCKSTEP_INLINE Amplitude<Word> phased(Amplitude<Word> a, Amplitude<Word> factor) {
    return {fused(-a.im, factor.im, a.re * factor.re), fused(a.re, factor.im, a.im * factor.re)};
}

// One side of a real rotation divided by its cosine; the compiler puts the cosine into a later phase. The tangent is
// negated on the side where the qubit is 0. Real and imaginary parts rotate separately.
template <class Word>
QLOCKSTEP_INLINE Word rotated(Word own, Word partner, Word signed_tangent) {
    return fused(signed_tangent, partner, own);
}

template <class Word>
QLOCKSTEP_INLINE void rotate(Word& zero, Word& one, Word tangent) {
    const Word new_zero = rotated(zero, -one, tangent);
    one = rotated(one, zero, tangent);
    zero = new_zero;
}

// Adding +0 clears the sign of a zero, which depends on the shortcuts that a backend takes.
template <class Real>
QLOCKSTEP_INLINE Amplitude<Real> cleared(Amplitude<Real> a) {
    return {a.re + Real(0), a.im + Real(0)};
}

template <class Real>
QLOCKSTEP_INLINE double probability(Amplitude<Real> a) {
    return double(a.re) * double(a.re) + double(a.im) * double(a.im);
}

// conj(a) b
template <class Real>
QLOCKSTEP_INLINE Amplitude<double> overlap(Amplitude<Real> a, Amplitude<Real> b) {
    return {double(a.re) * b.re + double(a.im) * b.im, double(a.re) * b.im - double(a.im) * b.re};
}

// After a collapse.
template <class Real>
QLOCKSTEP_INLINE Amplitude<Real> rescaled(Amplitude<Real> a, Real scale) {
    return cleared<Real>({a.re * scale, a.im * scale});
}

// An amplitude of a tensor product.
template <class Real>
QLOCKSTEP_INLINE Amplitude<Real> joined(Amplitude<Real> a, Amplitude<double> b) {
    return cleared<Real>({Real(a.re * b.re - a.im * b.im), Real(a.re * b.im + a.im * b.re)});
}

// Adds a part of a sum of Pauli strings. A real weight w is given as {w, w}, and an imaginary one iw as {-w, w}.
template <class Real>
QLOCKSTEP_INLINE Amplitude<Real> with_part(Amplitude<Real> sum, Amplitude<Real> weight, bool is_imaginary,
                                           Amplitude<Real> a) {
    return {sum.re + weight.re * (is_imaginary ? a.im : a.re), sum.im + weight.im * (is_imaginary ? a.re : a.im)};
}

// The next term of an evolution's recurrence, from the state, the sum of the parts on the last term, and the term
// before that. The share of the sum is a half in the final step, whose term is the new state, and 1 in all others.
template <class Real>
QLOCKSTEP_INLINE Amplitude<Real> clenshaw_step(Real coefficient, Amplitude<Real> a, Real share, Amplitude<Real> sum,
                                               Amplitude<Real> older) {
    return {(coefficient * a.re + share * sum.re) + older.re, (coefficient * a.im + share * sum.im) + older.im};
}

// Probabilities are summed in blocks of 2^kBlockBits consecutive indices. A block, and then the list of the blocks'
// sums, is folded: its upper half is added to its lower half until one number is left.
constexpr int kBlockBits = 10;

// A matrix entry c + id is stored as three weights, so that a complex product takes three multiplications:
//   (c + id)(x + iy) = [c(x + y) - (c + d)y] + i[c(x + y) + (d - c)x].
enum Weight { kOfSum, kOfImaginary, kOfReal, kWeights };

// Row r of a matrix times a vector. Term j is that of column r ^ j: every row then reads its inputs by the same
// exchanges, so rows that share a SIMD word add in the same order as rows that do not.
// `weight(j, which)` gives a weight of term j; `input(j)` its amplitude; `sum(j)` the amplitude's re + im.
template <class Word, class Weights, class Inputs, class Sums>
QLOCKSTEP_INLINE Amplitude<Word> row_product(int columns, Weights weight, Inputs input, Sums sum) {
    Word shared = weight(0, kOfSum) * sum(0);
    QLOCKSTEP_UNROLL_BY_FOUR
    for (int j = 1; j < columns; j++) shared = fused(weight(j, kOfSum), sum(j), shared);
    Amplitude<Word> result{shared, shared};
    QLOCKSTEP_UNROLL_BY_FOUR
    for (int j = 0; j < columns; j++) {
        result.re = fused(weight(j, kOfImaginary), input(j).im, result.re);
        result.im = fused(weight(j, kOfReal), input(j).re, result.im);
    }
    return result;
}

}  // namespace qlockstep
