#include "dense/compiler/program.h"

#include <algorithm>

#include "dense/compiler/stages.h"

namespace qlockstep {
namespace {

// The stages take a long circuit in parts, which keeps their lists in the cache.
constexpr std::size_t kGatesAtOnce = 1 << 14;

// Multiplies a table by a term whose qubits are the bits `places` of the table's index.
void multiply(std::span<Complex> table, Mask places, const std::vector<Complex>& entries) {
    const Mask others = (table.size() - 1) & ~places;
    Mask own = 0;
    for (const Complex entry : entries) {
        if (entry != Complex{1, 0}) {
            Mask rest = 0;
            do {
                table[own | rest] = table[own | rest] * entry;
            } while ((rest = next_subset(rest, others)));
        }
        own = next_subset(own, places);
    }
}

}  // namespace

Program compile(std::span<const Gate> gates, int num_qubits, Mask live, Precision precision,
                const std::function<void()>& poll) {
    Program program{num_qubits, precision, live};
    for (std::size_t first = 0; first < gates.size(); first += kGatesAtOnce) {
        if (first && poll) poll();
        const std::span<const Gate> part = gates.subspan(first, std::min(kGatesAtOnce, gates.size() - first));
        Operations operations = fuse_pairs(lower(part, program.live_after));
        operations = factor(std::move(operations), program.live_after, precision);
        operations = merge_phases(std::move(operations));
        if (recover_flips(operations)) operations = merge_phases(std::move(operations), true);
        schedule(std::move(operations), program);
    }
    return program;
}

// The table doubles with each qubit, and a term joins as soon as its qubits are in: most terms meet a small table.
std::vector<Complex> phase_table(const Program& program, const Step& step) {
    std::vector<Complex> table(bit(count(step.qubits)));
    table[0] = step.factor;
    std::size_t size = 1;
    Mask covered = 0;
    for (const Term& term : program.terms_of(step)) {
        for (; !within(term.qubits, covered); size *= 2) {
            covered |= lowest_bit(step.qubits & ~covered);
            std::copy_n(table.begin(), size, table.begin() + size);
        }
        multiply({table.data(), size}, extract(term.qubits, step.qubits), term.entries);
    }
    return table;
}

double multiply_adds(Action action, Mask qubits, Controls controls) {
    const double share = 1 / double(bit(count(controls.qubits)));
    switch (action) {
        case Action::kDiagonal:
            return 4 * share;
        case Action::kRotation:
            return 2;
        case Action::kMatrix:
            return 3 * double(bit(count(qubits))) * share;
        case Action::kRealMatrix:
            return 2 * double(bit(count(qubits))) * share;
        case Action::kMatrixOnParts:
            return 4 * double(bit(count(qubits))) * share;
        case Action::kFlip:
            break;
    }
    return 0;
}

}  // namespace qlockstep
