add_library(
  mps_kernels STATIC
  algebra/matrix.cpp
  algebra/reflectors.cpp
  algebra/singular.cpp
  algebra/split.cpp
  cpu/target_scalar.cpp
  gates.cpp
  noise.cpp
  operator.cpp
  readings.cpp
  run.cpp
  sample.cpp
  state.cpp)
target_link_libraries(mps_kernels PUBLIC dense_kernels)

# algebra/matrix.cpp chooses among them at run time.
add_simd_levels(mps_kernels "-mavx2;-mfma" "-mavx512f;-mavx512dq;-mfma")
