#include "dense/compiler/step_order.h"

#include <algorithm>

namespace qlockstep {
namespace {

constexpr int kMinTableQubits = 6, kMaxTableQubits = 12;
constexpr std::size_t kMaxPool = 512;
constexpr int kRotationsPerGroup = 3;

// These qubits mostly lie inside a SIMD word, where a rotation needs no further load.
constexpr Mask inner_qubits(Precision precision) { return contiguous_qubits(precision) >> 1; }

// Amplitudes grow by 1/cosine with each rotation. Past this they are scaled back, far from single precision's limit.
constexpr double kMinOwedNorm = 0x1p-48;

bool is_term(const Operation& operation) {
    return operation.action == Action::kDiagonal && !operation.controls.qubits &&
           count(operation.qubits) <= kMinTableQubits;
}

}  // namespace

void StepOrder::add_pass(std::span<Operation* const> operations, bool is_last) {
    program_.passes.push_back({program_.live_after, 0, program_.steps.size(), 0, 0});
    link(operations);
    while (!ready_.empty()) {
        if (emit_free_gates()) continue;
        if (pooled_cosine_ * pooled_cosine_ < kMinOwedNorm) empty_pool();
        int free = 0, blocked = 0;
        for (const int node : ready_) {
            const Mask qubits = operation(node).qubits;
            qubits& pooled_ ? blocked++ : free += !within(qubits, inner_qubits(program_.precision));
        }
        if (blocked && free < kRotationsPerGroup) {
            emit_table(choose_table());
        } else if (norm(owed_) < kMinOwedNorm) {
            emit_table(0);
        }
        emit_rotations();
    }
    if (is_last || pool_.size() > kMaxPool) empty_pool();
    if (!is_last && !program_.passes.back().num_steps) program_.passes.pop_back();
}

// The last table can apply what is still owed in advance.
void StepOrder::finish() {
    if (owed_ != Complex{1, 0}) {
        const auto own_end = program_.steps.rend() - first_step_;
        const auto last = std::find_if(program_.steps.rbegin(), own_end, [](const Step& step) {
            return step.action == Action::kDiagonal && !step.controls.qubits;
        });
        if (last == own_end) {
            emit_table(0);
        } else {
            last->factor = last->factor * owed_;
        }
    }
    if (!program_.passes.empty() && !program_.passes.back().num_steps) program_.passes.pop_back();
}

void StepOrder::link(std::span<Operation* const> operations) {
    nodes_.clear();
    edges_.clear();
    std::array<int, kMaxQubits> last_change;
    last_change.fill(-1);
    for (std::vector<int>& readers : readers_) readers.clear();
    for (Operation* operation : operations) {
        const int node = int(nodes_.size());
        nodes_.push_back({operation});
        const auto comes_after = [&](int earlier) {
            edges_.push_back({node, nodes_[earlier].first_edge});
            nodes_[earlier].first_edge = int(edges_.size()) - 1;
            nodes_[node].unmet++;
        };
        for (const int qubit : Each{operation->involved()}) {
            if (last_change[qubit] >= 0) comes_after(last_change[qubit]);
            if (operation->targets() & bit(qubit)) {
                for (const int reader : readers_[qubit]) comes_after(reader);
                readers_[qubit].clear();
                last_change[qubit] = node;
            } else {
                readers_[qubit].push_back(node);
            }
        }
    }
    std::vector<int> roots;
    for (int node = int(nodes_.size()) - 1; node >= 0; node--) {
        int longest = 0;
        for (int edge = nodes_[node].first_edge; edge >= 0; edge = edges_[edge].next) {
            longest = std::max(longest, nodes_[edges_[edge].successor].urgency);
        }
        nodes_[node].urgency = longest + is_rotation(operation(node).action);
        if (!nodes_[node].unmet) roots.push_back(node);
    }
    for (auto root = roots.rbegin(); root != roots.rend(); ++root) admit(*root);
}

// A pooled term counts as done: whatever targets its qubits empties it from the pool first.
void StepOrder::admit(int node) {
    Operation& admitted = operation(node);
    if (!is_term(admitted)) {
        const auto less_urgent = [&](int other) { return nodes_[other].urgency < nodes_[node].urgency; };
        ready_.insert(std::ranges::find_if(ready_, less_urgent), node);
        return;
    }
    if (admitted.qubits) {
        pool_.push_back(&admitted);
        pooled_ |= admitted.qubits;
    } else {
        owed_ = owed_ * admitted.entries[0];
    }
    release(node);
}

void StepOrder::release(int node) {
    for (int edge = nodes_[node].first_edge; edge >= 0; edge = edges_[edge].next) {
        if (--nodes_[edges_[edge].successor].unmet == 0) admit(edges_[edge].successor);
    }
}

void StepOrder::emit(int node) {
    ready_.erase(std::ranges::find(ready_, node));
    Operation& emitted = operation(node);
    Step step{emitted.action, emitted.qubits, emitted.controls, emitted.tangent};
    if (emitted.action == Action::kRotation) owed_ = owed_ * (1 / std::sqrt(1 + step.tangent * step.tangent));
    if (emitted.action == Action::kPauliRotation) {
        step.parities = emitted.parities;
        owe_cosines(emitted);
    }
    if (!emitted.entries.empty()) {
        step.first_term = program_.terms.size();
        step.num_terms = 1;
        program_.terms.push_back({emitted.qubits, std::move(emitted.entries)});
    }
    emit_step(step);
    release(node);
}

// Cosines come from the rounded tangents, so that the rounding does not change the norm. Where they differ, their
// ratios are a term like any other.
void StepOrder::owe_cosines(Operation& rotation) {
    std::array<double, 1 << kMaxSelectors> storage;
    const std::span<double> cosines(storage.data(), rotation.entries.size());
    for (std::size_t i = 0; i < cosines.size(); i++) {
        double& tangent = rotation.entries[i].re;
        if (program_.precision == Precision::kSingle) tangent = float(tangent);
        cosines[i] = 1 / std::sqrt(1 + tangent * tangent);
    }
    const auto [least, most] = std::ranges::minmax(cosines);
    owed_ = owed_ * most;
    if (least == most) return;
    const Mask qubits = rotation.parities.selecting();
    const auto ratio = [&](Mask index) { return Complex{cosines[rotation.parities.selected(index)] / most, 0}; };
    cosines_.push_back({Action::kDiagonal, qubits, {}, tabulate(qubits, ratio), least / most});
    pool_.push_back(&cosines_.back());
    pooled_ |= qubits;
    pooled_cosine_ *= least / most;
}

void StepOrder::emit_step(const Step& step) {
    program_.steps.push_back(step);
    program_.live_after |= step.targets();
    Pass& pass = program_.passes.back();
    pass.num_steps++;
    pass.targets |= step.targets();
    pass.multiply_adds +=
        multiply_adds(step.action, step.qubits, step.controls) * double(bit(count(program_.live_after)));
}

bool StepOrder::emit_free_gates() {
    const auto free = std::ranges::find_if(ready_, [&](int node) {
        return !is_rotation(operation(node).action) && !(operation(node).targets() & pooled_);
    });
    if (free == ready_.end()) return false;
    emit(*free);
    return true;
}

// In ascending order of their highest qubits, so that those inside a SIMD word come first whatever its width.
void StepOrder::emit_rotations() {
    std::array<int, kMaxQubits> node_of;
    Mask group = 0;
    const Mask inner = inner_qubits(program_.precision);
    for (const int node : ready_) {
        const Mask qubits = operation(node).qubits;
        if (!is_rotation(operation(node).action) || qubits & pooled_) continue;
        const int qubit = highest(qubits);
        if (count((group | bit(qubit)) & ~inner) > kRotationsPerGroup) continue;
        group |= bit(qubit);
        node_of[qubit] = node;
    }
    for (const int qubit : Each{group}) emit(node_of[qubit]);
}

// A table is built once and used for each amplitude, so it must stay far smaller than the state.
int StepOrder::table_width() const {
    return std::clamp(count(program_.live_after) - 9, kMinTableQubits, kMaxTableQubits);
}

// Frees the most urgent operation, and then those that widen the table least.
Mask StepOrder::choose_table() const {
    std::array<Mask, kMaxQubits> neighbours{};
    for (const Operation* term : pool_) {
        for (const int qubit : Each{term->qubits}) neighbours[qubit] |= term->qubits;
    }
    const auto needed_by = [&](int node) {
        Mask needed = 0;
        for (const int qubit : Each{operation(node).targets()}) needed |= neighbours[qubit];
        return needed;
    };
    const int width = table_width(), first = *std::ranges::find_if(ready_, needed_by);
    Mask table = needed_by(first);
    if (count(table) > width) return share_of(table, operation(first).targets());
    while (true) {
        Mask best = 0;
        for (const int node : ready_) {
            const Mask widened = table | needed_by(node);
            if (widened != table && count(widened) <= width && (!best || count(widened) < count(best))) best = widened;
        }
        if (!best) return with_busy_qubits(table);
        table = best;
    }
}

// An operation whose terms need several tables leaves the spare room of all to the first, where it does the most good.
Mask StepOrder::share_of(Mask needed, Mask targets) const {
    const int room = std::max(1, table_width() - count(targets)), others = count(needed & ~targets);
    const Mask table = fill_table(targets, std::max(count(targets) + (others - 1) % room + 1, kMinTableQubits));
    return with_busy_qubits(table);
}

// Where most pairs of qubits have a term, as in a Fourier transform, a qubit more now saves a whole table later.
Mask StepOrder::with_busy_qubits(Mask table) const {
    while (count(table) < table_width()) {
        std::array<int, kMaxQubits> completed{};
        for (const Operation* term : pool_) {
            const Mask missing = term->qubits & ~table;
            if (missing != term->qubits && std::has_single_bit(missing)) completed[lowest(missing)]++;
        }
        const auto best = std::ranges::max_element(completed);
        if (*best < 2) break;
        table |= bit(int(best - completed.begin()));
    }
    return table;
}

// The qubits of as many terms on `wanted` as fit.
Mask StepOrder::fill_table(Mask wanted, int width) const {
    Mask table = 0;
    for (const Operation* term : pool_) {
        if (term->qubits & wanted && count(table | term->qubits) <= width) table |= term->qubits;
    }
    return table;
}

void StepOrder::emit_table(Mask qubits) {
    Step step{Action::kDiagonal, qubits, {}, 0, owed_, program_.terms.size()};
    owed_ = {1, 0};
    pooled_ = 0;
    pooled_cosine_ = 1;
    std::erase_if(pool_, [&](Operation* term) {
        if (!within(term->qubits, qubits)) {
            pooled_ |= term->qubits;
            if (term->tangent) pooled_cosine_ *= term->tangent;
            return false;
        }
        // In ascending order of masks, which `phase_table` builds fastest.
        const auto place = std::ranges::upper_bound(program_.terms.begin() + step.first_term, program_.terms.end(),
                                                    term->qubits, {}, &Term::qubits);
        program_.terms.insert(place, {term->qubits, std::move(term->entries)});
        return true;
    });
    step.num_terms = program_.terms.size() - step.first_term;
    emit_step(step);
}

void StepOrder::empty_pool() {
    while (!pool_.empty()) emit_table(fill_table(pooled_, table_width()));
}

}  // namespace qlockstep
