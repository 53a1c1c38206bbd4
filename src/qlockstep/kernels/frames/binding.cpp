// The module qlockstep.kernels._frames, which _frames.pyi describes.
#include "common/binding.h"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include <algorithm>
#include <optional>

#include "frames/cpu/run.h"
#include "frames/formats.h"
#include "frames/reference/reference.h"

namespace qlockstep::frames {
namespace {

using namespace nb::literals;

using Matrix = nb::ndarray<std::uint8_t, nb::ndim<2>, nb::c_contig, nb::device::cpu>;
using InstructionArray = nb::ndarray<const std::uint64_t, nb::shape<-1, 5>, nb::c_contig, nb::device::cpu>;

// Keeps the arrays alive.
struct CircuitArrays {
    InstructionArray instructions;
    Vector<const unsigned> targets;
    Vector<const double> arguments;
    unsigned qubits, observables;

    Circuit view() const {
        return {{reinterpret_cast<const Instruction*>(instructions.data()), instructions.shape(0)},
                {targets.data(), targets.size()},
                {arguments.data(), arguments.size()},
                qubits,
                observables};
    }
};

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

Table table_of(const Matrix& array, Bits64 shots, Bits64 columns, bool packed) {
    require(array.shape(0) == shots && array.shape(1) == (packed ? (columns + 7) / 8 : columns), "a table fits");
    return {array.data(), array.shape(1), columns, packed};
}

RunBlock block_runner(std::string_view simd) {
    const std::vector<SimdLevel> levels = simd_levels();
    const auto level = std::ranges::find(levels, simd, &SimdLevel::name);
    require(level != levels.end(), "this CPU has the instruction set");
    return level->run_block;
}

void sample(const Program& program, Bits64 seed, Bits64 first_shot, Matrix outputs, Bits64 columns,
            std::optional<Matrix> finals, bool packed, std::optional<Vector<const std::uint8_t>> reference,
            std::optional<Vector<const unsigned>> start, bool noisy, bool randomized, std::string_view simd,
            int threads, std::optional<nb::callable> progress) {
    Job job{program.code(), seed, first_shot, outputs.shape(0), noisy, randomized};
    const Bits64 blocks = block_count(job);
    require(double(columns) <= program.work.outputs, "the program has that many outputs");
    job.outputs = table_of(outputs, job.shots, columns, packed);
    if (finals) job.finals = table_of(*finals, job.shots, program.layout.final_rows, packed);
    if (reference) {
        require(8.0 * double(reference->size()) >= program.work.outputs, "the reference has a bit for each output");
        job.reference = reference->data();
    }
    if (start) {
        require(start->size() == blocks * program.layout.frames_end, "each block has starting frames");
        job.start = start->data();
    }
    const RunBlock run_block = block_runner(simd);
    std::atomic<Bits64> steps_done{0};
    const auto report = [&] {
        if (progress) (*progress)(double(steps_done) / (double(blocks) * std::max(1.0, program.work.steps)));
    };
    with_team(threads, [&](Team& team) { run(job, program.work, run_block, team, steps_done); }, report);
}

nb::bytes encode_rows(Matrix rows, Bits64 columns, std::string_view format, const Labels& labels) {
    const Table table = table_of(rows, rows.shape(0), columns, true);
    std::string text;
    {
        const WithoutGil released;
        text = encode(table, rows.shape(0), format, labels);
    }
    return nb::bytes(text.data(), text.size());
}

template <class T>
nb::bytes bytes_of(const T* items, std::size_t count) {
    return nb::bytes(items, count * sizeof(T));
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
    nb::class_<Program>(module, "Program")
        .def_ro("work", &Program::work)
        .def_prop_ro("block_bytes", [](const Program& it) { return Bits64(it.layout.end) * 4; })
        .def_prop_ro("final_columns", [](const Program& it) { return it.layout.final_rows; })
        .def("export", [](const Program& it) {
            return nb::make_tuple(bytes_of(&it.layout, 1), bytes_of(it.steps.data(), it.steps.size()),
                                  bytes_of(it.operands.data(), it.operands.size()),
                                  bytes_of(it.tables.data(), it.tables.size()));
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
    module.def("sample", sample, "program"_a, nb::kw_only(), "seed"_a, "first_shot"_a, "outputs"_a.noconvert(),
               "columns"_a, "finals"_a.noconvert().none(), "packed"_a, "reference"_a.none(), "start"_a.none(),
               "noisy"_a, "randomized"_a, "simd"_a, "threads"_a, "progress"_a.none());
    module.def("encode", encode_rows, "rows"_a, "columns"_a, "format"_a, "labels"_a);
}

}  // namespace qlockstep::frames
