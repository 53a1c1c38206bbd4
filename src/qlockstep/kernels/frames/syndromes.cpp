#include "frames/syndromes.h"

#include <algorithm>
#include <bit>
#include <stdexcept>
#include <utility>

#include "frames/formats.h"

namespace qlockstep::frames {
namespace {

constexpr unsigned kFirstBucketBits = 8;
// The buckets of this many shots are fetched side by side.
constexpr std::size_t kShotsAtOnce = 256;

}  // namespace

Syndromes::Syndromes(std::span<const unsigned> roles, unsigned columns, std::size_t most_answers)
    : roles_(roles.begin(), roles.end()),
      mask_((roles.size() + 63) / 64),
      columns_(columns),
      most_answers_(most_answers),
      buckets_(1 << kFirstBucketBits),
      shift_(64 - kFirstBucketBits) {
    for (std::size_t detector = 0; detector < roles.size(); detector++) {
        const unsigned role = roles[detector];
        if (role == kIgnored) continue;
        if (role >= columns && role - kEvenSets >= 64) throw std::invalid_argument("each detector has a role");
        mask_[detector / 64] |= 1ull << detector % 64;
    }
}

Syndromes::Unknown Syndromes::recall(const Table& events, std::size_t shots, const Table& predictions) const {
    const unsigned index_bits = unsigned(std::bit_width(columns_));
    const std::size_t words = mask_.size(), most_events = columns_ <= 64 ? 64 : 64 / index_bits;
    Unknown unknown;
    struct Candidate {
        Bits64 shot, key;
        std::size_t first, end;
    };
    std::vector<Candidate> candidates;
    std::vector<unsigned> fired;
    std::vector<std::pair<Bits64, unsigned>> busy(words + 1);
    for (std::size_t first = 0; first < shots; first += kShotsAtOnce) {
        candidates.clear();
        fired.clear();
        for (std::size_t shot = first; shot < std::min(shots, first + kShotsAtOnce); shot++) {
            // The mask hides what a word holds of the next rows.
            const bool has_room = shot * events.stride + 8 * words <= shots * events.stride;
            const std::uint8_t* const row = events.data + shot * events.stride;
            std::size_t count = 0;
            for (unsigned i = 0; i < words; i++) {
                Bits64 word;
                if (has_room) {
                    std::memcpy(&word, row + 8 * i, 8);
                } else {
                    word = load_columns(events, shot, 64 * i);
                }
                busy[count] = {word &= mask_[i], 64 * i};
                count += word != 0;
            }
            if (!count) continue;
            const std::size_t begin = fired.size();
            Bits64 key = 0, odd_sets = 0;
            for (auto [word, detector] : std::span(busy).first(count)) {
                for (; word; word &= word - 1) {
                    const unsigned role = roles_[detector + unsigned(std::countr_zero(word))];
                    if (role >= kEvenSets) {
                        odd_sets ^= 1ull << (role - kEvenSets);
                        continue;
                    }
                    fired.push_back(role);
                    key = columns_ <= 64 ? key | 1ull << role : key << index_bits | (role + 1);
                }
            }
            unknown.has_odd_set |= odd_sets != 0;
            if (fired.size() == begin) continue;
            if (fired.size() - begin > most_events) key = 0;
            __builtin_prefetch(&bucket_of(key));
            candidates.push_back({shot, key, begin, fired.size()});
        }
        for (const Candidate& it : candidates) {
            const Bucket& bucket = bucket_of(it.key);
            Bits64 found = 0, answer = 0;
            for (unsigned way = 0; way < 4; way++) {
                const Bits64 matches = 0 - Bits64(bucket.keys[way] == it.key);
                found |= matches;
                answer |= bucket.answers[way] & matches;
            }
            if (found & it.key) {
                add_word(predictions, it.shot, answer);
                continue;
            }
            unknown.shots.push_back(it.shot);
            unknown.keys.push_back(it.key);
            unknown.rows.resize(unknown.rows.size() + stride());
            const Table row{unknown.rows.data() + unknown.rows.size() - stride()};
            for (std::size_t i = it.first; i < it.end; i++) flip(row, 0, fired[i]);
        }
    }
    return unknown;
}

void Syndromes::learn(const Unknown& unknown, const Table& answers, const Table& predictions) {
    constexpr std::size_t kAhead = 8;
    for (std::size_t i = 0; i < unknown.shots.size(); i++) {
        if (i + kAhead < unknown.keys.size()) __builtin_prefetch(&bucket_of(unknown.keys[i + kAhead]));
        const Bits64 answer = load_columns(answers, i, 0);
        add_word(predictions, unknown.shots[i], answer);
        if (unknown.keys[i]) remember(unknown.keys[i], answer);
        if (held_ < buckets_.size() || 8 * buckets_.size() > most_answers_) continue;
        const PagedVector<Bucket> old = std::exchange(buckets_, PagedVector<Bucket>(2 * buckets_.size()));
        shift_--;
        held_ = 0;
        for (const Bucket& bucket : old) {
            for (unsigned way = 0; way < 4 && bucket.keys[way]; way++) remember(bucket.keys[way], bucket.answers[way]);
        }
    }
}

// In a full bucket, the syndrome with the most events is the least likely to come again.
void Syndromes::remember(Bits64 key, Bits64 answer) {
    Bucket& bucket = const_cast<Bucket&>(bucket_of(key));
    const auto size = [&](Bits64 it) { return columns_ <= 64 ? Bits64(std::popcount(it)) : it; };
    Bits64* place = std::ranges::find_if(bucket.keys, [&](Bits64 it) { return it == key || !it; });
    if (place == std::end(bucket.keys)) place = std::ranges::max_element(bucket.keys, {}, size);
    held_ += !*place;
    *place = key;
    bucket.answers[place - bucket.keys] = answer;
}

}  // namespace qlockstep::frames
