// Runs random circuits with rotations on every instruction set, and prints a digest of all their shots and means.
#include <cmath>
#include <cstdio>
#include <cstdlib>

#include "near_clifford/cpu/run.h"
#include "near_clifford/means.h"

namespace qlockstep::near_clifford {
namespace {

using frames::Action, frames::kJoinsNext, frames::kPauliShift, frames::kRecord;

// As engines/frames/encoding.py writes H, S and CX.
constexpr Bits64 kH = 0x8412, kS = 0x8431, kCx = 0x85A1;
constexpr Bits64 kShots = 2100, kFirstShot = 1000;

Bits64 digest = 0, draws = 0;

unsigned below(unsigned limit) { return unsigned(philox(1, draws++, 0).low % limit); }

void record(const void* data, std::size_t size) {
    for (const unsigned char byte : std::span(static_cast<const unsigned char*>(data), size)) {
        digest = (digest ^ byte) * 0x100000001b3;  // FNV-1a
    }
}

void expect(bool condition, const char* what) {
    if (condition) return;
    std::fprintf(stderr, "FAILED: %s\n", what);
    std::exit(1);
}

struct RandomCircuit {
    unsigned qubits, results = 0;
    std::vector<frames::Instruction> instructions;
    std::vector<unsigned> targets;
    std::vector<double> arguments;

    RandomCircuit(unsigned qubits, unsigned length, unsigned rotations) : qubits(qubits) {
        for (unsigned step = 0; step < length; step++) {
            add_any();
            // Compilers differ in the order of a call's arguments, so each call draws in one of them at most.
            const double angle = double(below(1 << 20)) * 0x1p-17;
            if (below(length) < rotations) add(Action::kProductPhase, product(), {angle});
        }
        for (unsigned index = 0; index < 3; index++) {
            measure(Action::kMeasure, product());
            add(Action::kObservable, {kRecord | 1}, {}, 0, index);
        }
    }

    frames::Circuit view() const { return {instructions, targets, arguments, qubits, 3}; }

  private:
    unsigned factor() {
        const unsigned qubit = below(qubits);
        return qubit | (1 + below(3)) << kPauliShift;
    }

    std::vector<unsigned> product() {
        const unsigned first = factor(), other = ((first & frames::kValueMask) + 1 + below(qubits - 1)) % qubits;
        return {first | kJoinsNext, other | (1 + below(3)) << kPauliShift};
    }

    void add(Action action, std::vector<unsigned> own, std::vector<double> numbers = {}, Bits64 width = 0,
             Bits64 detail = 0) {
        instructions.push_back({action, width, detail, own.size(), numbers.size()});
        targets.insert(targets.end(), own.begin(), own.end());
        arguments.insert(arguments.end(), numbers.begin(), numbers.end());
    }

    void measure(Action action, std::vector<unsigned> own) {
        add(action, own, {0.01});
        results++;
        add(Action::kDetector, {kRecord | 1, kRecord | (1 + below(results))});
    }

    void add_any() {
        const unsigned qubit = below(qubits), other = (qubit + 1 + below(qubits - 1)) % qubits;
        switch (below(14)) {
            case 0:
                return measure(Action::kMeasure, product());
            case 1:
                return measure(Action::kMeasureAndReset, {factor()});
            case 2:
                if (results) add(Action::kFeedback, {kRecord | 1, factor()});
                return;
            case 3:
                return add(Action::kPauliNoise, {qubit, other}, std::vector(15, 0.002), 2);
            case 4:
                results++;
                return add(Action::kHeraldedNoise, {qubit}, {0.01, 0, 0.3, 0.02});
            case 5:
                return add(qubit % 2 ? Action::kCorrelatedError : Action::kElseError, {factor()}, {0.05});
            case 6:
                return add(Action::kProductPhase, product());
            case 7:
            case 8:
                return add(Action::kClifford, {qubit}, {}, 1, below(2) ? kH : kS);
            default:
                return add(Action::kClifford, {qubit, other}, {}, 2, kCx);
        }
    }
};

void run(Runner& runner, const Job& job, const Loops& loops, int threads) {
    Team team(threads, {});
    std::atomic<Bits64> done{0};
    runner.run(job, loops, team, done);
    expect(done == job.shots, "progress counts each shot once");
}

std::vector<std::uint8_t> shots_of(Runner& runner, Job job, const Loops& loops, int threads, bool packed) {
    const Bits64 columns = runner.program().outputs, stride = packed ? (columns + 7) / 8 : columns;
    std::vector<std::uint8_t> rows(job.shots * stride);
    job.outputs = {rows.data(), stride, columns, packed};
    run(runner, job, loops, threads);
    return rows;
}

// Returns a byte for each shot and output.
std::vector<std::uint8_t> check_shots(const Program& program, Job job) {
    Runner first(program);
    const std::vector<std::uint8_t> rows = shots_of(first, job, kScalarLoops, 1, false);
    const std::vector<std::uint8_t> packed = shots_of(first, job, kScalarLoops, 1, true);
    record(packed.data(), packed.size());

    std::vector<Bits64> mask(program.output_words), expected(2 + program.observables);
    const unsigned detectors = program.outputs - program.observables;
    for (int i = 0; detectors && i < 2; i++) {
        const unsigned chosen = below(detectors);
        mask[chosen / 64] |= 1ull << chosen % 64;
    }
    for (const std::uint8_t* row = rows.data(); row != rows.data() + rows.size(); row += program.outputs) {
        bool is_kept = true, has_flip = false;
        for (unsigned i = 0; i < detectors; i++) is_kept &= !(row[i] & mask[i / 64] >> i % 64);
        for (unsigned i = 0; is_kept && i < program.observables; i++) {
            expected[2 + i] += row[detectors + i];
            has_flip |= row[detectors + i];
        }
        expected[0] += is_kept, expected[1] += has_flip;
    }
    for (const SimdLevel& level : simd_levels()) {
        Runner runner(program);
        std::vector<Bits64> tally(expected.size());
        Job counting = job;
        counting.tally = tally.data(), counting.postselected = mask.data();
        run(runner, counting, *level.loops, 3);
        expect(tally == expected, "a tally is that of the shots");
        expect(shots_of(runner, job, *level.loops, 3, true) == packed, "every level gives the same shots");
    }
    return rows;
}

void check(const RandomCircuit& circuit, Outputs outputs) {
    const Poll poll = [] {};
    const Trace traced = trace(circuit.view(), outputs, poll);
    const Program program = compile(traced, poll);
    Job job{below(1 << 30), kFirstShot, kShots};
    const std::vector<std::uint8_t> rows = check_shots(program, job);

    const Means means(traced, true, poll);
    for (unsigned output = 0; output < program.outputs; output++) {
        const std::optional<double> mean = means.of(output, 2000, poll);
        if (!mean) continue;
        double ones = 0;
        for (Bits64 shot = 0; shot < kShots; shot++) ones += rows[shot * program.outputs + output];
        expect(std::abs(1 - 2 * ones / kShots - *mean) < 0.12, "the shots have the exact mean");
        record(&*mean, sizeof(double));
    }
    if (const std::optional<frames::FaultProgram> fixed = frames::fixed_faults(program.sites, 2, poll)) {
        job.fixed_faults = &*fixed, job.shots = 100;
        check_shots(program, job);
    }
}

}  // namespace
}  // namespace qlockstep::near_clifford

int main() {
    using namespace qlockstep::near_clifford;
    for (unsigned round = 0; round < 24; round++) {
        // Some have more signs than a word holds, and more outputs than a short shot.
        const unsigned length = round % 8 == 7 ? 2000 : 20 + 12 * round;
        const RandomCircuit circuit(round == 8 ? 70 : 2 + round % 7, length, round % 8 == 7 ? 200 : round);
        check(circuit, round % 2 ? Outputs::kDetectors : Outputs::kMeasurements);
    }
    std::printf("%016llx\n", digest);
}
