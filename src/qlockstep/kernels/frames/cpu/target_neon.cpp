#include <arm_neon.h>

#include "frames/cpu/interpreter.h"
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

constinit const RunBlock kNeonBlock = Interpreter<Neon>::run_block;

}  // namespace qlockstep::frames
