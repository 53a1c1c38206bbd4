#include "dense/cuda/launches.h"

#include <algorithm>

#include "dense/cuda/arguments.h"
#include "dense/cuda/halves.h"
#include "dense/tiles/slice_parts.h"
#include "dense/tiles/tile_program.h"

namespace qlockstep {
namespace {

// A batch ends after this much work, some tens of milliseconds on a large GPU, so that Ctrl-C gets its turn.
constexpr double kBatchWork = 0x1p35;
constexpr std::size_t kMinSweeps = 32, kMaxSteps = 8192;

// 32 KiB tiles leave room for several blocks on a multiprocessor, so that one's loads overlap another's arithmetic.
constexpr int kFilledAddressBits = 15;

// Shared memory serves 128 bytes a cycle, from banks that the address's bits below this one choose.
constexpr int kBankTop = 7;

// Enough to fill any GPU; the kernels loop over the rest.
constexpr int kMaxGridBits = 16;

template <class Real>
constexpr int kSlotBits = sizeof(Real) == 4 ? 3 : 4;

// Gives every column a part in the choice of bank.
template <class Real>
unsigned banked(int address_bit) {
    constexpr int kBankBits = kBankTop - kSlotBits<Real>;
    return 1u << address_bit | 1u << (kSlotBits<Real> + (address_bit - kSlotBits<Real>) % kBankBits);
}

template <class Other>
Places<Other> places_of(const Walk& walk) {
    Places<Other> places{walk.bits};
    for (int i = 0; i < walk.bits; i++) {
        places.slot[i] = walk.slot_step[i] ^ (i ? walk.slot_step[i - 1] : 0);
        places.other[i] = Other(walk.other_step[i] ^ (i ? walk.other_step[i - 1] : 0));
    }
    return places;
}

Walk with_choices_packed(Walk walk) {
    for (auto& step : walk.other_step) step = std::uint32_t(step) | step >> 32 << kDeviceChoiceShift;
    return walk;
}

// Puts first the columns that are independent in their bank bits, so that neighbouring threads use different banks.
Places<unsigned> without_bank_conflicts(Places<unsigned> places) {
    std::vector<unsigned> basis;
    for (int i = 0; i < places.bits; i++) {
        unsigned banks = places.slot[i] & unsigned(bits_below(kBankTop));
        for (const unsigned known : basis) banks = std::min(banks, banks ^ known);
        if (!banks) continue;
        std::rotate(places.slot + basis.size(), places.slot + i, places.slot + i + 1);
        std::rotate(places.other + basis.size(), places.other + i, places.other + i + 1);
        basis.push_back(banks);
    }
    return places;
}

// Returns where the values start in the data.
template <class T>
Index append(Batch& batch, std::span<const T> values) {
    batch.data.resize((batch.data.size() + kCacheLine - 1) / kCacheLine * kCacheLine);
    const auto* bytes = reinterpret_cast<const std::uint8_t*>(values.data());
    const Index start = batch.data.size();
    batch.data.insert(batch.data.end(), bytes, bytes + values.size_bytes());
    return start;
}

template <class Arguments>
void add(Batch& batch, const char* kernel, int grid_bits, int thread_bits, std::size_t shared_bytes,
         const Arguments& arguments) {
    const auto* bytes = reinterpret_cast<const char*>(&arguments);
    batch.launches.push_back({kernel,
                              bit(grid_bits),
                              1u << thread_bits,
                              shared_bytes,
                              {bytes + sizeof(Buffers), bytes + sizeof(arguments)}});
}

template <class Real>
void add_tiles(Batch& batch, const TileProgram<Real>& tiles, int shared_bits, int contiguous) {
    const Index tables = append(batch, tiles.tables());
    std::vector<DeviceSweep<Real>> sweeps;
    for (const auto& call : tiles.calls) {
        const Sweep<Real>& sweep = call.sweep;
        sweeps.push_back({sweep.kind,
                          sweep.table != Table::kNone,
                          sweep.num_columns,
                          call.origin,
                          {sweep.columns[0], sweep.columns[1], sweep.columns[2], sweep.columns[3]},
                          sweep.spare_columns[0],
                          {sweep.tangents[0], sweep.tangents[1], sweep.tangents[2]},
                          {call.outer_controls.qubits, call.outer_controls.values},
                          call.table_qubits,
                          tables + call.table_start * sizeof(Real),
                          call.table_part * sizeof(Real),
                          places_of<unsigned>(with_choices_packed(sweep.walk))});
        DeviceSweep<Real>& added = sweeps.back();
        for (int i = 0; i < kGroupBits; i++)
            added.tangents_start[i] = tables + (call.tangents_start + sweep.rotations[i].first_word) * sizeof(Real);
        std::ranges::copy(tiles.outer_parities(call), added.outer_parities);
        added.fixed_choices = call.fixed_choices;
    }
    TileArguments arguments{
        {}, tiles.outer, 0, unsigned(sweeps.size()), 0, places_of<Index>(tiles.load), places_of<Index>(tiles.store)};
    const bool is_in_halves = count(tiles.tile) > shared_bits;
    if (is_in_halves) {
        const std::vector<Stage> stages = cut_into_stages(sweeps, arguments, contiguous);
        arguments.first_stage = append<Stage>(batch, stages);
        arguments.num_stages = stages.size();
    }
    for (DeviceSweep<Real>& sweep : sweeps) sweep.places = without_bank_conflicts(sweep.places);
    arguments.first_sweep = append<DeviceSweep<Real>>(batch, sweeps);
    const int tile_bits = count(tiles.tile) - is_in_halves;
    if (tiles.loaded != tiles.tile) arguments.cleared_slots = 1u << tile_bits;
    arguments.load.bits -= kGroupBits;
    arguments.store.bits -= kGroupBits;
    // Several turns for each thread repay the work of finding its first place.
    const int thread_bits = std::clamp(tile_bits - kGroupBits - 1, 5, kTileThreadBits<Real>);
    add(batch, is_in_halves ? "apply_to_halves" : "apply_to_tiles", count(tiles.outer), thread_bits,
        bit(tile_bits + kSlotBits<Real>), arguments);
    batch.work += double(bit(count(tiles.tile | tiles.outer))) * double(sweeps.size() + 8);
}

// Calls `use(row, term, weight's kind, weight)`.
template <class Use>
void for_each_weight(const Term& matrix, Use use) {
    const Mask size = bit(count(matrix.qubits));
    for (Mask row = 0; row < size; row++) {
        for (Mask j = 0; j < size; j++) {
            const std::array<double, kWeights> weights = weights_of(matrix.entries[row * size + (row ^ j)]);
            for (int w = 0; w < kWeights; w++) use(row, j, w, weights[w]);
        }
    }
}

template <class Real, int kQubits>
void add_small_matrix(Batch& batch, const char* kernel, const Term& matrix, const Slice& slice, Controls controls,
                      Mask others) {
    SmallMatrixArguments<Real, kQubits> arguments{{}, others, controls.values};
    for (int i = 0; i < kQubits; i++) arguments.targets[i] = slice.positions(deposit(bit(i), matrix.qubits));
    for_each_weight(matrix,
                    [&](Mask row, Mask j, int w, double weight) { arguments.weights[row][j][w] = Real(weight); });
    add(batch, kernel, std::clamp(count(others) - kThreadBits, 0, kMaxGridBits), kThreadBits, 0, arguments);
}

template <class Real>
void add_generic_matrix(Batch& batch, const Term& matrix, const Slice& slice, Controls controls, Mask others) {
    const int width = count(matrix.qubits);
    const Mask size = bit(width), targets = slice.positions(matrix.qubits),
               inner = targets | deposit(bits_below(std::max(0, kThreadBits + 2 - width)), others);
    const Mask local_targets = extract(targets, inner), outer = others & ~inner;
    // The kernel numbers the rows by the targets' positions. The terms keep the order of the qubits themselves.
    std::vector<Mask> kernel_rows(size);
    std::vector<unsigned> patterns(size);
    for (Mask j = 0; j < size; j++) {
        kernel_rows[j] = extract(slice.positions(deposit(j, matrix.qubits)), targets);
        patterns[j] = unsigned(deposit(kernel_rows[j], local_targets));
    }
    std::vector<Real> weights(size * size * kWeights);
    for_each_weight(matrix, [&](Mask row, Mask j, int w, double weight) {
        weights[(j * kWeights + w) * size + kernel_rows[row]] = Real(weight);
    });
    const MatrixArguments arguments{
        {},           inner, outer, controls.values, append<Real>(batch, weights), append<unsigned>(batch, patterns),
        local_targets};
    add(batch, "apply_matrix", count(outer), kThreadBits, bit(count(inner) + kSlotBits<Real>), arguments);
}

}  // namespace

GpuLowering::GpuLowering(const Program& program, std::size_t shared_bytes, bool step_by_step, bool generic_matrices,
                         const Slice* part)
    : program_(program),
      slice_(part ? *part : Slice{}),
      step_by_step_(step_by_step),
      generic_matrices_(generic_matrices) {
    if (const std::vector<Pass> passes = slice_.passes(program); !passes.empty()) {
        live_ = passes.front().live;
        first_step_ = next_step_ = passes.front().first_step;
        end_step_ = passes.back().first_step + passes.back().num_steps;
    }
    const int slot_bits = program.precision == Precision::kSingle ? kSlotBits<float> : kSlotBits<double>;
    shared_bits_ = std::min(kMaxDeviceTileBits, int(std::bit_width(shared_bytes)) - 1 - slot_bits);
    max_tile_bits_ = shared_bits_ + (std::bit_floor(shared_bytes) == kParked);
}

bool GpuLowering::fits_a_tile(const Step& step) const {
    if (step.action == Action::kEvolution) return false;
    return step.action != Action::kMatrix || (count(step.qubits) <= 2 && !generic_matrices_);
}

// As many consecutive steps as fit a tile. The loops need some awake qubits, which the tile may have to take in too.
Pass GpuLowering::next_run() const {
    Pass run{live_, 0, next_step_, 0, 0};
    const Mask contiguous = contiguous_qubits(program_.precision);
    for (; run.num_steps < (step_by_step_ ? 1 : kMaxSteps) && next_step_ + run.num_steps < end_step_; run.num_steps++) {
        const Step& step = program_.steps[next_step_ + run.num_steps];
        const Mask targets = slice_.positions(step.targets()), tile = run.targets | targets | contiguous;
        const int bits = count(tile) + std::max(0, kMinTileBits - count(tile & (live_ | contiguous)));
        if (!fits_a_tile(step) || bits > max_tile_bits_) break;
        run.targets |= targets;
    }
    return run;
}

template <class Real>
void GpuLowering::add_launch(Batch& batch) {
    const Step& step = program_.steps[next_step_];
    if (!slice_.is_reached_by(step)) {
        next_step_++;
        return;
    }
    if (step.action == Action::kEvolution) return add_evolution<Real>(batch);
    Pass run = next_run();
    if (!run.num_steps && step.action == Action::kPauliRotation) {
        // Its sleeping targets count as awake, so that the tile needs no others. Their amplitudes are zeros.
        live_ |= slice_.positions(step.qubits);
        run = next_run();
    }
    if (step.action != Action::kMatrix || run.num_steps > 1) {
        const auto max_sweeps = std::max(kMinSweeps, std::size_t(2 * kBatchWork / run.amplitudes()));
        TileProgram<Real> tiles;
        const Pass rest =
            tiles.build(program_, slice_, run, {0, kFilledAddressBits - kSlotBits<Real>, banked<Real>, max_sweeps});
        add_tiles(batch, tiles, shared_bits_, count(contiguous_qubits(program_.precision)));
        next_step_ = rest.first_step;
        live_ = rest.live;
        return;
    }
    const Term& matrix = program_.terms[step.first_term];
    const Controls controls = slice_.positions(step.controls);
    const Mask targets = slice_.positions(step.qubits), others = live_ & ~targets & ~controls.qubits;
    if (!fits_a_tile(step)) {
        add_generic_matrix<Real>(batch, matrix, slice_, controls, others);
    } else if (count(step.qubits) == 1) {
        add_small_matrix<Real, 1>(batch, "apply_one_qubit_matrix", matrix, slice_, controls, others);
    } else {
        add_small_matrix<Real, 2>(batch, "apply_two_qubit_matrix", matrix, slice_, controls, others);
    }
    next_step_++;
    live_ |= targets;
    batch.work += double(bit(count(live_))) * double(bit(count(step.qubits)) + 8);
}

// An evolution has its batches to itself, and they all have the same data.
template <class Real>
void GpuLowering::add_evolution(Batch& batch) {
    if (!batch.launches.empty()) {
        batch.work = kBatchWork;
        return;
    }
    const Step& step = program_.steps[next_step_];
    const Evolution& evolution = program_.evolutions[step.first_term];
    std::vector<DevicePart> parts;
    for (const SlicePart<Real>& part : parts_on<Real>(slice_, evolution))
        parts.push_back(
            {part.x, part.sign, part.table_qubits, part.is_imaginary, append<Amplitude<Real>>(batch, part.table)});
    const Index first_part = append<DevicePart>(batch, parts), scratch = append<Real>(batch, {});
    const int own_qubits = program_.num_qubits - count(slice_.fixed.qubits);
    const Index state_bytes = bit(own_qubits + kSlotBits<Real>);
    batch.scratch_bytes = 2 * state_bytes;

    const Controls controls = slice_.positions(step.controls);
    // A tile wakes qubits past those of a small state, and the terms have no room for them.
    const Mask targets = slice_.positions(step.qubits);
    const Mask qubits = (live_ | targets) & ~controls.qubits & bits_below(own_qubits);
    const std::size_t length = evolution.coefficients.size();
    for (; series_steps_ < evolution.steps() && batch.work < kBatchWork && batch.launches.size() < kMaxSteps;
         series_steps_++) {
        const std::size_t done = series_steps_ % length;
        const EvolutionArguments arguments{{},
                                           qubits,
                                           controls.values,
                                           first_part,
                                           scratch + done % 2 * state_bytes,
                                           scratch + (1 - done % 2) * state_bytes,
                                           done ? parts.size() : 0,
                                           done > 1,
                                           done == length - 1,
                                           evolution.coefficients[length - 1 - done]};
        add(batch, "evolution_step", std::clamp(count(qubits) - kThreadBits, 0, kMaxGridBits), kThreadBits, 0,
            arguments);
        batch.work += double(bit(count(qubits))) * double(4 * parts.size() + 8);
    }
    batch.work = kBatchWork;
    if (series_steps_ < evolution.steps()) return;
    series_steps_ = 0;
    next_step_++;
    live_ |= targets;
}

Batch GpuLowering::next_batch() {
    Batch batch;
    const std::size_t end = next_step_ + kMaxSteps;
    // An empty batch would read as the end of the program.
    while (next_step_ < end_step_ && (next_step_ < end || batch.launches.empty()) && batch.work < kBatchWork &&
           batch.data.size() < table_budget(program_.num_qubits)) {
        program_.precision == Precision::kSingle ? add_launch<float>(batch) : add_launch<double>(batch);
    }
    return batch;
}

}  // namespace qlockstep
