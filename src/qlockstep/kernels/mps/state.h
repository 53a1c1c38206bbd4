// A matrix product state in mixed canonical form: each tensor but the centre is an isometry towards the centre.
//
// A tensor that faces a side, +1 or -1, has that side's bond as its columns. Its rows are the other bond for the
// qubit's value 0, and then for 1. Tensors are turned as needed, so each step is written once for both directions.
#pragma once

#include <exception>

#include "mps/algebra/split.h"
#include "mps/operator.h"

namespace qlockstep::mps {

// The bond between the qubits at two positions would pass its limit, or the state would need `bytes` if those are
// given.
struct Outgrown : std::exception {
    int first, second, bond;
    double bytes;
    long long gate = -1;

    Outgrown(int first, int second, int bond, double bytes) : first(first), second(second), bond(bond), bytes(bytes) {}
};

class State {
  public:
    // All qubits 0. `positions` has the position of the qubit at each site.
    State(std::vector<int> positions, Cuts cuts, double room_bytes);

    int size() const { return int(tensors_.size()); }
    int centre() const { return centre_; }
    int site_of(int position) const { return sites_[position]; }
    int position_at(int site) const { return positions_[site]; }
    int bond(int site, int side) const;
    int largest_bond() const;
    double bytes() const { return bytes_; }
    // One less the product of the shares that the cuts have kept.
    double discarded() const { return discarded_; }
    // The tensors have the norm 1. This has the global phase, and the norm that gates have added.
    Complex factor() const { return factor_; }

    const Matrix& facing(int site, int side);
    void move_centre(int site, Workers workers);
    // Throws unless there is room for so much beside the tensors, for work on a site.
    void require_room(double bytes, int site, int side) const;

    void exchange_labels(int first_position, int second_position);
    void multiply(Complex factor) { factor_ = factor_ * factor; }
    // None of these needs to be unitary.
    void apply(const Single& matrix, int site, Workers workers);
    void apply(const Pair& matrix, int lower_site, Workers workers);
    void apply(const Operator& cores, Workers workers);

    std::array<double, 2> outcome_weights(int site, Workers workers);

  private:
    struct Tensor {
        Matrix matrix;
        int side;
    };

    void store(int site, Matrix matrix, int side);
    void focus(int site, Workers workers);
    double normalize(View matrix, Workers workers) const;
    Outgrown outgrown(int site, int side, int bond, double bytes) const;
    Matrix split_off(Matrix matrix, int site, int side, const Cuts& cuts, Workers workers);
    void shift(int side, const Cuts& cuts, Workers workers);
    Matrix through(View carried, int links, const Core* core, int site, int side, Workers workers);

    std::vector<Tensor> tensors_;
    std::vector<int> positions_, sites_;
    Cuts cuts_;
    double room_bytes_, bytes_ = 0, discarded_ = 0;
    Complex factor_{1, 0};
    int centre_ = 0;
};

}  // namespace qlockstep::mps
