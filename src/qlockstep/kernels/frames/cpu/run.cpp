#include "frames/cpu/run.h"

#include <memory>

namespace qlockstep::frames {
namespace {

struct alignas(128) Row {
    unsigned words[kRowWords];
};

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
    std::vector<SimdLevel> levels{{"scalar", kScalarBlock}};
#if defined(__x86_64__)
    if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi2")) {
        levels.push_back({"avx2", kAvx2Block});
        if (__builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw")) {
            levels.push_back({"avx512", kAvx512Block});
        }
    }
#elif defined(__aarch64__)
    levels.push_back({"neon", kNeonBlock});
#endif
    return levels;
}

Bits64 block_count(const Job& job) {
    return job.shots ? (job.first_shot % kBlockShots + job.shots - 1) / kBlockShots + 1 : 0;
}

void run(const Job& job, const Work& work, RunBlock run_block, Team& team, std::atomic<Bits64>& steps_done) {
    const Bits64 blocks = block_count(job);
    // The team's unit of cost is about a nanosecond.
    const double cost = double(blocks) * (kBlockShots + 2 * work.rows + 2 * work.hits + 8 * work.outputs);
    std::vector<std::unique_ptr<Row[]>> rows(std::size_t(team.workers_for(blocks, cost)));
    team.for_each(blocks, cost, [&](std::size_t block, int worker) {
        if (!rows[worker]) rows[worker].reset(new Row[job.code.layout.rows]);
        Watch watch{team, worker, steps_done};
        run_block(job, job.first_shot / kBlockShots + block, reinterpret_cast<unsigned*>(rows[worker].get()),
                  {Watch::goes_on, &watch});
    });
}

}  // namespace qlockstep::frames
