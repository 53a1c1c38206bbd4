#include <arm_neon.h>

#include "lanes/cpu/loops.h"

namespace qlockstep::lanes {
namespace {

struct Neon {
    static constexpr int kLanes = 2;
    static QLOCKSTEP_INLINE float64x2_t fused(float64x2_t a, float64x2_t b, float64x2_t c) {
        return vfmaq_f64(c, a, b);
    }
};

}  // namespace

constinit const Loops kNeonLoops = TargetLoops<Neon>::table();

}  // namespace qlockstep::lanes
