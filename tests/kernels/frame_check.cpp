// Runs random frame programs on every instruction set, checks that they agree, and prints a digest of all the bits.
// The Python tests check what the bits mean.
#include <cstdio>
#include <cstdlib>
#include <initializer_list>
#include <vector>

#include "frames/cpu/interpreter.h"
#include "frames/cpu/plain_target.h"
#include "frames/cpu/run.h"
#include "frames/formats.h"
#include "frames/reference/reference.h"

namespace qlockstep::frames {
namespace {

using ByteList = std::vector<std::uint8_t>;

Bits64 digest = 0;

void record(const auto& bytes) {
    for (const auto byte : bytes) digest = (digest ^ std::uint8_t(byte)) * 0x100000001B3;
}

unsigned below(unsigned limit) {
    static Bits64 counter = 0;
    return unsigned(philox(1, counter++, 0).low % limit);
}

class RandomCircuit {
  public:
    RandomCircuit(unsigned qubits, unsigned length, double noise) : qubits_(qubits), noise_(noise) {
        add_block(length, 0);
    }

    Circuit view() const { return {instructions_, targets_, arguments_, qubits_, kObservables}; }

  private:
    static constexpr unsigned kObservables = 11;
    // H and S; CX, SWAP and ISWAP.
    static constexpr unsigned kOneQubit[] = {0x8412, 0x8431}, kTwoQubit[] = {0x85A1, 0x2184, 0x71D4};

    void add_block(unsigned length, unsigned depth) {
        for (unsigned i = 0; i < length; i++) {
            const auto action = Action(below(unsigned(Action::kEnd)));
            if (action != Action::kRepeat) {
                add(action);
            } else if (depth < 2) {
                instructions_.push_back({Action::kRepeat, 0, 1 + below(4)});
                add_block(length / 4, depth + 1);
                instructions_.push_back({Action::kEnd});
            }
        }
    }

    void add(Action action) {
        const std::size_t targets = targets_.size(), arguments = arguments_.size();
        const unsigned operations = 1 + below(qubits_);
        unsigned width = 0, detail = 0;
        if (action == Action::kClifford) {
            width = 1 + below(2);
            detail = width == 1 ? kOneQubit[below(2)] : kTwoQubit[below(3)];
            add_qubits(operations, width);
            detail |= below(width == 1 ? 4 : 16) << kSignsShift;
        } else if (action <= Action::kReset || action == Action::kHeraldedNoise) {
            add_qubits(operations, width = 1);
            for (std::size_t i = targets; i < targets_.size() && action <= Action::kReset; i++) {
                targets_[i] |= (1 + below(3)) << kPauliShift | below(2) * kNegated;
            }
            add_weights(action == Action::kHeraldedNoise ? 4 : 1);
            measured_ += action == Action::kReset ? 0 : operations;
            if (action == Action::kMeasure) targets_.push_back(kConstant);
        } else if (action == Action::kFeedback) {
            targets_.push_back(measured_ ? kRecord | (1 + below(measured_)) : kConstant);
            targets_.push_back(below(qubits_) | (1 + below(3)) << kPauliShift);
        } else if (action == Action::kPauliNoise) {
            add_qubits(operations, width = 1 + below(2));
            add_weights(width == 1 ? 3 : 15);
        } else if (action == Action::kDetector || action == Action::kObservable) {
            for (unsigned i = measured_ ? below(5) : 0; i > 0; i--)
                targets_.push_back(kRecord | (1 + below(measured_)));
            detail = below(kObservables);
        } else {
            for (unsigned i = operations; i > 0; i--) {
                targets_.push_back(below(qubits_) | (1 + below(3)) << kPauliShift | (i > 1 ? kJoinsNext : 0));
            }
            add_weights(1);
        }
        instructions_.push_back({action, width, detail, targets_.size() - targets, arguments_.size() - arguments});
    }

    void add_qubits(unsigned operations, unsigned width) {
        for (unsigned i = 0; i < operations; i++) {
            targets_.push_back(below(qubits_));
            if (width == 2) targets_.push_back((targets_.back() + 1 + below(qubits_ - 1)) % qubits_);
        }
    }

    // Equal, uneven or all on one outcome.
    void add_weights(unsigned count) {
        const unsigned shape = below(3), lone = below(count);
        for (unsigned i = 0; i < count; i++) {
            arguments_.push_back(noise_ / count * (shape == 0 ? 1.0 : shape == 1 ? below(100) / 99.0 : i == lone));
        }
    }

    const unsigned qubits_;
    const double noise_;
    unsigned measured_ = 0;
    std::vector<Instruction> instructions_;
    std::vector<unsigned> targets_;
    std::vector<double> arguments_;
};

// Each table has exactly its size, so that the sanitizer sees a byte too many.
ByteList sample(const Program& program, RunBlock run_block, int threads, bool packed, Bits64 first_shot, Bits64 shots) {
    const auto table_in = [&](ByteList& bytes, Bits64 columns) {
        const std::size_t stride = packed ? (columns + 7) / 8 : columns;
        bytes.assign(shots * stride, 0xAA);
        return Table{bytes.data(), stride, columns, packed};
    };
    ByteList outputs, finals;
    const ByteList reference(std::size_t(program.work.outputs + 7) / 8, 0x59);
    Job job{program.code(), 0x0123456789ABCDEF, first_shot, shots};
    job.reference = reference.data();
    job.outputs = table_in(outputs, Bits64(program.work.outputs));
    job.finals = table_in(finals, program.layout.final_rows);
    Team team(threads, {});
    std::atomic<Bits64> steps_done{0};
    run(job, program.work, run_block, team, steps_done);
    outputs.insert(outputs.end(), finals.begin(), finals.end());
    return outputs;
}

void record_formats(const ByteList& rows, Bits64 columns) {
    const std::size_t shots = 64, stride = (columns + 7) / 8;
    ByteList exact(rows.begin(), rows.begin() + long(shots * stride));
    for (const char* format : {"01", "r8", "ptb64", "hits", "dets"}) {
        record(encode({exact.data(), stride, columns}, shots, format, {{'L', 3}, {'D', columns}}));
    }
}

void check_all() {
    std::vector<SimdLevel> levels = simd_levels();
    // The lanes of AVX-512 from baseline instructions, so that its layout is checked on every CPU.
    levels.push_back({"sixty-four-bytes", Interpreter<PlainTarget<64>>::run_block});
    for (unsigned round = 0; round < 24; round++) {
        const RandomCircuit circuit(2 + round * round / 8, 4 + 2 * round, round % 3 ? 0.02 * (round % 8) : 1.0);
        record(reference_sample(circuit.view(), [] { return false; }));
        for (const Result result : {Result::kMeasurements, Result::kDetectors}) {
            const Program program = compile(circuit.view(), result);
            const bool packed = round % 4;
            const Bits64 first_shot = Bits64(below(3000)) << round, shots = 64 + below(2200);
            const ByteList expected = sample(program, kScalarBlock, 1, packed, first_shot, shots);
            for (const SimdLevel& level : levels) {
                if (sample(program, level.run_block, 3, packed, first_shot, shots) == expected) continue;
                std::fprintf(stderr, "FAILED: frames on %s, in round %u\n", level.name.data(), round);
                std::exit(1);
            }
            record(expected);
            if (packed) record_formats(expected, Bits64(program.work.outputs));
        }
    }
    for (const SimdLevel& level : levels) std::fprintf(stderr, "frames: %s agrees\n", level.name.data());
    std::printf("%016llx\n", digest);
}

}  // namespace
}  // namespace qlockstep::frames

int main() { qlockstep::frames::check_all(); }
