add_library(
  dense_kernels STATIC
  compiler/carry_bases.cpp
  compiler/complex.cpp
  compiler/evolution.cpp
  compiler/factor.cpp
  compiler/fuse_pairs.cpp
  compiler/join_rotations.cpp
  compiler/keep_norm.cpp
  compiler/ladders.cpp
  compiler/lower.cpp
  compiler/merge_phases.cpp
  compiler/program.cpp
  compiler/recover_flips.cpp
  compiler/rotations.cpp
  compiler/schedule.cpp
  compiler/split_pairs.cpp
  compiler/step_order.cpp
  cpu/evolve.cpp
  cpu/measure.cpp
  cpu/pauli.cpp
  cpu/products.cpp
  cpu/reduced.cpp
  cpu/run.cpp
  cpu/sample.cpp
  cpu/state.cpp
  cpu/target_scalar.cpp
  cuda/halves.cpp
  cuda/launches.cpp
  tiles/rotation_group.cpp
  tiles/tile_program.cpp)
target_link_libraries(dense_kernels PUBLIC common_kernels)

# Only these files use more than the baseline CPU; cpu/targets.h chooses among them at run time.
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  target_sources(dense_kernels PRIVATE cpu/target_avx2.cpp cpu/target_avx512.cpp)
  set_source_files_properties(cpu/target_avx2.cpp PROPERTIES COMPILE_OPTIONS "-mavx2;-mfma")
  set_source_files_properties(cpu/target_avx512.cpp PROPERTIES COMPILE_OPTIONS "-mavx512f;-mavx512dq;-mfma")
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "aarch64|arm64")
  target_sources(dense_kernels PRIVATE cpu/target_neon.cpp)
endif()
