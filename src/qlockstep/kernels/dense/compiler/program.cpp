#include "dense/compiler/program.h"

#include <algorithm>

#include "dense/compiler/stages.h"

namespace qlockstep {
namespace {

// The stages take a long circuit in parts, which keeps their lists in the cache.
constexpr std::size_t kGatesAtOnce = 1 << 14;

// On fewer qubits, these stages take longer than the arithmetic that they save.
constexpr int kMinQubitsForStrings = 13, kMinQubitsToSplit = 17, kMinQubitsToJoin = 19;

// How wide a phase may grow by passing flips. The first turns a decomposed Toffoli gate back into one table. The second
// spares the tables that a flip would otherwise need before it.
constexpr int kToffoliQubits = 3, kMaxPassingQubits = 5;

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

Operations with_phases_merged(Operations operations, int num_qubits) {
    // Phases that have passed a flip would hide which qubits a flip or a joined rotation depends on.
    const bool joins = num_qubits >= kMinQubitsToJoin;
    operations = merge_phases(std::move(operations), joins ? 0 : kToffoliQubits);
    if (recover_flips(operations)) operations = merge_phases(std::move(operations), kToffoliQubits, true);
    if (!joins) return operations;
    join_rotations(operations);
    return merge_phases(std::move(operations), kMaxPassingQubits);
}

void add_part(std::span<const Gate> gates, Operations operations, Program& program) {
    const int num_qubits = program.num_qubits;
    operations = fuse_pairs(std::move(operations), num_qubits >= kMinQubitsToSplit);
    if (num_qubits >= kMinQubitsForStrings)
        split_pairs(operations, program.live_after, num_qubits >= kMinQubitsToSplit);
    operations = factor(std::move(operations), program.live_after, program.precision);
    operations = with_phases_merged(std::move(operations), num_qubits);
    keep_norm(gates, operations);
    schedule(std::move(operations), program);
}

void add_gates(std::span<const Gate> gates, Program& program, const std::function<void()>& poll) {
    const std::vector<Mask> all_ladders =
        program.num_qubits >= kMinQubitsForStrings ? find_ladders(gates) : std::vector<Mask>{};
    OwedBases bases;
    for (std::size_t first = 0; first < gates.size(); first += kGatesAtOnce) {
        if (first && poll) poll();
        const std::size_t size = std::min(kGatesAtOnce, gates.size() - first);
        std::span<const Mask> ladders = all_ladders;
        if (!ladders.empty()) ladders = ladders.subspan(first, size);
        Operations operations = lower(gates.subspan(first, size), program.live_after | bases.qubits(), ladders);
        carry_bases(operations, bases, first + size == gates.size());
        add_part(gates.subspan(first, size), std::move(operations), program);
    }
}

void add_evolution(const Gate& gate, Program& program) {
    Evolution evolution = evolution_of(*gate.strings, program.precision == Precision::kSingle ? 0x1p-27 : 0x1p-56);
    if (!evolution.steps() || !within(gate.controls.values, program.live_after)) return;
    Pass pass{program.live_after, evolution.targets(), program.steps.size(), 1, 0};
    pass.multiply_adds = pass.amplitudes() * double(evolution.steps()) * double(4 * evolution.parts.size() + 8);
    program.passes.push_back(pass);
    program.steps.push_back({Action::kEvolution, pass.targets, gate.controls, 0, {1, 0}, program.evolutions.size()});
    program.evolutions.push_back(std::move(evolution));
    program.live_after |= pass.targets;
}

}  // namespace

Program compile(std::span<const Gate> gates, int num_qubits, Mask live, Precision precision,
                const std::function<void()>& poll) {
    Program program{num_qubits, precision, live};
    while (!gates.empty()) {
        const std::size_t plain = std::ranges::find(gates, GateKind::kEvolution, &Gate::kind) - gates.begin();
        plain ? add_gates(gates.first(plain), program, poll) : add_evolution(gates.front(), program);
        gates = gates.subspan(std::max<std::size_t>(plain, 1));
        if (!gates.empty() && poll) poll();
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
        case Action::kPauliRotation:
            return 2;
        case Action::kMatrix:
            return 3 * double(bit(count(qubits))) * share;
        case Action::kRealMatrix:
            return 2 * double(bit(count(qubits))) * share;
        case Action::kMatrixOnParts:
            return 4 * double(bit(count(qubits))) * share;
        case Action::kFlip:
        case Action::kParityPhase:
        case Action::kEvolution:
            break;
    }
    return 0;
}

}  // namespace qlockstep
