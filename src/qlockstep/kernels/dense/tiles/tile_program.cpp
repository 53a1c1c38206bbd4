#include "dense/tiles/tile_program.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "common/arithmetic.h"

namespace qlockstep {
namespace {

// A wider table is not repeated to line up with rotations.
constexpr int kMaxGroupedTableQubits = 12;

}  // namespace

template <class Real>
Pass TileProgram<Real>::build(const Program& program, const Slice& slice, Pass pass, const TileShape& shape) {
    program_ = &program;
    slice_ = &slice;
    lanes_ = bits_below(shape.lane_bits);
    real_spare_columns_ = shape.real_spare_columns;
    calls.clear();
    outer_parities_.clear();
    tables_used_ = 0;
    choose_tile(program, pass, shape.filled_bits);
    int address_bit = lowest(2 * sizeof(Real)) + shape.lane_bits;
    for (const int qubit : Each{tile & ~lanes_}) column_[qubit] = shape.column(address_bit++);
    column_[kPart] = unsigned(sizeof(Real)) << shape.lane_bits;
    loaded = tile & awake_;
    load = copy_walk();
    while (pass.num_steps && calls.size() < shape.max_calls &&
           tables_used_ * sizeof(Real) < table_budget(program.num_qubits)) {
        const std::span<const Step> steps = program.steps_of(pass);
        const Step& step = steps.front();
        std::size_t taken = 1;
        if (!slice.is_reached_by(step)) {
            // A control on a fixed qubit fails.
        } else if (step.action == Action::kFlip) {
            add_flip(step);
        } else if (step.action == Action::kMatrix) {
            add_matrix(step, shape.generic_matrices);
        } else if (is_real(step.action)) {
            add_real_matrix(step);
        } else if (step.controls.qubits || count(step.qubits) > kMaxGroupedTableQubits) {
            add_phase(step);
        } else {
            taken = add_pauli_rotations(steps);
            if (!taken) taken = add_rotations(steps);
        }
        pass.first_step += taken;
        pass.num_steps -= taken;
    }
    store = copy_walk();
    pass.live = awake_;
    return pass;
}

// Sleeping qubits that the loops need for their shape count as awake; their amplitudes are zeros like any other.
template <class Real>
void TileProgram<Real>::choose_tile(const Program& program, const Pass& pass, int filled_bits) {
    awake_ = pass.live | contiguous_qubits(program.precision) | lanes_;
    while (count(awake_) < kMinTileBits) awake_ |= lowest_bit(~awake_);
    tile = pass.targets | contiguous_qubits(program.precision) | lanes_;
    for (const int qubit : Each{awake_ & ~tile}) {
        if (count(tile) >= filled_bits && count(tile & awake_) >= kMinTileBits) break;
        tile |= bit(qubit);
    }
    outer = awake_ & ~tile;
}

template <class Real>
Walk TileProgram<Real>::walk_over(Mask innermost, Mask rest, std::span<const std::uint64_t> other_columns) const {
    Walk walk{};
    std::uint32_t slot_step = 0;
    std::uint64_t other_step = 0;
    for (const Mask qubits : {innermost, rest}) {
        for (const int qubit : Each{qubits}) {
            walk.slot_step[walk.bits] = slot_step ^= column_[qubit];
            walk.other_step[walk.bits++] = other_step ^= other_columns.empty() ? 0 : other_columns[qubit];
        }
    }
    return walk;
}

template <class Real>
Walk TileProgram<Real>::copy_walk() const {
    std::array<std::uint64_t, kMaxQubits> offsets;
    for (const int qubit : Each{tile}) offsets[qubit] = bit(qubit) * 2 * sizeof(Real);
    return walk_over(awake_words(), 0, offsets);
}

template <class Real>
typename TileProgram<Real>::Call& TileProgram<Real>::start_call(SweepKind kind, Controls controls) {
    Call& call = calls.emplace_back();
    call.sweep.kind = kind;
    call.outer_controls = controls.among(~tile);
    for (const int qubit : Each{controls.values & tile & ~lanes_}) call.origin ^= column_[qubit];
    call.sweep.lane_controls = unsigned(controls.qubits & lanes_);
    call.sweep.lane_control_values = unsigned(controls.values & lanes_);
    return call;
}

template <class Real>
Real* TileProgram<Real>::aligned_tables() const {
    return tables_.data() + (-reinterpret_cast<std::uintptr_t>(tables_.data()) % kCacheLine) / sizeof(Real);
}

template <class Real>
Real* TileProgram<Real>::reserve(std::size_t& start, std::size_t size) {
    constexpr std::size_t kLine = kCacheLine / sizeof(Real);
    start = tables_used_;
    const std::size_t needed = tables_used_ + size + 2 * kLine;
    if (needed > tables_.size()) {
        const std::size_t old_start = aligned_tables() - tables_.data();
        const std::vector<Real> old = std::exchange(tables_, std::vector<Real>(needed + tables_used_));
        std::copy_n(old.data() + old_start, tables_used_, aligned_tables());
    }
    tables_used_ += (size + kLine - 1) / kLine * kLine;
    return aligned_tables() + start;
}

// Lays a step's table out as [outer qubits][walked qubits][group][re, im][lane], and sets the call's walk. The qubits
// that the table ignores are walked innermost, which keeps its entries in the first-level cache.
template <class Real>
void TileProgram<Real>::add_table(Call& call, const Step& step, std::span<const Mask> group, Mask walked,
                                  const RotationGroup* rotations) {
    const std::vector<Complex> entries = phase_table(*program_, step);
    const Mask qubits = slice_->positions(step.qubits);
    const bool by_lane = (step.qubits | step.controls.qubits) & lanes_;
    const std::size_t lanes = by_lane ? lanes_ + 1 : 1;
    call.table_qubits = qubits & outer;

    std::array<Mask, kMaxQubits> entry_bits{};
    Mask next_entry_bit = 1;
    for (const int qubit : Each{step.qubits}) {
        if (!(slice_->fixed.qubits & bit(qubit))) entry_bits[slice_->position(qubit)] = next_entry_bit;
        next_entry_bit *= 2;
    }

    std::array<Mask, kMaxQubits> strides;  // in `entries`, for each bit of the new index
    std::array<std::uint64_t, kMaxQubits> offsets{};
    int bits = 0;
    const auto add_bit = [&](Mask set) {
        strides[bits] = bits ? strides[bits - 1] : 0;
        for (const int qubit : Each{set}) strides[bits] ^= entry_bits[qubit];
        bits++;
    };
    for (const Mask set : group) add_bit(set);
    for (const int qubit : Each{walked & qubits}) {
        offsets[qubit] = bit(bits) * 2 * lanes * sizeof(Real);
        add_bit(bit(qubit));
    }
    call.table_part = bit(bits) * 2 * lanes;
    for (const int qubit : Each{call.table_qubits}) add_bit(bit(qubit));
    strides[bits] = 0;
    for (const int qubit : Each{rotations ? walked : 0}) offsets[qubit] |= Mask{rotations->choices(bit(qubit))} << 32;
    call.sweep.walk = walk_over(walked & ~qubits, walked & qubits, offsets);

    std::array<Mask, 1 << kMaxLaneBits> lane_index;
    for (Mask lane = 0; lane < lanes; lane++) lane_index[lane] = extract(lane, step.qubits & lanes_);
    const Controls lane_controls = step.controls.among(lanes_);
    Real* out = reserve_table(call, bit(bits) * 2 * lanes);
    Mask index = extract(slice_->fixed.values, step.qubits);
    for (Mask i = 1; i <= bit(bits); index ^= strides[lowest(i++)], out += 2 * lanes) {
        for (Mask lane = 0; lane < lanes; lane++) {
            // Multiplying by exactly 1 changes at most the sign of a zero.
            const Complex entry = lane_controls.hold_for(lane) ? entries[index | lane_index[lane]] : Complex{1, 0};
            out[lane] = Real(entry.re);
            out[lanes + lane] = Real(entry.im);
        }
    }
    call.sweep.table = by_lane ? Table::kWords : Table::kNumbers;
}

// Takes a table if one is first, then the rotations that the loop applies in the same order. Returns how many steps.
template <class Real>
std::size_t TileProgram<Real>::add_rotations(std::span<const Step> steps) {
    Call& call = start_call(SweepKind::kRotate, {});
    const bool has_table = steps.front().action == Action::kDiagonal;
    std::array<Mask, kGroupBits> group;
    int rotations = 0;
    Mask grouped = 0;
    std::size_t taken = has_table;
    for (; taken < steps.size() && steps[taken].action == Action::kRotation; taken++) {
        const Step& step = steps[taken];
        if (step.qubits & lanes_) {
            if (rotations || step.qubits <= call.sweep.lane_targets) break;
            call.sweep.lane_targets |= unsigned(step.qubits);
            call.sweep.lane_tangents[lowest(step.qubits)] = Real(step.tangent);
        } else {
            const Mask target = slice_->positions(step.qubits);
            if (rotations == kGroupBits || target & grouped) break;
            grouped |= target;
            call.sweep.tangents[rotations] = Real(step.tangent);
            group[rotations++] = target;
        }
    }
    awake_ |= grouped;
    const Mask table_qubits = has_table ? slice_->positions(steps.front().qubits) : 0;
    for (int filled = rotations; filled < kGroupBits; filled++) {
        const Mask spare = awake_words() & ~grouped, in_table = spare & table_qubits;
        grouped |= group[filled] = lowest_bit(in_table ? in_table : spare);
    }
    for (int i = 0; i < kGroupBits; i++) call.sweep.columns[i] = column_of(group[i]);
    call.sweep.num_columns = rotations;
    if (has_table) {
        add_table(call, steps.front(), group, awake_words() & ~grouped);
    } else {
        call.sweep.walk = walk_over(awake_words() & ~grouped, 0, {});
    }
    return taken;
}

// On the positions of the slice.
template <class Real>
Parities TileProgram<Real>::parities_of(const Step& step) const {
    if (step.action == Action::kRotation) return {slice_->positions(step.qubits)};
    Parities placed = step.parities;
    placed.side = slice_->positions(placed.side);
    for (Mask& selector : placed.selectors) selector = slice_->positions(selector);
    return placed;
}

template <class Real>
std::uint32_t TileProgram<Real>::column_of(Mask qubits) const {
    std::uint32_t column = 0;
    for (const int qubit : Each{qubits}) column ^= column_[qubit];
    return column;
}

// As `add_rotations`, but takes no steps unless one of them is a Pauli rotation.
template <class Real>
std::size_t TileProgram<Real>::add_pauli_rotations(std::span<const Step> steps) {
    const bool has_table = steps.front().action == Action::kDiagonal;
    RotationGroup group(lanes_);
    std::array<int, kSeats> seats;
    Mask awake = awake_;
    std::size_t taken = 0, words = 0;
    for (const Step& step : steps.subspan(has_table)) {
        if (!is_rotation(step.action)) break;
        const int seat = group.add(slice_->positions(step.qubits), parities_of(step));
        if (seat < 0) break;
        seats[taken++] = seat;
        awake |= slice_->positions(step.qubits);
        words += step.action == Action::kRotation ? 2 : 2 * program_->terms[step.first_term].entries.size();
    }
    const std::span<const Step> rotations = steps.subspan(has_table, taken);
    if (std::ranges::find(rotations, Action::kPauliRotation, &Step::action) == rotations.end()) return 0;
    const Mask table_qubits = has_table ? slice_->positions(steps.front().qubits) : 0;
    // In a small tile the group may stay short of sets. Its slots then repeat, which only a table would notice.
    if (!group.complete(awake & tile & ~lanes_, table_qubits) && has_table) return 0;
    awake_ = awake;

    Call& call = start_call(SweepKind::kPauliRotate, {});
    call.sweep.num_columns = group.num_columns;
    call.sweep.num_in_lanes = group.num_in_lanes;
    for (int i = 0; i < kGroupBits; i++) call.sweep.columns[i] = column_of(group.sets[i]);
    call.first_parity = outer_parities_.size();
    reserve(call.tangents_start, words * (lanes_ + 1));
    words = 0;
    for (std::size_t i = 0; i < taken; i++) add_tangents(call, rotations[i], seats[i], words);
    const Mask walked = awake_words() & ~group.pivots;
    if (has_table) {
        add_table(call, steps.front(), group.sets, walked, &group);
    } else {
        std::array<std::uint64_t, kMaxQubits> choices;
        for (const int qubit : Each{walked}) choices[qubit] = Mask{group.choices(bit(qubit))} << 32;
        call.sweep.walk = walk_over(walked, 0, choices);
    }
    return has_table + taken;
}

template <class Real>
void TileProgram<Real>::add_tangents(Call& call, const Step& step, int seat, std::size_t& words) {
    const Parities parities = parities_of(step);
    const Mask flipped = slice_->positions(step.qubits);
    call.sweep.rotations[seat] = {std::uint16_t(words), std::uint8_t(flipped & lanes_),
                                  std::uint8_t(choice_of(parities, flipped & ~lanes_))};
    call.sweep.lane_targets |= unsigned(flipped & lanes_);
    call.fixed_choices |= choice_of(step.parities, slice_->fixed.values) << kChoiceBits * seat;
    for (int i = 0; i < kChoiceBits; i++) {
        const Mask qubits = (i ? parities.selectors[i - 1] : parities.side) & outer;
        if (!qubits) continue;
        const std::size_t place = kChoiceBits * seat + i;
        call.num_parities = std::max(call.num_parities, place + 1);
        outer_parities_.resize(call.first_parity + call.num_parities);
        outer_parities_[call.first_parity + place] = qubits;
    }

    const Complex only{step.tangent, 0};
    const std::span<const Complex> tangents = step.action == Action::kRotation
                                                  ? std::span(&only, 1)
                                                  : std::span<const Complex>(program_->terms[step.first_term].entries);
    Real* const out = aligned_tables() + call.tangents_start + words * (lanes_ + 1);
    for (Mask lane = 0; lane <= lanes_; lane++) {
        const Mask own = choice_of(parities, lane);
        for (Mask choice = 0; choice < 2 * tangents.size(); choice++) {
            const Real tangent = Real(tangents[(choice ^ own) >> 1].re);
            out[choice * (lanes_ + 1) + lane] = (choice ^ own) & 1 ? tangent : -tangent;
        }
    }
    words += 2 * tangents.size();
}

template <class Real>
void TileProgram<Real>::add_phase(const Step& step) {
    const Controls controls = slice_->positions(step.controls);
    add_table(start_call(SweepKind::kPhase, controls), step, {}, awake_words() & ~controls.qubits);
}

template <class Real>
void TileProgram<Real>::add_flip(const Step& step) {
    const Mask flipped = slice_->positions(step.qubits);
    const Controls controls = slice_->positions(step.controls);
    const int target = lowest(flipped);
    const Mask inner_controls = controls.qubits & tile;
    awake_ |= flipped;
    if (!((flipped | inner_controls) & lanes_)) {
        const bool is_plain_cx = count(controls.qubits) == 1 && inner_controls;
        if (is_plain_cx) column_[lowest(inner_controls)] ^= column_[target];
        if (!inner_controls || (is_plain_cx && !controls.values))
            start_call(SweepKind::kRelabel, controls.among(~tile)).origin = column_[target];
        if (!inner_controls || is_plain_cx) return;
    }
    Call& call = start_call(SweepKind::kFlip, controls);
    call.sweep.columns[0] = flipped & lanes_ ? 0 : column_[target];
    call.sweep.walk = walk_over(awake_words() & ~flipped & ~inner_controls, 0, {});
    call.sweep.lane_targets = unsigned(flipped & lanes_);
}

// cpu/matrix_loops.h gives the layout of the table.
template <class Real>
void TileProgram<Real>::add_matrix(const Step& step, bool generic) {
    const Mask targets = slice_->positions(step.qubits);
    const Controls controls = slice_->positions(step.controls);
    awake_ |= targets;
    generic = generic || count(step.qubits) > 2;
    Call& call = start_call(generic ? SweepKind::kMatrix : SweepKind::kSmallMatrix, controls);
    Sweep<Real>& sweep = call.sweep;
    sweep.lane_targets = unsigned(step.qubits & lanes_);
    // The qubits' own order, not that of their positions, fixes the order in which a row adds its terms.
    for (const int qubit : Each{step.qubits & ~lanes_})
        sweep.columns[sweep.num_columns++] = column_[slice_->position(qubit)];
    Mask walked = awake_words() & ~targets & ~controls.qubits;
    for (int i = 0; generic && walked && i < kSpareColumns; i++, walked &= walked - 1) {
        sweep.spare_columns[i] = column_[lowest(walked)];
    }
    sweep.walk = walk_over(walked, 0, {});

    const std::vector<Complex>& entries = program_->terms[step.first_term].entries;
    const std::size_t size = bit(count(step.qubits)), lanes = generic && !sweep.lane_targets ? 1 : lanes_ + 1;
    Real* const out = reserve_table(call, bit(sweep.num_columns) * size * kWeights * lanes);
    for (Mask lane = 0; lane < lanes; lane++) {
        const Mask low_row = extract(lane, sweep.lane_targets);
        Real* next = out + lane;
        for (Mask row = low_row; row < size; row += bit(count(sweep.lane_targets))) {
            for (Mask j = 0; j < size; j++) {
                for (const double weight : weights_of(entries[row * size + (row ^ j)])) {
                    *next = Real(weight);
                    next += lanes;
                }
            }
        }
    }
}

// Inputs are numbered as for a complex matrix. A term whose weight is 0 changes at most the sign of a zero.
template <class Real>
void TileProgram<Real>::add_real_matrix(const Step& step) {
    const Mask targets = slice_->positions(step.qubits);
    const Controls controls = slice_->positions(step.controls);
    const int on_parts = step.action == Action::kMatrixOnParts;
    awake_ |= targets;
    Call& call = start_call(SweepKind::kRealMatrix, controls);
    Sweep<Real>& sweep = call.sweep;
    sweep.lane_targets = unsigned(step.qubits & lanes_);
    if (on_parts) sweep.columns[sweep.num_columns++] = column_[kPart];
    for (const int qubit : Each{step.qubits & ~lanes_})
        sweep.columns[sweep.num_columns++] = column_[slice_->position(qubit)];
    Mask walked = awake_words() & ~targets & ~controls.qubits;
    int spares = 0;
    if (!on_parts) sweep.spare_columns[spares++] = column_[kPart];
    for (; walked && spares < real_spare_columns_; walked &= walked - 1)
        sweep.spare_columns[spares++] = column_[lowest(walked)];
    sweep.walk = walk_over(walked, 0, {});

    const std::vector<Complex>& entries = program_->terms[step.first_term].entries;
    const int shift = count(sweep.lane_targets);
    const Mask size = bit(shift + sweep.num_columns), lane_bits = bits_below(shift) << on_parts;
    const Mask word_bits = (size - 1) & ~lane_bits;
    const std::size_t lanes = sweep.lane_targets || sweep.lane_controls ? lanes_ + 1 : 1;
    sweep.table = lanes > 1 ? Table::kWords : Table::kNumbers;
    RealTerms terms{};
    Real weights[sizeof(terms.inputs) << kMaxLaneBits];
    std::size_t kept = 0;
    for (Mask word = 0; word < bit(sweep.num_columns); word++) {
        for (Mask j = 0; j < size; j++) {
            Real* const own = weights + kept * lanes;
            for (Mask lane = 0; lane < lanes; lane++) {
                const Mask row = deposit(word, word_bits) | extract(lane, sweep.lane_targets) << on_parts;
                own[lane] = controls.among(lanes_).hold_for(lane) ? Real(entries[row * size + (row ^ j)].re) : !j;
            }
            if (std::all_of(own, own + lanes, [](Real weight) { return weight == 0; })) continue;
            terms.inputs[kept++] = std::uint8_t((word ^ extract(j, word_bits)) << shift | extract(j, lane_bits));
        }
        terms.ends[word] = std::uint16_t(kept);
    }
    Real* const out = reserve_table(call, sizeof(terms) / sizeof(Real) + kept * lanes);
    std::memcpy(out, &terms, sizeof(terms));
    std::copy_n(weights, kept * lanes, out + sizeof(terms) / sizeof(Real));
}

template class TileProgram<float>;
template class TileProgram<double>;

}  // namespace qlockstep
