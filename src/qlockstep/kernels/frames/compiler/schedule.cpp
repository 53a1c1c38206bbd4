#include "frames/compiler/schedule.h"

#include <algorithm>
#include <stdexcept>
#include <tuple>

#include "frames/portable/noise.h"

namespace qlockstep::frames {
namespace {

// Until the layout is known, the top bits of an operand say what its index counts.
enum Space : unsigned { kFixed, kNewRecord, kOldRecord, kOutput };
constexpr unsigned kSpaceShift = 30, kIndexMask = (1u << kSpaceShift) - 1;

// Short segments keep the rings in the cache.
constexpr std::size_t kSegmentResults = 256;

unsigned operand_in(Space space, std::size_t index) { return space << kSpaceShift | unsigned(index); }

}  // namespace

unsigned Schedule::new_record() {
    record_uses_.emplace_back();
    return operand_in(kNewRecord, record_uses_.size() - 1);
}

unsigned Schedule::earlier_record(unsigned lookback) {
    if (lookback <= record_uses_.size()) return operand_in(kNewRecord, record_uses_.size() - lookback);
    const unsigned before_segment = lookback - unsigned(record_uses_.size());
    reach_ = std::max(reach_, before_segment);
    return operand_in(kOldRecord, before_segment);
}

unsigned Schedule::new_output() {
    output_uses_.emplace_back();
    return operand_in(kOutput, output_uses_.size() - 1);
}

Schedule::Use& Schedule::use_of(unsigned operand) {
    const unsigned index = operand & kIndexMask;
    switch (operand >> kSpaceShift) {
        case kNewRecord:
            return record_uses_[index];
        case kOldRecord:
            return settled_;
        case kOutput:
            return output_uses_[index];
        default:
            if (index >= fixed_uses_.size()) fixed_uses_.resize(index + 1);
            return fixed_uses_[index];
    }
}

unsigned Schedule::claim_batch(std::span<const unsigned> written, std::span<const unsigned> read) {
    unsigned last = batches_before_;
    for (const unsigned operand : written) {
        const Use use = use_of(operand);
        last = std::max({last, use.read, use.written});
    }
    for (const unsigned operand : read) last = std::max(last, use_of(operand).written);
    for (const unsigned operand : written) use_of(operand).written = last + 1;
    for (const unsigned operand : read) {
        Use& use = use_of(operand);
        use.read = std::max(use.read, last + 1);
    }
    return last + 1;
}

void Schedule::add(Kind kind, std::span<const unsigned> operands) {
    const std::size_t written = kind == Kind::kXor || kind == Kind::kSum ? 1 : operands.size();
    const unsigned batch = claim_batch(operands.first(written), operands.subspan(written));
    operations_.push_back({batch, kind, unsigned(operands.size()), unsigned(operands_.size())});
    operands_.insert(operands_.end(), operands.begin(), operands.end());
}

void Schedule::add_noise(unsigned channel, unsigned arity, std::span<const unsigned> operands) {
    const unsigned batch = claim_batch(operands, {}), group = channels_.group(channel, operands.size() / arity);
    const Kind kind = channels_[channel].kind;
    for (std::size_t first = 0; first < operands.size(); first += arity) {
        operations_.push_back({batch, kind, arity, unsigned(operands_.size() + first), channel, group});
    }
    operands_.insert(operands_.end(), operands.begin(), operands.end());
}

void Schedule::end_segment_if_full() {
    if (std::max(record_uses_.size(), output_uses_.size()) >= kSegmentResults) end_segment();
}

void Schedule::end_segment() {
    const auto group = [](const Operation& it) { return std::tuple(it.batch, it.kind, it.arity, it.group); };
    std::ranges::stable_sort(operations_, {}, group);
    for (auto first = operations_.begin(), last = first; first != operations_.end(); first = last) {
        while (last != operations_.end() && last - first < kMaxSites && group(*last) == group(*first)) ++last;
        emit({first, last});
        if (last == operations_.end() || last->batch != first->batch) {
            program_.steps.back().ends_batch = true;
            program_.work.batches += turns_;
            batches_before_ = first->batch;
        }
    }
    const unsigned records = unsigned(record_uses_.size()), outputs = unsigned(output_uses_.size());
    if (records || outputs) emit_control({.kind = Kind::kAdvance, .count = records, .arity = outputs});
    program_.work.outputs += turns_ * outputs;
    record_rows_ = std::max(record_rows_, reach_ + records);
    most_outputs_ = std::max(most_outputs_, outputs);
    reach_ = 0;
    operations_.clear();
    operands_.clear();
    record_uses_.clear();
    output_uses_.clear();
}

void Schedule::emit(std::span<const Operation> operations) {
    const Operation& model = operations.front();
    Step step{model.kind, unsigned(operations.size()), model.arity, unsigned(program_.operands.size())};
    for (const Operation& operation : operations) {
        for (const unsigned operand : std::span(operands_).subspan(operation.first, operation.arity)) {
            program_.operands.push_back(operand);
            step.uses_rings |= operand > kIndexMask;
        }
    }
    if (step.kind < Kind::kRandomize) {
        program_.work.rows += turns_ * step.count * step.arity;
    } else if (step.kind == Kind::kRandomize) {
        program_.work.random_rows += turns_ * step.count;
    } else {
        program_.work.hits += turns_ * channels_.describe(step, share_rates(step, operations));
    }
    if (std::max(program_.operands.size(), program_.tables.size()) > kIndexMask) throw std::bad_alloc();
    emit_control(step);
}

// Returns the channel with the highest rate.
unsigned Schedule::share_rates(Step& step, std::span<const Operation> operations) {
    const auto rate = [&](const Operation& it) { return channels_[it.channel].rate; };
    const auto [lowest, highest] = std::ranges::minmax(operations, {}, rate);
    if (rate(lowest) < rate(highest)) {
        step.keeps = unsigned(keeps_.size());
        for (const Operation& it : operations) keeps_.push_back(unsigned(rate(it) / rate(highest) * ~0u));
    }
    return highest.channel;
}

void Schedule::emit_control(const Step& step) {
    program_.steps.push_back(step);
    program_.work.steps += turns_;
}

void Schedule::begin_loop(Bits64 turns) {
    if (!turns || loops_.size() == kMaxNesting) throw std::invalid_argument("loops turn, and nest within the limit");
    end_segment();
    emit_control({.kind = Kind::kRepeat, .turns = turns});
    loops_.push_back({unsigned(program_.steps.size()), turns_});
    turns_ *= double(turns);
}

void Schedule::end_loop() {
    if (loops_.empty()) throw std::invalid_argument("a loop ends after it begins");
    end_segment();
    if (program_.steps.size() == loops_.back().first_step) {
        program_.steps.pop_back();
    } else {
        emit_control({.kind = Kind::kEnd, .first = loops_.back().first_step});
    }
    turns_ = loops_.back().outer_turns;
    loops_.pop_back();
}

void Schedule::finish(unsigned fixed_rows) {
    if (!loops_.empty()) throw std::invalid_argument("every loop ends");
    end_segment();
    // Fewer than kFlushColumns outputs wait when a segment begins.
    const double waiting = std::min(program_.work.outputs, double(kFlushColumns - 1 + most_outputs_));
    const unsigned output_rows = (unsigned(waiting) / kFlushColumns + 1) * kFlushColumns;
    Layout& layout = program_.layout;
    layout.steps = unsigned(program_.steps.size());
    // An operand plus the head of its ring must fit in 32 bits.
    if ((Bits64(fixed_rows) + record_rows_ + output_rows) * kRowWords >> 31) throw std::bad_alloc();
    layout.records_begin = fixed_rows * kRowWords;
    layout.outputs_begin = layout.records_begin + record_rows_ * kRowWords;
    layout.end = layout.outputs_begin + output_rows * kRowWords;
    for (unsigned& operand : program_.operands) {
        const unsigned index = (operand & kIndexMask) * kRowWords;
        const unsigned rows[] = {index, layout.records_begin + index, layout.outputs_begin - index,
                                 layout.outputs_begin + index};
        operand = rows[operand >> kSpaceShift];
    }
    for (Step& step : program_.steps) step.keeps += step.keeps ? unsigned(program_.operands.size()) : 0;
    program_.operands.insert(program_.operands.end(), keeps_.begin(), keeps_.end());
}

}  // namespace qlockstep::frames
