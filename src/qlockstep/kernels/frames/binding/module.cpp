// Programs, and the shots that are taken from them.
#include "frames/binding/binding.h"
#include "frames/faults/program.h"
#include "frames/reference/reference.h"

namespace qlockstep::frames {
namespace {

Program compile_arrays(const CircuitArrays& circuit, bool detectors) {
    const WithoutGil released;
    return compile(circuit.view(), detectors ? Result::kDetectors : Result::kMeasurements);
}

auto reference_of(const CircuitArrays& circuit, std::optional<nb::callable> waiting) {
    std::vector<std::uint8_t> record;
    const auto run_alone = [&](Team& team) {
        team.for_each(1, 0, [&](std::size_t, int worker) {
            record = reference_sample(circuit.view(), [&] { return team.should_stop(worker); });
        });
    };
    with_team(1, run_alone, [&] {
        if (waiting) (*waiting)();
    });
    return to_numpy(std::move(record));
}

Job job_of(const Program& program, Bits64 seed, Bits64 first_shot, Bits64 shots) {
    return {program.code(), seed, first_shot, shots};
}

Job job_of(const FaultProgram& program, Bits64 seed, Bits64 first_shot, Bits64 shots) {
    Job job{{}, seed, first_shot, shots};
    job.faults = program.code();
    job.short_effects = program.short_effects.data();
    return job;
}

unsigned final_columns(const Program& program) { return program.layout.final_rows; }
unsigned final_columns(const FaultProgram& program) { return program.layout.observables; }
std::size_t error_columns(const Program&) { return 0; }
std::size_t error_columns(const FaultProgram& program) { return program.short_effects.size(); }

void run_job(const Job& job, const Work& work, std::string_view simd, int threads,
             const std::optional<nb::callable>& progress) {
    const Loops loops = loops_of(simd);
    std::atomic<Bits64> steps_done{0};
    const auto report = [&] {
        if (progress) (*progress)(double(steps_done) / (double(block_count(job)) * std::max(1.0, work.steps)));
    };
    with_team(threads, [&](Team& team) { run(job, work, loops, team, steps_done); }, report);
}

template <class AnyProgram>
void sample(const AnyProgram& program, Bits64 seed, Bits64 first_shot, Matrix outputs, Bits64 columns,
            std::optional<Matrix> finals, std::optional<Matrix> errors, bool packed,
            std::optional<Vector<const std::uint8_t>> reference, std::optional<Vector<const unsigned>> start,
            bool noisy, bool randomized, std::string_view simd, int threads, std::optional<nb::callable> progress) {
    Job job = job_of(program, seed, first_shot, outputs.shape(0));
    job.noisy = noisy;
    job.randomized = randomized;
    require(double(columns) <= program.work.outputs, "the program has that many outputs");
    require(!job.faults.starts || (noisy && !reference && !start), "faults give only flips");
    job.outputs = table_of(outputs, job.shots, columns, packed);
    if (finals) job.finals = table_of(*finals, job.shots, final_columns(program), packed);
    if (errors) job.errors = table_of(*errors, job.shots, error_columns(program), packed);
    if (reference) {
        require(8.0 * double(reference->size()) >= program.work.outputs, "the reference has a bit for each output");
        job.reference = reference->data();
    }
    if (start) {
        require(start->size() == block_count(job) * job.code.layout.frames_end, "each block has starting frames");
        job.start = start->data();
    }
    run_job(job, program.work, simd, threads, progress);
}

void sample_listed(const FaultProgram& program, Bits64 seed, Bits64 first_shot, Matrix outputs, Matrix finals,
                   ListMatrix lists, std::string_view simd, int threads) {
    Job job = job_of(program, seed, first_shot, outputs.shape(0));
    job.outputs = table_of(outputs, job.shots, program.layout.detectors);
    job.finals = table_of(finals, job.shots, program.layout.observables);
    require(lists.shape(0) == job.shots && lists.shape(1), "each shot has a list");
    job.lists = lists.data();
    job.list_room = lists.shape(1);
    run_job(job, program.work, simd, threads, std::nullopt);
}

template <class AnyProgram>
auto count(const AnyProgram& program, Bits64 seed, Bits64 first_shot, Bits64 shots,
           std::optional<Vector<const std::uint64_t>> postselected, bool randomized, std::string_view simd, int threads,
           std::optional<nb::callable> progress) {
    Job job = job_of(program, seed, first_shot, shots);
    job.randomized = randomized;
    if (postselected) {
        require(64.0 * double(postselected->size()) >= program.work.outputs, "the mask has a bit for each output");
        job.postselected = reinterpret_cast<const Bits64*>(postselected->data());
    }
    std::vector<std::uint64_t> tally(kFlips + final_columns(program));
    job.tally = reinterpret_cast<Bits64*>(tally.data());
    run_job(job, program.work, simd, threads, progress);
    return to_numpy(std::move(tally));
}

template <class Layout>
nb::tuple exported(const Layout& layout, const auto&... arrays) {
    return nb::make_tuple(nb::bytes(&layout, sizeof(layout)),
                          nb::bytes(arrays.data(), arrays.size() * sizeof(arrays[0]))...);
}

template <class AnyProgram>
auto bind_program(nb::module_& module, const char* name) {
    auto type = nb::class_<AnyProgram>(module, name)
                    .def_ro("work", &AnyProgram::work)
                    .def_prop_ro("final_columns", [](const AnyProgram& it) { return final_columns(it); })
                    .def_prop_ro("error_columns", [](const AnyProgram& it) { return error_columns(it); });
    module.def("sample", sample<AnyProgram>, "program"_a, nb::kw_only(), "seed"_a, "first_shot"_a,
               "outputs"_a.noconvert(), "columns"_a, "finals"_a.noconvert().none(), "errors"_a.noconvert().none(),
               "packed"_a, "reference"_a.none(), "start"_a.none(), "noisy"_a, "randomized"_a, "simd"_a, "threads"_a,
               "progress"_a.none());
    module.def("count", count<AnyProgram>, "program"_a, nb::kw_only(), "seed"_a, "first_shot"_a, "shots"_a,
               "postselected"_a.none(), "randomized"_a, "simd"_a, "threads"_a, "progress"_a.none());
    return type;
}

}  // namespace

NB_MODULE(_frames, module) {
    module.attr("BLOCK_SHOTS") = kBlockShots;
    nb::class_<Work>(module, "Work")
        .def_ro("steps", &Work::steps)
        .def_ro("batches", &Work::batches)
        .def_ro("rows", &Work::rows)
        .def_ro("random_rows", &Work::random_rows)
        .def_ro("hits", &Work::hits)
        .def_ro("outputs", &Work::outputs);
    bind_program<Program>(module, "Program")
        .def_prop_ro("block_bytes", [](const Program& it) { return Bits64(it.layout.end) * 4; })
        .def("export", [](const Program& it) { return exported(it.layout, it.steps, it.operands, it.tables); });
    bind_program<FaultProgram>(module, "FaultProgram")
        .def_prop_ro("block_bytes", [](const FaultProgram& it) { return scratch_bytes(it.layout); })
        .def("export", [](const FaultProgram& it) {
            return exported(it.layout, it.sites->effects.starts, it.sites->effects.items, it.tables);
        });
    module.def("simd_levels", [] {
        std::vector<std::string_view> names;
        for (const SimdLevel& level : simd_levels()) names.push_back(level.name);
        return names;
    });
    nb::class_<CircuitArrays>(module, "Circuit")
        .def(nb::init<InstructionArray, Vector<const unsigned>, Vector<const double>, unsigned, unsigned>());
    module.def("compile", compile_arrays, "circuit"_a, "detectors"_a);
    module.def("reference_sample", reference_of, "circuit"_a, "waiting"_a.none());
    module.def("sample_listed", sample_listed, "program"_a, "seed"_a, "first_shot"_a, "outputs"_a.noconvert(),
               "finals"_a.noconvert(), "lists"_a.noconvert(), "simd"_a, "threads"_a);
    bind_faults(module);
    bind_data(module);
}

}  // namespace qlockstep::frames
