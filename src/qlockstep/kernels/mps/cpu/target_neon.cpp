#include <arm_neon.h>

#include "mps/cpu/loops.h"

namespace qlockstep::mps {
namespace {

struct Neon {
    static constexpr int kLanes = 2, kRows = 8;
    static QLOCKSTEP_INLINE float64x2_t fused(float64x2_t a, float64x2_t b, float64x2_t c) {
        return vfmaq_f64(c, a, b);
    }
};

}  // namespace

constinit const Loops kNeonLoops = LoopsOf<Neon>::kTable;

}  // namespace qlockstep::mps
