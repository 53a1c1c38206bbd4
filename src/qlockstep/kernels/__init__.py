"""C++ kernels: the gate compiler, SIMD word types, tile loops, sampling. `_native.pyi` describes the binding."""
