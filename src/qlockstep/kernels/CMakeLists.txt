# The kernels as libraries with no Python in them, so that tests can build them for sanitizers and other CPUs.
add_library(common_kernels STATIC common/idle_threads.cpp common/team.cpp)

# Same bits: the compiler may neither fuse nor reassociate, whatever flags the environment brings.
target_compile_options(common_kernels PUBLIC -fno-fast-math -ffp-contract=off -fno-math-errno -Wall -Wextra
                                             -Wno-missing-field-initializers -Wno-psabi)
target_compile_features(common_kernels PUBLIC cxx_std_20)
target_include_directories(common_kernels PUBLIC .)
find_package(Threads REQUIRED)
target_link_libraries(common_kernels PUBLIC Threads::Threads)

# Adds the calling folder's loops for each instruction set. Only these files use more than the baseline CPU.
function(add_simd_levels library avx2_options avx512_options)
  if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
    target_sources(${library} PRIVATE cpu/target_avx2.cpp cpu/target_avx512.cpp)
    set_source_files_properties(cpu/target_avx2.cpp PROPERTIES COMPILE_OPTIONS "${avx2_options}")
    set_source_files_properties(cpu/target_avx512.cpp PROPERTIES COMPILE_OPTIONS "${avx512_options}")
  elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "aarch64|arm64")
    target_sources(${library} PRIVATE cpu/target_neon.cpp)
  endif()
endfunction()

add_subdirectory(dense)
add_subdirectory(density)
add_subdirectory(frames)
add_subdirectory(lanes)
add_subdirectory(mps)
add_subdirectory(near_clifford)
add_subdirectory(trajectories)
set_target_properties(common_kernels dense_kernels density_kernels frame_kernels lane_kernels mps_kernels
                      near_clifford_kernels trajectory_kernels
                      PROPERTIES POSITION_INDEPENDENT_CODE ON CXX_VISIBILITY_PRESET hidden)
