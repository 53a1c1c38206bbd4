// Householder reflectors I - tau v v^H, whose adjoints take a vector to a real multiple of the first unit vector.
#pragma once

#include "mps/algebra/matrix.h"

namespace qlockstep::mps {

struct Reflector {
    std::vector<Complex> vector;
    Complex tau;
    double length;  // with its sign

    // `weight` is the squared length of the entries.
    Reflector(std::vector<Complex> entries, double weight);
};

// A unitary, as the product of reflectors on ever fewer of the last rows.
class Reflectors {
  public:
    // Clears a column from `row` on, and reflects the later columns alike. Returns what the column's entry in that row
    // would be. `weights` of the columns, if given, must be those from `row` on, and become those from the next row on.
    double clear_column(View matrix, int row, int column, double* weights, Workers workers);

    // Multiplies from the left. Most of the work can be skipped if the matrix `is_identity`.
    void apply(View matrix, bool is_identity, Workers workers) const;

  private:
    std::vector<Reflector> reflectors_;
};

}  // namespace qlockstep::mps
