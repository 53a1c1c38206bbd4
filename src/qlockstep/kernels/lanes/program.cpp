#include "lanes/program.h"

#include <algorithm>
#include <numbers>

#include "lanes/portable/classical.h"

namespace qlockstep::lanes {
namespace {

using Entries = std::array<Complex, 4>;

constexpr double kRootHalf = std::numbers::sqrt2 / 2;
constexpr Complex kZero{}, kOne{1, 0};
constexpr Entries kFlipping{kZero, kOne, kOne, kZero};
constexpr Mask kAllQubits = bits_below(kMaxQubits);

Entries with_phase(Complex phase) { return {kOne, kZero, kZero, phase}; }

Entries entries_of(const Gate& gate) {
    switch (gate.kind) {
        case GateKind::kX:
            return kFlipping;
        case GateKind::kY:
            return {{{}, {0, -1}, {0, 1}, {}}};
        case GateKind::kZ:
            return with_phase({-1, 0});
        case GateKind::kH:
            return {{{kRootHalf, 0}, {kRootHalf, 0}, {kRootHalf, 0}, {-kRootHalf, 0}}};
        case GateKind::kS:
            return with_phase({0, 1});
        case GateKind::kSdg:
            return with_phase({0, -1});
        case GateKind::kT:
            return with_phase({kRootHalf, kRootHalf});
        case GateKind::kTdg:
            return with_phase({kRootHalf, -kRootHalf});
        case GateKind::kSx:
            return {{{0.5, 0.5}, {0.5, -0.5}, {0.5, -0.5}, {0.5, 0.5}}};
        case GateKind::kSxdg:
            return {{{0.5, -0.5}, {0.5, 0.5}, {0.5, 0.5}, {0.5, -0.5}}};
        case GateKind::kDiagonal:
            return {gate.entries[0], kZero, kZero, gate.entries[1]};
        default:
            return {gate.entries[0], gate.entries[1], gate.entries[2], gate.entries[3]};
    }
}

Angle angle_of(const Gate& gate, const Slots& slots, int which) {
    return {slots[which] == kNoSlot ? gate.angles[which] : 1, slots[which]};
}

Angle operator*(Angle angle, double factor) { return {angle.scale * factor, angle.slot}; }

Mask mask_of(std::span<const std::uint8_t> qubits) {
    Mask mask = 0;
    for (const int qubit : qubits) mask |= bit(qubit);
    return mask;
}

void append(Code& code, const Code& more) { code.insert(code.end(), more.begin(), more.end()); }

void append_list(Code& code, const Code& list) {
    code.push_back(std::ssize(list));
    append(code, list);
}

}  // namespace

void Builder::Run::add(Factor factor, unsigned own_shapes) {
    shapes = factors.empty() ? own_shapes : shapes & own_shapes & ~kAsFlip;
    factors.push_back(factor);
}

void Builder::Knowledge::join(const Knowledge& other) {
    if (!other.is_reached) return;
    *this = is_reached ? Knowledge{live | other.live, collapsed & other.collapsed, true} : other;
}

Builder::Builder(int num_qubits, unsigned memory_words) : program_{unsigned(num_qubits), memory_words} {
    // Growing from nothing takes longer than the rest of a short circuit.
    constexpr std::size_t kShort = 128;
    program_.steps.reserve(kShort);
    program_.factors.reserve(kShort);
    program_.angles.reserve(kShort);
    program_.global_phases.reserve(kShort);
}

void Builder::add_gate(const Gate& gate, const Slots& slots) {
    for (const long long slot : slots) program_.num_slots = std::max(program_.num_slots, std::size_t(slot + 1));
    const Controls controls = gate.controls;
    const Angle angle = angle_of(gate, slots, 0);
    if (gate.kind == GateKind::kGlobalPhase) return add_global_phase(angle, controls);
    if (gate.targets.size() > 1) {
        if (gate.kind < GateKind::kMatrix) return add_two_qubits(gate, angle);
        const Action action = gate.kind == GateKind::kMatrix ? Action::kMatrix : Action::kTable;
        return add_array(action, gate.targets, controls, gate.entries);
    }
    if (gate.kind == GateKind::kRz) add_global_phase(angle * -0.5, controls);
    if (!controls.qubits) return add_factors(open_[gate.targets[0]], gate, slots);
    const Mask target = bit(gate.targets[0]);
    if (gate.kind == GateKind::kX && joins_run(gate.targets[0], controls)) return;
    add_factors(spare_, gate, slots);
    close_runs(spare_.shapes & kAsPhase ? 0 : target, controls.qubits | target);
    emit_run(spare_, controls.qubits | target, controls.values, target);
}

bool Builder::joins_run(int target, Controls controls) {
    Run& run = open_[target];
    const bool keeps_its_cost = run.shapes & kAsReal ? !(run.shapes & kAsPhase) : !run.shapes;
    if (run.factors.empty() || !keeps_its_cost || count(controls.qubits) > 1 || !controls.values) return false;
    close_runs(0, controls.qubits);
    run.shapes &= ~kAsFlip;
    emit_run(run, bit(target), 0, bit(target));
    program_.steps.back().flipped_by = unsigned(controls.qubits) & known_.live;
    return true;
}

void Builder::add_factors(Run& run, const Gate& gate, const Slots& slots) {
    const Angle angle = angle_of(gate, slots, 0);
    switch (gate.kind) {
        case GateKind::kPhase:
        case GateKind::kRz:
            return add_turning(run, Factor::kPhase, angle);
        case GateKind::kRx:
            return add_turning(run, Factor::kAboutX, angle * 0.5);
        case GateKind::kRy:
            return add_turning(run, Factor::kAboutY, angle * 0.5);
        case GateKind::kU:
            add_turning(run, Factor::kPhase, angle_of(gate, slots, 2));
            add_turning(run, Factor::kAboutY, angle * 0.5);
            return add_turning(run, Factor::kPhase, angle_of(gate, slots, 1));
        default:
            return add_constant(run, entries_of(gate));
    }
}

void Builder::add_turning(Run& run, Factor::Kind kind, Angle angle) {
    const Shapes shape = kind == Factor::kPhase ? kAsPhase : kind == Factor::kAboutX ? kAsCross : kAsReal;
    run.add({kind, unsigned(program_.angles.size())}, shape);
    program_.angles.push_back(angle);
}

void Builder::add_constant(Run& run, const Entries& entries) {
    const auto [a, b, c, d] = entries;
    const unsigned shapes = (a == kOne && b == kZero && c == kZero) * kAsPhase | (entries == kFlipping) * kAsFlip |
                            (!a.im && !b.im && !c.im && !d.im) * kAsReal |
                            (!a.im && !b.re && !c.re && !d.im) * kAsCross;
    run.add({Factor::kConstant, unsigned(program_.numbers.size())}, shapes);
    program_.numbers.insert(program_.numbers.end(), {a.re, a.im, b.re, b.im, c.re, c.im, d.re, d.im});
}

void Builder::add_global_phase(Angle angle, Controls controls) {
    if (!controls.qubits) return program_.global_phases.push_back(angle);
    close_runs(0, controls.qubits);
    add_turning(spare_, Factor::kPhase, angle);
    emit_run(spare_, controls.qubits, controls.values, 0);
}

void Builder::add_two_qubits(const Gate& gate, Angle angle) {
    const Mask both = mask_of(gate.targets), low = lowest_bit(both), high = both ^ low;
    const auto [controls, values] = gate.controls;
    close_runs(gate.kind == GateKind::kRzz ? 0 : both, controls | both);
    if (gate.kind == GateKind::kRxx) {
        add_turning(spare_, Factor::kAboutX, angle * 0.5);
        return emit_run(spare_, controls | high, values, both);
    }
    if (gate.kind == GateKind::kSwap) {
        add_constant(spare_, kFlipping);
        return emit_run(spare_, controls | both, values | low, both);
    }
    if (gate.kind == GateKind::kRzz) add_global_phase(angle * -0.5, gate.controls);
    for (const bool is_low_set : {false, true}) {
        if (gate.kind == GateKind::kRzz) {
            add_turning(spare_, Factor::kPhase, angle);
            emit_run(spare_, controls | both, values | (is_low_set ? low : high), 0);
        } else {
            add_turning(spare_, Factor::kAboutX, angle * (is_low_set ? 0.5 : -0.5));
            emit_run(spare_, controls | both, values | is_low_set * low, both);
        }
    }
}

void Builder::add_array(Action action, std::span<const std::uint8_t> targets, Controls controls,
                        std::span<const Complex> entries) {
    const bool is_matrix = action == Action::kMatrix;
    const Mask qubits = mask_of(targets);
    close_runs(is_matrix ? qubits : 0, controls.qubits | qubits);
    const unsigned first = unsigned(program_.numbers.size());
    keep_ascending(targets, entries, is_matrix);
    emit_gate({action, unsigned(controls.qubits), unsigned(controls.values), unsigned(qubits), first, 0},
              is_matrix ? double(4 << targets.size()) : 4);
}

void Builder::keep_ascending(std::span<const std::uint8_t> targets, std::span<const Complex> entries, bool is_matrix) {
    std::vector<std::size_t> given{0};
    for (const int qubit : Each{mask_of(targets)}) {
        const Mask own = bit(int(std::ranges::find(targets, qubit) - targets.begin()));
        for (std::size_t i = 0, size = given.size(); i < size; i++) given.push_back(given[i] | own);
    }
    for (std::size_t row = 0; row < (is_matrix ? given.size() : 1); row++) {
        for (const std::size_t column : given) {
            const Complex entry = entries[given[row] * given.size() + column];
            program_.numbers.insert(program_.numbers.end(), {entry.re, entry.im});
        }
    }
}

void Builder::emit_run(Run& run, Mask fixed, Mask values, Mask targets) {
    std::vector<Factor>& factors = program_.factors;
    Step step{Action::kGeneral,  unsigned(fixed),          unsigned(values),
              unsigned(targets), unsigned(factors.size()), unsigned(run.factors.size())};
    factors.insert(factors.end(), run.factors.begin(), run.factors.end());
    run.factors.clear();
    if (run.shapes & kAsPhase) {
        return emit_gate({Action::kPhase, step.fixed, step.values | step.targets, 0, step.first, step.count}, 4);
    }
    if (run.shapes & kAsCross) step.action = Action::kCross;
    if (run.shapes & kAsReal) step.action = run.shapes & kAsFlip ? Action::kFlip : Action::kReal;
    // For a pair. A flip only moves its amplitudes, which takes about half as long as a rotation.
    emit_gate(step, step.action == Action::kGeneral ? 16 : step.action == Action::kFlip ? 4 : 8);
}

void Builder::emit_gate(Step step, double multiply_adds_each) {
    const unsigned asleep = unsigned(bits_below(program_.num_qubits)) & ~known_.live & ~step.targets;
    if (step.values & asleep) return;
    step.fixed |= asleep;
    if (step.action != Action::kTable) wake(step.targets);
    program_.multiply_adds += multiply_adds_each * double(bit(program_.num_qubits - count(step.fixed)));
    program_.steps.push_back(step);
    if (is_shared_) program_.first_own_step = unsigned(program_.steps.size());
}

void Builder::emit_own(Action action, unsigned targets) {
    is_shared_ = false;
    const unsigned fixed = (unsigned(bits_below(program_.num_qubits)) & ~known_.live) | targets;
    program_.steps.push_back(
        {action, fixed, 0, targets, unsigned(program_.numbers.size()), unsigned(program_.code.size())});
}

void Builder::close_runs(Mask changed, Mask read) {
    for (const int qubit : Each{changed | read}) {
        Run& run = open_[qubit];
        if (run.factors.empty() || (run.shapes & kAsPhase && !(changed & bit(qubit)))) continue;
        emit_run(run, bit(qubit), 0, bit(qubit));
    }
}

void Builder::wake(unsigned qubits) {
    known_.live |= qubits;
    known_.collapsed &= ~qubits;
}

void Builder::add_measurement(int qubit, long long clbit, bool resets) {
    close_runs(is_shared_ ? kAllQubits : bit(qubit));
    program_.multiply_adds += 6 * double(bit(count(known_.live)));
    emit_own(Action::kMeasure, 1u << qubit);
    append(program_.code, {clbit, resets});
    known_.collapsed |= 1u << qubit;
    known_.live &= ~(unsigned(resets) << qubit);
}

void Builder::add_reset(int qubit) {
    close_runs(bit(qubit));
    if (!(known_.live & bit(qubit))) return;
    known_.collapsed& bit(qubit) ? emit_own(Action::kClear, 1u << qubit) : add_measurement(qubit, -1, true);
    known_.live &= ~(1u << qubit);
}

void Builder::add_sample() {
    close_runs(0, kAllQubits);
    program_.multiply_adds += 4 * double(bit(program_.num_qubits));
    emit_own(Action::kSample);
    for (Run& run : open_) run.factors.clear();
}

void Builder::add_copy(unsigned qubit_mask, long long clbit) {
    emit_own(Action::kCopy, qubit_mask);
    program_.code.push_back(clbit);
}

void Builder::add_paulis(std::span<const double> ends, std::span<const unsigned> x_masks,
                         std::span<const unsigned> z_masks) {
    unsigned flipped = 0, signed_qubits = 0;
    for (std::size_t i = 0; i < ends.size(); i++) flipped |= x_masks[i], signed_qubits |= z_masks[i];
    close_runs(flipped, signed_qubits);
    wake(flipped);
    emit_own(Action::kPaulis);
    program_.numbers.insert(program_.numbers.end(), ends.begin(), ends.end());
    program_.code.push_back(std::ssize(ends));
    for (std::size_t i = 0; i < ends.size(); i++) append(program_.code, {x_masks[i], z_masks[i]});
}

void Builder::add_operators(double rate, std::span<const std::uint8_t> targets, std::span<const Complex> operators) {
    const unsigned qubits = unsigned(mask_of(targets));
    const std::size_t size = bit(int(targets.size())), area = size * size;
    close_runs(qubits);
    wake(qubits);
    emit_own(Action::kOperators, qubits);
    program_.code.push_back(static_cast<long long>(operators.size() / area));
    program_.numbers.push_back(rate);
    for (std::size_t first = 0; first < operators.size(); first += area) {
        keep_ascending(targets, operators.subspan(first, area), true);
    }
    const std::span<const Complex> usual = operators.last(area);
    std::vector<Complex> diagonal;
    for (std::size_t i = 0; i < area; i++) {
        if (i % (size + 1) == 0) {
            diagonal.push_back(usual[i]);
        } else if (usual[i] != kZero) {
            return add_array(Action::kMatrix, targets, {}, usual);
        }
    }
    add_array(Action::kTable, targets, {}, diagonal);
}

void Builder::add_misreading(const Code& clbits, std::span<const double> ends) {
    emit_own(Action::kMisread);
    append_list(program_.code, clbits);
    program_.numbers.insert(program_.numbers.end(), ends.begin(), ends.end());
}

void Builder::add_store(const Code& expression, const Code& clbits) {
    emit_own(Action::kStore);
    append(program_.code, expression);
    program_.code.push_back(kEnd);
    append_list(program_.code, clbits);
}

void Builder::add_branch(const Code& expression, long long otherwise, const std::map<long long, long long>& labels) {
    close_runs(kAllQubits);
    emit_own(Action::kBranch);
    Code& code = program_.code;
    const auto add_target = [&](long long label) {
        known_at_[label].join(known_);
        places_of_labels_.push_back(code.size());
        code.push_back(label);
    };
    append(code, expression);
    code.push_back(kEnd);
    add_target(otherwise);
    code.push_back(std::ssize(labels));
    for (const auto& [value, label] : labels) {
        code.push_back(value);
        add_target(label);
    }
    known_.is_reached = false;
}

void Builder::add_label(long long label) {
    close_runs(kAllQubits);
    is_shared_ = false;
    known_.join(known_at_[label]);
    step_of_[label] = unsigned(program_.steps.size());
}

void Builder::add_loop_label(long long label) {
    add_label(label);
    known_ = {unsigned(bits_below(program_.num_qubits)), 0, true};
}

void Builder::add_turn() { emit_own(Action::kTurn); }

Program Builder::finish() {
    close_runs(kAllQubits);
    for (const std::size_t place : places_of_labels_) program_.code[place] = step_of_.at(program_.code[place]);
    return std::move(program_);
}

}  // namespace qlockstep::lanes
