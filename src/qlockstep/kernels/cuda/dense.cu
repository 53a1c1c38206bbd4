// The kernels of the statevector engine, in the precision QLOCKSTEP_REAL.
#include "exchange_kernels.h"
#include "matrix_kernels.h"
#include "measure_kernels.h"
#include "tile_kernel.h"
