#include <arm_neon.h>

#include "dense/cpu/loops.h"

namespace qlockstep {
namespace {

struct Neon {
    static constexpr int kFloatLanes = 4;
    static QLOCKSTEP_INLINE float32x4_t fused(float32x4_t a, float32x4_t b, float32x4_t c) {
        return vfmaq_f32(c, a, b);
    }
    static QLOCKSTEP_INLINE float64x2_t fused(float64x2_t a, float64x2_t b, float64x2_t c) {
        return vfmaq_f64(c, a, b);
    }
    static QLOCKSTEP_INLINE void pin(auto& word) { asm("" : "+w"(word)); }
};

}  // namespace

constinit const TargetLoops kNeonLoops = target_loops<Neon>();

}  // namespace qlockstep
