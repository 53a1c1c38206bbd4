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

# cpu/targets.h chooses among them at run time.
add_simd_levels(dense_kernels "-mavx2;-mfma" "-mavx512f;-mavx512dq;-mfma")
