// Shots without frames: draw the faults that occur, and flip the outputs that each is known to flip.
//
// An independent fault of probability p is the parity of a Poisson number of hits, and Poisson processes add up. So a
// run of shots draws one count for all its rare faults, and each hit then picks a shot and an effect.
#pragma once

#include "frames/portable/noise.h"

namespace qlockstep::frames {

struct FaultLayout {
    unsigned detectors, observables;
    unsigned run_bits;  // a run has 2**run_bits shots
    // Faults at their own rates. The table of counts comes first in `FaultCode::tables`.
    unsigned chunks, cell_bits, commons;
    // A fixed number of faults: `chosen` of the first `sites`, and the `certain` sites after those.
    unsigned is_fixed, chosen, sites, certain;
    // In `FaultCode::tables`.
    Bits64 cells;         // see `rare_effect`
    Bits64 common_pairs;  // a threshold and an effect
    Bits64 sums;          // see `for_each_chosen`
    Bits64 site_pairs;    // where a site's thresholds begin in the tables, and where its effects do
};

// Effect e flips `columns[starts[e]]` up to `columns[starts[e + 1]]`. The observables follow the detectors.
struct FaultCode {
    const unsigned *starts, *columns;
    const Bits64* tables;
    FaultLayout layout;
};

// A sampler may take one block's shots in several ways, so no two ways share a stream.
constexpr Bits64 kCommonPlaces = 1ull << 46, kFixedPlaces = 1ull << 47;

// Its first 64 bits give the number of hits, and each later 64 are a hit.
QLOCKSTEP_INLINE Stream chunk_stream(Bits64 seed, Bits64 block, unsigned run, unsigned chunk) {
    return Stream(seed, block, Bits64(chunk) << kShotBits | run);
}

QLOCKSTEP_INLINE unsigned shot_in_run(const FaultLayout& layout, Bits64 hit) {
    return unsigned(hit) & ((1u << layout.run_bits) - 1);
}

QLOCKSTEP_INLINE const Bits64* cell_of(const FaultCode& code, Bits64 hit) {
    return code.tables + code.layout.cells +
           (hit >> (code.layout.run_bits + 1) & ((1ull << code.layout.cell_bits) - 1));
}

// Walker's alias method. A cell holds its own effect's share of it, above the number of the effect that gets the rest.
QLOCKSTEP_INLINE unsigned rare_effect(const FaultCode& code, Bits64 hit) {
    const Bits64 random = hit >> (code.layout.run_bits + 1), mask = (1ull << code.layout.cell_bits) - 1;
    const Bits64 cell = *cell_of(code, hit);
    const Bits64 is_own = 0 - Bits64((random | mask) < (cell & ~mask));
    return unsigned((cell ^ ((cell ^ random) & is_own)) & mask);
}

// A fault that is not rare is drawn for each of the `candidates` among the 128 shots of one `piece` of the block.
template <class Visit>
QLOCKSTEP_INLINE void for_each_common(const FaultCode& code, Bits64 seed, Bits64 block, unsigned common, unsigned piece,
                                      RandomBits candidates, Visit visit) {
    const Bits64* pair = code.tables + code.layout.common_pairs + 2 * Bits64(common);
    const Stream stream(seed, block, kCommonPlaces | Bits64(common) << kShotBits | piece);
    const RandomBits hits = keep_some(candidates, pair[0], stream, 0);
    visit(unsigned(pair[1]), 128 * piece, hits.low);
    visit(unsigned(pair[1]), 128 * piece + 64, hits.high);
}

QLOCKSTEP_INLINE unsigned effect_at(const FaultCode& code, unsigned site, Bits64 uniform) {
    const Bits64 pair = code.tables[code.layout.site_pairs + site];
    const Bits64* thresholds = code.tables + (pair >> 32);
    unsigned outcome = 0;
    while (thresholds[outcome] != kCertain && uniform >= thresholds[outcome]) outcome++;
    return unsigned(code.tables[unsigned(pair) + outcome / 2] >> outcome % 2 * 32);
}

// A set of sites is as likely as the product of their odds. Entry t of row j of the sums adds those products over all
// sets of j + 1 sites from t on, up to a factor for the row. Its ratio to an earlier entry is therefore the chance that
// the next fault lies at t or beyond.
template <class Visit>
QLOCKSTEP_INLINE void for_each_chosen(const FaultCode& code, Bits64 seed, Bits64 block, unsigned shot, Visit visit) {
    const FaultLayout& layout = code.layout;
    const Stream stream(seed, block, kFixedPlaces | Bits64(layout.chosen) << kShotBits | shot);
    unsigned site = 0;
    for (unsigned row = layout.chosen; row-- > 0; site++) {
        const double* sums = reinterpret_cast<const double*>(code.tables + layout.sums) + Bits64(row) * layout.sites;
        const RandomBits random = stream.draw(row);
        const double least = double((random.low >> 11) + 1) * 0x1p-53 * sums[site];
        for (unsigned open = layout.sites - row - site; open > 1; open -= open / 2) {
            site += open / 2 * unsigned(sums[site + open / 2] >= least);
        }
        visit(effect_at(code, site, random.high));
    }
    for (unsigned i = 0; i < layout.certain; i++) {
        visit(effect_at(code, layout.sites + i, stream.draw(layout.chosen + i).high));
    }
}

}  // namespace qlockstep::frames
