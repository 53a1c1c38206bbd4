// Writes a flat program in one pass over the gates. It merges runs on one qubit, and optimises nothing else.
#pragma once

#include <array>
#include <map>
#include <span>
#include <vector>

#include "dense/compiler/gate.h"
#include "lanes/cpu/loop_table.h"

namespace qlockstep::lanes {

struct Program {
    unsigned num_qubits = 0, memory_words = 0;
    std::vector<Step> steps;
    std::vector<Factor> factors;
    // The state leaves out the global phases, so that RZ touches half of it.
    std::vector<Angle> angles, global_phases;
    std::vector<double> numbers;
    std::vector<long long> code;
    std::size_t num_slots = 0;
    // All shots share the steps before this one.
    unsigned first_own_step = 0;
    double multiply_adds = 0;

    Steps view(const double* matrices) const {
        return {steps.data(), numbers.data(), code.data(), matrices, unsigned(steps.size()), num_qubits, memory_words};
    }
    Recipes recipes() const { return {factors.data(), angles.data(), angles.size()}; }
};

// For each angle of a gate, the slot that has its value, or kNoSlot.
using Slots = std::array<long long, 3>;
using Code = std::vector<long long>;

class Builder {
  public:
    Builder(int num_qubits, unsigned memory_words);

    void add_gate(const Gate& gate, const Slots& slots = {kNoSlot, kNoSlot, kNoSlot});
    // No step will hold both earlier gates and later ones.
    void add_barrier() { close_runs(bits_below(kMaxQubits)); }
    void add_measurement(int qubit, long long clbit, bool resets);
    void add_reset(int qubit);
    void add_sample();
    void add_copy(unsigned qubit_mask, long long clbit);
    void add_paulis(std::span<const double> ends, std::span<const unsigned> x_masks, std::span<const unsigned> z_masks);
    // The last operator is the usual one.
    void add_operators(double rate, std::span<const std::uint8_t> targets, std::span<const Complex> operators);
    void add_misreading(const Code& clbits, std::span<const double> ends);
    void add_store(const Code& expression, const Code& clbits);
    // Goes to the label of the expression's value.
    void add_branch(const Code& expression, long long otherwise, const std::map<long long, long long>& labels);
    void add_label(long long label);
    // The same, for a place that later steps may go back to.
    void add_loop_label(long long label);
    void add_turn();

    Program finish();

  private:
    // Which actions could apply a product of factors.
    enum Shapes : unsigned { kAsPhase = 1, kAsReal = 2, kAsCross = 4, kAsFlip = 8 };

    struct Run {
        std::vector<Factor> factors;
        unsigned shapes = 0;

        void add(Factor factor, unsigned own_shapes);
    };

    // What holds on every way to a step. `live` qubits may be 1, and `collapsed` ones have a definite value.
    struct Knowledge {
        unsigned live = 0, collapsed = 0;
        bool is_reached = false;

        void join(const Knowledge& other);
    };

    // Whether a controlled X has become part of the run that was open on its target.
    bool joins_run(int target, Controls controls);
    void add_factors(Run& run, const Gate& gate, const Slots& slots);
    void add_turning(Run& run, Factor::Kind kind, Angle angle);
    void add_constant(Run& run, const std::array<Complex, 4>& entries);
    void add_global_phase(Angle angle, Controls controls);
    void add_two_qubits(const Gate& gate, Angle angle);
    void add_array(Action action, std::span<const std::uint8_t> targets, Controls controls,
                   std::span<const Complex> entries);
    void keep_ascending(std::span<const std::uint8_t> targets, std::span<const Complex> entries, bool is_matrix);

    void emit_run(Run& run, Mask fixed, Mask values, Mask targets);
    void emit_gate(Step step, double multiply_adds_each);
    void emit_own(Action action, unsigned targets = 0);
    // Phases may stay open on qubits that a step only reads.
    void close_runs(Mask changed, Mask read = 0);
    void wake(unsigned qubits);

    Program program_;
    std::array<Run, kMaxQubits> open_;
    Run spare_;
    Knowledge known_{0, 0, true};
    bool is_shared_ = true;
    std::map<long long, Knowledge> known_at_;
    std::map<long long, unsigned> step_of_;
    std::vector<std::size_t> places_of_labels_;
};

}  // namespace qlockstep::lanes
