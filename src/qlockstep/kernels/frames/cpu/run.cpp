#include "frames/cpu/run.h"

#include <sys/mman.h>

#include <cstdlib>
#include <memory>

namespace qlockstep::frames {
namespace {

// Frames that fill the second cache gain from a huge page, which spreads them evenly over its sets.
constexpr std::size_t kHugePage = 2 << 20, kLargeRows = 256 << 10;

using Workspace = std::unique_ptr<unsigned, decltype([](unsigned* words) { std::free(words); })>;

Workspace allocate(std::size_t bytes) {
    const std::size_t alignment = bytes < kLargeRows ? 4 * kRowWords : kHugePage;
    bytes = (bytes + alignment - 1) / alignment * alignment;
    Workspace words(static_cast<unsigned*>(std::aligned_alloc(alignment, bytes)));
    if (!words) throw std::bad_alloc();
#ifdef MADV_HUGEPAGE
    if (alignment == kHugePage) madvise(words.get(), bytes, MADV_HUGEPAGE);
#endif
    return words;
}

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
    std::vector<Workspace> rows(std::size_t(team.workers_for(blocks, cost)));
    team.for_each(blocks, cost, [&](std::size_t block, int worker) {
        if (!rows[worker]) rows[worker] = allocate(4 * std::size_t(job.code.layout.end));
        Watch watch{team, worker, steps_done};
        run_block(job, job.first_shot / kBlockShots + block, rows[worker].get(), {Watch::goes_on, &watch});
    });
}

}  // namespace qlockstep::frames
