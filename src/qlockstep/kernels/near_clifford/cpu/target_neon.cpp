#include <arm_neon.h>

#include "frames/cpu/plain_target.h"
#include "near_clifford/cpu/loops.h"

namespace qlockstep::near_clifford {
namespace {

struct Neon : frames::PlainTarget<16> {
    static constexpr int kLanes = 2;
    static QLOCKSTEP_INLINE float64x2_t fused(float64x2_t a, float64x2_t b, float64x2_t c) {
        return vfmaq_f64(c, a, b);
    }
    template <class Bits>
    static QLOCKSTEP_INLINE Bits multiply_low(Bits a, Bits b) {
        return Bits(vmull_u32(vmovn_u64(uint64x2_t(a)), vmovn_u64(uint64x2_t(b))));
    }
};

}  // namespace

constinit const Loops kNeonLoops = TargetLoops<Neon>::table();

}  // namespace qlockstep::near_clifford
