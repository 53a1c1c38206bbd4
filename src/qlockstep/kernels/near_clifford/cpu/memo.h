// The outcomes that a thread has met. Shots whose faults give the same signs have the same tree of them, so a shot that
// stays on known paths needs no amplitudes. It takes the path that the amplitudes would give, so no bit depends on it.
#pragma once

#include <algorithm>
#include <memory>
#include <vector>

#include "near_clifford/cpu/code.h"

namespace qlockstep::near_clifford {

// What the outcome 1 of a measurement does to the outputs.
inline void flip_outputs(const Code& code, unsigned measurement, Bits64* outputs) {
    const unsigned* const effect = code.effect_starts + code.first_outcome + measurement;
    for (const Piece* piece = code.pieces + effect[0]; piece != code.pieces + effect[1]; piece++) {
        if (piece->word >= code.sign_words) outputs[piece->word - code.sign_words] ^= piece->bits;
    }
}

class Memo {
  public:
    // A shot after `measured` measurements. Those with a certain outcome have no node. The node is followed by what
    // the outcomes so far do to the outputs. One with no `next` is the end of the circuit, or of what is known.
    struct Node {
        double split;
        unsigned next[2], measured, draw;

        const Bits64* flips() const { return reinterpret_cast<const Bits64*>(this + 1); }
    };

    static constexpr unsigned kSlotBits = 15, kWords = 1 << 21;
    static constexpr std::size_t kBytes = 8 * kWords + (4 << kSlotBits);

    explicit Memo(const Code& code)
        : code_(code), words_(new Bits64[kWords]), slots_(1 << kSlotBits), flips_(code.output_words) {}

    const Node& operator[](unsigned node) const { return *reinterpret_cast<const Node*>(&words_[node]); }

    // It is 0 if there is none.
    unsigned root(const Bits64* signs) const { return slots_[slot_of(signs)]; }

    // Notes the path of one lane through the first `measured` forks.
    void add(const Bits64* signs, const Fork* forks, unsigned lane, unsigned measured) {
        if (is_full_) {
            if (++missed_ > kMissesBeforeForgetting * paths_) forget();
            return;
        }
        paths_++;
        std::ranges::fill(flips_, 0);
        unsigned& slot = slots_[slot_of(signs)];
        if (!slot) {
            if ((is_full_ = 2 * ++roots_ > slots_.size()) || !(slot = new_node(code_.sign_words, 0))) return;
            std::copy_n(signs, code_.sign_words, &words_[slot - code_.sign_words]);
        }
        unsigned node = slot;
        for (unsigned step = 0; step < measured; step++) {
            const Fork& fork = forks[step];
            const bool is_open = fork.split[lane] >= 0, outcome = fork.outcome[lane];
            if (is_open) {
                move_on(node, step);
                at(node).split = fork.split[lane];
                at(node).draw = unsigned(fork.draw[lane]);
            }
            if (outcome) flip_outputs(code_, step, flips_.data());
            if (!is_open) continue;
            unsigned& next = at(node).next[outcome];
            if (!next && !(next = new_node(0, step + 1))) return;
            node = next;
        }
        if (at(node).measured < measured) move_on(node, measured);
    }

  private:
    // What fills it may be of no use to later calls, such as those with other masks or numbers of faults.
    static constexpr Bits64 kMissesBeforeForgetting = 64;

    Node& at(unsigned node) { return *reinterpret_cast<Node*>(&words_[node]); }

    // A root follows its signs.
    std::size_t slot_of(const Bits64* signs) const {
        Bits64 hash = 0;
        for (unsigned i = 0; i < code_.sign_words; i++) hash = (hash ^ hash >> 32 ^ signs[i]) * 0x9E3779B97F4A7C15;
        for (std::size_t slot = hash >> (64 - kSlotBits);; slot = (slot + 1) % (1 << kSlotBits)) {
            if (!slots_[slot]) return slot;
            Bits64 difference = 0;
            const Bits64* own = &words_[slots_[slot] - code_.sign_words];
            for (unsigned i = 0; i < code_.sign_words; i++) difference |= own[i] ^ signs[i];
            if (!difference) return slot;
        }
    }

    void move_on(unsigned node, unsigned measured) {
        at(node).measured = measured;
        std::ranges::copy(flips_, &words_[node] + sizeof(Node) / 8);
    }

    unsigned new_node(unsigned words_before, unsigned measured) {
        const std::size_t node = used_ + words_before, end = node + sizeof(Node) / 8 + code_.output_words;
        if ((is_full_ = end > kWords)) return 0;
        used_ = end;
        at(unsigned(node)) = {};
        move_on(unsigned(node), measured);
        return unsigned(node);
    }

    void forget() {
        std::ranges::fill(slots_, 0);
        used_ = 1, roots_ = paths_ = missed_ = 0, is_full_ = false;
    }

    const Code code_;
    std::unique_ptr<Bits64[]> words_;
    std::vector<unsigned> slots_;
    std::vector<Bits64> flips_;
    std::size_t used_ = 1;
    Bits64 roots_ = 0, paths_ = 0, missed_ = 0;
    bool is_full_ = false;
};

}  // namespace qlockstep::near_clifford
