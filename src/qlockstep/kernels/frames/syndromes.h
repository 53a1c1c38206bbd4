// Picks some detectors out of each shot, and remembers a decoder's answers to the small syndromes among them.
#pragma once

#include <span>
#include <vector>

#include "frames/cpu/block.h"
#include "frames/cpu/pages.h"

namespace qlockstep::frames {

class Syndromes {
  public:
    // A detector's role is its column in a syndrome, or one of these. Roles from kEvenSets on name up to 64 sets of
    // detectors, each of which should have an even number of events.
    static constexpr unsigned kIgnored = ~0u, kEvenSets = 1u << 31;

    struct Unknown {
        std::vector<std::uint8_t> rows;  // packed syndromes
        std::vector<Bits64> shots, keys;
        bool has_odd_set = false;
    };

    // It never holds more than `most_answers`, which is a power of two.
    Syndromes(std::span<const unsigned> roles, unsigned columns, std::size_t most_answers);

    std::size_t detectors() const { return roles_.size(); }
    std::size_t stride() const { return (columns_ + 7) / 8; }

    // XORs each known answer into its shot's prediction, of up to 64 bits. The answer to no events is 0.
    Unknown recall(const Table& events, std::size_t shots, const Table& predictions) const;

    // Does the same with the decoder's answers to the rest.
    void learn(const Unknown& unknown, const Table& answers, const Table& predictions);

  private:
    // A key grows with the number of events. Key 0 marks a free place, and stands for a syndrome too large for one.
    struct alignas(64) Bucket {
        Bits64 keys[4], answers[4];
    };

    const Bucket& bucket_of(Bits64 key) const { return buckets_[key * 0x9E3779B97F4A7C15 >> shift_]; }
    void remember(Bits64 key, Bits64 answer);

    std::vector<unsigned> roles_;
    std::vector<Bits64> mask_;
    const unsigned columns_;
    const std::size_t most_answers_;
    PagedVector<Bucket> buckets_;
    unsigned shift_;
    std::size_t held_ = 0;
};

}  // namespace qlockstep::frames
