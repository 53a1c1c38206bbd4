// The layout of a matrix, and the loops over it that each instruction set supplies.
//
// Columns come in strips of eight. A strip holds its rows one after another: eight real parts, then eight imaginary
// ones. A lane is a column, so no sum depends on the width of a word. The last strip is filled up with zeros.
#pragma once

#include <cstddef>

#include "common/portable.h"
#include "dense/compiler/complex.h"

namespace qlockstep::mps {

constexpr int kStrip = 8, kRowDoubles = 2 * kStrip;
// Real matrices are rotated in blocks of this many columns.
constexpr int kRotatedColumns = 32;

QLOCKSTEP_INLINE int strips_of(int columns) { return (columns + kStrip - 1) / kStrip; }
QLOCKSTEP_INLINE int padded(int columns) { return strips_of(columns) * kStrip; }

struct View {
    double* data = nullptr;
    std::size_t stride = 0;
    int rows = 0, columns = 0;

    QLOCKSTEP_INLINE int strips() const { return strips_of(columns); }
    QLOCKSTEP_INLINE double* at(int row, int strip) const {
        return data + strip * stride + std::size_t(row) * kRowDoubles;
    }
    QLOCKSTEP_INLINE double* entry(int row, unsigned column) const {
        return at(row, column / kStrip) + column % kStrip;
    }
    QLOCKSTEP_INLINE Complex get(int row, int column) const {
        return {*entry(row, column), entry(row, column)[kStrip]};
    }
    QLOCKSTEP_INLINE void set(int row, int column, Complex value) const {
        double* own = entry(row, column);
        own[0] = value.re, own[kStrip] = value.im;
    }
    QLOCKSTEP_INLINE View some_rows(int first, int count) const { return {at(first, 0), stride, count, columns}; }
    // `first` starts a strip.
    QLOCKSTEP_INLINE View some_columns(int first, int count) const {
        return {at(0, first / kStrip), stride, rows, count};
    }
    QLOCKSTEP_INLINE View half(int which) const { return some_rows(which * (rows / 2), rows / 2); }
};

// Of the rows `row` and `row + 1`.
struct Rotation {
    int row;
    double cosine, sine;
};

struct Loops {
    void (*multiply)(View left, View right, View product);
    void (*add_scaled)(View to, View from, Complex factor);
    // The squared length of each column of a strip.
    void (*weigh_columns)(const double* strip, int rows, double* weights);
    // a -= tau v (v^H a). Then weighs the columns without their first row, unless `weights` is null.
    void (*reflect_columns)(double* strip, int rows, const Complex* vector, Complex tau, double* weights);
    // a -= tau (a v) v^H, where v is laid out as a row.
    void (*reflect_rows)(View matrix, View vector, Complex tau);
    void (*rotate)(double* block, const Rotation* rotations, std::size_t count);
};

extern const Loops kScalarLoops, kAvx2Loops, kAvx512Loops, kNeonLoops;

}  // namespace qlockstep::mps
