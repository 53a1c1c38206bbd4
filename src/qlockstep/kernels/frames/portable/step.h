// A frame program, as every backend reads it. Memory is a table of rows; bit s of a row belongs to shot s of a block.
#pragma once

#include "common/portable.h"

namespace qlockstep::frames {

using Bits64 = unsigned long long;

constexpr unsigned kShotBits = 10;
constexpr unsigned kBlockShots = 1 << kShotBits;
constexpr unsigned kRowWords = kBlockShots / 32;

// Finished outputs leave the ring this many at a time: a cache line for each shot.
constexpr unsigned kFlushColumns = 512;
constexpr unsigned kMaxNesting = 100;

// The comments describe one operation, whose operands are rows.
enum class Kind : unsigned {
    kXor,         // the first ^= the second
    kSum,         // the first = the XOR of the others
    kSwap,        // exchanges two
    kRandomize,   // all ^= one row of random bits
    kFlip,        // a hit flips all
    kDepolarize,  // a hit flips each with probability 1/2
    kErase,       // a hit sets the first, and flips the other two with probability 1/2 each
    kExclusive,   // a hit that finds the first clear sets it, and flips those that one drawn outcome names
    kDense,       // the law of kExclusive, drawn for every shot because hits are not rare
    kAdvance,     // no operations: moves the rings on by `count` records and `arity` outputs
    kRepeat,      // no operations: starts a loop of `turns`
    kEnd,         // no operations: goes back to step `first` unless the loop is over
};

// Operations of one kind that may run in any order, or at once.
struct Step {
    Kind kind;
    unsigned count;                    // of operations
    unsigned arity;                    // operands of each
    unsigned first;                    // in Code::operands
    unsigned uses_rings;               // whether any operand is a record or an output
    unsigned ends_batch;               // whether the next step may depend on this one, or on others of its batch
    unsigned places;                   // how many streams its noise takes: one for each chunk of hits
    unsigned uneven;                   // see `Hit`
    unsigned counts;                   // in Code::tables: see `hit_count`
    unsigned outcomes, outcome_count;  // in Code::tables: pairs of a threshold and a mask of operands
    unsigned keeps;                    // in Code::operands, or 0 if all operations have one rate: see `is_kept`
    Bits64 turns;
};

// Operands and the limits of ranges name a row by its first word, which saves the loops a multiplication.
// Rows come in three ranges. The fixed ones are the frames (X then Z of each qubit), the observables and scratch.
// The other two are rings, in which an operand counts from the head, so that each turn of a loop finds its own rows.
struct Layout {
    unsigned records_begin, outputs_begin, end;
    unsigned frames_end;
    unsigned final_begin, final_rows;  // fixed rows that are a result too, once the program has ended
    unsigned steps;
    unsigned preamble_steps;  // these randomize the Z frames of qubits that start in |0>
};

struct Code {
    const Step* steps;
    const unsigned* operands;
    const Bits64* tables;
    Layout layout;
};

struct Rows {
    unsigned* words;
    unsigned records_begin, outputs_begin, end;
    unsigned record_head, output_head;

    QLOCKSTEP_INLINE unsigned* at(unsigned row) const { return words + row; }

    // On a GPU, the fixed rows may fit shared memory though the rings do not.
#ifdef QLOCKSTEP_RINGS_APART
    unsigned* ring_words = nullptr;
    QLOCKSTEP_INLINE unsigned* in_ring(unsigned row) const { return ring_words + row; }
#else
    QLOCKSTEP_INLINE unsigned* in_ring(unsigned row) const { return at(row); }
#endif

    template <bool kRings>
    QLOCKSTEP_INLINE unsigned* find(unsigned operand) const {
        if (!kRings || operand < records_begin) return at(operand);
        if (operand < outputs_begin) return in_ring(wrapped(operand + record_head, records_begin, outputs_begin));
        return in_ring(wrapped(operand + output_head, outputs_begin, end));
    }

    static QLOCKSTEP_INLINE unsigned wrapped(unsigned row, unsigned begin, unsigned end) {
        return row < end ? row : row - (end - begin);
    }
};

// Where one block of shots stands in the program.
struct Cursor {
    Rows rows;
    unsigned next = 0, depth = 0;
    Bits64 place = 0, collapses = 0;  // streams taken so far by noise, and by kRandomize
    Bits64 outputs = 0, flushed = 0;

    QLOCKSTEP_INLINE Cursor(unsigned* words, const Layout& layout)
        : rows{words, layout.records_begin, layout.outputs_begin, layout.end, 0, 0} {}

    // `turns_left` has room for kMaxNesting. It lies outside, so that a GPU can keep the rest in registers.
    QLOCKSTEP_INLINE void pass(const Step& step, Bits64* turns_left) {
        next++;
        place += step.places;
        collapses += step.kind == Kind::kRandomize;
        if (step.kind < Kind::kAdvance) return;
        if (step.kind == Kind::kAdvance) {
            const unsigned records = rows.record_head + step.count * kRowWords;
            const unsigned results = rows.output_head + step.arity * kRowWords;
            rows.record_head = Rows::wrapped(records, 0, rows.outputs_begin - rows.records_begin);
            rows.output_head = Rows::wrapped(results, 0, rows.end - rows.outputs_begin);
            outputs += step.arity;
        } else if (step.kind == Kind::kRepeat) {
            turns_left[depth++] = step.turns;
        } else if (--turns_left[depth - 1]) {
            next = step.first;
        } else {
            depth--;
        }
    }

    // The ring's size is a multiple of kFlushColumns, so the rows of a flush follow one another.
    QLOCKSTEP_INLINE unsigned* unflushed() const {
        return rows.in_ring(rows.outputs_begin + unsigned(flushed * kRowWords % (rows.end - rows.outputs_begin)));
    }
};

}  // namespace qlockstep::frames
