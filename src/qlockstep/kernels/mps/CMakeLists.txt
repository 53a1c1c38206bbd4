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

# Only these files use more than the baseline CPU; algebra/matrix.cpp chooses among them at run time.
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  target_sources(mps_kernels PRIVATE cpu/target_avx2.cpp cpu/target_avx512.cpp)
  set_source_files_properties(cpu/target_avx2.cpp PROPERTIES COMPILE_OPTIONS "-mavx2;-mfma")
  set_source_files_properties(cpu/target_avx512.cpp PROPERTIES COMPILE_OPTIONS "-mavx512f;-mavx512dq;-mfma")
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "aarch64|arm64")
  target_sources(mps_kernels PRIVATE cpu/target_neon.cpp)
endif()
