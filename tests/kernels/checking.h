// What the checks of the tile kernels share: their random numbers, their digest, and a run from zero.
#pragma once

#include <cstdio>
#include <cstdlib>

#include "common/philox.h"
#include "dense/cpu/run.h"
#include "dense/cpu/targets.h"

namespace qlockstep {

extern const TargetLoops kSixteenLaneLoops;

namespace {

std::uint64_t digest = 0, draws = 0;

std::uint64_t below(std::uint64_t limit) { return philox(1, draws++, 0).low % limit; }
double random_angle() { return double(below(1 << 30)) * 0x1p-27; }

template <class T>
void record(const std::vector<T>& values) {
    const auto* bytes = reinterpret_cast<const unsigned char*>(values.data());
    for (std::size_t i = 0; i < values.size() * sizeof(T); i++) digest = (digest ^ bytes[i]) * 0x100000001b3;  // FNV-1a
}

void expect(bool condition, std::string_view what, int qubits) {
    if (condition) return;
    std::fprintf(stderr, "FAILED on %d qubits: %.*s\n", qubits, int(what.size()), what.data());
    std::exit(1);
}

template <class Real>
std::vector<Amplitude<Real>> simulate(const Program& program, RunOptions options, int threads) {
    std::vector<Amplitude<Real>> amplitudes(bit(program.num_qubits));
    amplitudes[0] = {1, 0};
    Team team(threads, {});
    double done = 0;
    run<Real>(program, {amplitudes.data(), program.num_qubits}, options, team, done);
    return amplitudes;
}

[[maybe_unused]] std::vector<SimdLevel> all_levels() {
    std::vector<SimdLevel> levels = simd_levels();
    levels.push_back({"sixteen-lanes", &kSixteenLaneLoops});
    return levels;
}

}  // namespace
}  // namespace qlockstep
