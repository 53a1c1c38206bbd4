#include "dense/cpu/loops.h"

namespace qlockstep {
namespace {

struct Scalar {
    static constexpr int kFloatLanes = 1;
};

}  // namespace

constinit const TargetLoops kScalarLoops = target_loops<Scalar>();

}  // namespace qlockstep
