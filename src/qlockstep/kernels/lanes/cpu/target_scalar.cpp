#include "lanes/cpu/loops.h"

namespace qlockstep::lanes {
namespace {

struct Scalar {
    static constexpr int kLanes = 1;
};

}  // namespace

constinit const Loops kScalarLoops = TargetLoops<Scalar>::table();

}  // namespace qlockstep::lanes
