// One gate for all shots: what a simulator that does not batch its gates launches. frame_baselines.py drives it.
#include "common/device.h"
#include "frames/cuda/units.h"

namespace qlockstep::frames {

struct GateArguments {
    Code code;
    unsigned* rows;
    Bits64 seed, blocks, place;
    unsigned step, first_unit, most_units, record_head, output_head, unused;
};

// A warp takes a block of shots.
QLOCKSTEP_KERNEL(run_gate, GateArguments, 256, 1) {
    const Bits64 block = (Bits64(blockIdx.x) * blockDim.x + threadIdx.x) / kLanes;
    if (block >= arguments.blocks) return;
    const Layout& layout = arguments.code.layout;
    const Rows rows{arguments.rows + block * layout.end,
                    layout.records_begin,
                    layout.outputs_begin,
                    layout.end,
                    arguments.record_head,
                    arguments.output_head};
    const Step step = arguments.code.steps[arguments.step];
    const unsigned units = unit_count(step, true, false);
    for (unsigned unit = arguments.first_unit; unit < units && unit - arguments.first_unit < arguments.most_units;
         unit++) {
        run_unit(arguments.code, step, rows, {arguments.seed, block, arguments.place}, unit, threadIdx.x % kLanes);
    }
}

}  // namespace qlockstep::frames
