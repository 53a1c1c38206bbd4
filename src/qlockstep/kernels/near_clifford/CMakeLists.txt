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

# Only these files use more than the baseline CPU; cpu/run.cpp chooses among them at run time.
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  target_sources(near_clifford_kernels PRIVATE cpu/target_avx2.cpp cpu/target_avx512.cpp)
  set_source_files_properties(cpu/target_avx2.cpp PROPERTIES COMPILE_OPTIONS "-mavx2;-mfma")
  set_source_files_properties(cpu/target_avx512.cpp PROPERTIES COMPILE_OPTIONS "-mavx512f;-mfma")
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "aarch64|arm64")
  target_sources(near_clifford_kernels PRIVATE cpu/target_neon.cpp)
endif()
