#include "mps/cpu/loops.h"

namespace qlockstep::mps {
namespace {

struct Scalar {
    static constexpr int kLanes = 1, kRows = 4;
};

}  // namespace

constinit const Loops kScalarLoops = LoopsOf<Scalar>::kTable;

}  // namespace qlockstep::mps
