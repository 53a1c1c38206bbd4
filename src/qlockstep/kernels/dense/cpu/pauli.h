// Expectations of Pauli products.
#pragma once

#include <span>
#include <vector>

#include "common/team.h"
#include "dense/cpu/loop_table.h"
#include "dense/cpu/state.h"

namespace qlockstep {

// A qubit in both masks carries Y.
struct Pauli {
    Mask x, z;
};

// Products sorted into passes over a state. The bits of a result depend on the state and the products alone.
class PauliPlan {
  public:
    // The amplitudes at which a qubit outside `live` is 1 may be left out.
    PauliPlan(std::span<const Pauli> paulis, int num_qubits, Mask live = ~Mask{0});
    ~PauliPlan();

    std::size_t size() const { return size_; }
    std::size_t passes() const;

    // Writes one number for each product.
    template <class Real>
    void evaluate(State<Real> state, const PauliLoops& loops, Team& team, double* results) const;

  private:
    struct Pass;

    Mask live_;
    std::size_t size_;
    std::vector<Pass> passes_;
};

}  // namespace qlockstep
