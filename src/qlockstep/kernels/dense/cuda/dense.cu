// The kernels of the statevector engine, in the precision QLOCKSTEP_REAL.
#include "dense/cuda/evolution_kernel.h"
#include "dense/cuda/exchange_kernels.h"
#include "dense/cuda/halves_kernel.h"
#include "dense/cuda/matrix_kernels.h"
#include "dense/cuda/measure_kernels.h"
#include "dense/cuda/product_kernel.h"
#include "dense/cuda/sample_kernels.h"
#include "dense/cuda/tile_kernel.h"
