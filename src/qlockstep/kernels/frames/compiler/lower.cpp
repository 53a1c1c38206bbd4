// Expresses each instruction as operations on rows.
#include <algorithm>
#include <bit>
#include <cstdint>
#include <stdexcept>

#include "frames/compiler/channels.h"
#include "frames/compiler/clifford.h"
#include "frames/compiler/frame_rows.h"
#include "frames/compiler/program.h"
#include "frames/compiler/schedule.h"

namespace qlockstep::frames {
namespace {

using Arguments = std::span<const double>;
using RowList = std::vector<unsigned>;

constexpr unsigned kStimOrder[] = {0, kX, kY, kZ};
constexpr unsigned kAllRows = ~0u;
constexpr unsigned kLeastScratchRows = 64;

unsigned gather_bits(unsigned bits, unsigned mask) {
    unsigned gathered = 0;
    for (int bit = 3; bit >= 0; bit--) {
        if (mask >> bit & 1) gathered = gathered << 1 | (bits >> bit & 1);
    }
    return gathered;
}

class Lowering {
  public:
    Lowering(const Circuit& circuit, Result result)
        : circuit_(circuit),
          result_(result),
          channels_(program_.tables),
          schedule_(program_, channels_),
          frames_(circuit.qubits),
          observables_(result == Result::kDetectors ? circuit.observables : 0),
          chain_flag_(2 * circuit.qubits + observables_),
          scratch_rows_(std::max(circuit.qubits, kLeastScratchRows)) {
        Targets targets = circuit.targets;
        for (const Instruction& instruction : circuit.instructions) {
            has_chains_ |= instruction.action == Action::kElseError;
            for (const unsigned target : take(targets, instruction.targets)) {
                has_feedback_ |= instruction.action == Action::kFeedback && (target & kRecord);
            }
        }
    }

    Program run() && {
        for (unsigned qubit = 0; qubit < circuit_.qubits; qubit++) schedule_.add(Kind::kRandomize, {2 * qubit + 1});
        schedule_.end_segment();
        program_.layout.preamble_steps = unsigned(program_.steps.size());

        Targets targets = circuit_.targets;
        Arguments arguments = circuit_.arguments;
        for (const Instruction& instruction : circuit_.instructions) {
            lower(instruction, take(targets, instruction.targets), take(arguments, instruction.arguments));
            schedule_.end_segment_if_full();
        }

        const unsigned frame_rows = 2 * circuit_.qubits;
        program_.layout.frames_end = frame_rows * kRowWords;
        if (result_ == Result::kMeasurements) frames_.settle(schedule_);
        for (unsigned i = 0; i < observables_; i++) schedule_.add(Kind::kSum, {schedule_.new_output(), frame_rows + i});
        program_.layout.final_begin = result_ == Result::kDetectors ? program_.layout.frames_end : 0;
        program_.layout.final_rows = result_ == Result::kDetectors ? observables_ : frame_rows;
        schedule_.finish(chain_flag_ + 1 + unsigned(std::min<std::size_t>(scratch_taken_, scratch_rows_)));
        return std::move(program_);
    }

  private:
    void lower(const Instruction& instruction, Targets targets, Arguments arguments) {
        switch (instruction.action) {
            case Action::kClifford:
                return clifford(std::uint16_t(instruction.detail), unsigned(instruction.width), targets);
            case Action::kMeasure:
            case Action::kMeasureAndReset:
            case Action::kReset:
                return collapse(instruction.action, targets, arguments.empty() ? 0 : arguments[0]);
            case Action::kProductPhase:
                while (!targets.empty()) product_phase(take_product(targets));
                return;
            case Action::kFeedback:
                return feedback(targets);
            case Action::kPauliNoise:
                return pauli_noise(unsigned(instruction.width), targets, arguments);
            case Action::kHeraldedNoise:
                return heralded_noise(targets, arguments);
            case Action::kCorrelatedError:
                if (has_chains_) schedule_.add(Kind::kSum, {chain_flag_});
                [[fallthrough]];
            case Action::kElseError:
                return correlated_error(targets, take(arguments, 1)[0]);
            case Action::kDetector:
                if (result_ == Result::kDetectors) parity({schedule_.new_output()}, targets);
                return;
            case Action::kObservable:
                if (instruction.detail < observables_) {
                    const unsigned row = 2 * circuit_.qubits + unsigned(instruction.detail);
                    parity({row, row}, targets);
                }
                return;
            case Action::kRepeat:
                frames_.settle(schedule_);
                return schedule_.begin_loop(instruction.detail);
            case Action::kEnd:
                frames_.settle(schedule_);
                return schedule_.end_loop();
        }
        throw std::invalid_argument("every action is known");
    }

    void append_rows(RowList& rows, unsigned target, unsigned pauli) const {
        if (pauli & kX) rows.push_back(frames_[2 * (target & kValueMask)]);
        if (pauli & kZ) rows.push_back(frames_[2 * (target & kValueMask) + 1]);
    }

    // Rows in turn, so that operations close to each other do not wait for one row.
    unsigned scratch_row() { return chain_flag_ + 1 + unsigned(scratch_taken_++ % scratch_rows_); }

    void clifford(unsigned matrix, unsigned width, Targets targets) {
        if (width != 1 && width != 2) throw std::invalid_argument("a gate has one or two qubits");
        const XorSequence sequence = fewest_xors(matrix);
        while (!targets.empty()) {
            const Targets qubits = take(targets, width);
            const auto slot = [&](unsigned index) { return 2 * (qubits[index / 2] & kValueMask) + index % 2; };
            unsigned rows[4] = {};
            for (unsigned i = 0; i < 2 * width; i++) rows[i] = frames_[slot(i)];
            for (const auto [target, source] : sequence.xors) schedule_.add(Kind::kXor, {rows[target], rows[source]});
            for (unsigned i = 0; i < 2 * width; i++) frames_.assign(slot(i), rows[sequence.holder[i]]);
        }
    }

    // A sweep bit is 0 in every shot.
    void feedback(Targets targets) {
        const unsigned control = take(targets, 1)[0];
        if (!(control & kRecord)) return;
        RowList rows;
        for (const unsigned target : targets) append_rows(rows, target, pauli_of(target));
        for (const unsigned row : rows)
            schedule_.add(Kind::kXor, {row, schedule_.earlier_record(control & kValueMask)});
    }

    void collapse(Action action, Targets targets, double flip_probability) {
        RowList results, sum, stabilizer;
        while (!targets.empty()) {
            sum.assign(1, 0);
            stabilizer.clear();
            for (const unsigned target : take_product(targets)) {
                append_rows(sum, target, crossed(pauli_of(target)));
                append_rows(stabilizer, target, pauli_of(target));
            }
            if (action != Action::kReset) {
                results.push_back(sum[0] = new_result());
                schedule_.add(Kind::kSum, sum);
            }
            // Clears the part that anticommutes: X or Z becomes 0, or for Y they become equal.
            if (action == Action::kReset || action == Action::kMeasureAndReset) {
                schedule_.add(Kind::kSum, std::span(sum).subspan(1));
            }
            // The state is now an eigenstate, so this changes nothing that is certain, and randomizes all that is not.
            if (!stabilizer.empty()) schedule_.add(Kind::kRandomize, stabilizer);
        }
        noise({{flip_probability, kAllRows}}, Marks::kNo, 1, results);
        publish(results);
    }

    // Results go straight to the outputs if nothing looks back at them.
    unsigned new_result() {
        return result_ == Result::kDetectors || has_feedback_ ? schedule_.new_record() : schedule_.new_output();
    }

    void publish(const RowList& results) {
        if (result_ == Result::kDetectors || !has_feedback_) return;
        for (const unsigned record : results) schedule_.add(Kind::kSum, {schedule_.new_output(), record});
    }

    // A frame that anticommutes with the product is multiplied by it.
    void product_phase(Targets product) {
        RowList sum{scratch_row()}, rows;
        for (const unsigned target : product) {
            append_rows(sum, target, crossed(pauli_of(target)));
            append_rows(rows, target, pauli_of(target));
        }
        schedule_.add(Kind::kSum, sum);
        for (const unsigned row : rows) schedule_.add(Kind::kXor, {row, sum[0]});
    }

    void parity(RowList sum, Targets targets) {
        for (const unsigned target : targets) {
            if (target & kRecord) sum.push_back(schedule_.earlier_record(target & kValueMask));
            append_rows(sum, target, crossed(pauli_of(target)));
        }
        schedule_.add(Kind::kSum, sum);
    }

    void pauli_noise(unsigned width, Targets targets, Arguments probabilities) {
        std::vector<Outcome> outcomes;
        for (unsigned i = 1; i <= probabilities.size(); i++) {
            const unsigned flips = width == 1 ? kStimOrder[i % 4] : kStimOrder[i / 4 % 4] | kStimOrder[i % 4] << 2;
            if (probabilities[i - 1] > 0) outcomes.push_back({probabilities[i - 1], flips});
        }
        if (outcomes.empty() || targets.empty()) return;
        // Only rows that some outcome flips are listed.
        unsigned listed = 0;
        for (const Outcome& outcome : outcomes) listed |= outcome.flips;
        for (Outcome& outcome : outcomes) outcome.flips = gather_bits(outcome.flips, listed);
        RowList rows;
        for (std::size_t i = 0; i < targets.size(); i++) append_rows(rows, targets[i], listed >> 2 * (i % width) & kY);
        noise(outcomes, Marks::kNo, unsigned(std::popcount(listed)), rows);
    }

    void heralded_noise(Targets targets, Arguments probabilities) {
        std::vector<Outcome> outcomes;
        for (unsigned i = 0; i < probabilities.size(); i++) outcomes.push_back({probabilities[i], kStimOrder[i % 4]});
        RowList heralds, rows;
        for (const unsigned target : targets) {
            heralds.push_back(new_result());
            schedule_.add(Kind::kSum, {heralds.back()});
            rows.push_back(heralds.back());
            append_rows(rows, target, kY);
        }
        noise(outcomes, Marks::kHerald, 3, rows);
        publish(heralds);
    }

    void correlated_error(Targets targets, double probability) {
        RowList rows(has_chains_, chain_flag_);
        for (const unsigned target : targets) append_rows(rows, target, pauli_of(target));
        noise({{probability, kAllRows}}, has_chains_ ? Marks::kChain : Marks::kNo, unsigned(rows.size()), rows);
    }

    // `rows` has `arity` for each operation, the first of them being the mark if there is one.
    void noise(std::vector<Outcome> outcomes, Marks marks, unsigned arity, Targets rows) {
        std::erase_if(outcomes, [](const Outcome& outcome) { return !(outcome.probability > 0); });
        if (outcomes.empty() || rows.empty()) return;
        const unsigned channel = channels_.number(outcomes, marks);
        if (marks != Marks::kNo || channels_[channel].kind < Kind::kExclusive) {
            return schedule_.add_noise(channel, arity, rows);
        }
        // These kinds mark the shots that they hit, so they borrow rows for it.
        for (RowList marked; !rows.empty(); marked.clear()) {
            for (unsigned taken = 0; taken < scratch_rows_ && !rows.empty(); taken++) {
                marked.push_back(scratch_row());
                schedule_.add(Kind::kSum, {marked.back()});
                for (const unsigned row : take(rows, arity)) marked.push_back(row);
            }
            schedule_.add_noise(channel, arity + 1, marked);
        }
    }

    const Circuit& circuit_;
    const Result result_;
    Program program_;
    Channels channels_;
    Schedule schedule_;
    FrameRows frames_;
    const unsigned observables_, chain_flag_, scratch_rows_;
    std::size_t scratch_taken_ = 0;
    bool has_chains_ = false, has_feedback_ = false;
};

}  // namespace

Program compile(const Circuit& circuit, Result result) { return Lowering(circuit, result).run(); }

}  // namespace qlockstep::frames
