// The single-precision multiply-adds that one core can do in a second.
//   c++ -O2 -march=native -ffp-contract=fast benchmarks/fma_peak.cpp -o build/fma_peak && build/fma_peak
#include <chrono>
#include <cstdio>

#if defined(__AVX512F__)
constexpr int kLanes = 16;
#elif defined(__AVX2__)
constexpr int kLanes = 8;
#else
constexpr int kLanes = 4;
#endif

using Word = float __attribute__((vector_size(4 * kLanes)));

int main(int argc, char**) {
    constexpr long kRounds = 300'000'000;
    constexpr int kChains = 12;  // more than the latency times the number of units
    const Word half = Word{} + 0.5f * float(argc);
    Word chains[kChains], total{};
#pragma GCC unroll 12
    for (int i = 0; i < kChains; i++) chains[i] = half * float(i);
    const auto start = std::chrono::steady_clock::now();
    for (long round = 0; round < kRounds; round++) {
#pragma GCC unroll 12
        for (Word& chain : chains) chain = chain * half + half;
    }
    const std::chrono::duration<double> seconds = std::chrono::steady_clock::now() - start;
#pragma GCC unroll 12
    for (const Word& chain : chains) total += chain;
    std::printf("%.1f G multiply-adds/s (sum %g)\n", kRounds * kChains * kLanes / seconds.count() / 1e9, total[0]);
}
