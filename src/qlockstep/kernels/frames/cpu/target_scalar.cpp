#include "frames/cpu/loops.h"
#include "frames/cpu/plain_target.h"

namespace qlockstep::frames {

constinit const Loops kScalarLoops = kLoopsOf<PlainTarget<16>>;

}  // namespace qlockstep::frames
