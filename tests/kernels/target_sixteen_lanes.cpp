// The lanes of AVX-512 from baseline instructions, so that its layout is checked on every CPU.
#include "dense/cpu/loops.h"

namespace qlockstep {
namespace {

struct SixteenLanes {
    static constexpr int kFloatLanes = 16;

    template <class Wide>
    static __attribute__((noinline)) Wide fused(Wide a, Wide b, Wide c) {
        for (unsigned lane = 0; lane < sizeof(a) / sizeof(a[0]); lane++)
            c[lane] = qlockstep::fused(a[lane], b[lane], c[lane]);
        return c;
    }
    static void pin(auto&) {}
};

}  // namespace

extern const TargetLoops kSixteenLaneLoops;
constinit const TargetLoops kSixteenLaneLoops = target_loops<SixteenLanes>();

}  // namespace qlockstep
