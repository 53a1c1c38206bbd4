// Work on shots that exist already: formats, conversion to detection events, and syndromes for a decoder.
#include "frames/binding/binding.h"
#include "frames/faults/parities.h"
#include "frames/formats.h"
#include "frames/parsing.h"
#include "frames/syndromes.h"

namespace qlockstep::frames {
namespace {

nb::bytes encode_rows(ReadMatrix rows, Bits64 columns, std::string_view format, const Labels& labels) {
    const Table table = table_of(rows, rows.shape(0), columns);
    std::string text;
    {
        const WithoutGil released;
        text = encode(table, rows.shape(0), format, labels);
    }
    return nb::bytes(text.data(), text.size());
}

nb::tuple parse_rows(Vector<const std::uint8_t> data, bool is_last, std::string_view format, Matrix rows,
                     Bits64 columns) {
    const Table table = table_of(rows, rows.shape(0), columns);
    Parsed parsed;
    {
        const WithoutGil released;
        parsed =
            parse({reinterpret_cast<const char*>(data.data()), data.size()}, is_last, format, table, rows.shape(0));
    }
    return nb::make_tuple(parsed.shots, parsed.bytes, parsed.problem);
}

std::optional<Parities> find_parities(const CircuitArrays& circuit, unsigned sweep_bits,
                                      Vector<const std::uint8_t> reference, Bits64 budget) {
    return interruptible(
        [&](const Poll& poll) { return parities_of(circuit.view(), sweep_bits, span_of(reference), budget, poll); });
}

void convert_rows(const Parities& parities, ReadMatrix measurements, std::optional<ReadMatrix> sweeps, Matrix outputs,
                  Bits64 columns, std::optional<Matrix> finals, bool packed, std::string_view simd, int threads) {
    require(columns <= parities.inputs.size(), "there are that many outputs");
    Conversion job{parities.inputs.starts.data(), parities.inputs.items.data(), parities.detectors, outputs.shape(0)};
    job.measurements = table_of(measurements, job.shots, parities.measurements);
    job.sweeps = sweeps ? table_of(*sweeps, job.shots, parities.sweep_bits) : Table{.columns = parities.sweep_bits};
    job.outputs = table_of(outputs, job.shots, columns, packed);
    if (finals) job.finals = table_of(*finals, job.shots, parities.observables, packed);
    const Loops loops = loops_of(simd);
    with_team(threads, [&](Team& team) { convert(job, loops, team); });
}

// It keeps the GIL, which guards the table.
bool predict(Syndromes& syndromes, ReadMatrix events, Matrix predictions, nb::callable decode) {
    const std::size_t shots = events.shape(0), bytes = predictions.shape(1);
    require(bytes && bytes <= 8, "a prediction fits in a word");
    const Table predicted = table_of(predictions, shots, 8 * bytes);
    Syndromes::Unknown unknown = syndromes.recall(table_of(events, shots, syndromes.detectors()), shots, predicted);
    if (unknown.has_odd_set) return false;
    if (unknown.shots.empty()) return true;
    const ReadMatrix answers = nb::cast<ReadMatrix>(decode(to_numpy(std::move(unknown.rows))));
    syndromes.learn(unknown, table_of(answers, unknown.shots.size(), 8 * bytes), predicted);
    return true;
}

}  // namespace

void bind_data(nb::module_& module) {
    module.def("encode", encode_rows, "rows"_a, "columns"_a, "format"_a, "labels"_a);
    module.def("parse", parse_rows, "data"_a, "is_last"_a, "format"_a, "rows"_a.noconvert(), "columns"_a);
    nb::class_<Parities>(module, "Parities")
        .def("convert", convert_rows, "measurements"_a, "sweeps"_a.none(), nb::kw_only(), "outputs"_a.noconvert(),
             "columns"_a, "finals"_a.noconvert().none(), "packed"_a, "simd"_a, "threads"_a);
    module.def("find_parities", find_parities, "circuit"_a, "sweep_bits"_a, "reference"_a, "budget"_a);
    nb::class_<Syndromes>(module, "Syndromes")
        .def("__init__", [](Syndromes* self, Vector<const unsigned> roles, unsigned columns,
                            std::size_t most_answers) { new (self) Syndromes(span_of(roles), columns, most_answers); })
        .def("predict", predict, "events"_a, "predictions"_a.noconvert(), "decode"_a);
    module.attr("IGNORED") = Syndromes::kIgnored;
    module.attr("EVEN_SETS") = Syndromes::kEvenSets;
}

}  // namespace qlockstep::frames
