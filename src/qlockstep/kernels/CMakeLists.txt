# The kernels as a library with no Python in it, so that tests can build it for sanitizers and other CPUs.
add_library(
  kernels STATIC
  compiler/complex.cpp
  compiler/factor.cpp
  compiler/fuse_pairs.cpp
  compiler/lower.cpp
  compiler/merge_phases.cpp
  compiler/program.cpp
  compiler/schedule.cpp
  compiler/step_order.cpp
  cpu/idle_threads.cpp
  cpu/measure.cpp
  cpu/pauli.cpp
  cpu/run.cpp
  cpu/sample.cpp
  cpu/state.cpp
  cpu/target_scalar.cpp
  cpu/team.cpp
  gpu/launches.cpp
  tiles/tile_program.cpp)

# Only these files use more than the baseline CPU; cpu/targets.h chooses among them at run time.
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  target_sources(kernels PRIVATE cpu/target_avx2.cpp cpu/target_avx512.cpp)
  set_source_files_properties(cpu/target_avx2.cpp PROPERTIES COMPILE_OPTIONS "-mavx2;-mfma")
  set_source_files_properties(cpu/target_avx512.cpp PROPERTIES COMPILE_OPTIONS "-mavx512f;-mavx512dq;-mfma")
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "aarch64|arm64")
  target_sources(kernels PRIVATE cpu/target_neon.cpp)
endif()

# Same bits: the compiler may neither fuse nor reassociate, whatever flags the environment brings.
target_compile_options(kernels PUBLIC -fno-fast-math -ffp-contract=off -fno-math-errno -Wall -Wextra
                                      -Wno-missing-field-initializers -Wno-psabi)
target_compile_features(kernels PUBLIC cxx_std_20)
target_include_directories(kernels PUBLIC .)
set_target_properties(kernels PROPERTIES POSITION_INDEPENDENT_CODE ON CXX_VISIBILITY_PRESET hidden)
find_package(Threads REQUIRED)
target_link_libraries(kernels PUBLIC Threads::Threads)
