// Sites of faults, and the programs that are made from them.
#include "frames/binding/binding.h"
#include "frames/faults/program.h"
#include "frames/faults/trace.h"
#include "frames/margins.h"

namespace qlockstep::frames {
namespace {

// Programs share the sites. The count is C++'s own, so that it can change without the GIL.
struct SharedSites {
    std::shared_ptr<const Sites> sites;
    std::optional<unsigned> random_output;
};

std::optional<SharedSites> trace_sites(const CircuitArrays& circuit, Bits64 budget) {
    Trace traced = interruptible([&](const Poll& poll) { return trace(circuit.view(), true, budget, poll); });
    if (!traced.is_complete) return std::nullopt;
    return SharedSites{std::make_shared<Sites>(std::move(traced.sites)), traced.random_output};
}

SharedSites error_sites(Vector<const double> probabilities, Vector<const unsigned> starts,
                        Vector<const unsigned> columns, unsigned detectors, unsigned observables) {
    const WithoutGil released;
    return {std::make_shared<Sites>(
        sites_of_errors(span_of(probabilities), span_of(starts), span_of(columns), detectors, observables))};
}

void replay_errors(const FaultProgram& program, ReadMatrix errors, Matrix outputs, Matrix finals, bool packed,
                   int threads) {
    Job job{{}, 0, 0, errors.shape(0)};
    job.faults = program.code();
    job.errors = table_of(errors, job.shots, program.short_effects.size());
    job.outputs = table_of(outputs, job.shots, program.layout.detectors, packed);
    job.finals = table_of(finals, job.shots, program.layout.observables, packed);
    with_team(threads, [&](Team& team) { replay(job, team); });
}

// `ends` has both nodes of each edge in turn.
std::optional<Margins> find_margins(const SharedSites& it, Vector<const unsigned> detectors,
                                    Vector<const unsigned> ends, Vector<const double> weights,
                                    Vector<const std::uint64_t> flips, double rounding) {
    require(ends.size() == 2 * weights.size() && flips.size() == weights.size(), "each edge is whole");
    std::vector<Edge> edges;
    for (std::size_t i = 0; i < weights.size(); i++)
        edges.push_back({ends(2 * i), ends(2 * i + 1), weights(i), flips(i)});
    return Margins::of(*it.sites, span_of(detectors), edges, rounding);
}

// It keeps the GIL, which guards the workspace.
auto settle(Margins& margins, ListMatrix lists, Matrix events, Matrix predictions) {
    const std::size_t shots = lists.shape(0);
    require(lists.shape(1) && predictions.shape(1) <= 8, "each shot has a list, and a prediction fits in a word");
    return margins.settle(lists.data(), lists.shape(1), shots, table_of(events, shots, margins.detectors()),
                          table_of(predictions, shots, 8 * predictions.shape(1)));
}

}  // namespace

void bind_faults(nb::module_& module) {
    module.attr("MAX_FIXED_FAULTS") = kMaxFixedFaults;
    nb::class_<SharedSites>(module, "Sites")
        .def("__len__", [](const SharedSites& it) { return it.sites->sites.size(); })
        .def_ro("random_output", &SharedSites::random_output)
        .def("count_probabilities",
             [](const SharedSites& it) {
                 return to_numpy(
                     interruptible([&](const Poll& poll) { return fault_count_probabilities(*it.sites, poll); }));
             })
        .def("independent_faults",
             [](const SharedSites& it) {
                 const WithoutGil released;
                 return independent_faults(it.sites);
             })
        .def("fixed_faults", [](const SharedSites& it, unsigned faults) {
            return interruptible([&](const Poll& poll) { return fixed_faults(it.sites, faults, poll); });
        });
    nb::class_<Margins>(module, "Margins")
        .def("prepare", &Margins::prepare)
        .def("settle", settle, "lists"_a, "events"_a.noconvert(), "predictions"_a.noconvert());
    module.def("find_margins", find_margins, "sites"_a, "detectors"_a, "ends"_a, "weights"_a, "flips"_a, "rounding"_a);
    module.def("trace_sites", trace_sites, "circuit"_a, "budget"_a);
    module.def("error_sites", error_sites, "probabilities"_a, "starts"_a, "columns"_a, "detectors"_a, "observables"_a);
    module.def("replay", replay_errors, "program"_a, "errors"_a, "outputs"_a.noconvert(), "finals"_a.noconvert(),
               "packed"_a, "threads"_a);
}

}  // namespace qlockstep::frames
