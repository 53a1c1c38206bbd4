#include "frames/cpu/interpreter.h"
#include "frames/cpu/plain_target.h"

namespace qlockstep::frames {

constinit const RunBlock kScalarBlock = Interpreter<PlainTarget<16>>::run_block;

}  // namespace qlockstep::frames
