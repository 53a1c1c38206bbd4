#include "near_clifford/cpu/run.h"

#include <cstring>

#include "near_clifford/cpu/memo.h"

namespace qlockstep::near_clifford {
namespace {

// A wider state takes one shot at a time, to spare memory.
constexpr unsigned kWidestInLanes = 20;
constexpr unsigned kMostDraws = 4 * kDrawsAtOnce;
// Threads share the shots of one block if there are few blocks, and a shot passes over this many amplitudes.
constexpr double kLongShot = 1 << 16;
constexpr unsigned kShotsOfPart = 4 * kMaxLanes;

struct alignas(64) Line {
    unsigned char bytes[64];
};

std::unique_ptr<Line[]> lines_for(Bits64 bytes) { return std::unique_ptr<Line[]>(new Line[bytes / sizeof(Line) + 1]); }

Bits64 state_bytes(const Program& program) {
    return Bits64(program.peak <= kWidestInLanes ? 16 * kMaxLanes : 16) << program.peak;
}

// What all threads of a job share.
struct Shared {
    const Job& job;
    const Loops& loops;
    Team& team;
    std::atomic<Bits64>& done;
    // A shot before any fault, and the `settled` of a batch.
    std::vector<Bits64> start, settled;
};

struct Stopped {};

// The 64 bits from `first` on. Those past `end` are 0.
Bits64 bits_at(const Bits64* words, Bits64 first, Bits64 end) {
    Bits64 bits = words[first / 64] >> first % 64;
    if (first % 64 && first / 64 < (end - 1) / 64) bits |= words[first / 64 + 1] << (64 - first % 64);
    return end - first < 64 ? bits & ((1ull << (end - first)) - 1) : bits;
}

// A byte for each of the lowest eight bits.
Bits64 spread(Bits64 bits) {
    return (((bits & 255) * 0x0101010101010101 & 0x8040201008040201) + 0x7F7F7F7F7F7F7F7F) >> 7 & 0x0101010101010101;
}

}  // namespace

class Runner::Worker {
  public:
    explicit Worker(const Program& program)
        : tally(2 + program.observables),
          program_(program),
          stride_(program.shot_words()),
          memo_(program.code()),
          shot_lines_(lines_for(8 * Bits64(stride_) * kBlockShots)),
          amplitudes_(lines_for(state_bytes(program))),
          spare_(lines_for(state_bytes(program) / 2)),
          lane_words_(lines_for(8 * Bits64(stride_) * kMaxLanes)),
          forks_(program.measurements),
          flips_(program.output_words) {}

    std::vector<Bits64> tally;

    // Takes the shots of a block from `first` up to `end`.
    void run(const Shared& shared, int number, Bits64 block, unsigned first, unsigned end) {
        const Job& job = shared.job;
        shared_ = &shared, number_ = number, block_ = block, reported_ = 0;
        stride_ == 2 ? draw_faults<2>() : stride_ == Program::kMostShortWords ? draw_faults<4>() : draw_faults<0>();
        try {
            if (program_.measurements) {
                program_.output_words == 1 ? draw_outcomes<1>(first, end) : draw_outcomes<0>(first, end);
            }
        } catch (const Stopped&) {
            return;
        }
        if (job.tally) count(first, end);
        if (job.outputs.data) write(job.outputs, 0, first, end);
        if (job.finals.data) write(job.finals, program_.outputs - program_.observables, first, end);
        shared.done.fetch_add(end - first - reported_, std::memory_order_relaxed);
    }

  private:
    Bits64* words_of(unsigned shot) const {
        return reinterpret_cast<Bits64*>(shot_lines_.get()) + Bits64(shot) * stride_;
    }

    // kWords is the length of a short shot, or else 0.
    template <unsigned kWords>
    void draw_faults() {
        const Job& job = shared_->job;
        const Bits64 stride = kWords ? kWords : stride_;
        Bits64* const shots = words_of(0);
        const Bits64* const start = shared_->start.data();
        for (unsigned shot = 0; shot < kBlockShots; shot++) std::memcpy(shots + shot * stride, start, 8 * stride);
        const auto flip = [shots, stride, whole = program_.short_effects.data(), code = program_.code()](
                              unsigned shot, unsigned effect) {
            Bits64* __restrict const words = shots + shot * stride;
            if constexpr (kWords > 0) {
                Bits64 own[kWords];
                std::memcpy(own, whole + Bits64(effect) * kWords, sizeof(own));
                for (unsigned i = 0; i < kWords; i++) words[i] ^= own[i];
            } else {
                for (unsigned i = code.effect_starts[effect], end = code.effect_starts[effect + 1]; i < end; i++) {
                    words[code.pieces[i].word] ^= code.pieces[i].bits;
                }
            }
        };
        for (std::size_t law = 0; law < program_.laws.size(); law++) {
            if (!program_.laws[law].is_noise || (job.noisy && !job.fixed_faults)) draw_hits(law, flip);
        }
        if (!job.fixed_faults) return;
        const frames::FaultCode faults = job.fixed_faults->code();
        for (unsigned shot = 0; shot < kBlockShots; shot++) {
            frames::for_each_chosen(faults, job.key, block_, shot, [&](unsigned effect) { flip(shot, effect); });
        }
    }

    template <class Flip>
    void draw_hits(std::size_t number, const Flip flip) {
        const Law& law = program_.laws[number];
        const Loops& loops = shared_->loops;
        const Stream gap_stream(shared_->job.key, block_, kFirstLaw + 2 * number);
        const Stream pick_stream(shared_->job.key, block_, kFirstLaw + 2 * number + 1);
        const Bits64 trials = Bits64(law.sites) * kBlockShots, outcomes = law.thresholds.size() + 1;
        const unsigned* const effects = law.effects.data();
        const bool is_even = law.is_even;
        alignas(64) Bits64 random[kMostDraws];
        alignas(64) double gaps[kMostDraws];
        Bits64 trial = 0;
        for (unsigned first = 0, count;; first += count) {
            const double expected = std::min<double>(law.probability * double(trials - trial), kMostDraws - 1);
            count = (unsigned(expected) / kDrawsAtOnce + 1) * kDrawsAtOnce;
            loops.draw(gap_stream, first, count, random);
            loops.to_gaps(random, count, law.mean_gap, gaps);
            if (outcomes > 1) loops.draw(pick_stream, first, count, random);
            for (unsigned i = 0; i < count; i++, trial++) {
                trial += Bits64(static_cast<long long>(gaps[i] < 0x1p40 ? gaps[i] : 0x1p40));
                if (trial >= trials) return;
                Bits64 outcome = Bits64(static_cast<unsigned __int128>(random[i]) * outcomes >> 64);
                if (!is_even) outcome = std::ranges::upper_bound(law.thresholds, random[i]) - law.thresholds.begin();
                flip(trial % kBlockShots, effects[trial / kBlockShots * outcomes + outcome]);
            }
        }
    }

    // kWords is the number of output words, or 0 for any.
    template <unsigned kWords>
    void draw_outcomes(unsigned first, unsigned end) {
        const Bits64 key = shared_->job.key, stride = stride_;
        const Code code = program_.code();
        Bits64* const shots = words_of(0);
        const unsigned words = kWords ? kWords : program_.output_words, signs = program_.sign_words;
        const unsigned measurements = program_.measurements;
        const Bits64* const settled = shared_->settled.empty() ? nullptr : shared_->settled.data();
        alignas(64) Bits64 random[kBlockShots];
        shared_->loops.draw(Stream(key, block_, kFirstUniforms), 0, kBlockShots, random);

        const auto has_fired = [&](unsigned shot, const Bits64* flips, Bits64 measured) {
            Bits64 fired = 0;
            for (unsigned i = 0; settled && i < words; i++) {
                fired |= (shots[shot * stride + signs + i] ^ (flips ? flips[i] : 0)) & settled[measured * words + i];
            }
            return fired != 0;
        };

        // Most drops need no outcome.
        unsigned short open[kBlockShots], walking[kBlockShots];
        unsigned count = 0, walkers = 0;
        for (unsigned shot = first; shot < end; shot++) {
            open[count] = static_cast<unsigned short>(shot);
            count += !has_fired(shot, nullptr, 0);
        }
        // All shots take a step in turn, so that none waits for its own loads, and no branch depends on an outcome.
        unsigned nodes[kBlockShots];
        double uniforms[kBlockShots];
        for (const unsigned shot : std::span(open, count)) {
            uniforms[shot] = uniform_of(random[shot]);
            walking[walkers] = static_cast<unsigned short>(shot);
            walkers += (nodes[shot] = memo_.root(shots + shot * stride)) != 0;
        }
        while (walkers) {
            for (const unsigned shot : std::span(walking, std::exchange(walkers, 0))) {
                const Memo::Node& node = memo_[nodes[shot]];
                const unsigned next = node.next[uniforms[shot] >= node.split];
                const bool goes_on = (next != 0) & (node.draw == 0) & !has_fired(shot, node.flips(), node.measured);
                nodes[shot] ^= (nodes[shot] ^ next) & (0 - unsigned(goes_on));
                walking[walkers] = static_cast<unsigned short>(shot);
                walkers += goes_on;
            }
        }
        // Goes on from there, with fresh numbers and with what the shots before this one have added.
        const auto is_known = [&](unsigned shot) {
            Bits64* const outputs = shots + shot * stride + signs;
            const auto ends_with = [&](const Bits64* flips, unsigned measured) {
                if (measured < measurements && !has_fired(shot, flips, measured)) return false;
                for (unsigned i = 0; i < words; i++) outputs[i] ^= flips[i];
                return true;
            };
            double uniform = uniforms[shot];
            for (unsigned draw = 0, number = nodes[shot] ? nodes[shot] : memo_.root(outputs - signs); number;) {
                const Memo::Node& node = memo_[number];
                if (ends_with(node.flips(), node.measured)) return true;
                if (!node.next[0] && !node.next[1]) break;
                if (node.draw > draw) uniform = fresh_uniform(key, block_, shot, draw = node.draw);
                const bool outcome = uniform >= node.split;
                if ((number = node.next[outcome])) continue;
                // A new outcome may be the last that matters.
                std::copy_n(node.flips(), words, flips_.begin());
                if (outcome) flip_outputs(code, node.measured, flips_.data());
                return ends_with(flips_.data(), node.measured + 1);
            }
            return false;
        };

        Batch batch{
            code,          key,  block_, {}, {}, {}, settled, amplitudes_.get(), spare_.get(), lane_words_.get(),
            forks_.data(), poll, this};
        const unsigned lanes = program_.peak <= kWidestInLanes ? shared_->loops.lanes : 1;
        unsigned waiting = 0;
        for (const unsigned shot : std::span(open, count)) {
            if (is_known(shot)) continue;
            batch.shots[waiting] = shot, batch.uniforms[waiting] = uniforms[shot];
            if (++waiting == lanes) compute(batch, std::exchange(waiting, 0));
        }
        if (waiting) compute(batch, waiting);
    }

    // Spare lanes repeat the first.
    void compute(Batch& batch, unsigned count) {
        for (unsigned lane = 0; lane < kMaxLanes; lane++) {
            if (lane >= count) batch.shots[lane] = batch.shots[0], batch.uniforms[lane] = batch.uniforms[0];
            batch.words[lane] = words_of(batch.shots[lane]);
        }
        const unsigned measured = (count == 1 ? shared_->loops.run_one : shared_->loops.run_lanes)(batch);
        for (unsigned lane = 0; lane < count; lane++) memo_.add(batch.words[lane], forks_.data(), lane, measured);
        if (program_.work < kLongShot) return;
        reported_ += count;
        shared_->done.fetch_add(count, std::memory_order_relaxed);
        poll(this);
    }

    static void poll(void* context) {
        const Worker& worker = *static_cast<Worker*>(context);
        if (worker.shared_->team.should_stop(worker.number_)) throw Stopped{};
    }

    void count(unsigned first, unsigned end) {
        const Bits64* const postselected = shared_->job.postselected;
        const Bits64 outputs = program_.outputs, detectors = outputs - program_.observables;
        const unsigned words = postselected ? program_.output_words : 0;
        Bits64 kept = 0;
        for (unsigned shot = first; shot < end; shot++) {
            const Bits64* const own = words_of(shot) + program_.sign_words;
            Bits64 fired = 0, any = 0;
            for (unsigned i = 0; i < words; i++) fired |= own[i] & postselected[i];
            kept += !fired;
            for (Bits64 at = detectors; at < outputs; at += 64) {
                for (Bits64 rest = bits_at(own, at, outputs) & (0 - Bits64(!fired)); rest; rest &= rest - 1) {
                    tally[2 + at - detectors + std::countr_zero(rest)]++;
                    any = 1;
                }
            }
            if (any) tally[1]++;
        }
        tally[0] += kept;
    }

    // Eight bytes at a time, of which the next row overwrites those that are too many.
    void write(const frames::Table& table, Bits64 first_output, unsigned first, unsigned end) const {
        const Bits64 stride = table.stride, step = table.packed ? 64 : 8, end_output = first_output + table.columns;
        std::uint8_t* row = table.data + (block_ * kBlockShots + first - shared_->job.first_shot) * stride;
        const std::uint8_t* const limit = row + (end - first) * stride;
        const Bits64 *own = words_of(first) + program_.sign_words, shot_words = stride_;
        for (; row != limit; row += stride, own += shot_words) {
            std::uint8_t* out = row;
            for (Bits64 at = first_output; at < end_output; at += step, out += 8) {
                const Bits64 bits = bits_at(own, at, end_output), bytes = step == 64 ? bits : spread(bits);
                limit - out >= 8 ? std::memcpy(out, &bytes, 8) : std::memcpy(out, &bytes, limit - out);
            }
        }
    }

    const Program& program_;
    const unsigned stride_;
    Memo memo_;
    const std::unique_ptr<Line[]> shot_lines_, amplitudes_, spare_, lane_words_;
    std::vector<Fork> forks_;
    std::vector<Bits64> flips_;
    const Shared* shared_ = nullptr;
    int number_ = 0;
    Bits64 block_ = 0;
    unsigned reported_ = 0;
};

std::vector<SimdLevel> simd_levels() {
    std::vector<SimdLevel> levels{{"scalar", &kScalarLoops}};
#if defined(__x86_64__)
    if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) {
        levels.push_back({"avx2", &kAvx2Loops});
        if (__builtin_cpu_supports("avx512f")) levels.push_back({"avx512", &kAvx512Loops});
    }
#elif defined(__aarch64__)
    levels.push_back({"neon", &kNeonLoops});
#endif
    return levels;
}

Bits64 thread_bytes(const Program& program) {
    const Bits64 words = Bits64(program.shot_words()) * (kBlockShots + kMaxLanes);
    const Bits64 for_each_measurement = sizeof(Fork) + 8 * Bits64(program.output_words);
    return state_bytes(program) * 3 / 2 + Memo::kBytes + 8 * words + (program.measurements + 1) * for_each_measurement;
}

Runner::Runner(const Program& program) : program_(program) {
    if (program.peak > kMaxWidth) throw std::invalid_argument("the program is narrow enough to run");
}

Runner::~Runner() = default;

void Runner::run(const Job& job, const Loops& loops, Team& team, std::atomic<Bits64>& done) {
    if (!job.shots) return;
    Shared shared{job, loops, team, done, std::vector<Bits64>(program_.shot_words())};
    const unsigned words = program_.output_words;
    if (job.postselected) shared.settled.resize(Bits64(program_.measurements + 1) * words);
    for (unsigned output = 0; output < program_.outputs; output++) {
        const Bits64 bit = 1ull << output % 64;
        const bool is_flipped = output / 8 < job.reference.size() && job.reference[output / 8] >> output % 8 & 1;
        if (program_.constants[output] != is_flipped) shared.start[program_.sign_words + output / 64] |= bit;
        if (!job.postselected) continue;
        shared.settled[Bits64(program_.settled_after[output]) * words + output / 64] |=
            job.postselected[output / 64] & bit;
    }
    for (std::size_t i = words; i < shared.settled.size(); i++) shared.settled[i] |= shared.settled[i - words];

    const bool has_parts =
        team.size() > 1 && program_.work >= kLongShot && job.shots < 2ull * team.size() * kBlockShots;
    const Bits64 size = has_parts ? kShotsOfPart : kBlockShots, end = job.first_shot + job.shots;
    const Bits64 first_part = job.first_shot / size, parts = (end - 1) / size + 1 - first_part;
    // The team's unit of cost is about a nanosecond.
    const double cost = double(job.shots) * (10 + 4 * program_.hits + program_.work / 8);
    workers_.resize(std::max<std::size_t>(workers_.size(), team.workers_for(parts, cost)));
    for (const auto& worker : workers_) {
        if (worker) std::ranges::fill(worker->tally, 0);
    }
    team.for_each(parts, cost, [&](std::size_t part, int number) {
        if (!workers_[number]) workers_[number] = std::make_unique<Worker>(program_);
        const Bits64 begin = (first_part + part) * size, block = begin / kBlockShots;
        workers_[number]->run(shared, number, block, unsigned(std::max(begin, job.first_shot) - block * kBlockShots),
                              unsigned(std::min(begin + size, end) - block * kBlockShots));
    });
    for (const auto& worker : workers_) {
        for (std::size_t i = 0; worker && job.tally && i < worker->tally.size(); i++) job.tally[i] += worker->tally[i];
    }
}

}  // namespace qlockstep::near_clifford
