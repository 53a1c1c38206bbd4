// Turns probabilities into the integer tables of portable/noise.h, with no library function that could round
// differently on another machine.
#pragma once

#include <compare>
#include <map>
#include <vector>

#include "frames/portable/step.h"

namespace qlockstep::frames {

// With this mean the guide's counts fit in bytes, and the tails are zero long before kMaxHits.
constexpr double kMaxMeanHits = 192;

// The Poisson rate at which a spot gets at least one hit with this probability, which is at most 1/2.
double rate_for(double probability);
// A uniform 64-bit number is below it with this probability.
Bits64 threshold(double probability);
// The table that `hit_count` reads.
void append_poisson_counts(double mean, std::vector<Bits64>& tables);

// One of a channel's outcomes, which exclude each other. Bit i of `flips` stands for the channel's row i.
struct Outcome {
    double probability;
    unsigned flips;

    auto operator<=>(const Outcome&) const = default;
};

// Whether other operations read which shots were hit: a herald, or the flag of a chain of correlated errors.
enum class Marks { kNo, kHerald, kChain };

struct Channel {
    Kind kind;
    double rate;  // hits for each operation and shot
    unsigned outcomes, outcome_count;
};

class Channels {
  public:
    explicit Channels(std::vector<Bits64>& tables) : tables_(tables) {}

    // Equal channels get equal numbers, so that their operations can share a step. No probability may be zero.
    unsigned number(const std::vector<Outcome>& outcomes, Marks marks);
    const Channel& operator[](unsigned number) const { return channels_[number]; }

    // Operations of one kind and group can share a step. Those of an instruction with few hits get a group for all
    // nearby rates, as a step for each rate would cost more than drawing too many hits.
    unsigned group(unsigned number, std::size_t operations) const;

    // Fills in the tables and places of a step whose `count` is set. Returns the mean number of hits.
    double describe(Step& step, unsigned number);

  private:
    Channel make(std::vector<Outcome> outcomes, Marks marks);

    std::vector<Bits64>& tables_;
    std::vector<Channel> channels_;
    std::map<std::pair<std::vector<Outcome>, Marks>, unsigned> numbers_;
    std::map<double, unsigned> counts_by_mean_;
};

}  // namespace qlockstep::frames
