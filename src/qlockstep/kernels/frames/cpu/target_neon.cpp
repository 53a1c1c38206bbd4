#include <arm_neon.h>

#include "frames/cpu/loops.h"
#include "frames/cpu/plain_target.h"

namespace qlockstep::frames {
namespace {

struct Neon : PlainTarget<16> {
    template <class Word>
    static QLOCKSTEP_INLINE Word multiply_low(Word a, Word b) {
        return Word(vmull_u32(vmovn_u64(uint64x2_t(a)), vmovn_u64(uint64x2_t(b))));
    }
};

}  // namespace

constinit const Loops kNeonLoops = kLoopsOf<Neon>;

}  // namespace qlockstep::frames
