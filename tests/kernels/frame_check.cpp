// Runs random frame programs on every instruction set, checks that they agree, and prints a digest of all the bits.
// The Python tests check what the bits mean.
#include <cstdio>
#include <cstdlib>
#include <initializer_list>
#include <vector>

#include "frames/cpu/loops.h"
#include "frames/cpu/plain_target.h"
#include "frames/cpu/run.h"
#include "frames/faults/parities.h"
#include "frames/faults/program.h"
#include "frames/faults/trace.h"
#include "frames/formats.h"
#include "frames/margins.h"
#include "frames/parsing.h"
#include "frames/reference/reference.h"
#include "frames/syndromes.h"

namespace qlockstep::frames {
namespace {

using ByteList = std::vector<std::uint8_t>;

Bits64 digest = 0;

void record(const auto& bytes) {
    for (const auto byte : bytes) digest = (digest ^ std::uint8_t(byte)) * 0x100000001B3;
}

void require(bool holds, const char* what) {
    if (holds) return;
    std::fprintf(stderr, "FAILED: %s\n", what);
    std::exit(1);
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
ByteList sample(const Program& program, const Loops& loops, int threads, bool packed, Bits64 first_shot, Bits64 shots) {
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
    run(job, program.work, loops, team, steps_done);
    outputs.insert(outputs.end(), finals.begin(), finals.end());
    return outputs;
}

void record_formats(const ByteList& rows, Bits64 columns) {
    const std::size_t shots = 64, stride = (columns + 7) / 8;
    ByteList exact(rows.begin(), rows.begin() + long(shots * stride));
    for (const char* format : {"01", "r8", "ptb64", "hits", "dets"}) {
        record(encode({exact.data(), stride, columns}, shots, format, {{'L', 3}, {'D', columns}}));
        if (!columns) continue;
        const std::string text = encode({exact.data(), stride, columns}, shots, format, {{'M', columns}});
        // The whole text, and then cut and damaged copies, each in memory of exactly its size.
        for (unsigned trial = 0; trial < 20; trial++) {
            std::vector<char> data(text.begin(), trial ? text.begin() + below(unsigned(text.size())) : text.end());
            if (trial % 2 && !data.empty()) data[below(unsigned(data.size()))] = "01,\r\n M9\xFF"[below(9)];
            ByteList read(exact.size());
            const Parsed parsed =
                parse({data.data(), data.size()}, trial % 4 < 2, format, {read.data(), stride, columns}, shots);
            require(trial || (parsed.shots == shots && read == exact), "a format reads back");
            record(parsed.problem);
        }
    }
}

// A table of exactly its size.
struct OwnTable {
    ByteList bytes;
    Table table;

    OwnTable(Bits64 shots, Bits64 columns, bool packed = true) : bytes(shots * (packed ? (columns + 7) / 8 : columns)) {
        table = {bytes.data(), packed ? (columns + 7) / 8 : columns, columns, packed};
    }
};

template <class Results>
void record_on_every_level(const std::vector<SimdLevel>& levels, const char* what, Results results) {
    const ByteList expected = results(kScalarLoops, 1);
    for (const SimdLevel& level : levels) require(results(level.loops, 3) == expected, what);
    record(expected);
}

// The tally, and then the tables.
ByteList sample_and_count(Job job, const Work& work, Bits64 finals, Bits64 errors, bool packed, const Loops& loops,
                          int threads) {
    Team team(threads, {});
    std::atomic<Bits64> steps_done{0};
    std::vector<Bits64> tally(kFlips + finals), mask(std::size_t(work.outputs + 63) / 64, 0x0000100000000001);
    Job counting = job;
    counting.tally = tally.data();
    counting.postselected = mask.data();
    run(counting, work, loops, team, steps_done);
    const OwnTable tables[] = {
        {job.shots, Bits64(work.outputs), packed}, {job.shots, finals, packed}, {job.shots, errors, packed}};
    job.outputs = tables[0].table, job.finals = tables[1].table, job.errors = tables[2].table;
    run(job, work, loops, team, steps_done);
    ByteList all(reinterpret_cast<std::uint8_t*>(tally.data()),
                 reinterpret_cast<std::uint8_t*>(tally.data() + tally.size()));
    for (const OwnTable& table : tables) all.insert(all.end(), table.bytes.begin(), table.bytes.end());
    return all;
}

Job job_of(const FaultProgram& program, Bits64 shots) {
    Job job{{}, 0x0123456789ABCDEF, below(3000), shots};
    job.faults = program.code();
    job.short_effects = program.short_effects.data();
    return job;
}

void check_faults(const std::vector<SimdLevel>& levels, std::shared_ptr<const Sites> sites, bool packed, Bits64 shots) {
    for (const double chance : fault_count_probabilities(*sites, [] {})) digest += std::bit_cast<Bits64>(chance);
    for (const auto& program : {independent_faults(sites), fixed_faults(sites, below(5), [] {})}) {
        if (!program) continue;
        const Job job = job_of(*program, shots);
        record_on_every_level(levels, "faults agree", [&](const Loops& loops, int threads) {
            const Bits64 errors = shots % 2 ? sites->effects.size() : 0;
            return sample_and_count(job, program->work, sites->observables, errors, packed, loops, threads);
        });
    }
}

void check_conversion(const std::vector<SimdLevel>& levels, const Circuit& circuit, bool packed, Bits64 shots) {
    const ByteList reference = reference_sample(circuit, [] { return false; });
    const Parities parities = *parities_of(circuit, 1, reference, 1 << 30, [] {});
    OwnTable measured(shots, parities.measurements), swept(shots, 1);
    for (OwnTable* input : {&measured, &swept}) std::ranges::generate(input->bytes, [] { return below(256); });
    record_on_every_level(levels, "conversions agree", [&](const Loops& loops, int threads) {
        OwnTable outputs(shots, parities.inputs.size(), packed), finals(shots, parities.observables, packed);
        Team team(threads, {});
        convert({parities.inputs.starts.data(), parities.inputs.items.data(), parities.detectors, shots, measured.table,
                 swept.table, outputs.table, finals.table},
                loops, team);
        outputs.bytes.insert(outputs.bytes.end(), finals.bytes.begin(), finals.bytes.end());
        return outputs.bytes;
    });
}

// A repetition code that is measured once: a matching flips the observable if most of the qubits are flipped.
void check_campaign(const std::vector<SimdLevel>& levels, unsigned nodes, double p, Bits64 shots) {
    std::vector<unsigned> starts{0}, columns, detectors;
    std::vector<Edge> edges;
    for (unsigned qubit = 0; qubit <= nodes; qubit++) {
        columns.push_back(qubit ? qubit - 1 : nodes);
        if (qubit < nodes) columns.push_back(qubit), detectors.push_back(qubit);
        starts.push_back(unsigned(columns.size()));
        edges.push_back({qubit ? qubit - 1 : 0, std::min(qubit, nodes - 1), 1, qubit == 0});
    }
    const auto sites = std::make_shared<Sites>(sites_of_errors(std::vector(nodes + 1, p), starts, columns, nodes, 1));
    check_faults(levels, sites, true, shots);
    if (nodes > 1000) return;

    const FaultProgram program = *independent_faults(sites);
    OwnTable events(shots, nodes), flips(shots, 1), errors(shots, nodes + 1), again(shots, nodes),
        predictions(shots, 8);
    std::vector<unsigned> lists(shots * 40);
    Job job = job_of(program, shots);
    job.outputs = events.table, job.finals = flips.table, job.errors = errors.table;
    job.lists = lists.data(), job.list_room = 40;
    Team team(2, {});
    std::atomic<Bits64> steps_done{0};
    run(job, program.work, kScalarLoops, team, steps_done);
    job.outputs = again.table;
    replay(job, team);
    require(again.bytes == events.bytes, "a replay gives the events");

    const auto decode = [&](const Table& table, std::size_t shot) {
        unsigned is_flipped = 0, flipped = 0;
        for (unsigned node = 0; node < nodes; node++)
            flipped += is_flipped ^= table.data[shot * table.stride + node / 8] >> node % 8 & 1;
        return 2 * flipped > nodes + 1;
    };
    Margins margins = *Margins::of(*sites, detectors, edges, 1e-7);
    margins.prepare(nodes);
    require(margins.settle(lists.data(), 40, shots, events.table, predictions.table).second, "some shots are proven");
    Syndromes syndromes(detectors, nodes, 2048);
    for (unsigned pass = 0; pass < 3; pass++) {
        Syndromes::Unknown unknown = syndromes.recall(events.table, shots, predictions.table);
        OwnTable answers(unknown.shots.size(), 8);
        for (std::size_t i = 0; i < answers.bytes.size(); i++)
            answers.bytes[i] = decode({unknown.rows.data(), syndromes.stride()}, i);
        syndromes.learn(unknown, answers.table, predictions.table);
    }
    for (std::size_t shot = 0; shot < shots; shot++) {
        require(predictions.bytes[shot] == decode(again.table, shot), "proofs and kept answers are the decoder's");
    }
}

void check_all() {
    std::vector<SimdLevel> levels = simd_levels();
    // The lanes of AVX-512 from baseline instructions, so that its layout is checked on every CPU.
    levels.push_back({"sixty-four-bytes", kLoopsOf<PlainTarget<64>>});
    for (unsigned round = 0; round < 24; round++) {
        const RandomCircuit circuit(2 + round * round / 8, 4 + 2 * round, round % 3 ? 0.02 * (round % 8) : 1.0);
        record(reference_sample(circuit.view(), [] { return false; }));
        for (const Result result : {Result::kMeasurements, Result::kDetectors}) {
            const Program program = compile(circuit.view(), result);
            const bool packed = round % 4;
            const Bits64 first_shot = Bits64(below(3000)) << round, shots = 64 + below(2200);
            const ByteList expected = sample(program, kScalarLoops, 1, packed, first_shot, shots);
            for (const SimdLevel& level : levels) {
                if (sample(program, level.loops, 3, packed, first_shot, shots) == expected) continue;
                std::fprintf(stderr, "FAILED: frames on %s, in round %u\n", level.name.data(), round);
                std::exit(1);
            }
            record(expected);
            if (packed) record_formats(expected, Bits64(program.work.outputs));
            if (result == Result::kMeasurements || round % 2) continue;
            record_on_every_level(levels, "counts agree", [&](const Loops& loops, int threads) {
                const Job job{program.code(), 5, first_shot, shots};
                return sample_and_count(job, program.work, program.layout.final_rows, 0, packed, loops, threads);
            });
        }
        Trace traced = trace(circuit.view(), true, 1 << 30, [] {});
        check_faults(levels, std::make_shared<Sites>(std::move(traced.sites)), round % 4, 1 + below(1500));
        check_conversion(levels, circuit.view(), round % 4, 1 + below(2200));
    }
    check_campaign(levels, 4, 0.3, 3001);
    check_campaign(levels, 30, 0.24, 3000);
    check_campaign(levels, 130, 0.3, 1000);
    check_campaign(levels, 130, 0.03, 1000);
    // Several chunks for each shot, and then enough bytes to be streamed.
    check_campaign(levels, 1200, 0.2, 201);
    check_campaign(levels, 20003, 1e-4, 2600);
    for (const SimdLevel& level : levels) std::fprintf(stderr, "frames: %s agrees\n", level.name.data());
    std::printf("%016llx\n", digest);
}

}  // namespace
}  // namespace qlockstep::frames

int main() { qlockstep::frames::check_all(); }
