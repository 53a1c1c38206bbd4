// Singular values and left singular vectors, by the method of Golub and Kahan (SIAM J. Numer. Anal. B 2, 1965).
//
// Reflectors bring the matrix to real bidiagonal form, and shifted QR steps make that diagonal. Values are accurate to
// the rounding of the largest. The vectors are orthonormal whatever the rank is.
#pragma once

#include "mps/algebra/reflectors.h"

namespace qlockstep::mps {

class Singular {
  public:
    // The matrix has no more rows than columns, and a norm near 1.
    Singular(Matrix matrix, Workers workers);

    // Descending.
    const std::vector<double>& values() const { return values_; }

    // As columns, for the largest values.
    Matrix left_vectors(int count, Workers workers) const;

  private:
    void bidiagonalize(View matrix, Workers workers);
    void diagonalize(Workers workers);
    void clear_beside_zero(int zero, int last);
    void step(int first, int last, std::vector<Rotation>& rotations);
    std::size_t place_of(int vector, int component) const;

    int size_;
    Reflectors reflectors_;
    std::vector<double> diagonal_, beside_, values_;
    // Those of the bidiagonal matrix, as rows, in blocks of `kRotatedColumns` components.
    std::vector<double> vectors_;
    std::vector<int> order_;
};

}  // namespace qlockstep::mps
