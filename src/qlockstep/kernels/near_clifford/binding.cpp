// The module qlockstep.kernels._near_clifford, which _near_clifford.pyi describes.
#include "frames/binding/binding.h"

#include "near_clifford/cpu/run.h"
#include "near_clifford/means.h"

namespace qlockstep::near_clifford {
namespace {

using namespace nb::literals;
using frames::interruptible, frames::Matrix;

using Progress = std::optional<nb::callable>;
using Packed = std::optional<Vector<const std::uint8_t>>;

auto means_of(const Trace& trace, Vector<const unsigned> outputs, bool noisy, double most_steps, Progress progress) {
    std::vector<double> values;
    const auto work = [&](Team& team) {
        const Poll poll = [&] { team.stop_if_asked(); };
        const Means means(trace, noisy, poll);
        for (const unsigned output : frames::span_of(outputs)) {
            require(output < trace.outputs(), "the trace has this output");
            values.push_back(means.of(output, most_steps, poll).value_or(__builtin_nan("")));
            poll();
        }
    };
    with_team(1, work, [&] {
        if (progress) (*progress)(double(values.size()) / double(std::max<std::size_t>(outputs.size(), 1)));
    });
    return to_numpy(std::move(values));
}

void run_job(Runner& runner, const Job& job, std::string_view simd, int threads, const Progress& progress) {
    const std::vector<SimdLevel> levels = simd_levels();
    const auto level = std::ranges::find(levels, simd, &SimdLevel::name);
    require(level != levels.end(), "this CPU has the instruction set");
    require(!job.fixed_faults || job.fixed_faults->sites == runner.program().sites, "the faults are the program's");
    std::atomic<Bits64> done{0};
    const auto report = [&] {
        if (progress) (*progress)(double(done) / double(job.shots));
    };
    with_team(threads, [&](Team& team) { runner.run(job, *level->loops, team, done); }, report);
}

// A type of this module's own, since the frame kernels must not run it.
struct FixedFaults {
    frames::FaultProgram program;
};

Job job_of(Bits64 key, Bits64 first_shot, Bits64 shots, const FixedFaults* faults, const Packed& reference) {
    Job job{key, first_shot, shots, true, faults ? &faults->program : nullptr};
    if (reference) job.reference = frames::span_of(*reference);
    return job;
}

void sample(Runner& runner, Bits64 key, Bits64 first_shot, Matrix outputs, Bits64 columns, std::optional<Matrix> finals,
            bool packed, Packed reference, bool noisy, const FixedFaults* faults, std::string_view simd, int threads,
            Progress progress) {
    Job job = job_of(key, first_shot, outputs.shape(0), faults, reference);
    require(columns <= runner.program().outputs, "the program has that many outputs");
    job.noisy = noisy;
    job.outputs = frames::table_of(outputs, job.shots, columns, packed);
    if (finals) job.finals = frames::table_of(*finals, job.shots, runner.program().observables, packed);
    run_job(runner, job, simd, threads, progress);
}

auto count(Runner& runner, Bits64 key, Bits64 first_shot, Bits64 shots,
           std::optional<Vector<const std::uint64_t>> postselected, Packed reference, const FixedFaults* faults,
           std::string_view simd, int threads, Progress progress) {
    Job job = job_of(key, first_shot, shots, faults, reference);
    if (postselected) {
        require(postselected->size() >= runner.program().output_words, "the mask has a bit for each output");
        job.postselected = reinterpret_cast<const Bits64*>(postselected->data());
    }
    std::vector<std::uint64_t> tally(2 + runner.program().observables);
    job.tally = reinterpret_cast<Bits64*>(tally.data());
    run_job(runner, job, simd, threads, progress);
    return to_numpy(std::move(tally));
}

std::optional<FixedFaults> fixed_faults(const Program& program, unsigned faults) {
    auto found = interruptible([&](const Poll& poll) { return frames::fixed_faults(program.sites, faults, poll); });
    return found ? std::optional(FixedFaults{std::move(*found)}) : std::nullopt;
}

template <class Test>
auto outputs_where(const Program& program, Test test) {
    std::vector<unsigned> found;
    for (unsigned output = 0; output < program.outputs; output++) {
        if (test(output)) found.push_back(output);
    }
    return to_numpy(std::move(found));
}

}  // namespace

NB_MODULE(_near_clifford, module) {
    module.attr("MAX_WIDTH") = kMaxWidth;
    nb::exception<Unfit>(module, "UnfitError");
    module.def("simd_levels", [] {
        std::vector<std::string_view> names;
        for (const SimdLevel& level : simd_levels()) names.push_back(level.name);
        return names;
    });
    module.def("trace", [](const frames::CircuitArrays& circuit, int outputs) {
        return interruptible([&](const Poll& poll) { return trace(circuit.view(), Outputs(outputs), poll); });
    });
    nb::class_<Trace>(module, "Trace")
        .def_prop_ro("faults", [](const Trace& it) { return it.sites->effect_numbers.size(); })
        .def("term_bits",
             [](const Trace& it) {
                 return interruptible([&](const Poll& poll) { return Means(it, true, poll).term_bits(); });
             })
        .def("means", means_of, "outputs"_a, nb::kw_only(), "noisy"_a, "most_steps"_a, "progress"_a.none())
        .def("compile",
             [](const Trace& it) { return interruptible([&](const Poll& poll) { return compile(it, poll); }); });
    nb::class_<FixedFaults>(module, "FixedFaults");
    nb::class_<Program>(module, "Program")
        .def_ro("peak", &Program::peak)
        .def_ro("peak_rotation", &Program::peak_rotation)
        .def_ro("is_peak_exact", &Program::is_peak_exact)
        .def_ro("outputs", &Program::outputs)
        .def_ro("work", &Program::work)
        .def_ro("hits", &Program::hits)
        .def_prop_ro("passes", [](const Program& it) { return it.operations.size(); })
        .def_prop_ro("sites", [](const Program& it) { return it.sites->sites.size(); })
        .def_prop_ro("thread_bytes", thread_bytes)
        .def("outputs_with_coins",
             [](const Program& it) { return outputs_where(it, [&](unsigned output) { return it.has_coin[output]; }); })
        .def("outputs_with_outcomes",
             [](const Program& it) {
                 return outputs_where(it, [&](unsigned output) { return it.settled_after[output] > 0; });
             })
        .def("count_probabilities",
             [](const Program& it) {
                 return to_numpy(interruptible(
                     [&](const Poll& poll) { return frames::fault_count_probabilities(*it.sites, poll); }));
             })
        .def("fixed_faults", fixed_faults);
    nb::class_<Runner>(module, "Runner")
        .def(nb::init<const Program&>(), nb::keep_alive<1, 2>())
        .def("sample", sample, nb::kw_only(), "key"_a, "first_shot"_a, "outputs"_a.noconvert(), "columns"_a,
             "finals"_a.noconvert().none(), "packed"_a, "reference"_a.none(), "noisy"_a, "faults"_a.none(), "simd"_a,
             "threads"_a, "progress"_a.none())
        .def("count", count, nb::kw_only(), "key"_a, "first_shot"_a, "shots"_a, "postselected"_a.none(),
             "reference"_a.none(), "faults"_a.none(), "simd"_a, "threads"_a, "progress"_a.none());
}

}  // namespace qlockstep::near_clifford
