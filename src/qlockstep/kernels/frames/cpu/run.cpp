#include "frames/cpu/run.h"

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <memory>

#include "frames/cpu/pages.h"
#include "frames/formats.h"

namespace qlockstep::frames {
namespace {

struct Free {
    void operator()(unsigned* words) const { std::free(words); }
};
using Workspace = std::unique_ptr<unsigned, Free>;

Workspace allocate(std::size_t bytes) { return Workspace(static_cast<unsigned*>(allocate_pages(bytes))); }

struct Watch {
    Team& team;
    int worker;
    std::atomic<Bits64>& steps_done;

    static bool goes_on(void* context, unsigned steps) {
        Watch& watch = *static_cast<Watch*>(context);
        watch.steps_done.fetch_add(steps, std::memory_order_relaxed);
        return !watch.team.should_stop(watch.worker);
    }
};

}  // namespace

std::vector<SimdLevel> simd_levels() {
    std::vector<SimdLevel> levels{{"scalar", kScalarLoops}};
#if defined(__x86_64__)
    if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi2")) {
        levels.push_back({"avx2", kAvx2Loops});
        if (__builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw")) {
            levels.push_back({"avx512", kAvx512Loops});
        }
    }
#elif defined(__aarch64__)
    levels.push_back({"neon", kNeonLoops});
#endif
    return levels;
}

Bits64 block_count(const Job& job) {
    return job.shots ? (job.first_shot % kBlockShots + job.shots - 1) / kBlockShots + 1 : 0;
}

std::size_t scratch_bytes(const FaultLayout& layout) {
    return ((word_bytes(layout.detectors) + word_bytes(layout.observables)) << layout.run_bits) + 64;
}

void run(const Job& job, const Work& work, const Loops& loops, Team& team, std::atomic<Bits64>& steps_done) {
    const Bits64 blocks = block_count(job);
    const bool has_frames = !job.faults.starts;
    const std::size_t bytes = has_frames                      ? 4 * std::size_t(job.code.layout.end)
                              : job.tally || is_streamed(job) ? scratch_bytes(job.faults.layout)
                                                              : 0;
    const std::size_t entries = kFlips + (has_frames ? job.code.layout.final_rows : job.faults.layout.observables);
    // The team's unit of cost is about a nanosecond.
    const double cost = double(blocks) * (kBlockShots + 2 * work.rows + 2 * work.hits + 8 * work.outputs);
    struct Worker {
        Workspace rows, tally;
        Job job;
    };
    std::vector<Worker> workers(std::size_t(team.workers_for(blocks, cost)));
    team.for_each(blocks, cost, [&](std::size_t block, int number) {
        Worker& worker = workers[number];
        if (!worker.rows) {
            worker = {allocate(bytes), job.tally ? allocate(8 * entries) : nullptr, job};
            if (!has_frames) std::memset(worker.rows.get(), 0, bytes);
            worker.job.tally = reinterpret_cast<Bits64*>(worker.tally.get());
            if (job.tally) std::fill_n(worker.job.tally, entries, 0);
        }
        Watch watch{team, number, steps_done};
        const RunBlock run_block = has_frames ? loops.frames : loops.faults;
        run_block(worker.job, job.first_shot / kBlockShots + block, worker.rows.get(), {Watch::goes_on, &watch});
    });
    for (const Worker& worker : workers) {
        for (std::size_t i = 0; worker.tally && i < entries; i++) job.tally[i] += worker.job.tally[i];
    }
}

void convert(const Conversion& job, const Loops& loops, Team& team) {
    const Bits64 blocks = (job.shots + kBlockShots - 1) / kBlockShots;
    const Bits64 inputs = job.measurements.columns + job.sweeps.columns;
    const double cost = 16 * double(blocks) * double(inputs + job.outputs.columns + job.finals.columns);
    std::vector<Workspace> rows(std::size_t(team.workers_for(blocks, cost)));
    team.for_each(blocks, cost, [&](std::size_t block, int worker) {
        if (!rows[worker]) rows[worker] = allocate(4 * kRowWords * (inputs + 1 + kFlushColumns));
        loops.convert(job, block, rows[worker].get());
    });
}

void replay(const Job& job, Team& team) {
    constexpr Bits64 kShotsAtOnce = 64;
    const FaultCode& code = job.faults;
    const double cost = double(job.shots) * double(job.errors.stride + job.outputs.stride) / 8;
    team.for_each((job.shots + kShotsAtOnce - 1) / kShotsAtOnce, cost, [&](std::size_t part, int) {
        for (Bits64 row = part * kShotsAtOnce; row < std::min(job.shots, (part + 1) * kShotsAtOnce); row++) {
            for (const Table* table : {&job.outputs, &job.finals}) {
                std::fill_n(table->data + row * table->stride, table->stride, 0);
            }
            for_each_one(job.errors, row, [&](Bits64 effect) {
                for (unsigned i = code.starts[effect]; i < code.starts[effect + 1]; i++) {
                    const unsigned column = code.columns[i], detectors = code.layout.detectors;
                    column < detectors ? flip(job.outputs, row, column) : flip(job.finals, row, column - detectors);
                }
            });
        }
    });
}

}  // namespace qlockstep::frames
