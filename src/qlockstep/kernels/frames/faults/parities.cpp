#include "frames/faults/parities.h"

#include <algorithm>

#include "frames/faults/trace.h"
#include "frames/faults/unrolled.h"

namespace qlockstep::frames {

std::optional<Parities> parities_of(const Circuit& circuit, unsigned sweep_bits,
                                    std::span<const std::uint8_t> reference, Bits64 budget, const Poll& poll) {
    Lists records;
    std::vector<std::vector<unsigned>> observables(circuit.observables);
    std::vector<unsigned> list;
    Bits64 results = 0, seen = 0;
    Unrolled(circuit).forwards([&](const Located& it) {
        if (++seen % 4096 == 0) poll();
        if ((results += it.results) >> 31) throw std::bad_alloc();
        const Action action = it.instruction.action;
        if (action != Action::kDetector && action != Action::kObservable) return;
        list.clear();
        std::vector<unsigned>& inputs = action == Action::kDetector ? list : observables.at(it.instruction.detail);
        for (const unsigned target : it.targets) {
            if (target & kRecord) inputs.push_back(unsigned(results - (target & kValueMask)));
        }
        if (action == Action::kDetector) records.add(list);
    });
    Parities parities{unsigned(results), sweep_bits, unsigned(records.size()), circuit.observables};
    for (const std::vector<unsigned>& inputs : observables) records.add(inputs);
    if (!reference.empty() && 8 * reference.size() < results) throw std::invalid_argument("the reference is whole");

    std::vector<std::pair<unsigned, unsigned>> swept;
    if (sweep_bits) {
        const Trace traced = trace(circuit, false, budget, poll);
        if (!traced.is_complete) return std::nullopt;
        for (const auto& [bit, outputs] : traced.sweeps) {
            if (bit >= sweep_bits) throw std::invalid_argument("all sweep bits are counted");
            for (const unsigned output : outputs) swept.emplace_back(output, parities.measurements + bit);
        }
        std::ranges::sort(swept);
    }

    auto sweep = swept.begin();
    for (unsigned output = 0; output < records.size(); output++) {
        list.assign(records[output].begin(), records[output].end());
        bool expected = false;
        for (const unsigned result : list) expected ^= !reference.empty() && reference[result / 8] >> result % 8 & 1;
        for (; sweep != swept.end() && sweep->first == output; ++sweep) list.push_back(sweep->second);
        if (expected) list.push_back(parities.measurements + sweep_bits);
        parities.inputs.add(list);
    }
    return parities;
}

}  // namespace qlockstep::frames
