// Sorts operations on rows into batches, and batches into steps.
//
// The program is cut into segments, at loops and wherever enough results have piled up. The rings stand still during
// a segment, so inside one every record and output has a row of its own, and dependencies are known exactly.
#pragma once

#include <span>
#include <vector>

#include "frames/compiler/channels.h"
#include "frames/compiler/program.h"

namespace qlockstep::frames {

class Schedule {
  public:
    Schedule(Program& program, Channels& channels) : program_(program), channels_(channels) {}

    // A fixed row is its own operand. These give the others, which hold until the segment ends.
    unsigned new_record();
    unsigned earlier_record(unsigned lookback);
    unsigned new_output();

    // Puts an operation in the first batch that its rows allow.
    void add(Kind kind, std::span<const unsigned> operands);
    void add(Kind kind, std::initializer_list<unsigned> operands) { add(kind, std::span(operands)); }
    // Keeps these operations in one batch, since each step of noise has a fixed cost. They may share rows.
    void add_noise(unsigned channel, unsigned arity, std::span<const unsigned> operands);

    void end_segment();
    void end_segment_if_full();
    void begin_loop(Bits64 turns);
    void end_loop();
    // Lays out the rings behind the fixed rows.
    void finish(unsigned fixed_rows);

  private:
    struct Operation {
        unsigned batch;
        Kind kind;
        unsigned arity, first;
        unsigned channel = 0, group = 0;  // of noise
    };
    // The last batches that used a row. Batch numbers rise through the whole program.
    struct Use {
        unsigned read = 0, written = 0;
    };
    struct Loop {
        unsigned first_step;
        double outer_turns;
    };

    Use& use_of(unsigned operand);
    unsigned claim_batch(std::span<const unsigned> written, std::span<const unsigned> read);
    void emit(std::span<const Operation> operations);
    unsigned share_rates(Step& step, std::span<const Operation> operations);
    void emit_control(const Step& step);

    Program& program_;
    Channels& channels_;
    std::vector<Operation> operations_;
    std::vector<unsigned> operands_;
    std::vector<Use> fixed_uses_, record_uses_, output_uses_;
    // The thresholds of `is_kept`, which follow the operands once those are laid out. Their first is unused.
    std::vector<unsigned> keeps_{0};
    Use settled_;
    unsigned batches_before_ = 0, reach_ = 0;
    unsigned record_rows_ = 0, most_outputs_ = 0;
    std::vector<Loop> loops_;
    double turns_ = 1;
};

}  // namespace qlockstep::frames
