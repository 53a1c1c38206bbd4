// The loops of loop_table.h, for any word. Every lane sees the same operations in the same order.
#pragma once

#include "common/word.h"
#include "mps/cpu/loop_table.h"

namespace qlockstep::mps {

// A target has `kLanes` doubles in a word, and registers for the sums of `kRows` rows of a product.
template <class Target>
struct LoopsOf {
    using W = Word<Target, double, Target::kLanes>;
    using Entries = Amplitude<W>;

    static QLOCKSTEP_INLINE Entries load(const double* from) { return {W::load(from), W::load(from + kStrip)}; }
    static QLOCKSTEP_INLINE void store(Entries entries, double* to) {
        entries.re.store(to);
        entries.im.store(to + kStrip);
    }

    // Entries beside their negated imaginary parts, for many products.
    struct Factor {
        W re, im, minus_im;

        QLOCKSTEP_INLINE Factor(Entries entries) : re(entries.re), im(entries.im), minus_im(-entries.im) {}
        QLOCKSTEP_INLINE Entries added(Entries sum, W other_re, W other_im) const {
            return {fused(other_im, minus_im, fused(other_re, re, sum.re)),
                    fused(other_im, re, fused(other_re, im, sum.im))};
        }
    };

    template <int kRows>
    static void multiply_rows(View left, const double* right, double* product, int row) {
        for (; row + kRows <= left.rows; row += kRows) {
            Entries sums[kRows] = {};
            for (int inner = 0; inner < left.columns; inner++) {
                const Factor factor(load(right + std::size_t(inner) * kRowDoubles));
                const double* own = left.entry(row, inner);
                QLOCKSTEP_UNROLL
                for (int i = 0; i < kRows; i++)
                    sums[i] =
                        factor.added(sums[i], W::all(own[i * kRowDoubles]), W::all(own[i * kRowDoubles + kStrip]));
            }
            QLOCKSTEP_UNROLL
            for (int i = 0; i < kRows; i++) store(sums[i], product + std::size_t(row + i) * kRowDoubles);
        }
        if constexpr (kRows > 1) {
            if (row < left.rows) multiply_rows<kRows / 2>(left, right, product, row);
        }
    }

    static void multiply(View left, View right, View product) {
        for (int column = 0; column < right.columns; column += W::kLanes)
            multiply_rows<Target::kRows>(left, right.entry(0, column), product.entry(0, column), 0);
    }

    static void add_scaled(View to, View from, Complex scale) {
        const Factor factor({W::all(scale.re), W::all(scale.im)});
        for (int column = 0; column < from.columns; column += W::kLanes) {
            for (int row = 0; row < from.rows; row++) {
                const Entries own = load(from.entry(row, column));
                store(factor.added(load(to.entry(row, column)), own.re, own.im), to.entry(row, column));
            }
        }
    }

    static QLOCKSTEP_INLINE Entries with_squares(Entries sums, Entries own) {
        return {fused(own.re, own.re, sums.re), fused(own.im, own.im, sums.im)};
    }

    static void weigh_columns(const double* strip, int rows, double* weights) {
        for (int lane = 0; lane < kStrip; lane += W::kLanes) {
            Entries sums{};
            for (int row = 0; row < rows; row++)
                sums = with_squares(sums, load(strip + std::size_t(row) * kRowDoubles + lane));
            (sums.re + sums.im).store(weights + lane);
        }
    }

    // Even and odd rows have sums of their own, so that no multiply-add waits for the one before it.
    template <class Visit>
    static QLOCKSTEP_INLINE void by_parity(int first, int rows, Visit visit) {
        int row = first;
        for (; row + 1 < rows; row += 2) visit(row, 0), visit(row + 1, 1);
        if (row < rows) visit(row, 0);
    }

    static QLOCKSTEP_INLINE Entries overlaps(const double* columns, int rows, const Complex* vector) {
        Entries by_re[2] = {}, by_im[2] = {};
        by_parity(0, rows, [&](int row, int parity) __attribute__((always_inline)) {
            const Entries own = load(columns + std::size_t(row) * kRowDoubles);
            const W re = W::all(vector[row].re), im = W::all(vector[row].im);
            by_re[parity] = {fused(re, own.re, by_re[parity].re), fused(re, own.im, by_re[parity].im)};
            by_im[parity] = {fused(im, own.re, by_im[parity].re), fused(im, own.im, by_im[parity].im)};
        });
        return {(by_re[0].re + by_re[1].re) + (by_im[0].im + by_im[1].im),
                (by_re[0].im + by_re[1].im) + -(by_im[0].re + by_im[1].re)};
    }

    static void reflect_columns(double* strip, int rows, const Complex* vector, Complex tau, double* weights) {
        for (int lane = 0; lane < kStrip; lane += W::kLanes) {
            double* columns = strip + lane;
            const Factor overlap = overlaps(columns, rows, vector);
            const Factor factor = overlap.added(Entries{}, W::all(-tau.re), W::all(-tau.im));
            const auto reflect = [&](int row) __attribute__((always_inline)) {
                double* place = columns + std::size_t(row) * kRowDoubles;
                const Entries own = factor.added(load(place), W::all(vector[row].re), W::all(vector[row].im));
                store(own, place);
                return own;
            };
            if (!weights) {
                for (int row = 0; row < rows; row++) reflect(row);
                continue;
            }
            Entries sums[2] = {};
            reflect(0);
            by_parity(1, rows, [&](int row, int parity) __attribute__((always_inline)) {
                sums[parity] = with_squares(sums[parity], reflect(row));
            });
            ((sums[0].re + sums[0].im) + (sums[1].re + sums[1].im)).store(weights + lane);
        }
    }

    static QLOCKSTEP_INLINE double sum_of_strip(const double* own) {
        return ((own[0] + own[4]) + (own[2] + own[6])) + ((own[1] + own[5]) + (own[3] + own[7]));
    }

    template <int kRows>
    static QLOCKSTEP_INLINE void reflect_some_rows(View matrix, View vector, Complex tau, int row) {
        double parts[kRows][kRowDoubles], scales[kRows][2];
        for (int lane = 0; lane < kStrip; lane += W::kLanes) {
            Entries sums[kRows] = {};
            for (int strip = 0; strip < matrix.strips(); strip++) {
                const Factor factor(load(vector.at(0, strip) + lane));
                QLOCKSTEP_UNROLL
                for (int i = 0; i < kRows; i++) {
                    const Entries own = load(matrix.at(row + i, strip) + lane);
                    sums[i] = factor.added(sums[i], own.re, own.im);
                }
            }
            QLOCKSTEP_UNROLL
            for (int i = 0; i < kRows; i++) store(sums[i], parts[i] + lane);
        }
        for (int i = 0; i < kRows; i++) {
            const double re = sum_of_strip(parts[i]), im = sum_of_strip(parts[i] + kStrip);
            scales[i][0] = tau.im * im - tau.re * re;
            scales[i][1] = -(tau.re * im + tau.im * re);
        }
        for (int column = 0; column < padded(matrix.columns); column += W::kLanes) {
            const Entries own = load(vector.entry(0, column));
            const Factor factor({own.re, -own.im});
            double* place = matrix.entry(row, column);
            QLOCKSTEP_UNROLL
            for (int i = 0; i < kRows; i++, place += kRowDoubles)
                store(factor.added(load(place), W::all(scales[i][0]), W::all(scales[i][1])), place);
        }
    }

    static void reflect_rows(View matrix, View vector, Complex tau) {
        int row = 0;
        for (; row + 4 <= matrix.rows; row += 4) reflect_some_rows<4>(matrix, vector, tau, row);
        for (; row < matrix.rows; row++) reflect_some_rows<1>(matrix, vector, tau, row);
    }

    static void rotate(double* block, const Rotation* rotations, std::size_t count) {
        for (const Rotation* rotation = rotations; rotation < rotations + count; rotation++) {
            const W cosine = W::all(rotation->cosine), sine = W::all(rotation->sine);
            double* upper = block + std::size_t(rotation->row) * kRotatedColumns;
            QLOCKSTEP_UNROLL_BY_FOUR
            for (int lane = 0; lane < kRotatedColumns; lane += W::kLanes) {
                const W first = W::load(upper + lane), second = W::load(upper + kRotatedColumns + lane);
                fused(cosine, first, sine * second).store(upper + lane);
                fused(-sine, first, cosine * second).store(upper + kRotatedColumns + lane);
            }
        }
    }

    static constexpr Loops kTable{multiply, add_scaled, weigh_columns, reflect_columns, reflect_rows, rotate};
};

}  // namespace qlockstep::mps
