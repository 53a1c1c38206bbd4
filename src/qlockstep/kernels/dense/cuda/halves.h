// Cuts the sweeps over a tile into stages, for a device whose shared memory holds half of it. arguments.h describes
// them.
#pragma once

#include <vector>

#include "dense/cuda/arguments.h"

namespace qlockstep {

// Rewrites the slots of the sweeps and the copies, from places in the tile to places in its two halves. The first
// `contiguous` places of each copy stay in one half, so that neighbouring threads still copy neighbouring amplitudes.
template <class Real>
std::vector<Stage> cut_into_stages(std::vector<DeviceSweep<Real>>& sweeps, TileArguments& copies, int contiguous);

}  // namespace qlockstep
