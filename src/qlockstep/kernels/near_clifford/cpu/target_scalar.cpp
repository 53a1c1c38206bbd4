#include "frames/cpu/plain_target.h"
#include "near_clifford/cpu/loops.h"

namespace qlockstep::near_clifford {
namespace {

struct Scalar : frames::PlainTarget<16> {
    static constexpr int kLanes = 1;
};

}  // namespace

constinit const Loops kScalarLoops = TargetLoops<Scalar>::table();

}  // namespace qlockstep::near_clifford
