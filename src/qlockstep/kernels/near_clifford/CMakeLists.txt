# The sine and cosine are all that it needs of the dense kernels.
add_library(
  near_clifford_kernels STATIC
  ../dense/compiler/complex.cpp
  compiler/lower.cpp
  compiler/order.cpp
  compiler/program.cpp
  compiler/trace.cpp
  cpu/run.cpp
  cpu/target_scalar.cpp
  means.cpp)
target_link_libraries(near_clifford_kernels PUBLIC frame_kernels)

# cpu/run.cpp chooses among them at run time.
add_simd_levels(near_clifford_kernels "-mavx2;-mfma" "-mavx512f;-mfma")
