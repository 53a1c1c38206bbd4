// Orders the operations of each pass into steps, so that few tables serve many rotations.
#pragma once

#include <deque>

#include "dense/compiler/program.h"

namespace qlockstep {

// Small diagonals wait in a pool, across passes too, until an operation targets one of their qubits. They then leave
// together in one table, and rotations follow in groups that a backend can apply for one load of the amplitudes.
class StepOrder {
  public:
    explicit StepOrder(Program& program) : program_(program), first_step_(program.steps.size()) {}

    // Takes the entries out of the operations.
    void add_pass(std::span<Operation* const> operations, bool is_last);
    void finish();

  private:
    struct Node {
        Operation* operation;
        int unmet = 0;    // operations that it must come after
        int urgency = 0;  // the longest chain of operations that wait for it
        int first_edge = -1;
    };
    struct Edge {
        int successor, next;
    };

    void link(std::span<Operation* const> operations);
    void admit(int node);
    void release(int node);
    void emit(int node);
    void owe_cosines(Operation& rotation);
    void emit_step(const Step& step);
    bool emit_free_gates();
    void emit_rotations();
    void emit_table(Mask qubits);
    void empty_pool();
    Mask choose_table() const;
    Mask share_of(Mask needed, Mask targets) const;
    Mask with_busy_qubits(Mask table) const;
    Mask fill_table(Mask wanted, int width) const;
    int table_width() const;
    Operation& operation(int node) const { return *nodes_[node].operation; }

    Program& program_;
    const std::size_t first_step_;
    std::vector<Node> nodes_;
    std::vector<Edge> edges_;
    std::vector<int> ready_;  // most urgent first
    std::array<std::vector<int>, kMaxQubits> readers_;
    std::vector<Operation*> pool_;
    Mask pooled_ = 0;                // the qubits of the pool
    std::deque<Operation> cosines_;  // terms for the pool, each with its least entry in `tangent`
    double pooled_cosine_ = 1;       // the product of those entries in the pool
    Complex owed_{1, 0};             // the global phase and the cosines that no table has applied yet
};

}  // namespace qlockstep
