// Takes the shots of a program. A shot's bits depend on the program, the key and its number alone.
#pragma once

#include <cstdint>
#include <string_view>

#include "common/team.h"
#include "frames/faults/program.h"
#include "near_clifford/compiler/program.h"

namespace qlockstep::near_clifford {

struct SimdLevel {
    std::string_view name;
    const Loops* loops;
};

// Those that this CPU can run, narrowest first.
std::vector<SimdLevel> simd_levels();

struct Job {
    Bits64 key, first_shot, shots;
    bool noisy = true;
    // If given, it takes the place of the program's noise.
    const frames::FaultProgram* fixed_faults = nullptr;
    // Packed bits that the outputs are XORed with.
    std::span<const std::uint8_t> reference;
    // For the first outputs, and for the observables. They may have no data.
    frames::Table outputs{}, finals{};
    // If given, it gets the shots that are kept, those of them with any observable flipped, and those with each.
    Bits64* tally = nullptr;
    // A bit for each output that drops a shot from the tally.
    const Bits64* postselected = nullptr;
};

// What one thread needs.
Bits64 thread_bytes(const Program& program);

// It keeps each thread's memory, and the outcomes that it has met, from one job to the next. It runs one at a time.
class Runner {
  public:
    explicit Runner(const Program& program);
    Runner(const Runner&) = delete;
    ~Runner();

    const Program& program() const { return program_; }

    // `done` rises by one for each shot.
    void run(const Job& job, const Loops& loops, Team& team, std::atomic<Bits64>& done);

  private:
    class Worker;

    const Program& program_;
    std::vector<std::unique_ptr<Worker>> workers_;
};

}  // namespace qlockstep::near_clifford
