// Amplitudes that differ in a qubit which no string flips never meet. So the series runs on one coset of the targets
// after another, and a narrow evolution stays in the cache for all its steps.
#include "dense/cpu/evolve.h"

#include <memory>
#include <utility>

#include "dense/tiles/slice_parts.h"

namespace qlockstep {
namespace {

// A block of consecutive amplitudes takes all parts in turn.
constexpr int kMaxBlockBits = 8, kMinBlockBits = 5;
// Amplitudes that share a weight, where a part leaves the lowest bits alone.
constexpr Mask kRun = 4;
constexpr int kMaxBitsForOneThread = 16;

template <class Real>
class Evolver {
  public:
    using Value = Amplitude<Real>;

    // The last two terms of the recurrence, numbered within a coset.
    struct Scratch {
        Pages pages;
        Value *last, *older;

        explicit Scratch(Mask size)
            : pages(2 * size * sizeof(Value)), last(static_cast<Value*>(pages.data())), older(last + size) {}
    };

    Evolver(const Evolution& evolution, const Slice& slice, State<Real> state, Mask targets, Controls controls)
        : coefficients_(evolution.coefficients),
          parts_(parts_on<Real>(slice, evolution)),
          state_(state),
          coset_(targets | bits_below(std::min(kMinBlockBits, state.num_qubits))),
          block_(std::min(lowest_bit(~coset_), bit(kMaxBlockBits))),
          controls_(controls.among(coset_)) {
        for (const SlicePart<Real>& part : parts_) {
            flips_.push_back(extract(part.x, coset_));
            for (Mask i = 0; i < block_; i++) low_entries_.push_back(std::uint16_t(part.entry_for(i)));
        }
    }

    Mask coset() const { return coset_; }
    Mask size() const { return bit(count(coset_)); }
    Mask blocks() const { return size() / block_; }
    double cost() const { return double(size()) * double(parts_.size() + 2) / 2; }

    void step(std::size_t number, Mask base, Mask block, const Scratch& scratch) const {
        const std::size_t length = coefficients_.size(), done = number % length, order = length - 1 - done;
        const Mask first = block * block_, index = base | deposit(first, coset_);
        Value sums[bit(kMaxBlockBits)];
        std::fill_n(sums, block_, Value{0, 0});
        for (std::size_t p = 0; done && p < parts_.size(); p++) {
            const auto add = parts_[p].is_imaginary ? &Evolver::add_part<true> : &Evolver::add_part<false>;
            (this->*add)(p, index, scratch.last + ((first ^ flips_[p]) & ~(block_ - 1)), sums);
        }
        Value *const own = &state_[index], *const older = scratch.older + first;
        if (done < 2) std::fill_n(older, block_, Value{0, 0});
        const Real coefficient = Real(coefficients_[order]), share = order ? 1 : Real(0.5);
        for (Mask i = 0; i < block_; i++) older[i] = clenshaw_step(coefficient, own[i], share, sums[i], older[i]);
        for (Mask i = 0; !order && i < block_; i++) {
            if (controls_.hold_for(index | i)) own[i] = cleared(older[i]);
        }
    }

  private:
    template <bool kIsImaginary>
    void add_part(std::size_t p, Mask index, const Value* __restrict from, Value* __restrict sums) const {
        const SlicePart<Real>& part = parts_[p];
        const Value* const table = part.table.data();
        const std::uint16_t* const low = &low_entries_[p * block_];
        const Mask high = part.entry_for(index), flip = part.x & (block_ - 1), size = block_;
        if (size < kRun || (part.x | part.sign | part.table_qubits) % kRun) {
            for (Mask i = 0; i < size; i++)
                sums[i] = with_part(sums[i], table[high ^ low[i]], kIsImaginary, from[i ^ flip]);
            return;
        }
        for (Mask i = 0; i < size; i += kRun) {
            const Value weight = table[high ^ low[i]], *const run = from + (i ^ flip);
            if (weight.im == 0) continue;
            for (Mask j = 0; j < kRun; j++) sums[i + j] = with_part(sums[i + j], weight, kIsImaginary, run[j]);
        }
    }

    const std::vector<double>& coefficients_;
    const std::vector<SlicePart<Real>> parts_;
    const State<Real> state_;
    const Mask coset_, block_;
    const Controls controls_;
    std::vector<Mask> flips_;                 // for each part, within a coset
    std::vector<std::uint16_t> low_entries_;  // for each part and each place in a block
};

}  // namespace

template <class Real>
void evolve(const Program& program, const Pass& pass, const Slice& slice, State<Real> state, Team& team,
            const std::function<void(double)>& report) {
    const Step& step = program.steps[pass.first_step];
    if (!slice.is_reached_by(step)) return;
    const Evolution& evolution = program.evolutions[step.first_term];
    const Controls controls = slice.positions(step.controls);
    const Evolver<Real> evolver(evolution, slice, state, pass.targets, controls);
    const Mask outer = pass.live & ~evolver.coset() & ~controls.qubits, cosets = bit(count(outer));
    const auto base_of = [&](Mask coset) { return deposit(coset, outer) | (controls.values & ~evolver.coset()); };
    const std::size_t steps = evolution.steps();
    using Scratch = typename Evolver<Real>::Scratch;

    if (count(evolver.coset()) <= kMaxBitsForOneThread && cosets >= Mask(team.size())) {
        std::vector<std::unique_ptr<Scratch>> scratches(team.size());
        team.for_each(cosets, evolver.cost() * double(steps) * double(cosets), [&](std::size_t coset, int worker) {
            std::unique_ptr<Scratch>& scratch = scratches[worker];
            if (!scratch) scratch = std::make_unique<Scratch>(evolver.size());
            for (std::size_t number = 0; number < steps && !team.should_stop(worker); number++) {
                if (worker == 0) report((double(coset) + double(number) / double(steps)) / double(cosets));
                for (Mask block = 0; block < evolver.blocks(); block++)
                    evolver.step(number, base_of(coset), block, *scratch);
                std::swap(scratch->last, scratch->older);
            }
        });
        return;
    }
    Scratch scratch(evolver.size());
    for (Mask coset = 0; coset < cosets; coset++) {
        for (std::size_t number = 0; number < steps; number++) {
            report((double(coset) + double(number) / double(steps)) / double(cosets));
            team.stop_if_asked();
            team.for_each(evolver.blocks(), evolver.cost(),
                          [&](std::size_t block, int) { evolver.step(number, base_of(coset), block, scratch); });
            std::swap(scratch.last, scratch.older);
        }
    }
}

template void evolve(const Program&, const Pass&, const Slice&, State<float>, Team&,
                     const std::function<void(double)>&);
template void evolve(const Program&, const Pass&, const Slice&, State<double>, Team&,
                     const std::function<void(double)>&);

}  // namespace qlockstep
